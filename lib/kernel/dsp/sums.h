// SPDX-License-Identifier: GPL-3.0-or-later
// Sums over long arrays, for code that is not itself compiled for each instruction set.
#pragma once

#include "kernel/core/planar.h"

namespace gr::adapteq::kernel {

/// Every `count` and `run` is a multiple of max_lanes.
template <class T>
struct sums {
    using view = planar_view<T>;

    /// out[t] += factor * x[t]
    void (*add_scaled)(view out, T factor, view x, size_t count);
    /// out[t] += sum of taps[i] * x[t + i], for a `count` of whole pairs of vectors
    void (*add_filtered)(view out, view taps, size_t num_taps, view x, size_t count);
    /// The sum of a[t] * conj(b[t]).
    T (*inner)(view a, view b, size_t count);
    /// The sum of weights[t] * a[t] * conj(b[t]) over each `run` items.
    void (*weighted)(const float* weights, view a, view b, size_t count, size_t run, T* totals);

    /// Those of the instruction set in use.
    static const sums& best();
};

} // namespace gr::adapteq::kernel
