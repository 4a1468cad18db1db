// SPDX-License-Identifier: GPL-3.0-or-later
// Counter-based random numbers: any stretch of a sequence can be made without its past.
#if defined(ADAPTEQ_RANDOM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_RANDOM_INL_H
#undef ADAPTEQ_RANDOM_INL_H
#else
#define ADAPTEQ_RANDOM_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using floats = hn::CappedTag<float, 16>;
using words = hn::RebindToUnsigned<floats>;

template <int... rotations>
HWY_INLINE void threefry_rounds(hn::Vec<words>& a, hn::Vec<words>& b)
{
    ((a = hn::Add(a, b), b = hn::Xor(hn::RotateRight<32 - rotations>(b), a)), ...);
}

HWY_INLINE hn::Vec<floats> to_uniform(hn::Vec<words> word)
{
    const auto odd = hn::Or(hn::ShiftRight<1>(word), hn::Set(words(), 1));
    const auto whole = hn::ConvertTo(floats(), hn::BitCast(hn::RebindToSigned<floats>(), odd));
    return hn::Mul(whole, hn::Set(floats(), 0x1p-31f));
}

/// Two numbers in (0, 1] for each lane's counter, by Threefry-2x32 with 20 rounds.
/// The first counter is a multiple of the number of lanes.
HWY_INLINE void uniform_pair(uint64_t key, uint64_t counter, hn::Vec<floats>& first,
                             hn::Vec<floats>& second)
{
    const words d;
    const uint32_t low = key, high = key >> 32;
    const uint32_t keys[] = {low, high, low ^ high ^ 0x1BD11BDA};
    auto a = hn::Add(hn::Iota(d, 0), hn::Set(d, uint32_t(counter) + low));
    auto b = hn::Set(d, uint32_t(counter >> 32) + high);
    HWY_UNROLL(5)
    for (uint32_t group = 1; group <= 5; ++group) {
        if (group % 2)
            threefry_rounds<13, 15, 26, 6>(a, b);
        else
            threefry_rounds<17, 29, 16, 24>(a, b);
        a = hn::Add(a, hn::Set(d, keys[group % 3]));
        b = hn::Add(b, hn::Set(d, keys[(group + 1) % 3] + group));
    }
    first = to_uniform(a);
    second = to_uniform(b);
}

/// Fills `output` with `num_pairs` pairs of numbers in (0, 1].
inline void fill_uniform(uint64_t key, uint64_t counter, size_t num_pairs, float* output)
{
    const floats d;
    for (size_t i = 0; i < num_pairs; i += hn::Lanes(d)) {
        hn::Vec<floats> first, second;
        uniform_pair(key, counter + i, first, second);
        hn::StoreInterleaved2(first, second, d, output + 2 * i);
    }
}

/// Fills `output` with `num_pairs` pairs of Gaussians of variance 1/2 each (Box-Muller).
inline void fill_gaussian(uint64_t key, uint64_t counter, size_t num_pairs, float* output)
{
    const floats d;
    // Two short loops overlap their iterations better than one long one.
    fill_uniform(key, counter, num_pairs, output);
    for (size_t i = 0; i < num_pairs; i += hn::Lanes(d)) {
        hn::Vec<floats> level, turns;
        hn::LoadInterleaved2(d, output + 2 * i, level, turns);
        const auto radius = hn::Sqrt(hn::Abs(hn::Log(d, level)));
        const auto angle = hn::Mul(turns, hn::Set(d, 6.28318531f));
        hn::StoreInterleaved2(hn::Mul(radius, hn::Cos(d, angle)),
                              hn::Mul(radius, hn::Sin(d, angle)), d, output + 2 * i);
    }
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
