// SPDX-License-Identifier: GPL-3.0-or-later
// Counter-based random numbers: any stretch of a sequence can be made without its past.
#if defined(ADAPTEQ_RANDOM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_RANDOM_INL_H
#undef ADAPTEQ_RANDOM_INL_H
#else
#define ADAPTEQ_RANDOM_INL_H
#endif

#include "kernel/core/numbers-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

using words = hn::RebindToUnsigned<tag>;

/// Each round waits for the last, so several vectors of counters take turns.
inline constexpr int num_chains = 4;
using chains = hn::Vec<words>[num_chains];

template <int rotation>
HWY_INLINE void threefry_round(chains& a, chains& b)
{
    HWY_UNROLL(4)
    for (int i = 0; i < num_chains; ++i) {
        a[i] = hn::Add(a[i], b[i]);
        b[i] = hn::Xor(hn::RotateRight<32 - rotation>(b[i]), a[i]);
    }
}

template <int... rotations>
HWY_INLINE void threefry_rounds(chains& a, chains& b)
{
    (threefry_round<rotations>(a, b), ...);
}

HWY_INLINE reals to_uniform(hn::Vec<words> word)
{
    const auto odd = hn::Or(hn::ShiftRight<1>(word), hn::Set(words(), 1));
    const auto whole = hn::ConvertTo(tag(), hn::BitCast(hn::RebindToSigned<tag>(), odd));
    return times(whole, all(0x1p-31f));
}

/// Fills `output` with `num_pairs` pairs of numbers in (0, 1], by Threefry-2x32 with 20 rounds.
/// The first counter and `num_pairs` are multiples of 64.
inline void fill_uniform(uint64_t key, uint64_t counter, size_t num_pairs, float* output)
{
    const words d;
    const uint32_t low = key, high = key >> 32;
    const uint32_t keys[] = {low, high, low ^ high ^ 0x1BD11BDA};
    for (const uint64_t end = counter + num_pairs; counter != end; counter += num_chains * lanes) {
        chains a, b;
        HWY_UNROLL(4)
        for (int i = 0; i < num_chains; ++i) {
            a[i] = hn::Add(hn::Iota(d, i * lanes), hn::Set(d, uint32_t(counter) + low));
            b[i] = hn::Set(d, uint32_t(counter >> 32) + high);
        }
        HWY_UNROLL(5)
        for (uint32_t group = 1; group <= 5; ++group) {
            if (group % 2)
                threefry_rounds<13, 15, 26, 6>(a, b);
            else
                threefry_rounds<17, 29, 16, 24>(a, b);
            HWY_UNROLL(4)
            for (int i = 0; i < num_chains; ++i) {
                a[i] = hn::Add(a[i], hn::Set(d, keys[group % 3]));
                b[i] = hn::Add(b[i], hn::Set(d, keys[(group + 1) % 3] + group));
            }
        }
        HWY_UNROLL(4)
        for (int i = 0; i < num_chains; ++i, output += 2 * lanes)
            hn::StoreInterleaved2(to_uniform(a[i]), to_uniform(b[i]), tag(), output);
    }
}

/// Fills `output` with `num_pairs` pairs of Gaussians of variance 1/2 each (Box-Muller).
inline void fill_gaussian(uint64_t key, uint64_t counter, size_t num_pairs, float* output)
{
    // Short loops overlap their iterations better than one long one.
    fill_uniform(key, counter, num_pairs, output);
    auto* pairs = reinterpret_cast<std::complex<float>*>(output);
    for (size_t i = 0; i < num_pairs; i += lanes) {
        const auto [level, turns] = load_values(pairs + i);
        store(hn::Sqrt(hn::Abs(hn::Log(tag(), level))), output + 2 * i);
        store(times(turns, all(6.28318531f)), output + 2 * i + lanes);
    }
    for (size_t i = 0; i < num_pairs; i += lanes) {
        const reals radius = load(output + 2 * i), angle = load(output + 2 * i + lanes);
        store_values(times(complexes{hn::Cos(tag(), angle), hn::Sin(tag(), angle)}, radius),
                     pairs + i);
    }
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
