// SPDX-License-Identifier: GPL-3.0-or-later
// Moving values into and out of a workspace, and finding those not to learn from.
#if defined(ADAPTEQ_ADAPTIVE_TRANSFER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_TRANSFER_INL_H
#undef ADAPTEQ_ADAPTIVE_TRANSFER_INL_H
#else
#define ADAPTEQ_ADAPTIVE_TRANSFER_INL_H
#endif

#include "kernel/adaptive/workspace.h"
#include "kernel/core/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive {

template <class T>
void split(const T* values, size_t count, planar_view<T> parts, float* powers)
{
    T tail[lanes] = {};
    for (size_t i = 0; i < count; i += lanes) {
        const bool whole = lanes == 1 || i + lanes <= count;
        if (!whole)
            std::copy(values + i, values + count, tail);
        const numbers<T> x = load_values(whole ? values + i : tail);
        const mask present = hn::Le(power(x), all(max_sample_power));
        store(where(present, x), parts + i);
        store(choose(present, power(x), all(INFINITY)), powers + i);
    }
}

template <class T>
void join(planar_view<T> parts, size_t count, T* values)
{
    T tail[lanes];
    for (size_t i = 0; i < count; i += lanes) {
        const bool whole = lanes == 1 || i + lanes <= count;
        const numbers<T> x = load(parts + i);
        store_values(where(is_finite(x), x), whole ? values + i : tail);
        if (!whole)
            std::copy_n(tail, count - i, values + i);
    }
}

/// Powers are never NaN.
HWY_INLINE float largest(const float* powers, size_t count)
{
    reals most = all(0.0f);
    size_t i = 0;
    for (; i + lanes <= count; i += lanes)
        most = hn::Max(most, load(powers + i));
    most = hn::Max(most, where(hn::FirstN(tag(), count - i), load(powers + i)));
    return first_lane(hn::MaxOfLanes(tag(), most));
}

template <class T>
bool screen(workspace<T>& data, symbol_range range, float power_limit)
{
    const float* const powers = data.sample_powers.at(data.oldest_sample(range.first)).real;
    const float* const known = data.known_powers.at(range.first).real;
    float* const usable = data.usable.at(range.first).real;
    const size_t span = data.num_forward, sps = data.sps;

    if (largest(powers, span + (range.count - 1) * sps) <= power_limit &&
        largest(known, range.count) <= max_sample_power) {
        for (size_t k = 0; k < range.count; k += lanes)
            store(all(1.0f), usable + k);
        return true;
    }
    size_t scanned = 0, clean_from = 0;
    for (size_t k = 0; k < range.count; ++k) {
        for (; scanned < k * sps + span; ++scanned)
            clean_from = powers[scanned] > power_limit ? scanned + 1 : clean_from;
        usable[k] = int(clean_from <= k * sps) & int(known[k] <= max_sample_power);
    }
    return false;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive
HWY_AFTER_NAMESPACE();

#endif
