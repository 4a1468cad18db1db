// SPDX-License-Identifier: GPL-3.0-or-later
// The two loops of the iterative equalizer that need exponentials.
#pragma once

#include "kernel/core/planar.h"

#include <array>

namespace gr::adapteq::kernel::iterative {

/// The mean and the variance of a point of `points`, given each estimate and its error variance.
template <class T>
void weigh_points(const std::vector<T>& points, planar_view<T> estimates, const float* variances,
                  int count, planar_view<T> means, float* doubts);

inline constexpr int num_levels = 8;
using per_level = std::array<float, num_levels>;
using level_matrix = std::array<per_level, num_levels>;

/// One run of the forward-backward algorithm over the levels of the noise.
struct level_chain {
    per_level variances;
    level_matrix transitions; ///< from the first index to the second
    bool is_complex;
    const float *surprises, *doubts;
    int count, first_counted, end_counted;

    float* scratch;       ///< 2 * num_levels * count
    float* noise;         ///< out: the one variance that weights each sample as the mixture would
    level_matrix moves{}; ///< out: the expected number of each transition among those counted
};

void run_forward_backward(level_chain& chain);

} // namespace gr::adapteq::kernel::iterative
