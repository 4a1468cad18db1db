// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/planar.h"

namespace gr::adapteq::kernel {

/// The rows of a weighted least-squares problem, row_k . taps = target_k, and their products.
template <class T>
class design_matrix
{
public:
    design_matrix(size_t columns, size_t most_rows)
        : targets(most_rows + 4), errors(most_rows + 4), weights(targets.size()),
          d_columns(columns), d_stride(whole_vectors(columns)), d_rows(d_stride * (most_rows + 4)),
          d_weighted(d_stride * chunk)
    {
    }

    planar<T> targets, errors;
    std::vector<float> weights;

    size_t columns() const { return d_columns; }
    size_t rows() const { return d_count; }
    planar_view<T> row(size_t k) { return d_rows.at(k * d_stride); }
    void clear() { d_count = 0; }

    /// Returns the new row, to be filled.
    planar_view<T> add_row(T target, float weight)
    {
        targets.set(d_count, target);
        weights[d_count] = weight;
        return row(d_count++);
    }

    /// values[k] = row_k . taps
    void apply(planar<T>& taps, planar<T>& values);
    /// errors[k] = target_k - row_k . taps
    void find_errors(planar<T>& taps);
    /// Sets the weights to the Gaussian kernel of the errors, and returns their sum.
    float weigh_errors(float kernel_size);
    /// sums = the sum of weight_k * values[k] * conj(row_k)
    void project(planar<T>& values, planar<T>& sums);
    /// Adds weight_k * row_k[i] * conj(row_k[j]) to item j <= i of row i of `gram`.
    void add_products(planar<T>& gram);

private:
    static constexpr size_t chunk = 32;

    size_t d_columns, d_stride, d_count = 0;
    planar<T> d_rows, d_weighted;
};

} // namespace gr::adapteq::kernel
