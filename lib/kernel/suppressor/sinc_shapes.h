// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/suppressor/window.h"

#include <cmath>

namespace gr::adapteq::kernel::suppressor {

/// What low-pass filters make of an impulse: tapered sincs of 12 bandwidths at 9 delays.
struct sinc_shapes {
    static constexpr int reach = 11, length = 2 * reach + 1;
    static constexpr int bands = 12, delays = 9;
    /// The last shape is repeated to fill a vector.
    static constexpr int count = (bands * delays + max_lanes - 1) / max_lanes * max_lanes;

    float taps[length][count];
    float autocorrelation[order + 1][count] = {};

    static const sinc_shapes& table()
    {
        static const sinc_shapes shapes;
        return shapes;
    }

private:
    sinc_shapes()
    {
        for (int shape = 0; shape < count; ++shape) {
            const int index = std::min(shape, bands * delays - 1);
            const double band = 0.45 + 0.55 * (index / delays) / (bands - 1);
            const double delay = double(index % delays) / (delays - 1) - 0.5;
            for (int i = 0; i < length; ++i) {
                const double angle = M_PI * (i - reach - delay);
                const double sinc = angle == 0 ? 1 : std::sin(band * angle) / (band * angle);
                taps[i][shape] = sinc * std::pow(std::cos(angle / (length + 1)), 2);
                for (int lag = 0; lag <= std::min(i, order); ++lag)
                    autocorrelation[lag][shape] += taps[i][shape] * taps[i - lag][shape];
            }
        }
    }
};

} // namespace gr::adapteq::kernel::suppressor
