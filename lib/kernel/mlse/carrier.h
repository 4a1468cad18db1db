// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/carrier_loop.h"
#include "kernel/mlse/channel.h"

namespace gr::adapteq::kernel {

/*!
 * The detector's carrier: the shared loop, narrowed for as long as its errors show no trend.
 *
 * A wide loop's jitter costs errors on a steady carrier, and slips in strong noise.
 */
template <class T>
class carrier_follower
{
public:
    static constexpr int block = 16;

    float phase() const { return d_phase; }
    float frequency() const { return d_loop.frequency(); }

    void restart(const channel_fit<T>& fit)
    {
        *this = {};
        d_loop.shift_frequency(fit.frequency);
        // The fit has done the work of the loop's first, large steps.
        for (size_t i = block; i < fit.residuals.size(); i += block)
            d_loop.correct(0, block);
    }

    void advance(int symbols)
    {
        if constexpr (is_complex<T>)
            d_phase = std::remainder(d_phase + frequency() * symbols, float(2 * M_PI));
    }

    /// Takes one block. `margin` is the squared distance between points over the noise power.
    void correct(const T* samples, const T* residuals, float kernel_size, float margin)
    {
        float turn = 0, power = 0, trust = 0;
        for (int i = 0; i < block; ++i)
            if (!is_missing(residuals[i])) {
                const T signal = samples[i] - residuals[i];
                const float weight = correntropy_weight(power_of(residuals[i]), kernel_size);
                turn += weight * std::imag(product(residuals[i], conjugate(signal)));
                power += weight * power_of(signal);
                trust += weight / block;
            }
        const float error = turn / (power + 1e-3f);

        d_width *= error * d_trend > 0 ? 1.12f : 0.87f;
        d_width = std::max({d_width, least_width, margin / margin_that_ignores_jitter});
        d_width = std::min({d_width, margin / margin_for_full_width, 1.0f});
        d_trend += (error - d_trend) / 4;
        // The phase gain goes with the width and the frequency gain with its square, which keeps
        // the damping.
        d_phase += d_loop.correct(error * d_width * d_width, block, trust) / d_width;
    }

private:
    static constexpr float least_width = 1.0f / 8, margin_for_full_width = 60;
    static constexpr float margin_that_ignores_jitter = 400;
    carrier_loop d_loop;
    float d_phase = 0, d_width = 1, d_trend = 0;
};

} // namespace gr::adapteq::kernel
