// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/iterative/loops.h"
#include "kernel/iterative/window.h"

#include <numeric>

namespace gr::adapteq::kernel::iterative {

/*!
 * Gives each sample of one sensor its own noise variance.
 *
 * The noise moves between levels as a Markov chain whose transitions are learnt, so single
 * impulses, bursts and Gaussian noise are all the same model. Arrays are in the order of time.
 */
class noise_model
{
public:
    /// The doubt of a missing sample, and its variance.
    static constexpr float unknown = 1e20f;

    noise_model(int sps, bool is_complex)
        : surprises(window * sps), doubts(window * sps, unknown), variances(window * sps, unknown),
          d_sps(sps), d_is_complex(is_complex), d_scratch(2 * num_levels * window * sps)
    {
    }

    /// The squared error with which the rest predict each sample, and that prediction's variance.
    std::vector<float> surprises, doubts;
    std::vector<float> variances;
    float background = 1;

    /// A sample's squared error, and how much of its variance is not the noise's.
    struct miss {
        float power, doubt;
    };

    /// The background is the scale of the errors under a Gaussian kernel, which ignores impulses.
    void fit_background(const std::vector<miss>& misses, float least)
    {
        const float cutoff = 4 * kernel_width * (d_is_complex ? 1 : 2);
        const float shrinkage = d_is_complex ? 0.762f : 0.770f; // of Gaussian errors' power
        float misfit = 0, mass = 0, seen = 0;
        for (const auto [power, doubt] : misses) {
            const float inverse = 1 / (background + doubt), share = power_of(background * inverse);
            const float x = std::min(power * inverse, cutoff);
            // (1 - x / 4c)^4 is near enough to exp(-x / c).
            const float weight = share * power_of(power_of(1 - x / cutoff));
            misfit += weight * x;
            mass += weight;
            seen += share;
        }
        // If the kernel shuts most samples out, the background is far too low.
        const float ratio =
            mass < 0.15f * seen && seen > 8 ? 10 : (misfit + 1) / (mass * shrinkage + 1);
        background = std::max(background * ratio, least);
    }

    void weigh(int times, int first_counted)
    {
        level_chain chain{{},
                          {},
                          d_is_complex,
                          surprises.data(),
                          doubts.data(),
                          times * d_sps,
                          first_counted * d_sps,
                          (first_counted + hop) * d_sps,
                          d_scratch.data(),
                          variances.data()};
        for (int i = 0; i < num_levels; ++i) {
            chain.variances[i] = background * steps[i];
            for (int k = 0; k < num_levels; ++k)
                d_backwards[k][i] = chain.transitions[i][k] =
                    d_past_moves[i][k] + d_moves[i][k] + prior_moves(i, k);
        }
        for (level_matrix* counts : {&chain.transitions, &d_backwards})
            for (per_level& row : *counts) {
                const float sum = std::accumulate(row.begin(), row.end(), 0.0f);
                for (float& chance : row)
                    chance /= sum;
            }
        run_forward_backward(chain);
        d_moves = chain.moves;
        for (int n = 0; n < chain.count; ++n)
            if (doubts[n] >= unknown)
                variances[n] = unknown;
            else if (surprises[n] - doubts[n] > chain.variances.back())
                variances[n] = surprises[n];
    }

    /// Whether a hit mostly follows another.
    bool is_bursty() const
    {
        float lone = 0, all = 0;
        for (int i = 1; i < num_levels; ++i)
            for (int k = 0; k < num_levels; ++k) {
                const float count = d_past_moves[i][k] + d_moves[i][k] + prior_moves(i, k);
                lone += k == 0 ? count : 0;
                all += count;
            }
        return lone < 0.3f * all;
    }

    /// The chances of the levels of the sample before one that has `chances`.
    per_level before(const per_level& chances) const
    {
        per_level earlier{};
        for (int i = 0; i < num_levels; ++i)
            for (int k = 0; k < num_levels; ++k)
                earlier[k] += chances[i] * d_backwards[i][k];
        return earlier;
    }

    /// Takes an error into the chances of its levels, and returns its cost in nats.
    float observe(per_level& chances, float power, float doubt) const
    {
        const float half_parts = d_is_complex ? 1 : 0.5f, least = background + doubt;
        power = std::min(power, background * steps.back());
        float sum = 0;
        for (int k = 0; k < num_levels; ++k) {
            const float share = least / (background * steps[k] + doubt);
            const float misfit = half_parts * power * share / least;
            sum += chances[k] *=
                misfit > 30 ? 0 : (d_is_complex ? share : std::sqrt(share)) * std::exp(-misfit);
        }
        for (float& chance : chances)
            chance /= sum;
        return -std::log(sum);
    }

    void advance(int times)
    {
        slide(surprises, times * d_sps);
        slide(variances, times * d_sps);
        slide(doubts, times * d_sps, unknown);
        for (int i = 0; i < num_levels; ++i)
            for (int k = 0; k < num_levels; ++k)
                d_past_moves[i][k] = memory * d_past_moves[i][k] + std::exchange(d_moves[i][k], 0);
    }

private:
    static constexpr per_level steps{1, 4, 16, 64, 256, 1500, 1e4, 1e5};
    static constexpr float kernel_width = 4; // backgrounds
    /// What is kept of the counts from one hop to the next.
    static constexpr float memory = 0.97f;

    /// Before any is seen, 1% of the samples are impulses, and half of those last.
    static float prior_moves(int from, int to)
    {
        if (from == 0)
            return to == 0 ? 30 : 0.04f;
        return to == 0 ? 1 : to == from ? 0.4f : 0.1f;
    }

    int d_sps;
    bool d_is_complex;
    level_matrix d_backwards{};
    level_matrix d_past_moves{}, d_moves{};
    std::vector<float> d_scratch;
};

} // namespace gr::adapteq::kernel::iterative
