// SPDX-License-Identifier: GPL-3.0-or-later
// The two products between taps and lines of samples. Line k begins `stride` after line k - 1.
#if defined(ADAPTEQ_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_PRODUCTS_INL_H
#undef ADAPTEQ_PRODUCTS_INL_H
#else
#define ADAPTEQ_PRODUCTS_INL_H
#endif

#include "kernel/core/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

/// outputs[k] = the sum of taps[i] * line_k[i]. The first `padding` of the `size` taps are zero.
template <class T>
HWY_INLINE void convolve(planar_view<T> taps, size_t size, size_t padding, planar_view<T> line,
                         size_t stride, size_t count, planar_view<T> outputs)
{
    // Adjacent lines go one to a lane, and need no sums across lanes.
    const size_t across = stride == 1 ? lanes : 1;
    for (size_t k = 0; k < count; k += 4 * across, line = line + 4 * across * stride) {
        numbers<T> sums[4] = {all(T()), all(T()), all(T()), all(T())};
        if (stride == 1) {
            for (size_t i = padding; i < size; ++i)
                for (size_t j = 0; j < 4; ++j)
                    sums[j] = plus_product(sums[j], all(taps[i]), load(line + (j * lanes + i)));
            for (size_t j = 0; j < 4; ++j)
                store(sums[j], outputs + (k + j * lanes));
            continue;
        }
        for (size_t i = 0; i < size; i += lanes)
            for (size_t j = 0; j < 4; ++j)
                sums[j] = plus_product(sums[j], load(taps + i), load(line + (j * stride + i)));
        for (size_t j = 0; j < 4; ++j)
            outputs.set(k + j, total(sums[j]));
    }
}

/// One vector of the sum of factor_k * conj(line_k). Factors past `count` must be zero.
template <class T>
HWY_INLINE numbers<T> correlate(planar_view<T> factors, size_t factor_stride, planar_view<T> line,
                                size_t stride, size_t count)
{
    numbers<T> sums[4] = {all(T()), all(T()), all(T()), all(T())};
    for (size_t k = 0; k < count; k += 4)
        for (size_t j = 0; j < 4; ++j)
            sums[j] = plus_conj_product(sums[j], all(factors[(k + j) * factor_stride]),
                                        load(line + (k + j) * stride));
    return add(add(sums[0], sums[1]), add(sums[2], sums[3]));
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
