// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/planar.h"

#include <vector>

namespace gr::adapteq::kernel {

/*!
 * Least squares in which each equation touches `width` neighbouring unknowns.
 *
 * The precision matrix is then banded, and its factors L D L^H, the solution and the band of its
 * inverse each take size * width^2 steps. Rows of coefficients must be followed by zeros, for
 * `padding` items.
 */
template <class T>
class banded_system
{
public:
    static constexpr int padding = 2 * max_lanes;

    struct equation {
        planar_view<T> row;
        float weight;
    };

    /// Makes the precision matrix zero.
    void reset(int size, int width);
    /// Adds each equation at unknown `first`, and again at each of the next `repeats` - 1.
    void add(const equation* equations, int count, int first, int repeats);
    float diagonal(int p) const { return d_lower.real[p * d_pitch]; }

    /// Adds the priors to the diagonal and factors the matrix. `right` becomes L^-1 right.
    void factor(const float* prior_precisions, planar_view<T> right);
    /// After factor(): the mean of unknown p given the next `width` - 1, and its precision.
    T mean_given(int p, T right, planar_view<T> next) const;
    float pivot(int p) const { return diagonal(p); }

    /// After factor(): turns `right` into the solution, and finds the band of the covariance.
    void solve(planar_view<T> right);
    float variance(int p) const { return column(p).real[0]; }
    /// The variance of the sum of row[i] * unknown[first + i].
    float variance_of(planar_view<T> row, int first) const;

private:
    planar_view<T> lower(int p) const { return d_lower + p * d_pitch; }
    /// Item d, for d of either sign, is the covariance of unknowns p + d and p.
    planar_view<T> column(int p) const { return d_covariance + (2 * p + 1) * d_pitch; }

    int d_size = 0, d_width = 0, d_pitch = 0;
    planar<T> d_storage;
    planar_view<T> d_lower{}, d_covariance{}, d_scratch{};
};

/// The vector loops of banded_system, for one instruction set.
template <class T>
struct banded_loops {
    using view = planar_view<T>;
    using equation = typename banded_system<T>::equation;

    void (*add)(view lower, view scratch, int width, int pitch, const equation*, int, int);
    void (*factor)(view lower, int size, int width, int pitch, const float* priors, view right);
    void (*invert)(view lower, view covariance, int size, int width, int pitch);
    float (*variance_of)(view row, view column, int width, int pitch);
};

} // namespace gr::adapteq::kernel
