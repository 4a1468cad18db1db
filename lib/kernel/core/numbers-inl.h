// SPDX-License-Identifier: GPL-3.0-or-later
// Vectors of real or complex numbers behind the same function names.
#if defined(ADAPTEQ_NUMBERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_NUMBERS_INL_H
#undef ADAPTEQ_NUMBERS_INL_H
#else
#define ADAPTEQ_NUMBERS_INL_H
#endif

#include "kernel/core/exp-inl.h"
#include "kernel/core/planar.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

using tag = hn::CappedTag<float, max_lanes>;
using reals = hn::Vec<tag>;
inline constexpr size_t lanes = hn::MaxLanes(tag());

struct complexes {
    reals real, imag;
};

template <class T>
using numbers = std::conditional_t<is_complex<T>, complexes, reals>;

HWY_INLINE reals all(float value) { return hn::Set(tag(), value); }
HWY_INLINE complexes all(std::complex<float> value)
{
    return {all(value.real()), all(value.imag())};
}

HWY_INLINE reals load(const float* values) { return hn::LoadU(tag(), values); }
HWY_INLINE reals load(planar_view<float> from) { return load(from.real); }
HWY_INLINE complexes load(planar_view<std::complex<float>> from)
{
    return {load(from.real), load(from.real + from.plane)};
}

HWY_INLINE void store(reals values, float* to) { hn::StoreU(values, tag(), to); }
HWY_INLINE void store(reals values, planar_view<float> to) { store(values, to.real); }
HWY_INLINE void store(complexes values, planar_view<std::complex<float>> to)
{
    store(values.real, to.real);
    store(values.imag, to.real + to.plane);
}

/// From and to arrays of samples as users have them, with the parts interleaved.
HWY_INLINE reals load_values(const float* values) { return load(values); }
HWY_INLINE complexes load_values(const std::complex<float>* values)
{
    complexes parts;
    hn::LoadInterleaved2(tag(), reinterpret_cast<const float*>(values), parts.real, parts.imag);
    return parts;
}

HWY_INLINE void store_values(reals parts, float* values) { store(parts, values); }
HWY_INLINE void store_values(complexes parts, std::complex<float>* values)
{
    hn::StoreInterleaved2(parts.real, parts.imag, tag(), reinterpret_cast<float*>(values));
}

HWY_INLINE float first_lane(reals a) { return hn::GetLane(a); }
HWY_INLINE std::complex<float> first_lane(complexes a)
{
    return {first_lane(a.real), first_lane(a.imag)};
}

/// The sum, in every lane.
HWY_INLINE reals sum_lanes(reals a) { return hn::SumOfLanes(tag(), a); }
HWY_INLINE complexes sum_lanes(complexes a) { return {sum_lanes(a.real), sum_lanes(a.imag)}; }

template <class Numbers>
HWY_INLINE auto total(Numbers a)
{
    return first_lane(sum_lanes(a));
}

HWY_INLINE reals add(reals a, reals b) { return hn::Add(a, b); }
HWY_INLINE complexes add(complexes a, complexes b)
{
    return {add(a.real, b.real), add(a.imag, b.imag)};
}

HWY_INLINE reals subtract(reals a, reals b) { return hn::Sub(a, b); }
HWY_INLINE complexes subtract(complexes a, complexes b)
{
    return {subtract(a.real, b.real), subtract(a.imag, b.imag)};
}

HWY_INLINE reals times(reals a, reals b) { return hn::Mul(a, b); }
HWY_INLINE complexes times(complexes a, reals b) { return {times(a.real, b), times(a.imag, b)}; }
HWY_INLINE complexes times(complexes a, complexes b)
{
    return {hn::NegMulAdd(a.imag, b.imag, times(a.real, b.real)),
            hn::MulAdd(a.imag, b.real, times(a.real, b.imag))};
}

/// a * conj(b)
HWY_INLINE reals times_conj(reals a, reals b) { return times(a, b); }
HWY_INLINE complexes times_conj(complexes a, complexes b)
{
    return {hn::MulAdd(a.imag, b.imag, times(a.real, b.real)),
            hn::NegMulAdd(a.real, b.imag, times(a.imag, b.real))};
}

/// sum + a * b
HWY_INLINE reals plus_product(reals sum, reals a, reals b) { return hn::MulAdd(a, b, sum); }
HWY_INLINE complexes plus_product(complexes sum, complexes a, complexes b)
{
    return {hn::NegMulAdd(a.imag, b.imag, hn::MulAdd(a.real, b.real, sum.real)),
            hn::MulAdd(a.imag, b.real, hn::MulAdd(a.real, b.imag, sum.imag))};
}

/// sum - a * b
HWY_INLINE reals minus_product(reals sum, reals a, reals b) { return hn::NegMulAdd(a, b, sum); }
HWY_INLINE complexes minus_product(complexes sum, complexes a, complexes b)
{
    return subtract(sum, times(a, b));
}

/// sum + a * conj(b)
HWY_INLINE reals plus_conj_product(reals sum, reals a, reals b) { return plus_product(sum, a, b); }
HWY_INLINE complexes plus_conj_product(complexes sum, complexes a, complexes b)
{
    return {hn::MulAdd(a.imag, b.imag, hn::MulAdd(a.real, b.real, sum.real)),
            hn::NegMulAdd(a.real, b.imag, hn::MulAdd(a.imag, b.real, sum.imag))};
}

/// The real part of a * conj(b).
HWY_INLINE reals overlap(reals a, reals b) { return times(a, b); }
HWY_INLINE reals overlap(complexes a, complexes b) { return times_conj(a, b).real; }

template <class Numbers>
HWY_INLINE reals power(Numbers a)
{
    return overlap(a, a);
}

using mask = decltype(hn::FirstN(tag(), 0));

HWY_INLINE reals where(mask chosen, reals a) { return hn::IfThenElseZero(chosen, a); }
HWY_INLINE complexes where(mask chosen, complexes a)
{
    return {where(chosen, a.real), where(chosen, a.imag)};
}

HWY_INLINE reals choose(mask chosen, reals a, reals b) { return hn::IfThenElse(chosen, a, b); }
HWY_INLINE complexes choose(mask chosen, complexes a, complexes b)
{
    return {choose(chosen, a.real, b.real), choose(chosen, a.imag, b.imag)};
}

HWY_INLINE mask is_finite(reals a) { return hn::Lt(hn::Abs(a), all(1e37f)); }
HWY_INLINE mask is_finite(complexes a) { return hn::And(is_finite(a.real), is_finite(a.imag)); }

/// The lanes, counted from `offset`, that lie from `first` on.
HWY_INLINE mask lanes_from(size_t offset, size_t first)
{
    return hn::Ge(hn::Iota(tag(), float(int(offset))), all(float(int(first))));
}

/// The sum of taps[i] * line[i], in every lane.
template <class T>
HWY_INLINE numbers<T> dot(planar_view<T> taps, planar_view<T> line, size_t size)
{
    numbers<T> sum = all(T());
    for (size_t i = 0; i < size; i += lanes)
        sum = plus_product(sum, load(taps + i), load(line + i));
    return sum_lanes(sum);
}

HWY_INLINE float highest(reals a) { return first_lane(hn::MaxOfLanes(tag(), a)); }

/// sum + a * b, for a real b.
HWY_INLINE reals plus_scaled(reals sum, reals a, reals b) { return plus_product(sum, a, b); }
HWY_INLINE complexes plus_scaled(complexes sum, complexes a, reals b)
{
    return {plus_product(sum.real, a.real, b), plus_product(sum.imag, a.imag, b)};
}

/// sum + a * b + conj(a) * c, with half the multiplications of two products.
HWY_INLINE reals plus_mirrored(reals sum, reals a, reals b, reals c)
{
    return plus_product(sum, a, add(b, c));
}
HWY_INLINE complexes plus_mirrored(complexes sum, complexes a, complexes b, complexes c)
{
    sum = plus_scaled(sum, add(b, c), a.real);
    return plus_scaled(sum, {subtract(c.imag, b.imag), subtract(b.real, c.real)}, a.imag);
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
