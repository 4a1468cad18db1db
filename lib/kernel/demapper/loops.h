// SPDX-License-Identifier: GPL-3.0-or-later
// The demapper's vector loops.
#pragma once

#include "kernel/demapper/batch.h"
#include "kernel/demapper/noise_model.h"

namespace gr::adapteq::kernel {

inline constexpr float largest_soft_bit = 30;

/// ln p(symbol | a bit's value), by context and by the distance to the nearest point with that
/// value. The leading bits of the float 1 + distance / variance number the cells.
struct density_table {
    static constexpr int cell_bits = 5, num_cells = whole_vectors((17 << cell_bits) + 1);

    uint64_t version = 0; ///< of the model that it was made from
    alignas(64) float values[demapper_noise::num_contexts][num_cells];
};

template <class T>
struct demapper_loops {
    /// Those of the instruction set in use.
    static const demapper_loops& best();

    /// Sets z, errors and margins.
    void (*measure)(demapper_batch<T>&, float gain);
    /// The share of the errors that lie below the variance.
    float (*calm)(const demapper_batch<T>&, float variance);
    /// In deviations: how much nearer the data lie to the points than when they are jumbled.
    float (*contrast)(demapper_batch<T>&);
    void (*find_contexts)(demapper_batch<T>&, float variance);
    /// Adds every `stride`-th symbol from `first` on to the model's new sums and counts.
    void (*observe)(const demapper_batch<T>&, size_t first, size_t stride, demapper_noise&);
    void (*tabulate)(const demapper_noise&, const alphabet<T>&, density_table&);
    /// These write the soft bits of every symbol, up to a whole vector, and spend the margins.
    void (*weigh_by_table)(demapper_batch<T>&, const density_table&, float variance, float* bits);
    void (*weigh_by_variance)(demapper_batch<T>&, float* bits);
};

} // namespace gr::adapteq::kernel
