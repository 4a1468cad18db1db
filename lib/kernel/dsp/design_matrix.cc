// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/dsp/design_matrix.h"

#include "kernel/core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/dsp/design_matrix.cc"
#include <hwy/foreach_target.h>

#include "kernel/dsp/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

template <class T>
void apply_rows(planar_view<T> rows, size_t stride, size_t count, planar_view<T> taps,
                planar_view<T> values)
{
    convolve(taps, stride, 0, rows, stride, count, values);
}
ADAPTEQ_INSTANTIATE(apply_rows);

template <class T>
float weigh(planar_view<T> errors, size_t count, float log2_slope, float* weights)
{
    reals sum = all(0.0f);
    for (size_t k = 0; k < count; k += lanes) {
        const reals error_power = power(load(errors + k));
        const reals weight =
            where(hn::And(hn::FirstN(tag(), count - k), is_finite(error_power)),
                  times_exp2(tag(), all(1.0f), times(error_power, all(log2_slope))));
        store(weight, weights + k);
        sum = add(sum, weight);
    }
    return total(sum);
}
ADAPTEQ_INSTANTIATE(weigh);

/// Adds, for each i below `sums`, the sum of weight_k * factor_k[i] * conj(row_k) to a row of `to`.
template <class T>
void add_weighted(planar_view<T> rows, size_t stride, size_t count, const float* weights,
                  planar_view<T> factors, size_t sums, planar_view<T> scratch, planar_view<T> to)
{
    const size_t width = sums == 1 ? 1 : stride;
    for (size_t k = 0; sums == 1 && k < count; k += lanes)
        store(times(load(factors + k), load(weights + k)), scratch + k);
    for (size_t k = 0; sums > 1 && k < count; ++k)
        for (size_t i = k * stride; i < (k + 1) * stride; i += lanes)
            store(times(load(factors + i), all(weights[k])), scratch + i);
    for (size_t i = count * width; i < (count + 3) / 4 * 4 * width; ++i)
        scratch.set(i, T());

    for (size_t i = 0; i < sums; ++i, to = to + stride)
        for (size_t j = 0; j < (sums == 1 ? stride : i + 1); j += lanes)
            store(add(load(to + j), correlate(scratch + i, width, rows + j, stride, count)),
                  to + j);
}
ADAPTEQ_INSTANTIATE(add_weighted);

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

ADAPTEQ_EXPORT(apply_rows)
ADAPTEQ_EXPORT(weigh)
ADAPTEQ_EXPORT(add_weighted)

template <class T>
void design_matrix<T>::apply(planar<T>& taps, planar<T>& values)
{
    dispatch_apply_rows<T>()(row(0), d_stride, d_count, taps.at(0), values.at(0));
}

template <class T>
void design_matrix<T>::find_errors(planar<T>& taps)
{
    apply(taps, errors);
    for (size_t k = 0; k < d_count; ++k)
        errors.set(k, targets[k] - errors[k]);
}

template <class T>
float design_matrix<T>::weigh_errors(float kernel_size)
{
    return dispatch_weigh<T>()(errors.at(0), d_count, -0.72134752f / power_of(kernel_size),
                               weights.data());
}

template <class T>
void design_matrix<T>::project(planar<T>& values, planar<T>& sums)
{
    sums.clear();
    for (size_t k = 0; k < d_count; k += chunk)
        dispatch_add_weighted<T>()(row(k), d_stride, std::min(chunk, d_count - k), &weights[k],
                                   values.at(k), 1, d_weighted.at(0), sums.at(0));
}

template <class T>
void design_matrix<T>::add_products(planar<T>& gram)
{
    for (size_t k = 0; k < d_count; k += chunk)
        dispatch_add_weighted<T>()(row(k), d_stride, std::min(chunk, d_count - k), &weights[k],
                                   row(k), d_columns, d_weighted.at(0), gram.at(0));
}

template class design_matrix<float>;
template class design_matrix<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
