// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/sums.h"
#include "kernel/frame/span.h"
#include "kernel/iterative/loops.h"
#include "kernel/iterative/window.h"

#include <deque>
#include <numeric>

namespace gr::adapteq::kernel::iterative {

/// What the frame says of one symbol.
template <class T>
struct slot {
    link_state state = link_state::idle;
    bool starts = false;
    bool teaches = false; ///< whether the channel may be learnt from it
    T value = 1;          ///< the known symbol, or the scrambler's factor
    const alphabet<T>* points = nullptr;

    bool is_known() const { return state == link_state::training && !is_missing(value); }
    bool is_data() const { return state != link_state::idle && !is_known(); }
    T scrambler() const { return state == link_state::tracking ? value : T(1); }
};

/// A Gaussian for each place.
template <class T>
struct gaussians {
    planar<T> mean{places};
    std::vector<float> variance = std::vector<float>(places);

    void set(int p, T new_mean, float new_variance)
    {
        mean.set(p, new_mean);
        variance[p] = new_variance;
    }

    void advance(int count)
    {
        for (int p = count; p < places; ++p)
            mean.set(p - count, mean[p]);
        slide(variance, count);
    }
};

/// What is believed of the window's symbols, scaled to a power of 1: expectation propagation.
template <class T>
class symbol_beliefs
{
public:
    /// The variance of an estimate that says nothing.
    static constexpr float unknown = 1e4f;

    symbol_beliefs(float scale, T centre) : d_scale(scale), d_centre(centre * scale) {}

    std::vector<slot<T>> slots = std::vector<slot<T>>(places);
    /// What the samples say of each symbol, given the priors of all others.
    gaussians<T> estimates;
    /// What the constellation adds to that.
    gaussians<T> priors;
    /// The same, but with errors that are independent of the noise: to learn the channel from.
    gaussians<T> regressors;
    std::vector<float> regressor_powers = std::vector<float>(places);
    /// The variance that is left when the estimate and the constellation are joined.
    std::vector<float> doubts = std::vector<float>(places);

    /// The scaled points, their mean and their variance.
    struct constellation {
        const alphabet<T>* source;
        std::vector<T> points;
        T mean;
        float variance, spacing; ///< the last is the least squared distance
    };

    const constellation& points_at(int p)
    {
        for (const constellation& known : d_constellations)
            if (known.source == slots[p].points)
                return known;
        const alphabet<T>& source = *slots[p].points;
        constellation made{&source, {}, {}, 0, power_of(source.min_distance() * d_scale)};
        for (const T point : source.points()) {
            made.points.push_back(point * d_scale);
            made.mean += made.points.back() / float(source.size());
        }
        made.variance = source.power() * d_scale * d_scale - power_of(made.mean);
        return d_constellations.emplace_back(made);
    }

    bool is_seen_data(int p) const { return slots[p].is_data() && estimates.variance[p] < unknown; }
    T known_at(int p) const { return slots[p].value * d_scale - d_centre; }

    T as_sent(int p, T point) const { return product(point, slots[p].scrambler()) - d_centre; }

    /// Goes back to what the frame alone says.
    void forget(int first, int end)
    {
        for (int p = first; p < end; ++p) {
            if (slots[p].is_known())
                priors.set(p, known_at(p), 0);
            else if (slots[p].is_data())
                priors.set(p, as_sent(p, points_at(p).mean), points_at(p).variance);
            else
                priors.set(p, 0, 1);
            estimates.set(p, 0, unknown);
            doubts[p] = priors.variance[p];
            teach(p, priors.mean[p], priors.variance[p]);
        }
    }

    void advance(int count)
    {
        for (gaussians<T>* beliefs : {&estimates, &priors, &regressors})
            beliefs->advance(count);
        slide(regressor_powers, count);
        slide(doubts, count);
    }

    /// For each run: by how much the estimates' variances had to be raised.
    std::vector<float> inflation = std::vector<float>(places / run, 1);

    /// The regressors, but small where they repeat and so hide the response's shape.
    planar<T> probes{places};
    std::vector<float> probe_powers = std::vector<float>(places); ///< probe * conj(regressor)
    /// For each cell of places: 1 if the regressors look random, and near 0 if they repeat.
    std::array<float, places / cell> novelties{};
    /// That, times the share of the symbols' power that is in the regressors.
    std::array<float, places / cell> excitation{};

    void measure_excitation()
    {
        constexpr int longest_period = 8;
        for (int c = 0; c < places / cell; ++c) {
            const int p = std::clamp(c * cell - cell / 2, longest_period, places - run);
            const auto inner = [&](int d) {
                return sums<T>::best().inner(regressors.mean.at(p), regressors.mean.at(p - d), run);
            };
            const float energy =
                std::accumulate(&regressors.variance[p], &regressors.variance[p] + run,
                                std::real(inner(0)) + 1e-9f);
            float likeness = 0;
            for (int d = 1; d <= longest_period; ++d)
                likeness = std::max(likeness, power_of(inner(d) / energy));
            // Random symbols seldom have a likeness above 0.4.
            const float novelty = novelties[c] = std::clamp(2.5f - 3.5f * likeness, 0.05f, 1.0f);
            excitation[c] = novelty * std::real(inner(0)) / energy;
            for (int q = c * cell; q < (c + 1) * cell; ++q) {
                probes.set(q, regressors.mean[q] * novelty);
                probe_powers[q] = regressor_powers[q] * novelty;
            }
        }
    }

    /// Renews the beliefs about a run of places from their estimates. Priors keep `damping` of the
    /// old.
    void update(int first, float damping)
    {
        if (std::none_of(&slots[first], &slots[first] + run, [](auto& s) { return s.is_data(); }))
            return;
        for (int j = 0; j < run; ++j)
            d_plain.set(j, product(estimates.mean[first + j] + d_centre,
                                   conjugate(slots[first + j].scrambler())));

        // Estimates that lie further from the points than they claim are believed less.
        constexpr float plausible = is_complex<T> ? 1.55f : 1.8f; // 3 deviations of a mean of 32
        inflation[first / run] = 1;
        for (int round = 0;; ++round) {
            const float ratio = weigh(first);
            if (ratio < plausible || round == 3)
                break;
            inflation[first / run] *= ratio;
            for (int p = first; p < first + run; ++p)
                estimates.variance[p] = std::min(estimates.variance[p] * ratio, unknown);
        }

        float slope = 0, squares = 0, count = 0;
        for (int j = 0; j < run; ++j)
            if (slots[first + j].is_data()) {
                slope += d_doubts[j] / estimates.variance[first + j];
                squares += power_of(d_doubts[j] / estimates.variance[first + j]);
                ++count;
            }
        const float slope_error =
            std::sqrt(std::max(squares - slope * slope / count, 0.0f)) / count;
        slope = std::min(slope / count, 0.99f);
        // A slope that is low by chance would let guesses teach the channel.
        const float wary_slope = std::min(slope + 1.5f * slope_error, 0.999f);

        for (int j = 0, p = first; j < run; ++j, ++p) {
            if (!slots[p].is_data())
                continue;
            const constellation& set = points_at(p);
            const T z = estimates.mean[p], mean = as_sent(p, d_means[j]);
            const float noise = estimates.variance[p];
            const float doubt = doubts[p] = std::max(d_doubts[j], 0.0f);
            const auto divided = [&](float share) {
                const float variance = std::min(noise * share / (1 - share), set.variance);
                return std::pair(mean + (mean - z) * (variance / noise), variance);
            };

            const auto [fresh, variance] = divided(std::min(doubt / noise, 0.999f));
            const float kept = doubt < 1e-3f * noise ? 0 : damping; // a sure symbol cannot swing
            priors.set(p, fresh + (priors.mean[p] - fresh) * kept,
                       variance + (priors.variance[p] - variance) * kept);

            // With the run's mean slope, the noise in an estimate cancels from its regressor.
            const T regressor = divided(slope).first;
            const float spread = divided(wary_slope).second;
            const T centre = as_sent(p, set.mean);
            if (spread < 0.8f * set.variance)
                teach(p, regressor, spread);
            else
                teach(p, centre, set.variance);
        }
    }

private:
    void teach(int p, T mean, float variance)
    {
        const bool teaches = slots[p].teaches;
        regressors.set(p, teaches ? mean : 0, teaches ? variance : 1);
        regressor_powers[p] = power_of(regressors.mean[p]);
    }

    /// Joins estimates and points. Returns the errors' power over what the estimates claim.
    float weigh(int first)
    {
        float ratio = 0;
        for (int j = 0, end; j < run; j = end) {
            for (end = j + 1; end < run && slots[first + end].points == slots[first + j].points;)
                ++end;
            if (slots[first + j].points)
                weigh_points(points_at(first + j).points, d_plain.at(j),
                             &estimates.variance[first + j], end - j, d_means.at(j), &d_doubts[j]);
        }
        for (int j = 0, p = first; j < run; ++j, ++p)
            if (slots[p].is_data())
                ratio += (power_of(d_plain[j] - d_means[j]) + d_doubts[j]) / estimates.variance[p];
            else if (slots[p].is_known())
                ratio += power_of(estimates.mean[p] - known_at(p)) / estimates.variance[p];
            else
                ratio += 1;
        return ratio / run;
    }

    float d_scale;
    T d_centre;
    std::deque<constellation> d_constellations;
    planar<T> d_plain{run + max_lanes}, d_means{run + max_lanes};
    std::array<float, run + max_lanes> d_doubts{};
};

} // namespace gr::adapteq::kernel::iterative
