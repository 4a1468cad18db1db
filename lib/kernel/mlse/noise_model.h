// SPDX-License-Identifier: GPL-3.0-or-later
// The sequence detector's description of the noise. Powers are relative to the signal's.
#pragma once

#include "kernel/mlse/arithmetic.h"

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
    float freedom = 4;          ///< degrees of freedom: low for heavy tails, infinite if Gaussian
    float impulse_rate = 0;
    float impulse_power = 1;

    // background cost = background_offset + tail * log(1 + sharpness * z),
    // or background_offset + sharpness * z if Gaussian
    float background_offset = 0, tail = 0, sharpness = 0;
    // impulse cost = impulse_offset + impulse_slope * z
    float impulse_offset = 0, impulse_slope = 0;

    bool is_gaussian() const { return std::isinf(freedom); }
};

/// Maximum likelihood on `powers`, for samples of `parts` real numbers.
noise_density fit_density(const std::vector<float>& powers, int parts, bool with_impulses);

/*!
 * A sample is a prediction from earlier noise plus an innovation, whose power over `level`
 * follows `density`. Impulses come in runs, and are clipped before they are remembered.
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

    /// Were it zero, a predictor that has lost a tone would take all that follows for impulses.
    float remembered_impulse_power() const { return 2 * density.background_power; }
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

} // namespace gr::adapteq::kernel
