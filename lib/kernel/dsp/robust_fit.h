// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/normal_equations.h"

#include <cmath>

namespace gr::adapteq::kernel {

/// The largest carrier offset, in radians a symbol.
inline constexpr float max_frequency = 0.1f;

/*!
 * Taps and a carrier offset from a few rows among impulses, by maximum correntropy.
 *
 * The model is row . taps = target * exp(j * frequency * time). Each tap has a prior variance
 * that follows its own size, so taps that the rows do not call for stay near zero.
 */
template <class T>
class robust_fit
{
public:
    /// The columns from `steady` on turn with the target. Column `constant` is 1, for a DC offset.
    robust_fit(size_t columns, size_t steady, size_t constant, size_t most_rows)
        : matrix(columns, most_rows), equations(columns), taps(columns), d_steady(steady),
          d_constant(constant), d_projection(columns)
    {
    }

    design_matrix<T> matrix;
    normal_equations<T> equations;

    bool needs_constant = false;

    /// Unless it is needed, the constant's is zero until the rows prove it.
    planar<T> taps;
    float frequency = 0;
    /// The mean error power to expect on other rows, and its ratio to that on these.
    float error = 0, optimism = 1;
    /// The rows' worth, with impulses and repetitions left out.
    float information = 0;

    /// Returns the new row, to be filled. Times rise, and end near 0. A row that repeats others
    /// has a `novelty` below 1: it tells of the carrier, but little of the taps.
    planar_view<T> add_row(T target, int time, float novelty = 1)
    {
        d_rows.push_back({time, novelty, 1});
        return matrix.add_row(target, 1);
    }
    /// The last row holds an impulse, and counts only so much.
    void doubt_row(float trust) { d_rows.back().trust = trust; }
    bool is_novel(size_t row) const { return d_rows[row].novelty == 1; }

    /// Whether the taps do better than guessing the targets' mean, by so many nats.
    bool explains(float least_nats) const
    {
        const float nats = information * num_parts<T> / 2 * std::log(d_guessing_error / error);
        return nats > least_nats;
    }

    /// Leaves the targets turned by the frequency. Fails if there is nothing to fit.
    bool solve(bool finds_frequency);

private:
    struct row_facts {
        int time;
        float novelty, trust;
    };

    void turn(planar_view<T> values, size_t stride, float angle);
    float search_frequency(bool widely);
    void set_priors();
    void test_constant();
    void weigh_targets();
    void weigh_errors(bool with_novelty);

    size_t d_steady, d_constant;
    float d_guessing_error = 0;
    std::vector<row_facts> d_rows;
    planar<T> d_projection;
};

} // namespace gr::adapteq::kernel
