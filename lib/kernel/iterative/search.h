// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/iterative/solver.h"

namespace gr::adapteq::kernel::iterative {

/*!
 * Settles what expectation propagation left in doubt, by a search among whole sequences.
 *
 * The factored equations give each symbol's cost from those after it, so a beam of sequences
 * grows backwards in time. Sums over its trellis then give each symbol's posterior.
 */
template <class T>
class beam_search
{
public:
    /// Corrects the estimates of the places `first` to `end`.
    void refine(symbol_solver<T>& solver, std::vector<sensor<T>>& sensors, scene<T>& shared,
                int first, int end)
    {
        symbol_beliefs<T>& symbols = shared.symbols;
        find_suspects(sensors, shared, symbols.points_at(first).points.size());
        std::vector<char> is_suspect(places);
        for (const suspect& sample : d_suspects)
            is_suspect[sample.time + shared.centre] = true;
        const auto is_doubtful = [&](int p) {
            return symbols.is_seen_data(p) &&
                   (is_suspect[p] ||
                    symbols.doubts[p] > least_doubt * symbols.points_at(p).spacing);
        };
        while (first < end && !is_doubtful(first))
            ++first;
        while (first < end && !is_doubtful(end - 1))
            --end;
        if (first == end)
            return;

        // An error may lie a little away from the doubt that it causes.
        const int margin = 2 * cell, width = shared.span.size();
        const int first_time = std::max(first - margin - shared.span.end, 0) / cell * cell;
        const int end_time =
            std::min((end + margin - shared.span.first) / cell * cell + cell, shared.times);
        d_first = std::max(first - margin, first_time + shared.span.first);
        d_end = std::min(end + margin, end_time + shared.span.end - 1);
        if (first_time >= end_time || d_first >= d_end)
            return;
        d_priors = symbols.priors;
        for (int p = d_first; p < d_end; ++p)
            if (symbols.is_seen_data(p))
                d_priors.set(p, symbols.as_sent(p, symbols.points_at(p).mean),
                             symbols.points_at(p).variance);

        const auto is_outside = [&](const suspect& sample) {
            return sample.time < std::max(first_time, d_first - shared.span.first) ||
                   sample.time >= std::min(end_time, d_end - shared.span.first);
        };
        d_suspects.erase(std::remove_if(d_suspects.begin(), d_suspects.end(), is_outside),
                         d_suspects.end());
        const auto swap_variances = [&] {
            for (suspect& sample : d_suspects)
                std::swap(sample.variance,
                          sample.own->noise.variances[sample.time * sample.own->branches.size() +
                                                      sample.branch]);
        };
        swap_variances();
        solver.factor(sensors, shared, d_priors, first_time, end_time);
        swap_variances();
        d_span = shared.span;
        grow(solver, symbols, whole_vectors(width) + max_lanes);
        settle(solver, symbols);
    }

private:
    /// Sequences that are less likely than the best by so many nats are dropped.
    static constexpr float depth = 16;
    static constexpr size_t beam = 32;
    /// A symbol whose doubt is less, in spacings, needs no search.
    static constexpr float least_doubt = 1e-3f;

    struct edge {
        int from, to, point;
        float chance;
    };
    struct node {
        float forward, backward = 0;
    };
    /// A sequence, or a way to go on with one.
    struct survivor {
        float cost;
        uint64_t key;  ///< of its last ten symbols; sequences with the same are merged
        bool is_guide; ///< follows the decisions made so far, and is never dropped
        int parent, point, node;
        T step;
        per_level levels{1}; ///< of the noise in the last suspect
    };

    /// A sample that is left out of the equations, and judged anew for each sequence.
    struct suspect {
        sensor<T>* own;
        int time, branch;
        float variance = noise_model::unknown;
    };

    /// An impulse that passed for a symbol leaves what looks like a few small ones around it.
    void find_suspects(std::vector<sensor<T>>& sensors, scene<T>& shared, int points)
    {
        constexpr int widest_gap = 3, longest = 32; // samples
        d_suspects.clear();
        // Other sensors, or a longer response, vouch for the symbols; nor could the beam hold them.
        if (sensors.size() > 1 || std::pow(points, shared.span.size() - 1) > 256)
            return;
        sensor<T>& own = sensors[0];
        if (own.noise.is_bursty())
            return; // hits that lie together are then just that
        const int sps = own.branches.size(), size = shared.times * sps;
        const auto is_hit = [&](int n) {
            return own.noise.variances[n] > 4 * (own.noise.background + own.errors[n / sps / cell]);
        };
        for (int first = 1; first < size; ++first) {
            if (!is_hit(first))
                continue;
            int last = first;
            for (int n = first; n < std::min(last + widest_gap + 1, size - 1); ++n)
                last = is_hit(n) ? n : last;
            for (int n = first - 1; n <= last + 1 && last > first && last - first < longest; ++n)
                if (own.branches[n % sps].present[n / sps] > 0)
                    d_suspects.push_back({&own, n / sps, n % sps});
            first = last + 1;
        }
    }

    void grow(symbol_solver<T>& solver, symbol_beliefs<T>& symbols, int pitch)
    {
        d_histories.assign(2, planar<T>((beam + 1) * pitch));
        d_nodes.assign(1, {1});
        d_edges.clear();
        d_margins.assign(places + cell, depth);
        d_stages.assign(1, 0);
        d_alive.assign(1, {0, 0, true, 0, 0, 0, 0});
        for (int p = d_end - 1; p >= d_first; --p) {
            extend(solver, symbols, p, pitch);
            std::sort(d_offers.begin(), d_offers.end(), [](const survivor& a, const survivor& b) {
                return std::tuple(a.cost, a.parent, a.point) <
                       std::tuple(b.cost, b.parent, b.point);
            });

            const float least = d_offers[0].cost;
            d_next.clear();
            for (const survivor& offer : d_offers) {
                if (!offer.is_guide && offer.cost > least + depth)
                    continue;
                auto same = std::find_if(d_next.begin(), d_next.end(),
                                         [&](auto& s) { return s.key == offer.key; });
                if (same == d_next.end()) {
                    if (!offer.is_guide && d_next.size() >= beam) {
                        d_margins[p] = std::min(d_margins[p], offer.cost - least);
                        continue;
                    }
                    same = d_next.insert(same, offer);
                    same->cost -= least;
                    same->node = d_nodes.size();
                    d_nodes.push_back({0});
                }
                same->is_guide |= offer.is_guide;
                const survivor& parent = d_alive[offer.parent];
                // A node's sums are kept relative to its best sequence, so they stay near 1.
                const float chance = std::exp(same->cost - (offer.cost - least));
                d_edges.push_back({parent.node, same->node, offer.point, chance});
                d_nodes[same->node].forward += d_nodes[parent.node].forward * chance;
            }
            // Rescaled, since each merger adds to the sums.
            const float scale = 1 / d_nodes[d_next[0].node].forward;
            for (size_t e = d_stages.back(); e < d_edges.size(); ++e)
                d_edges[e].chance *= scale;
            d_stages.push_back(d_edges.size());

            for (size_t i = 0; i < d_next.size(); ++i) {
                d_nodes[d_next[i].node].forward *= scale;
                const planar_view<T> from = d_histories[0].at(d_next[i].parent * pitch),
                                     to = d_histories[1].at(i * pitch);
                for (int part = 0; part < num_parts<T>; ++part)
                    std::copy_n(from.real + part * from.plane, pitch - 1,
                                to.real + part * to.plane + 1);
                to.set(0, d_next[i].step);
            }
            std::swap(d_histories[0], d_histories[1]);
            std::swap(d_alive, d_next);
        }
    }

    /// Lists the ways in which the sequences may go on to place p.
    void extend(symbol_solver<T>& solver, symbol_beliefs<T>& symbols, int p, int pitch)
    {
        const int q = p - solver.first_place();
        const bool is_open = symbols.is_seen_data(p);
        const float sharpness = num_parts<T> / (2 * symbols.inflation[p / run]);
        const float pivot = solver.system.pivot(q) * sharpness,
                    prior = solver.precisions[q] * sharpness;
        d_steps.assign(1, 0);
        if (is_open) {
            d_steps.clear();
            for (const T point : symbols.points_at(p).points)
                d_steps.push_back(symbols.as_sent(p, point) - d_priors.mean[p]);
        }
        const int guide = nearest(d_steps, symbols.estimates.mean[p] - d_priors.mean[p]);

        // The suspects whose last symbol this is.
        auto last_suspect = d_suspects.end();
        while (last_suspect != d_suspects.begin() && (last_suspect - 1)->time + d_span.first == p)
            --last_suspect;
        d_due.assign(last_suspect, d_suspects.end());
        d_suspects.erase(last_suspect, d_suspects.end());
        std::array<T, 4> misses;

        d_offers.clear();
        float least = INFINITY;
        for (int i = 0; i < int(d_alive.size()); ++i) {
            const survivor& parent = d_alive[i];
            const T mean =
                solver.system.mean_given(q, solver.steps[q], d_histories[0].at(i * pitch));
            for (size_t n = 0; n < d_due.size(); ++n) {
                const auto [own, time, m, variance] = d_due[n];
                misses[n] = own->branches[m].samples[time] - own->branches[m].prediction[time];
                for (int d = 1; d < d_span.size(); ++d)
                    misses[n] -= product(own->rows.row(time / cell, m)[d],
                                         d_histories[0][i * pitch + d - 1]);
            }
            if (!is_open)
                d_steps[0] = symbols.slots[p].is_known() ? 0 : mean;
            for (int k = 0; k < int(d_steps.size()); ++k) {
                // The Gaussian prior, which only served to factor the equations, is taken out
                // again.
                float cost = parent.cost + pivot * power_of(d_steps[k] - mean) -
                             (is_open ? prior * power_of(d_steps[k]) : 0);
                const bool is_guide = parent.is_guide && k == guide;
                per_level levels = d_due.empty() ? per_level{1} : parent.levels;
                for (int n = d_due.size() - 1; n >= 0 && (cost < least + depth || is_guide); --n) {
                    const auto [own, time, m, variance] = d_due[n];
                    const T miss =
                        misses[n] - product(own->rows.row(time / cell, m)[0], d_steps[k]);
                    levels = own->noise.before(levels);
                    cost += own->noise.observe(levels, power_of(miss), own->errors[time / cell]);
                }
                cost = cost < 1e30f ? cost : 1e30f;
                if (cost < least + depth || is_guide)
                    d_offers.push_back({cost, (parent.key << 6) + uint64_t(k) * 0x9e3779b1u,
                                        is_guide, i, k, 0, d_steps[k], levels});
                least = std::min(least, cost);
            }
        }
    }

    static int nearest(const std::vector<T>& points, T value, int other_than = -1)
    {
        int best = other_than == 0;
        for (int k = 0; k < int(points.size()); ++k)
            if (k != other_than && power_of(points[k] - value) < power_of(points[best] - value))
                best = k;
        return best;
    }

    void settle(symbol_solver<T>& solver, symbol_beliefs<T>& symbols)
    {
        for (const survivor& last : d_alive)
            d_nodes[last.node].backward = std::exp(-last.cost);
        std::vector<float> chances;
        for (int p = d_first; p < d_end; ++p) {
            const bool is_open = symbols.is_seen_data(p);
            chances.assign(is_open ? symbols.points_at(p).points.size() : 1, 0);
            for (size_t e = d_stages[d_end - 1 - p]; e < d_stages[d_end - p]; ++e) {
                const edge& link = d_edges[e];
                const float onward = link.chance * d_nodes[link.to].backward;
                d_nodes[link.from].backward += onward;
                chances[link.point] += onward * d_nodes[link.from].forward;
            }
            if (is_open)
                restate(symbols, p, chances, 1 / solver.energy(p - solver.first_place()));
        }
    }

    /// Moves an estimate as little as will make it tell the odds of the two likeliest points.
    void restate(symbol_beliefs<T>& symbols, int p, std::vector<float>& chances,
                 float least_variance)
    {
        const int best = std::max_element(chances.begin(), chances.end()) - chances.begin();
        const float most = std::exchange(chances[best], 0);
        int second = std::max_element(chances.begin(), chances.end()) - chances.begin();
        d_steps.clear();
        for (const T point : symbols.points_at(p).points)
            d_steps.push_back(symbols.as_sent(p, point));
        T z = symbols.estimates.mean[p];
        const bool has_rival = chances[second] > most * std::exp(-depth);
        if (!(most > 0 && std::isfinite(most)))
            return;
        if (!has_rival)
            second = nearest(d_steps, z, best);

        const T apart = d_steps[best] - d_steps[second];
        const float spacing = power_of(apart);
        float odds = has_rival ? std::log(most / chances[second]) : depth;
        // In units of `apart`, from the middle; the log of the odds is then slope * lead /
        // variance.
        const float slope = num_parts<T> * spacing;
        float variance = symbols.estimates.variance[p];
        // A beam that overflowed nearby has lost rivals, so it may add only so much to the odds.
        const float margin =
            *std::min_element(&d_margins[std::max(p - cell, 0)], &d_margins[p] + cell);
        const float had = (power_of(z - d_steps[second]) - power_of(z - d_steps[best])) *
                          num_parts<T> / (2 * variance);
        odds = std::min(odds, std::max({margin - 3, had, 0.1f}));
        if (const float miss = power_of(z - d_steps[best]); miss > 12 * variance) {
            // The estimate rested on a wrong idea of the noise.
            z = d_steps[best];
            variance = std::min(slope / (2 * odds), spacing);
        }
        const float lead = std::real(product(z - d_steps[best], conjugate(apart))) / spacing + 0.5f;
        float wanted = std::max(odds * variance / slope, 1e-3f);
        if (!has_rival && lead >= wanted && nearest(d_steps, z) == best)
            wanted = lead;
        if (const float furthest = std::max(lead, 0.5f); wanted > furthest) {
            // Suspects were left out of the bound, which may thus be far too high.
            variance = std::max(variance * furthest / wanted, std::min(least_variance, variance));
            wanted = furthest;
        }
        z += apart * (wanted - lead);
        for (int halvings = 0; halvings < 16 && nearest(d_steps, z) != best; ++halvings)
            z = (z + d_steps[best]) / 2.0f;
        symbols.estimates.set(p, z, variance);
    }

    int d_first = 0, d_end = 0;
    reach d_span;
    std::vector<suspect> d_suspects, d_due;
    gaussians<T> d_priors;
    std::vector<T> d_steps;
    std::vector<planar<T>> d_histories; ///< each survivor's steps, latest first; and the next ones
    std::vector<survivor> d_alive, d_offers, d_next;
    std::vector<node> d_nodes;
    std::vector<edge> d_edges;
    std::vector<float> d_margins; ///< by place: how unlikely the best that found no room was
    std::vector<size_t> d_stages; ///< the first edge of each place
};

} // namespace gr::adapteq::kernel::iterative
