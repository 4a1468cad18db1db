// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/samples.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace gr::adapteq::kernel {

/*!
 * The gain of weighted, exponentially forgetting least squares for y = sum(w[i] * x[i]).
 *
 * With correntropy weights this is recursive maximum correntropy. The caller keeps the taps:
 * it fills the regressor, calls update() and adds gain(i) * error to tap i.
 * The loops are inlined, so that they vectorise for the caller's instruction set.
 */
template <class T>
class recursive_least_squares
{
public:
    explicit recursive_least_squares(int size)
        : d_size(size), d_stride((size + 3) / 4 * 4), d_plane(size_t(d_size) * d_stride),
          d_inverse(parts * d_plane), d_regressor(parts * d_stride), d_gain(parts * d_stride)
    {
    }

    /// Starts afresh. `prior` is the variance of a tap over that of the noise, and its ceiling.
    void restart(double prior)
    {
        d_prior = prior;
        d_updates = 0;
        std::fill(d_inverse.begin(), d_inverse.end(), 0.0);
        for (int i = 0; i < d_size; ++i)
            d_inverse[i * d_stride + i] = prior;
    }

    void set_ceiling(double prior) { d_prior = prior; }

    void set_regressor(int i, T value)
    {
        d_regressor[i] = std::real(value);
        if constexpr (is_complex<T>)
            d_regressor[d_stride + i] = value.imag();
    }

    T gain(int i) const
    {
        return from_parts<T>(d_gain[i] * d_gain_scale,
                             d_gain[(parts - 1) * d_stride + i] * d_gain_scale);
    }

    [[gnu::always_inline]] void update(double weight, double forgetting)
    {
        if (++d_updates % upkeep_interval == 0)
            restore_symmetry_and_ceiling();

        const double spread = project_regressor();
        // Rounding can only make this negative after inputs of wildly different levels.
        if (!(spread >= 0)) {
            restart(d_prior);
            d_gain_scale = 0;
            return;
        }
        d_gain_scale = weight / (forgetting + weight * spread);
        subtract_outer_product(d_gain_scale, 1 / forgetting);
    }

private:
    static constexpr int parts = num_parts<T>;
    static constexpr unsigned upkeep_interval = 64;

    /// Sets the gain to P conj(x) and returns x' P conj(x). Row j of the storage is column j of P.
    [[gnu::always_inline]] double project_regressor()
    {
        const double* x = d_regressor.data();
        double spread[4] = {};
        for (int first = 0; first < d_stride; first += 4) {
            double real[4] = {}, imag[4] = {};
            for (int j = 0; j < d_size; ++j) {
                const double* column = d_inverse.data() + j * d_stride + first;
#pragma GCC unroll 1
                for (int i = 0; i < 4; ++i) {
                    real[i] += column[i] * x[j];
                    if constexpr (is_complex<T>) {
                        real[i] += column[d_plane + i] * x[d_stride + j];
                        imag[i] += column[d_plane + i] * x[j] - column[i] * x[d_stride + j];
                    }
                }
            }
            for (int i = 0; i < 4; ++i) {
                d_gain[first + i] = real[i];
                spread[i] += real[i] * x[first + i];
                if constexpr (is_complex<T>) {
                    d_gain[d_stride + first + i] = imag[i];
                    spread[i] -= imag[i] * x[d_stride + first + i];
                }
            }
        }
        return (spread[0] + spread[1]) + (spread[2] + spread[3]);
    }

    /// P = (P - scale * g g^H) * growth
    [[gnu::always_inline]] void subtract_outer_product(double scale, double growth)
    {
        const double* __restrict gain = d_gain.data();
        const int stride = d_stride;
        for (int j = 0; j < d_size; ++j) {
            double* __restrict real = d_inverse.data() + j * stride;
            const double a = gain[j] * scale * growth;
            if constexpr (is_complex<T>) {
                double* __restrict imag = real + d_plane;
                const double b = gain[stride + j] * scale * growth;
                for (int i = 0; i < stride; ++i) {
                    real[i] = real[i] * growth - gain[i] * a - gain[stride + i] * b;
                    imag[i] = imag[i] * growth - gain[stride + i] * a + gain[i] * b;
                }
            } else {
                for (int i = 0; i < stride; ++i)
                    real[i] = real[i] * growth - gain[i] * a;
            }
        }
    }

    /// Forgetting inflates both rounding asymmetry and the directions that the input leaves out.
    void restore_symmetry_and_ceiling()
    {
        for (int part = 0; part < parts; ++part) {
            double* plane = d_inverse.data() + part * d_plane;
            const double mirror = part == 0 ? 1 : -1;
            for (int j = 0; j < d_size; ++j)
                for (int i = 0; i <= j; ++i) {
                    const double mean =
                        (plane[j * d_stride + i] + mirror * plane[i * d_stride + j]) / 2;
                    plane[j * d_stride + i] = mean;
                    plane[i * d_stride + j] = mirror * mean;
                }
        }
        for (int i = 0; i < d_size; ++i) {
            const double variance = d_inverse[i * d_stride + i];
            if (variance <= 2 * d_prior)
                continue;
            // As if tap i had been observed at its present value.
            for (int part = 0; part < parts; ++part)
                std::copy_n(d_inverse.data() + part * d_plane + i * d_stride, d_stride,
                            d_gain.data() + part * d_stride);
            subtract_outer_product(1 / (d_prior + variance), 1);
        }
    }

    int d_size, d_stride;
    size_t d_plane;
    std::vector<double> d_inverse, d_regressor, d_gain;
    double d_prior = 1, d_gain_scale = 0;
    unsigned d_updates = 0;
};

} // namespace gr::adapteq::kernel
