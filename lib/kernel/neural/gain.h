// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/carrier_loop.h"
#include "kernel/neural/steady_level.h"

#include <utility>

namespace gr::adapteq::kernel {

/// The factor that keeps the network's input at the level and phase it was trained on.
template <class T>
class neural_gain
{
public:
    explicit neural_gain(int sps) : d_level(sps) {}

    T value() const { return d_correction * d_scale; }
    T correction() const { return d_correction; }
    float input_power() const { return d_level.power(); }
    bool aligning() const { return d_alignment_left > 0; }

    void assume(float input_power, T correction)
    {
        d_level.assume(input_power);
        d_scale = input_power > 0 ? 1 / std::sqrt(input_power) : 0;
        d_correction = correction;
    }

    /// A burst begins; its first `alignment_symbols` known symbols go to align().
    void start(int alignment_symbols, bool keep_frequency)
    {
        d_level.expect_change();
        d_alignment_left = alignment_symbols;
        d_aligned_for = 0;
        d_sums = {};
        if (!keep_frequency) {
            d_carrier.restart();
            d_turn = 1;
        }
    }

    /// What a guide that no longer fits has measured would scale a new one's input wrongly.
    void forget_amplitude() { correct(1 / std::abs(d_correction)); }

    void take_sample(float power)
    {
        if (!d_level.push(power))
            return;
        const float scale = 1 / std::sqrt(d_level.power());
        // Known symbols have measured the gain better than a few samples can.
        if (d_aligned_for > 0)
            correct(d_scale / scale);
        d_scale = scale;
    }

    void next_symbol()
    {
        d_aligned_for -= d_aligned_for > 0;
        if constexpr (is_complex<T>)
            d_correction *= d_turn;
    }

    /*!
     * Fits the gain in one go, and keeps the old one unless the fit is clearly different.
     * Returns false if no gain makes the estimates resemble the known symbols.
     */
    bool align(T estimate, T known)
    {
        d_sums.add(estimate / value(), known);
        if (--d_alignment_left > 0)
            return true;
        const sums fit = std::exchange(d_sums, {});
        const float explained = power_of(fit.product) / fit.target_power;
        if (!(explained > 0.3f * fit.estimate_power))
            return fit.count < 16;
        const T response = fit.product / fit.target_power * value();
        const float variance =
            (fit.estimate_power - explained) * power_of(value()) / (fit.count * fit.target_power);
        if (power_of(response - T(1)) > 9 * variance + 0.0025f)
            correct(T(1) / response);
        d_aligned_for = 256;
        return true;
    }

    /// Follows the carrier and, if the targets can be trusted with it, the amplitude.
    [[gnu::always_inline]] void follow(T estimate, T target, bool follow_amplitude)
    {
        d_sums.add(estimate, target);
        if (d_sums.count == block_symbols)
            end_block(follow_amplitude);
    }

private:
    static constexpr int block_symbols = 32;

    struct sums {
        T product = 0;
        float estimate_power = 0, target_power = 0;
        int count = 0;

        void add(T estimate, T target)
        {
            product += estimate * conjugate(target);
            estimate_power += power_of(estimate);
            target_power += power_of(target);
            ++count;
        }
    };

    void end_block(bool follow_amplitude)
    {
        const sums block = std::exchange(d_sums, {});
        T factor = 1 + (1 / std::abs(d_correction) - 1) / 16;
        if (follow_amplitude)
            factor += 0.4f * (std::real(block.product) - block.estimate_power) /
                      std::max<float>(block.estimate_power, block_symbols);
        if constexpr (is_complex<T>) {
            factor *= std::polar(1.0f, d_carrier.correct(-std::arg(block.product), block_symbols));
            d_turn = std::polar(1.0f, d_carrier.frequency());
        }
        correct(factor);
    }

    void correct(T factor)
    {
        d_correction *= factor;
        const float size = std::abs(d_correction);
        d_correction = size > 0 ? d_correction * (std::clamp(size, 0.25f, 4.0f) / size) : T(1);
    }

    steady_level d_level;
    carrier_loop d_carrier;
    float d_scale = 0;
    T d_correction = 1, d_turn = 1;
    sums d_sums;
    int d_alignment_left = 0, d_aligned_for = 0;
};

} // namespace gr::adapteq::kernel
