// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/alphabet.h"

#include <array>

namespace gr::adapteq::kernel {

/*!
 * symbol = gain * (point + noise), fitted by online expectation maximisation.
 *
 * The noise is a mixture of Gaussians, whose weights depend on the symbol's context. Context c
 * stands for neighbours' errors of about 2^(c / 2) times the background's variance.
 */
class demapper_noise
{
public:
    static constexpr int num_widths = 8, num_contexts = 12;
    using row = std::array<float, num_widths>;
    using rows = std::array<row, num_contexts>;

    /// The components' variances, over that of the background.
    static constexpr row widths{1, 3, 9, 30, 100, 400, 2500, 30000};
    /// The background is favoured by this factor, or Gaussian noise would long keep a false tail.
    static constexpr float favour = 1.15f;
    /// An error of this many times the background says nothing of the symbol.
    static constexpr float largest_error = (1 << 17) - 1;

    /// Less noise than this changes no decision.
    static float least_variance(float min_distance) { return power_of(min_distance) / 200; }

    /// Sums over symbols, in which each component counts by its precision.
    struct level_sums {
        double count = 0, error = 0, fit = 0, power = 0;
    };

    /// What the loops have seen since the last update.
    level_sums new_sums;
    rows new_counts{};

    demapper_noise() { update_weights(); }

    /// Forgets what was learnt of these two.
    void set_level(float gain, float variance);
    bool is_due() const;
    void update_level(float least_variance);
    void update(float least_variance);

    float gain() const { return d_gain; }
    float variance() const { return d_variance; }
    double level_learnt() const { return d_level_learnt; }
    const rows& weights() const { return d_weights; }
    /// Grows whenever the variance or the weights change.
    uint64_t version() const { return d_version; }

private:
    void update_weights();

    float d_gain = 1, d_variance = 1;
    level_sums d_sums;
    double d_level_learnt = 0;
    rows d_counts{}, d_weights;
    std::array<double, num_contexts> d_learnt{};
    uint64_t d_version = 1;
};

} // namespace gr::adapteq::kernel
