// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace gr::adapteq::kernel {

struct reading {
    float value, variance;
};

/*!
 * Follows the carrier's phase, or the logarithm of the gain, from one reading a block.
 *
 * Eight Kalman filters run side by side, each with its own idea of how the value wanders. They
 * are averaged by how well they have predicted, so the bandwidth comes from the evidence.
 * The caller holds the value itself, and the filters only their distance from it.
 */
class tracker
{
public:
    /// `agility` scales the slopes that are expected at the start.
    explicit tracker(float agility) : d_agility(agility) { restart(0); }

    /// The value and the way it wanders are unknown again.
    void restart(float slope, float variance = 1)
    {
        d_mean_slope = slope;
        for (int i = 0; i < models; ++i) {
            d_value[i] = d_covariance[i] = 0;
            d_slope[i] = slope;
            d_variance[i] = variance;
            d_slope_variance[i] = d_agility * d_agility * first_slope[i] * first_slope[i];
            d_weight[i] = prior[i];
        }
    }

    /// A symbol's change, which the caller applies during the next block.
    float slope() const { return d_mean_slope; }

    /// The variance that the value will have gained after so many symbols.
    float drift(float symbols) const
    {
        return mean([&](int i) {
            return symbols * (walk[i] + 2 * d_covariance[i] + symbols * d_slope_variance[i]);
        });
    }

    /// Passes a block with no reading, and returns the change of the value over it.
    float coast(float symbols)
    {
        predict(symbols);
        return recentre();
    }

    /// The same with a reading: the block's mean of what the applied value lacked.
    float observe(float symbols, float reading, float variance)
    {
        const float centre = (symbols - 1) / 2;
        predict(centre);
        reading += d_mean_slope * centre;
        for (int i = 0; i < models; ++i) {
            const float surprise = reading - d_value[i];
            const float inverse = 1 / (d_variance[i] + variance);
            const float gain = d_variance[i] * inverse, slope_gain = d_covariance[i] * inverse;
            d_value[i] += gain * surprise;
            d_slope[i] += slope_gain * surprise;
            d_slope_variance[i] =
                std::max(d_slope_variance[i] - slope_gain * d_covariance[i], 0.0f);
            d_covariance[i] *= variance * inverse;
            d_variance[i] *= variance * inverse;
            // Student's density with 8 degrees of freedom: one odd reading decides nothing.
            const float fit = 1 / (1 + std::min(surprise * surprise * inverse / 8, 1e4f));
            d_weight[i] *= fit * fit * (fit * fit) * std::sqrt(fit * inverse);
        }
        const float scale = 1 / mean([](int) { return 1.0f; });
        const float value = scale * mean([&](int i) { return d_value[i]; });
        const float slope = scale * mean([&](int i) { return d_slope[i]; });
        // The link may change its ways, so a filter that has fallen behind starts from the others.
        for (int i = 0; i < models; ++i) {
            const float revived = change_rate * symbols * prior[i];
            d_weight[i] = d_weight[i] * scale + revived;
            d_value[i] += (value - d_value[i]) * (revived / d_weight[i]);
            d_slope[i] += (slope - d_slope[i]) * (revived / d_weight[i]);
        }
        d_mean_slope = std::clamp(slope, -steepest, steepest);
        return coast(symbols - centre);
    }

private:
    static constexpr int models = 8;
    using row = std::array<float, models>;

    /// The variance that the value and the slope gain in a symbol.
    static constexpr row walk{1e-9f, 3e-8f, 5e-7f, 6e-6f, 5e-5f, 4e-4f, 3e-6f, 3e-5f};
    static constexpr row slope_walk{0, 1e-15f, 1e-13f, 1e-12f, 1e-11f, 1e-10f, 1e-9f, 1e-7f};
    /// The deviation of the slope, and the probability of the model, at the start.
    static constexpr row first_slope{0, 2e-3f, 3e-2f, 1e-2f, 1e-2f, 1e-2f, 1e-2f, 1e-2f};
    static constexpr row prior{0.35f, 0.3f, 0.2f, 0.07f, 0.04f, 0.02f, 0.015f, 0.005f};
    /// How often, for each symbol, another model takes over.
    static constexpr float change_rate = 1e-6f;
    static constexpr float steepest = 0.11f;
    /// Coasting stops here, long after the value has become unknown.
    static constexpr float widest = 100;

    template <class Term>
    float mean(Term term) const
    {
        row terms;
        for (int i = 0; i < models; ++i)
            terms[i] = d_weight[i] * term(i);
        return ((terms[0] + terms[4]) + (terms[2] + terms[6])) +
               ((terms[1] + terms[5]) + (terms[3] + terms[7]));
    }

    void predict(float symbols)
    {
        for (int i = 0; i < models; ++i) {
            const float time = d_variance[i] < widest ? symbols : 0;
            d_value[i] += d_slope[i] * symbols;
            d_variance[i] += time * (walk[i] + 2 * d_covariance[i] + time * d_slope_variance[i]);
            d_covariance[i] += time * d_slope_variance[i];
            d_slope_variance[i] += time * slope_walk[i];
        }
    }

    float recentre()
    {
        const float change =
            mean([&](int i) { return d_value[i]; }) / mean([](int) { return 1.0f; });
        for (float& value : d_value)
            value = std::clamp(value - change, -3.0f, 3.0f);
        return change;
    }

    float d_agility, d_mean_slope;
    row d_value, d_slope, d_variance, d_covariance, d_slope_variance, d_weight;
};

} // namespace gr::adapteq::kernel
