// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/engine.h"
#include "kernel/dsp/level.h"

namespace gr::adapteq::kernel {

/// Chooses the step, the kernel size and what counts as an impulse, from the signal alone.
class tuner
{
public:
    explicit tuner(float min_distance, float symbol_power)
        : d_least_error_level(1e-4f * min_distance * min_distance), d_error_level(symbol_power)
    {
    }

    static constexpr float usual_step = 0.1f;

    input_level input;

    /// A running median of |error|^2.
    float error_level() const { return d_error_level; }
    void set_error_level(float level)
    {
        d_error_level = std::clamp(level, d_least_error_level, max_sample_power);
    }

    float kernel_size() const { return 2.5f * std::sqrt(d_error_level); }

    /// Normalised: the taps add about half this share to the error.
    float step() const { return d_step; }
    void set_step(float step) { d_step = step; }

    /// Nothing is learnt while a sample above this power is in the delay line.
    float outlier_power() const
    {
        const float limit = d_outlier_ratio * input.power();
        return limit > 0 ? std::min(limit, max_sample_power) : max_sample_power;
    }

    void relax_outlier_limit() { d_outlier_ratio = most_outlier_ratio; }

    void observe_errors(const block_statistics& block, int count)
    {
        // At most a factor of two a block, towards as many errors above as below.
        const float imbalance = (2 * block.above_level - block.usable) / (3 * count);
        set_error_level(d_error_level * (1 + imbalance) / (1 - imbalance));

        // A long delay line always holds some peak, so the limit yields until half is usable.
        const float shortfall = 0.5f - block.usable / count;
        d_outlier_ratio = std::clamp(d_outlier_ratio * (1 + 0.25f * shortfall), least_outlier_ratio,
                                     most_outlier_ratio);
    }

    /// Taps that keep moving one way lag behind the channel; taps that jitter do not.
    void steer(float agreement, link_state state)
    {
        const float most = state == link_state::training ? 1 : 0.5f;
        d_step = std::clamp(d_step * (1 + 0.25f * agreement), 0.02f, most);
    }

private:
    static constexpr float least_outlier_ratio = 5, most_outlier_ratio = 1e4f;

    float d_least_error_level;
    float d_error_level;
    float d_step = usual_step;
    float d_outlier_ratio = least_outlier_ratio;
};

} // namespace gr::adapteq::kernel
