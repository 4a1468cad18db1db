// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/mlse/arithmetic.h"

namespace gr::adapteq::kernel {

/*!
 * The detector's channel, of unit energy, and the zero-error-probability rule that follows it.
 *
 * The step falls as 1/n, and rises while successive gradients agree.
 */
template <class T>
class channel_model
{
public:
    static constexpr int block = 32;

    /// The taps rest on so many symbols. The first lies `lag` samples after its symbol.
    channel_model(std::vector<T> taps, int lag, float symbols)
        : lag(lag), d_taps(std::move(taps)), d_trend(d_taps.size()), d_step(block / symbols)
    {
    }

    int lag;

    const std::vector<T>& taps() const { return d_taps; }
    bool is_young() const { return d_step > 1 / 16.0f; }

    /// The power of the first tap of the minimum-phase form: that which sets the points apart.
    float leading_power() const
    {
        constexpr int frequencies = 32;
        float mean = 0;
        for (int i = 0; i < frequencies; ++i) {
            const std::complex<float> turn =
                std::polar(1.0f, float(2 * M_PI) * (i + 0.5f) / frequencies);
            std::complex<float> response = 0;
            for (const T tap : d_taps)
                response = product(response, turn) + tap;
            mean += std::log(power_of(response) + 0.01f) / frequencies;
        }
        return std::exp(mean);
    }

    /// Writes the sum of taps[i] * symbols[k - i] for k below count.
    void apply(const T* symbols, int count, T* __restrict signal) const
    {
        std::fill_n(signal, count, T(0));
        for (int i = 0; i < int(d_taps.size()); ++i)
            for (int k = 0; k < count; ++k)
                signal[k] += product(d_taps[i], symbols[k - i]);
    }

    /// Takes one block, with `symbols` reaching back over the taps; returns whether they moved.
    bool update(const T* symbols, float symbol_scale, const T* residuals, float kernel_size)
    {
        if (d_step < settled_step && ++d_blocks % settled_interval != 0)
            return false;
        T pulls[block], gradient[max_length];
        for (int k = 0; k < block; ++k)
            pulls[k] = residuals[k] * symbol_scale *
                       correntropy_weight(power_of(residuals[k]), kernel_size);
        const int length = d_taps.size();
        T along = 0;
        for (int i = 0; i < length; ++i) {
            gradient[i] =
                sum_of(block, [&](int k) { return product(pulls[k], conjugate(symbols[k - i])); });
            along += product(gradient[i], conjugate(d_taps[i]));
        }

        // The upper bound keeps the rule stable on a run of equal symbols.
        d_step = std::clamp(d_step / (1 + d_step), least_step, std::min(0.3f, 0.8f / length));
        float agreement = 0;
        for (int i = 0; i < length; ++i) {
            gradient[i] -= product(along, d_taps[i]); // gain and phase are the control's
            agreement += std::real(product(gradient[i], conjugate(d_trend[i])));
            d_taps[i] += d_step / block * gradient[i];
        }
        const float energies = energy_of(gradient, length) * energy_of(d_trend.data(), length);
        d_step *= 1 + 0.3f * agreement / std::sqrt(energies + 1e-20f);
        const float norm = std::sqrt(energy_of(d_taps.data(), length));
        for (int i = 0; i < length; ++i) {
            d_trend[i] += (gradient[i] - d_trend[i]) / 8.0f;
            d_taps[i] /= norm;
        }
        return true;
    }

    static constexpr int max_length = 32;

private:
    /// A steady channel needs only one block in so many.
    static constexpr float least_step = 1.0f / 128, settled_step = 1.0f / 40;
    static constexpr unsigned settled_interval = 4;

    std::vector<T> d_taps, d_trend;
    float d_step;
    unsigned d_blocks = 0;
};

} // namespace gr::adapteq::kernel
