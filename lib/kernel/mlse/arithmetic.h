// SPDX-License-Identifier: GPL-3.0-or-later
// Small numerical tools of the sequence detector.
#pragma once

#include "kernel/core/aligned.h"
#include "kernel/dsp/robust_scale.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

namespace gr::adapteq::kernel {

// log(x) is close to ln 2 * (exponent + f + log_bow * f * (1 - f)) for a mantissa of 1 + f.
inline constexpr float log_bow = 0.36f;
inline constexpr float ln_2 = 0.69314718f;
inline constexpr int32_t bits_of_one = 0x3f800000, mantissa_mask = 0x7fffff;

/// Within 0.007 of log(x), and continuous.
inline float rough_log(float x)
{
    int32_t bits;
    std::memcpy(&bits, &x, sizeof bits);
    const float f = (bits & mantissa_mask) * 0x1p-23f;
    return ln_2 * ((bits - bits_of_one) * 0x1p-23f + log_bow * f * (1 - f));
}

/// The sum of term(i) for i below count, in eight running sums so that it vectorises.
template <class Term>
auto sum_of(int count, Term term)
{
    decltype(term(0)) sums[8] = {};
    int i = 0;
    for (; i + 8 <= count; i += 8)
        for (int lane = 0; lane < 8; ++lane)
            sums[lane] += term(i + lane);
    for (; i < count; ++i)
        sums[0] += term(i);
    return (sums[0] + sums[4]) + (sums[1] + sums[5]) + (sums[2] + sums[6]) + (sums[3] + sums[7]);
}

template <class T>
float energy_of(const T* taps, int count)
{
    return sum_of(count, [=](int i) { return power_of(taps[i]); });
}

template <class T>
std::vector<T> scaled(const T* values, size_t count, float factor)
{
    std::vector<T> result(values, values + count);
    for (T& value : result)
        value *= factor;
    return result;
}

} // namespace gr::adapteq::kernel
