// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/planar.h"
#include "kernel/demapper/labels.h"

namespace gr::adapteq::kernel {

inline constexpr size_t batch_size = 256;

/// Symbols of a frame whose data share a constellation, and what they look like at one gain.
template <class T>
struct demapper_batch {
    /// The neighbours, on either side, that make a symbol's context.
    static constexpr int reach = 4;
    /// A missing symbol is put so far away that it says nothing.
    static constexpr float remote = 1e10f;

    size_t count = 0, num_data = 0;
    const labels<T>* points = nullptr;
    bool has_variance = false;
    alignas(64) T symbols[batch_size]; ///< descrambled
    alignas(64) T known[batch_size];   ///< NaN for data; not read if all are data
    alignas(64) float variance[batch_size];

    planar<T> z{batch_size + 1};          ///< the symbols over the gain
    alignas(64) float errors[batch_size]; ///< squared, to the known or the nearest point
    /// For each bit, the squared distance to its nearest 0 less that to its nearest 1.
    alignas(64) float margins[labels<T>::most_bits][batch_size];
    /// Negative where the symbols around lie nearer to zero than to the points.
    alignas(64) float contexts[batch_size];
};

} // namespace gr::adapteq::kernel
