// SPDX-License-Identifier: GPL-3.0-or-later
// The nearest point of a constellation, for a vector of values.
#if defined(ADAPTEQ_SLICER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SLICER_INL_H
#undef ADAPTEQ_SLICER_INL_H
#else
#define ADAPTEQ_SLICER_INL_H
#endif

#include "kernel/core/numbers-inl.h"
#include "kernel/dsp/alphabet.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

HWY_INLINE reals nearest_level(reals y, const grid_axis& axis)
{
    const reals inverse = all(1 / axis.spacing);
    const reals index = hn::Round(times(subtract(y, all(axis.first)), inverse));
    const reals bounded = hn::Min(hn::Max(index, all(0.0f)), all(axis.last_index));
    return plus_product(all(axis.first), bounded, all(axis.spacing));
}

template <class T>
HWY_INLINE numbers<T> nearest_point(const alphabet<T>& symbols, numbers<T> y)
{
    if (const auto& layout = symbols.as_grid()) {
        if constexpr (is_complex<T>)
            return {nearest_level(y.real, layout->real), nearest_level(y.imag, layout->imag)};
        else
            return nearest_level(y, layout->real);
    }
    numbers<T> nearest = all(symbols.points()[0]);
    reals least = all(INFINITY);
    for (const T point : symbols.points()) {
        const reals distance = power(subtract(y, all(point)));
        nearest = choose(hn::Lt(distance, least), all(point), nearest);
        least = hn::Min(distance, least);
    }
    return nearest;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
