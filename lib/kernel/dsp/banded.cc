// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/dsp/banded.h"

#include "kernel/dsp/sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/dsp/banded.cc"
#include <hwy/foreach_target.h>

#include "kernel/core/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {
namespace {

/// Repeats add the same products further down each diagonal: a difference of running sums.
template <class T>
void add_equations(planar_view<T> lower, planar_view<T> running, int width, int pitch,
                   const typename banded_system<T>::equation* equations, int count, int repeats)
{
    for (int d = 0; d < width; d += lanes) {
        numbers<T> sum = all(T());
        for (int i = 0; i < width - d + repeats - 1; ++i) {
            numbers<T> products = all(T());
            for (int e = 0; e < count && i < width - d; ++e) {
                const auto& [row, weight] = equations[e];
                products = plus_conj_product(products, all(row[i] * weight), load(row + i + d));
            }
            if (repeats > 1) {
                sum = add(sum, products);
                store(sum, running + i * lanes);
                products = i < repeats ? sum : subtract(sum, load(running + (i - repeats) * lanes));
            }
            store(add(load(lower + i * pitch + d), products), lower + i * pitch + d);
        }
    }
}

/// Leaves D on the diagonal and L below it.
template <class T>
void factor(planar_view<T> lower, int size, int width, int pitch, const float* priors,
            planar_view<T> right)
{
    for (int p = 0; p < size; ++p) {
        const planar_view<T> column = lower + p * pitch;
        // What is left of the equations' share cannot be negative, save by rounding.
        const float pivot = std::max(column.real[0], 0.0f) + priors[p];
        const reals inverse = all(1 / pivot);
        for (int d = 1; d < width; ++d) {
            const planar_view<T> later = column + d * pitch;
            const numbers<T> factor = times(all(-column[d]), inverse);
            for (int e = 0; e < width - d; e += lanes)
                store(plus_conj_product(load(later + e), load(column + d + e), factor), later + e);
        }
        const T known = right[p];
        for (int d = 0; d < width; d += lanes) {
            const numbers<T> scaled = times(load(column + d), inverse);
            store(scaled, column + d);
            store(plus_product(load(right + p + d), scaled, all(-known)), right + p + d);
        }
        right.set(p, known);
        column.set(0, pivot);
    }
}

/// Takahashi's recurrence, from the last unknown to the first.
template <class T>
void invert(planar_view<T> lower, planar_view<T> covariance, int size, int width, int pitch)
{
    for (int p = size - 1; p >= 0; --p) {
        const planar_view<T> factors = lower + p * pitch, own = covariance + (2 * p + 1) * pitch;
        reals explained = all(0.0f);
        for (int d = 1; d < width; d += lanes) {
            numbers<T> sum = all(T());
            for (int e = width - 1; e > 0; --e)
                sum = add(sum, times(load(own + (2 * pitch - 1) * e + d), all(factors[e])));
            sum = where(hn::FirstN(tag(), width - d), sum);
            explained = add(explained, overlap(sum, load(factors + d)));
            store(subtract(all(T()), sum), own + d);
        }
        own.set(0, 1 / factors.real[0] + std::max(total(explained), 0.0f));
        for (int d = 1; d < width; ++d)
            own.set((2 * pitch - 1) * d, conjugate(own[d]));
    }
}

template <class T>
float variance_of(planar_view<T> row, planar_view<T> column, int width, int pitch)
{
    reals sum = all(0.0f);
    for (int i = 0; i < width; ++i) {
        const planar_view<T> own = column + 2 * pitch * i;
        numbers<T> later = all(T(own.real[0] * (0.5f / lanes)) * row[i]);
        for (int d = 1; d < width - i; d += lanes)
            later = add(later, times(load(row + i + d), load(own + d)));
        sum = add(sum, overlap(later, all(row[i])));
    }
    return 2 * total(sum);
}

template <class T>
constexpr banded_loops<T> table{&add_equations<T>, &factor<T>, &invert<T>, &variance_of<T>};

} // namespace

const void* banded_loops_for(bool complex)
{
    return complex ? static_cast<const void*>(&table<std::complex<float>>) : &table<float>;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {
namespace {

HWY_EXPORT(banded_loops_for);

template <class T>
const banded_loops<T>& loops()
{
    return *static_cast<const banded_loops<T>*>(
        HWY_DYNAMIC_DISPATCH(banded_loops_for)(is_complex<T>));
}

} // namespace

template <class T>
void banded_system<T>::reset(int size, int width)
{
    d_size = size;
    d_width = width;
    d_pitch = whole_vectors(width + max_lanes - 1);
    const size_t matrix = (size + width + 1) * d_pitch;
    if (const size_t needed = 3 * matrix + (size + width) * max_lanes; d_storage.size() < needed)
        d_storage = planar<T>(needed);
    d_lower = d_storage.at(0);
    d_covariance = d_storage.at(matrix);
    d_scratch = d_storage.at(3 * matrix);
    for (int part = 0; part < num_parts<T>; ++part)
        std::fill_n(d_lower.real + part * d_lower.plane, matrix, 0.0f);
}

template <class T>
void banded_system<T>::add(const equation* equations, int count, int first, int repeats)
{
    loops<T>().add(lower(first), d_scratch, d_width, d_pitch, equations, count, repeats);
}

template <class T>
void banded_system<T>::factor(const float* prior_precisions, planar_view<T> right)
{
    loops<T>().factor(d_lower, d_size, d_width, d_pitch, prior_precisions, right);
}

template <class T>
T banded_system<T>::mean_given(int p, T right, planar_view<T> next) const
{
    return right / pivot(p) - sums<T>::best().inner(next, lower(p) + 1, whole_vectors(d_width - 1));
}

template <class T>
void banded_system<T>::solve(planar_view<T> right)
{
    for (int p = d_size - 1; p >= 0; --p)
        right.set(p, mean_given(p, right[p], right + p + 1));
    for (int part = 0; part < num_parts<T>; ++part)
        std::fill_n(d_covariance.real + part * d_covariance.plane + 2 * d_size * d_pitch,
                    2 * d_width * d_pitch, 0.0f);
    loops<T>().invert(d_lower, d_covariance, d_size, d_width, d_pitch);
}

template <class T>
float banded_system<T>::variance_of(planar_view<T> row, int first) const
{
    return loops<T>().variance_of(row, column(first), d_width, d_pitch);
}

template class banded_system<float>;
template class banded_system<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
