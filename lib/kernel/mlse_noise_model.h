// SPDX-License-Identifier: GPL-3.0-or-later
// The sequence detector's description of the noise. Powers are relative to the signal's.
#pragma once

#include "kernel/samples.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace gr::adapteq::kernel {

/// A cost that no path can afford, yet far from overflow.
inline constexpr float forbidden_cost = 1e20f;

/// No noise is taken to be weaker: 50 dB below the signal.
inline constexpr float least_noise_power = 1e-5f;

/*!
 * A Student-t background and Gaussian impulses, as functions of a sample's power z.
 *
 * Costs are negative log-likelihoods in nats.
 */
struct noise_density {
    float background_power = 1; ///< the squared scale; the variance if the tails are light
    float freedom = 4;          ///< degrees of freedom: low for heavy tails
    float impulse_rate = 0;
    float impulse_power = 1;

    // background cost = background_offset + tail * log(1 + sharpness * z)
    float background_offset = 0, tail = 0, sharpness = 0;
    // impulse cost = impulse_offset + impulse_slope * z
    float impulse_offset = 0, impulse_slope = 0;
};

/// Maximum likelihood on `powers`, for samples of `parts` real numbers.
noise_density fit_density(const std::vector<float>& powers, int parts, bool with_impulses);

/*!
 * A sample is a prediction from earlier noise plus an innovation, whose power over `level`
 * follows `density`. Impulses come in runs, and enter neither the prediction nor the level.
 */
template <class T>
struct noise_model {
    static constexpr int max_order = 32;

    noise_density density;
    std::vector<T> predictor; ///< newest sample first
    // next level = level_base + level_decay * level + level_gain * innovation power
    float level_base = 1, level_decay = 0, level_gain = 0;
    // Indexed by whether the previous sample was an impulse.
    float background_entry[2] = {0, 0};
    float impulse_entry[2] = {forbidden_cost, forbidden_cost};

    float lowest_level() const { return level_base / (1 - level_decay); }
    bool has_varying_level() const { return level_gain > 0; }
    bool has_runs() const { return impulse_entry[0] != impulse_entry[1]; }
    bool has_memory() const { return !predictor.empty() || has_varying_level() || has_runs(); }
};

/// A model, and what it says of the residuals that it was fitted to.
template <class T>
struct noise_fit {
    static constexpr int block = 32;

    noise_model<T> model;
    float median_power = 1;
    float block_cost = 0, block_cost_deviation = 0;
};

/// Tries white and coloured noise, of steady and varying level, and keeps the likeliest.
template <class T>
noise_fit<T> fit_noise(const std::vector<T>& residuals);

inline float median_of(std::vector<float> values)
{
    const auto middle = values.begin() + values.size() / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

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

/// a * b without the standard library's handling of infinities, which stops vectorisation.
template <class T>
T times(T a, T b)
{
    if constexpr (is_complex<T>)
        return {a.real() * b.real() - a.imag() * b.imag(),
                a.real() * b.imag() + a.imag() * b.real()};
    else
        return a * b;
}

} // namespace gr::adapteq::kernel
