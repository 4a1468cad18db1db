// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/samples.h"

#include <algorithm>

namespace gr::adapteq::kernel {

/// The power of the input without its impulses, followed block by block.
class input_level
{
public:
    /// Zero until a signal has been seen.
    float power() const { return d_power; }

    /// Samples are clipped to this power before they are averaged.
    float ceiling() const { return ceiling_ratio * d_power; }

    /// Takes the level from the sample powers given, which it reorders.
    void restart(float* powers, size_t count)
    {
        std::nth_element(powers, powers + count * 3 / 4, powers + count);
        d_power = powers[count * 3 / 4];
        float sum = 0;
        for (size_t i = 0; i < count; ++i)
            sum += std::min(powers[i], ceiling());
        d_power = sum / count > silence_power ? sum / count : 0;
    }

    /// Takes one block's mean of min(sample power, ceiling()).
    void observe(float clipped_mean) { d_power += (clipped_mean - d_power) / memory_blocks; }

private:
    static constexpr float ceiling_ratio = 5;
    static constexpr float memory_blocks = 8;
    float d_power = 0;
};

} // namespace gr::adapteq::kernel
