// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/design_matrix.h"

namespace gr::adapteq::kernel {

/// The sums of products of a least-squares problem, and their Cholesky factor.
template <class T>
class normal_equations
{
public:
    explicit normal_equations(size_t size)
        : ridge(size), d_size(size), d_stride(whole_vectors(size)), d_gram(d_stride * d_stride),
          d_factor(size * size), d_work(size)
    {
    }

    /// Added to the diagonal: the noise's variance over each unknown's prior variance.
    std::vector<float> ridge;

    float diagonal(size_t i) const { return std::real(d_gram[i * d_stride + i]); }
    void clear() { d_gram.clear(); }
    void add(design_matrix<T>& rows) { rows.add_products(d_gram); }

    /// Weakens all that has been added, and the ridge.
    void fade(float factor)
    {
        d_gram.scale(factor);
        for (float& value : ridge)
            value *= factor;
    }

    /// Prepares solve(). `floor` adds to the ridge of the first `floored` unknowns.
    void factor(float floor = 0, size_t floored = 0)
    {
        for (size_t i = 0; i < d_size; ++i) {
            wide* const row = &d_factor[i * d_size];
            for (size_t j = 0; j < i; ++j) {
                const wide* const above = &d_factor[j * d_size];
                const wide sum = conjugate(wide(d_gram[i * d_stride + j])) - inner(row, above, j);
                row[j] = sum * std::real(above[j]);
            }
            // The sums are single precision, so no pivot is known to better than this.
            const double least = 1e-6 * diagonal(i) + 1e-30;
            const double pivot = diagonal(i) + ridge[i] + (i < floored ? floor : 0) + least;
            row[i] = 1 / std::sqrt(std::max(pivot - std::real(inner(row, row, i)), least));
        }
    }

    /// The energy that the first `count` unknowns explain, given the projection of the targets.
    double explained(const planar<T>& projection, size_t count)
    {
        double energy = 0;
        for (size_t i = 0; i < count; ++i) {
            wide sum = projection[i];
            for (size_t j = 0; j < i; ++j)
                sum -= product(d_factor[i * d_size + j], d_work[j]);
            energy += power_of(d_work[i] = sum * std::real(d_factor[i * d_size + i]));
        }
        return energy;
    }

    /// Turns the projection of the targets into the unknowns.
    void solve(planar<T>& values)
    {
        explained(values, d_size);
        for (size_t i = d_size; i-- > 0;) {
            const wide value = d_work[i] * std::real(d_factor[i * d_size + i]);
            values.set(i, T(value));
            for (size_t j = 0; j < i; ++j)
                d_work[j] -= product(conjugate(d_factor[i * d_size + j]), value);
        }
    }

private:
    using wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;

    static wide inner(const wide* a, const wide* b, size_t count)
    {
        wide sum = 0;
        for (size_t k = 0; k < count; ++k)
            sum += product(a[k], conjugate(b[k]));
        return sum;
    }

    size_t d_size, d_stride;
    planar<T> d_gram;
    std::vector<wide> d_factor, d_work; ///< the factor's diagonal holds reciprocals
};

} // namespace gr::adapteq::kernel
