// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/iterative/carrier.h"
#include "kernel/iterative/symbols.h"

namespace gr::adapteq::kernel::iterative {

/// What all sensors share.
template <class T>
struct scene {
    symbol_beliefs<T> symbols;
    carrier<T> phase{};
    reach span{tail - 4, tail + 1}; ///< of the responses; until they are found, the likeliest lags
    int centre = tail;              ///< the offset at their centre of power
    int times = 0;                  ///< in the window: whole groups
    int first = group, end = 0;     ///< the times of the hop's first symbol and of the link's end

    static int place(int time) { return time + tail; }
    int hop_end() const { return std::min(first + hop, end); }
};

} // namespace gr::adapteq::kernel::iterative
