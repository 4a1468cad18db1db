// SPDX-License-Identifier: GPL-3.0-or-later
#if defined(ADAPTEQ_EXP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_EXP_INL_H
#undef ADAPTEQ_EXP_INL_H
#else
#define ADAPTEQ_EXP_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/*!
 * factor * 2^exponent for an exponent of at most 125, to a relative 3e-7.
 *
 * Highway's Exp has twice the latency, and each tap update waits for this result.
 */
template <class D, class V = hn::Vec<D>>
HWY_INLINE V times_exp2(D d, V factor, V exponent)
{
    const hn::RebindToSigned<D> integers;
    const V bounded = hn::Max(exponent, hn::Set(d, -128.0f));
    // Adding 1.5 * 2^23 rounds, and leaves the biased exponent in the low bits. The bias is
    // even so that ties go as in Round(); the scale is then twice too large, and the series half.
    const V shifted = hn::Add(bounded, hn::Set(d, 12582912.0f + 128.0f));
    const V scale = hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(integers, shifted)));
    const V r = hn::Sub(bounded, hn::Round(bounded));

    const V r2 = hn::Mul(r, r);
    const V low = hn::MulAdd(r, hn::Set(d, 0.346573474f), hn::Set(d, 0.500000035f));
    const V middle = hn::MulAdd(r, hn::Set(d, 0.0277537131f), hn::Set(d, 0.120110609f));
    const V high = hn::MulAdd(r, hn::Set(d, 0.00066334852f), hn::Set(d, 0.00483772988f));
    const V scaled = hn::Mul(factor, scale);
    return hn::MulAdd(hn::Mul(scaled, r2), hn::MulAdd(r2, high, middle), hn::Mul(scaled, low));
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
