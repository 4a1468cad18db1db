// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/demapper/noise_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace gr::adapteq::kernel {
namespace {

using row = demapper_noise::row;
constexpr int num_widths = demapper_noise::num_widths, num_contexts = demapper_noise::num_contexts;

/// The components' weights before anything is known.
constexpr row first_weights{1, 0.01, 0.005, 0.003, 0.002, 0.001, 0.001, 0.001};
constexpr float least_weight = 1e-6f;
/// A context's weights start from a guess that is worth so many symbols. By this share it supposes
/// that the symbol is as noisy as its neighbours, and else that they say nothing.
constexpr float guess_worth = 8, burst_share = 0.7f;

/// Estimates remember a share of the symbols that they have learnt from, within limits: the older
/// ones were judged by a worse model.
double memory(double learnt) { return std::min(32 + learnt / 8, 1024.0); }

float sum_of(const row& values) { return std::accumulate(values.begin(), values.end(), 0.0f); }

/// The shares that `term(k)` has in its sum over the components.
template <class Term>
row shares_of(Term term)
{
    row values;
    for (int k = 0; k < num_widths; ++k)
        values[k] = term(k);
    const float scale = 1 / (sum_of(values) + 1e-30f);
    for (float& value : values)
        value *= scale;
    return values;
}

/// How well each component would explain the neighbours of each context.
const demapper_noise::rows in_burst = [] {
    demapper_noise::rows likelihoods;
    for (int c = 0; c < num_contexts; ++c)
        for (int k = 0; k < num_widths; ++k) {
            const float ratio = std::exp2(c / 2.0f) / demapper_noise::widths[k];
            likelihoods[c][k] = ratio * std::exp(-std::min(2 * ratio, 60.0f));
        }
    return likelihoods;
}();

} // namespace

void demapper_noise::set_level(float gain, float variance)
{
    d_gain = gain;
    d_variance = variance;
    d_level_learnt = 0;
    d_sums = new_sums = {};
    new_counts = {};
    ++d_version;
}

bool demapper_noise::is_due() const { return new_sums.count >= memory(d_level_learnt) / 2; }

void demapper_noise::update_level(float least_variance)
{
    const level_sums added = std::exchange(new_sums, {});
    const double kept = std::exp(-added.count / memory(d_level_learnt));
    auto& [count, error, fit, power] = d_sums;
    d_sums = {kept * count + added.count, kept * error + added.error, kept * fit + added.fit,
              kept * power + added.power};
    d_level_learnt += added.count;
    if (fit > 0 && power > 0) {
        d_gain = std::clamp(fit / power, 1e-18, 1e18);
        d_variance =
            std::clamp<double>(error / count / power_of<double>(d_gain), least_variance, 1e18);
    }
    ++d_version;
}

void demapper_noise::update(float least_variance)
{
    update_level(least_variance);
    for (int c = 0; c < num_contexts; ++c) {
        const float arrivals = sum_of(new_counts[c]);
        const float kept = std::exp(-arrivals / float(memory(d_learnt[c])));
        for (int k = 0; k < num_widths; ++k)
            d_counts[c][k] = kept * d_counts[c][k] + std::exchange(new_counts[c][k], 0);
        d_learnt[c] += arrivals;
    }
    update_weights();
}

void demapper_noise::update_weights()
{
    row seen{};
    for (int c = 0; c < num_contexts; ++c) {
        const row own = shares_of([&](int k) { return d_counts[c][k]; });
        for (int k = 0; k < num_widths; ++k)
            seen[k] += float(d_learnt[c]) * own[k];
    }
    const row overall = shares_of([&](int k) { return seen[k] + guess_worth * first_weights[k]; });
    for (int c = 0; c < num_contexts; ++c) {
        const row burst = shares_of([&](int k) { return overall[k] * in_burst[c][k]; });
        d_weights[c] = shares_of([&](int k) {
            const float guess = burst_share * burst[k] + (1 - burst_share) * overall[k];
            return d_counts[c][k] + guess_worth * guess;
        });
        for (float& weight : d_weights[c])
            weight += least_weight;
    }
}

} // namespace gr::adapteq::kernel
