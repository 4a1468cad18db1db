// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/smoother.h"
#include "kernel/iterative/directions.h"
#include "kernel/iterative/model_choice.h"
#include "kernel/iterative/response.h"
#include "kernel/iterative/scene.h"

namespace gr::adapteq::kernel::iterative {

/*!
 * The varying part of a sensor's response: a few directions, each with a smooth gain.
 *
 * Two paths fill dozens of taps, but only two directions. The directions, their powers and the
 * bandwidth of their gains are all learnt.
 */
template <class T>
class fading_response
{
public:
    explicit fading_response(int sps)
        : d_sps(sps), d_bandwidth({3, 2.5, 2, 1.5, 1, 0.5, 0, 0.5, 1, 2, 3, 4})
    {
    }

    /// Until more is known, the gain of the whole response may vary.
    void start(const planar<T>& response, reach span, float noise)
    {
        d_past = {{planar<T>(response.size())}, 0, group / noise};
        for (size_t n = 0; n < response.size(); ++n)
            d_past.columns[0].set(n, response[n] * std::sqrt(0.2f * d_past.precision));
        d_now = d_past;
        d_now.condense(span.first * d_sps, span.end * d_sps, 0);
    }

    /// Fits the gains to the residual, and takes them out of it.
    void fit(std::vector<branch<T>>& branches, scene<T>& shared)
    {
        take_directions(shared.span);
        const int times = shared.times;
        const int count = d_paths.size(), cells = times / cell;
        const sums<T>& loops = sums<T>::best();
        if (int(d_outputs.size()) < count * d_sps)
            d_outputs.resize(count * d_sps, planar<T>(window));

        // For each cell, the normal equations: a row for each direction, and the right side last.
        d_normal.assign(count * (count + 1) * cells, 0);
        const auto normal = [&](int k, int j) { return &d_normal[(k * (count + 1) + j) * cells]; };
        std::array<T, window / cell> parts;
        for (int m = 0; m < d_sps; ++m) {
            const auto add = [&](int k, int j, planar<T>& other) {
                loops.weighted(branches[m].weights.data(), other.at(0),
                               d_outputs[k * d_sps + m].at(0), times, cell, parts.data());
                for (int c = 0; c < cells; ++c) {
                    normal(k, j)[c] += parts[c];
                    if (j < k)
                        normal(j, k)[c] += conjugate(parts[c]);
                }
            };
            for (int k = 0; k < count; ++k) {
                planar<T>& output = d_outputs[k * d_sps + m];
                output.clear();
                d_rows.add_output(k, m, shared.symbols.regressors.mean.at(0), times, output.at(0));
                for (int j = 0; j <= k; ++j)
                    add(k, j, d_outputs[j * d_sps + m]);
                add(k, count, branches[m].residual);
            }
        }

        // The directions are nearly independent, so smoothing each in turn soon converges.
        for (int round = 0, rounds = count > 1 ? 3 : 1; round < rounds; ++round)
            for (int k = 0; k < count; ++k) {
                path& own = d_paths[k];
                for (int c = 0; c < cells; ++c) {
                    T rest = normal(k, count)[c];
                    for (int j = 0; j < count; ++j)
                        if (j != k)
                            rest -= product(normal(k, j)[c], T(d_paths[j].track[c].value()));
                    if (const float weight = std::real(normal(k, k)[c]); weight > 1e-12f)
                        own.seen[c] = {rest / weight, weight};
                }
                const dynamics chosen(d_bandwidth.best(), own.power);
                chosen.model.filter(chosen.rest, own.seen.data(), own.seen.size(),
                                    own.track.data());
                chosen.model.smooth(own.seen, own.track);
            }
        d_bandwidth.judge([&](int i) {
            return std::accumulate(
                d_paths.begin(), d_paths.end(), 0.0, [&](double sum, const path& own) {
                    const dynamics tried(i, own.power);
                    return sum + tried.model.filter(tried.rest, own.seen.data(), cells);
                });
        });

        for (int k = 0; k < count; ++k)
            for (int m = 0; m < d_sps; ++m)
                for (int c = 0; c < cells; ++c)
                    loops.add_scaled(branches[m].residual.at(c * cell), -gain(k, c),
                                     d_outputs[k * d_sps + m].at(c * cell), cell);
    }

    /// Adds cell c's response to `rows`, and returns the power of its error.
    float add_to(planar_view<T> rows, int c)
    {
        float variance = 0;
        for (size_t k = 0; k < d_paths.size(); ++k) {
            sums<T>::best().add_scaled(rows, gain(k, c), d_rows.row(k), d_rows.stride());
            variance += d_paths[k].track[c].variance();
        }
        return variance / d_sps;
    }

    /// Each group's gains, with what is left in its residual, are a sighting of the response.
    void learn_directions(std::vector<branch<T>>& branches, scene<T>& shared,
                          const std::vector<planar<T>>& slopes)
    {
        const auto& [symbols, phase, span, centre, times, first, end] = shared;
        const int first_tap = span.first * d_sps, end_tap = span.end * d_sps;
        d_now = d_past;
        d_hop.columns.clear();
        d_hop.sightings = d_hop.precision = 0;
        for (int t = first; t < times; t += group) {
            float precision = 0;
            for (branch<T>& own : branches)
                precision +=
                    sums<float>::best().inner(view_of(own.shape_weights, t),
                                              view_of(symbols.probe_powers, t + centre), group) /
                    d_sps;
            // Away from the centre a tap may have seen far more; that must not pass for signal.
            for (const int offset : {span.first, span.end - 1})
                precision = std::max(
                    precision,
                    sums<float>::best().inner(view_of(branches[0].shape_weights, t),
                                              view_of(symbols.probe_powers, t + offset), group));
            if (!(precision > 1e-9f))
                continue;
            const float scale = std::sqrt(precision);
            planar<T> column(lags * d_sps);
            for (int n = first_tap; n < end_tap; ++n)
                column.set(n, slopes[t / group][n] / scale);
            for (size_t k = 0; k < d_paths.size(); ++k) {
                const T mean = (gain(k, t / cell + 1) + gain(k, t / cell + 2)) * (scale / 2);
                for (int n = first_tap; n < end_tap; ++n)
                    column.set(n, column[n] + product(mean, d_paths[k].direction[n]));
            }
            for (scatter<T>* into : {&d_now, &d_hop})
                if (into == &d_now || t < first + hop) {
                    into->columns.push_back(column);
                    into->sightings += 1;
                    into->precision += precision;
                }
        }
        d_now.condense(first_tap, end_tap, 0);
    }

    /// Hands a share of the gains' mean to the steady response, so that they stay centred.
    void advance(steady_response<T>& steady, const scene<T>& shared)
    {
        const reach span = shared.span;
        const int first = shared.first;
        constexpr float share = 1.0f / 8, memory = 15.0f / 16;
        for (size_t k = 0; k < d_paths.size(); ++k) {
            T mean = 0;
            for (int c = first / cell; c < (first + hop) / cell; ++c)
                mean += gain(k, c) * (share * cell / hop);
            for (int n = span.first * d_sps; n < span.end * d_sps; ++n)
                steady.add(n, product(mean, d_paths[k].direction[n]));
        }
        d_bandwidth.advance();
        if (d_hop.columns.empty())
            return;
        for (planar<T>& column : d_past.columns) {
            d_hop.columns.emplace_back(column.size());
            sums<T>::best().add_scaled(d_hop.columns.back().at(0), std::sqrt(memory), column.at(0),
                                       column.size());
        }
        d_hop.sightings += memory * d_past.sightings;
        d_hop.precision += memory * d_past.precision;
        d_hop.condense(span.first * d_sps, span.end * d_sps, 1);
        d_past = std::exchange(d_hop, {});
    }

    /// Calls change(response) on all that is remembered.
    template <class Change>
    void change_responses(Change change, reach span)
    {
        for (scatter<T>* held : {&d_past, &d_now, &d_hop})
            std::for_each(held->columns.begin(), held->columns.end(), change);
        for (path& own : d_paths)
            change(own.direction);
        set_reach(span);
    }

    /// The mean power of the varying part, by tap.
    float power(int n) const
    {
        float sum = 0;
        for (const path& own : d_paths)
            sum += own.power * power_of(own.direction[n]);
        return sum;
    }

    /// The power of the error in the directions.
    float direction_error() const { return d_direction_error; }

private:
    static constexpr int order = 3;

    struct path {
        planar<T> direction;
        double power;
        std::vector<sighting<wide<T>>> seen{window / cell};
        std::vector<course<wide<T>, order>> track{window / cell};
    };

    T gain(int k, int c) const { return T(d_paths[k].track[c].value()); }

    void set_reach(reach span)
    {
        d_rows.reset(d_paths.size(), d_sps, span);
        for (size_t k = 0; k < d_paths.size(); ++k)
            d_rows.set(k, d_paths[k].direction);
    }

    /// A direction's taps are shrunk where they may be noise, as the steady ones are.
    void take_directions(reach span)
    {
        d_paths.clear();
        d_direction_error = 0;
        const int first = span.first * d_sps;
        std::vector<float> powers(span.size() * d_sps);
        for (const planar<T>& column : d_now.columns) {
            float eigenvalue = 0, kept = 0;
            for (size_t n = 0; n < powers.size(); ++n)
                eigenvalue += powers[n] = power_of(column[first + n]);
            const std::vector<float> excess = excess_of<T>(powers, d_sps);
            planar<T> direction(column.size());
            for (size_t n = 0; n < powers.size(); ++n) {
                const float share = excess[n] / (1 + excess[n]);
                direction.set(first + n, column[first + n] * share);
                kept += powers[n] * share * share;
                d_direction_error += share / (d_now.precision * d_sps);
            }
            if (!(kept > 0))
                continue;
            d_paths.push_back(
                {planar<T>(column.size()),
                 kept * std::max(1 - d_now.sightings / eigenvalue, 0.25f) / d_now.precision});
            sums<T>::best().add_scaled(d_paths.back().direction.at(0), 1 / std::sqrt(kept),
                                       direction.at(0), column.size());
        }
        set_reach(span);
    }

    /// A gain of unit power: white noise through three equal poles, whose bandwidth is chosen.
    struct dynamics {
        motion<wide<T>, order> model;
        course<wide<T>, order> rest;

        dynamics(int choice, double power) : model{1 / (1 + 0.002 * std::pow(1.7, choice)), {}}
        {
            model.noises.back() = 1;
            model.noises.back() = power / model.at_rest().variance();
            rest = model.at_rest();
        }
    };

    int d_sps;
    float d_direction_error = 0;
    model_choice d_bandwidth;
    scatter<T> d_past, d_hop, d_now; ///< earlier hops, this hop, and the first with all in sight
    std::vector<path> d_paths;
    response_rows<T> d_rows;
    std::vector<planar<T>> d_outputs;
    std::vector<T> d_normal;
};

} // namespace gr::adapteq::kernel::iterative
