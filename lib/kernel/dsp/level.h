// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/robust_scale.h"

namespace gr::adapteq::kernel {

/// The power of the input without its impulses, followed block by block.
class input_level
{
public:
    /// Zero until a signal has been seen.
    float power() const { return d_power; }

    /// Samples are clipped to this power before they are averaged.
    float ceiling() const { return ceiling_ratio * d_power; }

    /// Takes the level from these sample powers. Those above the `share` may be impulses.
    void restart(std::vector<float> powers, float share = 0.75f)
    {
        d_power = powers.empty() ? 0 : quantile(powers, share);
        float sum = 0;
        for (const float power : powers)
            sum += std::min(power, ceiling());
        d_power = sum > silence_power * powers.size() ? sum / powers.size() : 0;
    }

    /// Takes one block's mean of min(sample power, ceiling()).
    void observe(float clipped_mean) { d_power += (clipped_mean - d_power) / memory_blocks; }

private:
    static constexpr float ceiling_ratio = 5;
    static constexpr float memory_blocks = 8;
    float d_power = 0;
};

} // namespace gr::adapteq::kernel
