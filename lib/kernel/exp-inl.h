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
 * factor * 2^exponent for an exponent of at most 126, to a relative 3e-7.
 *
 * Highway's Exp has twice the latency, and each tap update waits for this result.
 */
template <class D, class V = hn::Vec<D>>
HWY_INLINE V times_exp2(D d, V factor, V exponent)
{
    const hn::RebindToSigned<D> integers;
    const V bounded = hn::Max(exponent, hn::Set(d, -127.0f));
    // Adding 1.5 * 2^23 rounds, and leaves the biased exponent in the low bits.
    const V shifter = hn::Set(d, 12582912.0f + 127.0f);
    const V shifted = hn::Add(bounded, shifter);
    const V scale = hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(integers, shifted)));
    const V r = hn::Sub(bounded, hn::Sub(shifted, shifter));

    const V r2 = hn::Mul(r, r);
    const V low = hn::MulAdd(r, hn::Set(d, 0.693146949f), hn::Set(d, 1.00000007f));
    const V middle = hn::MulAdd(r, hn::Set(d, 0.0555074262f), hn::Set(d, 0.240221218f));
    const V high = hn::MulAdd(r, hn::Set(d, 0.00132669704f), hn::Set(d, 0.00967545975f));
    const V series = hn::MulAdd(hn::Mul(r2, r2), high, hn::MulAdd(r2, middle, low));
    return hn::Mul(series, hn::Mul(factor, scale));
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
