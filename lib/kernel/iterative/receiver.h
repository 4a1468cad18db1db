// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/iterative_kernel.h>

#include "kernel/iterative/frequency_search.h"
#include "kernel/iterative/lock.h"
#include "kernel/iterative/measures.h"
#include "kernel/iterative/search.h"

namespace gr::adapteq::kernel::iterative {

/// The stream around the first symbol of a hop, which has the number 0.
template <class T>
struct outlook {
    const T* samples; ///< the sensors' in turn
    const slot<T>* slots;
    int first, end; ///< the link's symbols, as far as they are in sight
    int next_start;
};

template <class T>
struct verdict {
    T estimate = 0;
    float variance = symbol_beliefs<T>::unknown;
    float error = 1; ///< the variance, but at most the squared decision radius
    bool locked = false;
};

/// Receives one burst or link, hop by hop: it iterates between channel, noise and symbols.
template <class T>
class receiver
{
public:
    receiver(const iterative_settings<T>& settings, float symbol_scale, T symbol_centre)
        : d_settings(settings), d_shared{symbol_beliefs<T>(symbol_scale, symbol_centre)}
    {
        d_sensors.reserve(settings.link.sensors);
        for (int s = 0; s < settings.link.sensors; ++s)
            d_sensors.emplace_back(settings.link.sps, d_shared);
    }
    receiver(const receiver&) = delete;

    /// Returns false if the channel is not found, or is lost.
    bool receive(const outlook<T>& stream, verdict<T>* verdicts)
    {
        const bool is_new = d_passes == 0;
        if (is_new) {
            // The next burst's preamble would pass for an echo of this one's.
            load(stream, 0, std::min(tail, stream.next_start - stream.end));
            if (!acquire())
                return false;
        } else {
            advance();
        }
        load(stream, place(d_shared.end), std::max(tail - d_shared.span.first, 0));
        iterate(is_new);
        d_doppler.add_hop(d_sensors, d_shared);
        return conclude(verdicts);
    }

    /// Both are of symbol j of the last hop.
    std::vector<T> channel(int j)
    {
        if (d_passes == 0)
            return std::vector<T>(d_sensors.size() * lags * d_settings.link.sps);
        return responses_in((d_shared.first + j) / cell, d_sensors, d_shared);
    }

    link_measures measures(int j)
    {
        if (d_passes == 0)
            return {};
        link_measures found = measures_in((d_shared.first + j) / cell, d_sensors, d_shared);
        found.doppler_spread = d_doppler.spread();
        found.passes = d_passes;
        return found;
    }

private:
    static int place(int time) { return scene<T>::place(time); }

    void advance()
    {
        const int count = d_shared.first + hop - lookback;
        for (sensor<T>& own : d_sensors)
            own.advance(count);
        d_shared.phase.advance(count / cell);
        d_shared.symbols.advance(count);
        d_lock.advance(count);
        slide(d_open, count / run);
        d_shared.end -= count;
        d_shared.first = lookback;
    }

    /// Takes the symbols, which are new from `first_new` on, and their samples up to `last_lag`.
    void load(const outlook<T>& stream, int first_new, int last_lag)
    {
        symbol_beliefs<T>& symbols = d_shared.symbols;
        for (int p = 0, j = -place(d_shared.first); p < places; ++p, ++j)
            symbols.slots[p] = j >= stream.first && j < stream.end ? stream.slots[j] : slot<T>();
        symbols.forget(first_new, places);
        d_shared.end = d_shared.first + stream.end;

        const int end = std::min(d_shared.end + last_lag, d_shared.first + delay);
        d_shared.times = whole_groups(end);
        const int stride = d_sensors.size();
        const T* const samples = stream.samples - d_shared.first * d_settings.link.sps * stride;
        for (int s = 0; s < stride; ++s)
            d_sensors[s].load(samples + s, stride, end, d_shared.times);
    }

    /// Finds the carrier and the response from the first known symbols.
    bool acquire()
    {
        const auto is_known = [&](int time) {
            return d_shared.symbols.slots[place(time)].is_known();
        };
        int first = 0, end = 0;
        while (first < d_shared.hop_end() && !is_known(first))
            ++first;
        // A fading channel stays put for about this long, so probes within it join in.
        constexpr int coherent = 320, rounds = 6;
        for (int time = first; time < d_shared.end && (time < first + coherent || time == end);
             ++time)
            if (is_known(time))
                end = time + 1;

        bool is_found = false;
        if (first == d_shared.hop_end()) {
            // With nothing known, the eye is taken to be open. No estimate is then trusted.
            for (sensor<T>& own : d_sensors)
                own.guess();
            is_found = choose_reach();
            d_open[place(d_shared.first) / run] = true;
        } else {
            const int until = std::min(whole_groups(end + tail), d_shared.times);
            d_shared.symbols.measure_excitation();
            for (sensor<T>& own : d_sensors) {
                own.build_rows();
                own.prepare_fit();
            }
            d_shared.phase = find_carrier(d_sensors, d_shared, first, end, until);
            for (int round = 0; round < rounds; ++round) {
                for (sensor<T>& own : d_sensors)
                    own.acquire_response(until);
                is_found = choose_reach();
                for (sensor<T>& own : d_sensors)
                    own.acquire_noise(until);
            }
        }
        for (sensor<T>& own : d_sensors)
            own.start_following();
        return is_found;
    }

    /// The stretch of taps whose power is worth their cost.
    bool choose_reach()
    {
        constexpr float worth = 0.002f; // of the noise's power
        std::vector<float> profile(lags);
        for (const sensor<T>& own : d_sensors)
            own.add_profile(profile);
        const int longest = d_settings.channel_length.value_or(lags);
        std::vector<double> running(lags + 1);
        for (int offset = 0; offset < lags; ++offset)
            running[offset + 1] = running[offset] + profile[offset] - worth * d_sensors.size();
        reach best{0, 0};
        for (int end = 1, first = 0; end <= lags; ++end) {
            if (first < end - longest)
                first = std::min_element(&running[end - longest], &running[end]) - running.data();
            else if (running[end - 1] < running[first])
                first = end - 1;
            if (running[end] - running[first] > running[best.end] - running[best.first])
                best = {first, end};
        }
        if (best.size() > 0) {
            double power = 0, moment = 0;
            for (int offset = best.first; offset < best.end; ++offset) {
                power += profile[offset];
                moment += double(profile[offset]) * offset;
            }
            d_shared.span = best;
            d_shared.centre = std::lround(moment / power);
        }
        for (sensor<T>& own : d_sensors)
            own.crop_to_reach();
        return best.size() > 0;
    }

    /// A survey also looks for new taps and for colour in the noise. Returns whether it found
    /// colour.
    bool fit(bool survey)
    {
        d_shared.symbols.measure_excitation();
        std::vector<typename carrier<T>::evidence> cells(d_shared.times / cell);
        for (sensor<T>& own : d_sensors) {
            own.prepare_fit();
            if constexpr (is_complex<T>)
                own.add_evidence(cells);
        }
        d_shared.phase.fit(cells);
        for (sensor<T>& own : d_sensors)
            own.fit(survey ? reach() : d_shared.span);
        if (survey)
            choose_reach();
        bool recoloured = false;
        for (sensor<T>& own : d_sensors) {
            own.build_rows();
            own.fit_background(d_shared.times, 2);
            recoloured |= survey && own.follow_colour();
        }
        return recoloured;
    }

    /// The error in the gains of the response, over its power, where a run of symbols is heard.
    float uncertainty(int r) const
    {
        const int c = std::clamp(r * run + run / 2 - d_shared.centre, 0, d_shared.times - 1) / cell;
        float error = 0, power = 1e-20f;
        for (const sensor<T>& own : d_sensors) {
            error += own.gain_errors[c] / own.noise.background;
            power += own.powers[c] / own.noise.background;
        }
        return error / power;
    }

    /*!
     * Decisions made with a stale channel would confirm it. So data are only decided where the
     * channel is certain enough, and next to such places. Returns whether any in the hop must wait.
     */
    bool open_runs()
    {
        constexpr float tolerance = 1.0f / 32; // of the spacing: 4 deviations to a wrong decision
        symbol_beliefs<T>& symbols = d_shared.symbols;
        const std::vector<char> before = d_open;
        bool waiting = false;
        for (int r = 1, last_open = place(d_shared.first) / run; r + 1 < runs; ++r) {
            float spacing = INFINITY;
            for (int p = r * run; p < (r + 1) * run && !d_open[r]; ++p) {
                d_open[r] = symbols.slots[p].is_known();
                if (symbols.is_seen_data(p))
                    spacing = std::min(spacing, symbols.points_at(p).spacing);
            }
            if (before[r])
                last_open = r;
            if (spacing == INFINITY || d_open[r])
                continue;
            // How fast an error grows is less sure than its size among decided symbols.
            const float limit = tolerance * std::min(spacing, 2.0f);
            d_open[r] = before[r - 1] || before[r + 1] ||
                        uncertainty(r) < std::min(limit, limit / 10 + 2 * uncertainty(last_open));
            waiting |= !d_open[r] && r * run < place(d_shared.first + hop + 2 * group);
        }
        return waiting;
    }

    /// Judges the noise anew. Returns how many of the hop's samples then weigh quite differently.
    int weigh_noise()
    {
        const int sps = d_settings.link.sps;
        int changes = 0;
        for (sensor<T>& own : d_sensors) {
            const std::vector<float> before = own.noise.variances;
            own.noise.weigh(d_shared.times, d_shared.first);
            for (int n = d_shared.first * sps; n < d_shared.hop_end() * sps; ++n) {
                const auto [low, high] = std::minmax(before[n], own.noise.variances[n]);
                changes += high > 3 * low + 2 * own.errors[n / sps / cell];
            }
        }
        return changes;
    }

    /// About how many of the hop's decisions are expected to be wrong.
    float doubt()
    {
        symbol_beliefs<T>& symbols = d_shared.symbols;
        float sum = 0;
        for (int p = place(d_shared.first); p < place(d_shared.hop_end() + group); ++p)
            if (symbols.is_seen_data(p))
                sum += symbols.doubts[p] / symbols.points_at(p).spacing;
        return sum;
    }

    void iterate(bool is_new)
    {
        constexpr int most_passes = 16, most_waits = 48;
        constexpr float negligible_doubt = 0.01f, least_gain = 0.05f;
        // Among many sensors, one sample matters little.
        const int negligible_changes = 2 * d_settings.link.sps * (d_sensors.size() - 1);
        // Fading that is not yet learnt would pass for coloured noise and for far taps.
        for (int round = 0; is_new && round < 3; ++round)
            fit(false);
        float least_doubt = INFINITY;
        for (int pass = 0, counted = 0, stalls = 0;
             counted < d_settings.iterations.value_or(most_passes); ++pass) {
            // At passes 0, 1, 2, 4, 8 and so on in a new link; later at 0, 4, 8, 16 and so on.
            const bool survey = (pass & (pass - 1)) == 0 && (is_new || pass == 0 || pass >= 4);
            bool recoloured = false;
            for (int round = 0; fit(survey && round < 2); ++round)
                recoloured = true;
            if (recoloured)
                fit(false);
            if (recoloured || pass == 0) {
                for (sensor<T>& own : d_sensors) {
                    own.screen(d_shared.times);
                    own.noise.weigh(d_shared.times, d_shared.first);
                }
            }

            const int first_heard =
                place(d_shared.first) - d_shared.span.end - d_shared.span.size();
            d_solver.solve(d_sensors, d_shared, std::max(first_heard - group, 0) / cell * cell,
                           d_shared.times);
            const bool is_calm = weigh_noise() <= negligible_changes && (!is_new || pass >= 2);
            const bool waiting = open_runs();
            // More damping, as passes go by, ends cycles.
            for (int r = place(d_shared.first) / run; r < runs; ++r)
                if (d_open[r])
                    d_shared.symbols.update(r * run, std::min(0.3f + 0.05f * counted, 0.8f));
            d_passes = pass + 1;
            if (waiting && pass < most_waits)
                continue;

            ++counted;
            const float left = doubt();
            stalls = left < (1 - least_gain) * least_doubt ? 0 : stalls + 1;
            least_doubt = std::min(left, least_doubt);
            if (!d_settings.iterations &&
                (stalls >= (is_calm ? 2 : 4) || (is_calm && left < negligible_doubt)))
                break;
        }
    }

    /// Writes the hop's verdicts. Returns false if the known symbols show the channel to be lost.
    bool conclude(verdict<T>* verdicts)
    {
        symbol_beliefs<T>& symbols = d_shared.symbols;
        const int first = place(d_shared.first), end = place(d_shared.hop_end());
        d_lock.count(symbols, d_open);
        // Among more errors than this, no beam holds the likely sequences.
        const tally whole = d_lock.between(first / run, (first + hop) / run);
        if (whole.errors < 0.15f * whole.data && d_settings.iterations != 1)
            d_search.refine(d_solver, d_sensors, d_shared, first, end);

        for (int p = first, r = first / run; p < end; ++r) {
            const auto [is_trusted, is_locked] = d_lock.rule_on(r, uncertainty(r));
            for (; p < std::min((r + 1) * run, end); ++p) {
                const float variance = symbols.estimates.variance[p];
                verdicts[p - first] = {
                    symbols.estimates.mean[p], is_trusted ? variance : symbols.unknown,
                    std::min(variance, symbols.points_at(p).spacing / 4), is_locked};
            }
        }
        return !d_lock.is_lost(first / run);
    }

    const iterative_settings<T>& d_settings;
    scene<T> d_shared;
    std::vector<sensor<T>> d_sensors;
    symbol_solver<T> d_solver;
    beam_search<T> d_search;
    lock_judge<T> d_lock;
    doppler_meter<T> d_doppler;
    std::vector<char> d_open = std::vector<char>(runs); ///< whether a run's data may be decided
    int d_passes = 0;                                   ///< over the last hop
};

} // namespace gr::adapteq::kernel::iterative
