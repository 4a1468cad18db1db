// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/mlse/noise_model.h"

#include <cmath>

namespace gr::adapteq::kernel {

/// Keeps the latest residuals, and refits the noise model to them on a schedule or when surprised.
template <class T>
class noise_learner
{
public:
    static constexpr int block = noise_fit<T>::block;

    /// Until the first fit, the noise is taken to be white and 13 dB down.
    noise_learner() { d_fit.model.density = fit_density({0.05f}, num_parts<T>, false); }

    const noise_model<T>& model() const { return d_fit.model; }
    float median_power() const { return d_fit.median_power; }

    void restart(const std::vector<T>& residuals)
    {
        d_history.assign(residuals.begin(), residuals.end());
        d_seen = residuals.size();
        refit();
    }

    /// Takes the cost that one whole block added to the best path.
    void watch(float cost)
    {
        // The bound keeps one bad block from raising the alarm.
        const float excess = (cost - d_fit.block_cost) / d_fit.block_cost_deviation;
        d_surprise = 0.75f * d_surprise + std::clamp(excess, -4.0f, 4.0f);
    }

    /// Takes up to a block of residuals; returns whether the model changed.
    bool learn(const T* residuals, int count)
    {
        if (d_history.size() > 2 * memory)
            keep_latest(memory);
        d_history.insert(d_history.end(), residuals, residuals + count);
        d_seen += count;

        if (std::abs(d_surprise) > alarm) {
            // A model that follows the level is still served by the older residuals.
            if (!model().has_varying_level()) {
                keep_latest(memory_after_change);
                d_seen = d_history.size();
            }
        } else if (d_seen < d_next_fit) {
            return false;
        }
        refit();
        return true;
    }

private:
    static constexpr size_t memory = 8192, memory_after_change = 128;
    static constexpr uint64_t longest_interval = 65536;
    static constexpr float alarm = 10;

    void keep_latest(size_t count)
    {
        if (d_history.size() > count)
            d_history.erase(d_history.begin(), d_history.end() - count);
    }

    void refit()
    {
        // The simplest model needs fewer residuals, and its search leaves least time for them.
        keep_latest(d_seen > longest_interval && !model().has_memory() ? memory / 2 : memory);
        d_fit = fit_noise(d_history);
        d_next_fit = d_seen + std::min(d_seen, longest_interval);
        d_surprise = 0;
    }

    std::vector<T> d_history;
    noise_fit<T> d_fit;
    uint64_t d_seen = 0, d_next_fit = 0;
    float d_surprise = 0;
};

} // namespace gr::adapteq::kernel
