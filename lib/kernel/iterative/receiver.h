// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/iterative_kernel.h>

#include "kernel/iterative/frequency_search.h"
#include "kernel/iterative/search.h"

namespace gr::adapteq::kernel::iterative {

/// The stream around the first symbol of a hop, which has the number 0.
template <class T>
struct outlook {
    const T* samples; ///< the sensors' in turn
    const slot<T>* slots;
    int first, end; ///< the link's symbols, as far as they are in sight
};

struct link_measures {
    float snr_db = -100, doppler_spread = 0, delay_spread = 0, frequency = 0, passes = 0;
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
        : d_settings(settings),
          d_sps(settings.link.sps), d_shared{symbol_beliefs<T>(symbol_scale, symbol_centre)}
    {
        for (int s = 0; s < settings.link.sensors; ++s)
            d_sensors.emplace_back(d_sps);
    }

    /// Returns false if the channel is not found, or is lost.
    bool receive(const outlook<T>& stream, verdict<T>* verdicts)
    {
        const bool is_new = d_first == 0;
        if (!is_new)
            advance();
        else
            d_first = group;
        load(stream, is_new);
        if (is_new && !acquire())
            return false;
        if (is_new)
            load(stream, false);
        iterate(is_new);
        for (sensor<T>& own : d_sensors)
            own.measure_change(d_first, std::min(d_first + hop, d_end));
        return conclude(verdicts);
    }

    /// Each sensor's response in turn, from `lead` symbols early, at symbol j of the hop.
    std::vector<T> channel(int j)
    {
        std::vector<T> taps(d_sensors.size() * lags * d_sps);
        for (size_t s = 0; s < d_sensors.size() && d_passes > 0; ++s) {
            const std::vector<T> own = d_sensors[s].response(d_shared, (d_first + j) / cell);
            std::copy(own.begin(), own.end(), &taps[(s * lags + lags - d_shared.span.end) * d_sps]);
        }
        return taps;
    }

    link_measures measures(int j)
    {
        const std::vector<T> taps = channel(j);
        double snr = 0, power = 1e-30, first = 0, second = 0, moving = 0, still = 1e-30;
        for (size_t s = 0, n = 0; s < d_sensors.size(); ++s) {
            sensor<T>& own = d_sensors[s];
            const double noise = own.input_noise();
            for (int i = 0; i < lags * d_sps; ++i) {
                const double share = power_of(wide<T>(taps[n++])) / (noise * d_sps),
                             lag = double(i) / d_sps;
                snr += share;
                power += share;
                first += share * lag;
                second += share * lag * lag;
            }
            moving += own.change_power / own.noise.background;
            still += own.mean_power / own.noise.background;
        }
        const int c = (d_first + j) / cell;
        return {float(10 * std::log10(snr + 1e-10)),
                float(std::sqrt(moving / still) / (M_PI * cell)),
                float(2 * std::sqrt(std::max(second / power - power_of(first / power), 0.0))),
                float(d_shared.phase.frequency(std::max(c - 8, 0), std::min(c + 8, window / cell)) /
                      (2 * M_PI)),
                float(d_passes)};
    }

private:
    static constexpr int run = symbol_beliefs<T>::run, runs = places / run;

    int place(int time) const { return time + tail; }
    /// The cell in which a run of symbols has most of its power.
    int cell_of(int r) const
    {
        return std::clamp(r * run + run / 2 - d_shared.centre, 0, d_shared.times - 1) / cell;
    }

    void advance()
    {
        const int count = d_first + hop - lookback;
        for (sensor<T>& own : d_sensors)
            own.advance(d_shared, d_first, count);
        d_shared.phase.advance(count / cell);
        d_shared.symbols.advance(count);
        slide(d_open, count / run);
        slide(d_anchored, count / run);
        d_end -= count;
        d_first = lookback;
    }

    void load(const outlook<T>& stream, bool is_new)
    {
        symbol_beliefs<T>& symbols = d_shared.symbols;
        for (int p = 0, j = -place(d_first); p < places; ++p, ++j)
            symbols.slots[p] = j >= stream.first && j < stream.end ? stream.slots[j] : slot<T>();
        symbols.forget(is_new ? 0 : place(d_end), places);
        d_end = d_first + stream.end;

        const int last_lag = std::max(tail - d_shared.span.first, 0);
        const int end = std::min(d_end + last_lag, d_first + delay);
        d_shared.times = (end + group - 1) / group * group;
        const int stride = d_sensors.size();
        for (int s = 0; s < stride; ++s)
            d_sensors[s].load(stream.samples - d_first * d_sps * stride + s, stride, 0, end,
                              d_shared.times);
    }

    /// Finds the carrier and the response from the first known symbols.
    bool acquire()
    {
        const auto is_known = [&](int time) {
            return d_shared.symbols.slots[place(time)].is_known();
        };
        int first = 0, end = 0;
        while (first < d_end && !is_known(first))
            ++first;
        // A fading channel stays put for about this long, so probes within it join in.
        constexpr int coherent = 320;
        for (int time = first; time < d_end && (time < first + coherent || time == end); ++time)
            if (is_known(time))
                end = time + 1;
        if (first >= d_first + hop || end == 0)
            return guess();
        const int until = std::min((end + tail + group - 1) / group * group, d_shared.times);

        d_shared.symbols.measure_excitation();
        for (sensor<T>& own : d_sensors) {
            own.build_rows(d_shared);
            own.turn_back(d_shared);
            own.weigh_for_fit(d_shared);
        }
        d_shared.phase = find_carrier(d_sensors, d_shared, first, end, until);
        bool found = false;
        for (int round = 0; round < 6; ++round) {
            for (sensor<T>& own : d_sensors)
                own.acquire(d_shared, until);
            found = choose_reach();
            for (sensor<T>& own : d_sensors)
                own.acquire_noise(d_shared, until);
        }
        for (sensor<T>& own : d_sensors) {
            own.start_fading(d_shared);
            own.build_rows(d_shared);
        }
        return found;
    }

    /// With nothing known, the eye is taken to be open. No estimate is then trusted.
    bool guess()
    {
        for (sensor<T>& own : d_sensors)
            own.guess(d_shared);
        const bool found = choose_reach();
        for (sensor<T>& own : d_sensors) {
            own.start_fading(d_shared);
            own.build_rows(d_shared);
        }
        d_open[place(d_first) / run] = true;
        return found;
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
            own.set_reach(d_shared.span);
        return best.size() > 0;
    }

    /// A survey also looks for new taps and for colour in the noise. Returns whether it found
    /// colour.
    bool fit(bool survey)
    {
        d_shared.symbols.measure_excitation();
        std::vector<typename carrier<T>::evidence> cells(d_shared.times / cell);
        for (sensor<T>& own : d_sensors) {
            own.turn_back(d_shared);
            own.weigh_for_fit(d_shared);
            if constexpr (is_complex<T>)
                own.match(d_shared, cells);
        }
        d_shared.phase.fit(cells);
        for (sensor<T>& own : d_sensors) {
            own.turn_back(d_shared);
            own.fit(d_shared, survey ? reach() : d_shared.span, d_first, true);
        }
        if (survey)
            choose_reach();
        bool recoloured = false;
        for (sensor<T>& own : d_sensors) {
            own.build_rows(d_shared);
            own.fit_background(d_shared, d_shared.times, 2);
            if (survey && own.recolour(d_shared, d_shared.times)) {
                own.build_rows(d_shared);
                recoloured = true;
            }
        }
        return recoloured;
    }

    /// The error in the gains of the response, over the response's power.
    float uncertainty(int c) const
    {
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
        symbol_beliefs<T>& symbols = d_shared.symbols;
        const std::vector<char> before = d_open;
        bool waiting = false;
        for (int r = 1; r + 1 < runs; ++r) {
            float spacing = INFINITY;
            bool has_known = false;
            for (int p = r * run; p < (r + 1) * run; ++p) {
                has_known |= symbols.slots[p].is_known();
                if (symbols.is_seen_data(p))
                    spacing = std::min(spacing, symbols.points_at(p).spacing);
            }
            if (spacing == INFINITY) {
                d_open[r] |= has_known;
                continue;
            }
            static const float tolerance = 1 / 32.;
            d_open[r] |= has_known || before[r - 1] || before[r + 1] ||
                         uncertainty(cell_of(r)) < tolerance * std::min(spacing, 2.0f);
            waiting |= !d_open[r] && r * run < place(d_first + hop + 2 * group);
        }
        return waiting;
    }

    void iterate(bool is_new)
    {
        symbol_beliefs<T>& symbols = d_shared.symbols;
        const int most = d_settings.iterations.value_or(16);
        constexpr int most_waits = 48;
        float last_doubt = INFINITY;
        for (int pass = 0, settled = 0, stalls = 0; settled < most; ++pass) {
            // At passes 0, 1, 2, 4, 8 and so on in a new link; later at 0, 4, 8, 16 and so on.
            const bool survey = (pass & (pass - 1)) == 0 && (is_new || pass == 0 || pass >= 4);
            bool recoloured = false;
            for (int round = 0; fit(survey && round < 2); ++round)
                recoloured = true;
            const bool fresh = pass == 0 || recoloured;
            if ((is_new && pass == 0) || recoloured)
                fit(false);
            for (sensor<T>& own : d_sensors)
                if (fresh) {
                    own.screen(d_shared, d_shared.times);
                    own.noise.weigh(d_shared.times, d_first);
                }
            d_solver.solve(d_sensors, d_shared, 0, d_shared.times);
            float change = 0;
            for (sensor<T>& own : d_sensors) {
                const std::vector<float> before = own.noise.variances;
                own.noise.weigh(d_shared.times, d_first);
                for (int n = d_first * d_sps; n < std::min(d_first + hop, d_shared.times) * d_sps;
                     ++n) {
                    const float a = before[n] + own.errors[n / d_sps / cell],
                                b = own.noise.variances[n] + own.errors[n / d_sps / cell];
                    change += std::max(a, b) > 3 * std::min(a, b);
                }
            }
            const bool waiting = open_runs();
            for (int r = 0; r < runs; ++r)
                if (d_open[r])
                    symbols.update(r * run, std::min(0.3f + 0.05f * settled, 0.8f));

            float doubt = 0;
            for (int p = place(d_first); p < place(std::min(d_first + hop + group, d_end)); ++p)
                if (symbols.is_seen_data(p))
                    doubt += symbols.doubts[p] / symbols.points_at(p).spacing;
            d_passes = pass + 1;
            if (waiting && pass < most_waits)
                continue;
            ++settled;
            static const float gain = 0.05, little = 0.01;
            const bool is_calm =
                change <= 0.004f * hop * d_sps * (d_sensors.size() - 1) && (!is_new || pass >= 2);
            stalls = doubt < (1 - gain) * last_doubt ? 0 : stalls + 1;
            if (!d_settings.iterations &&
                ((is_calm && (doubt < little || stalls >= 2)) || stalls >= 4))
                break;
            last_doubt = std::min(doubt, last_doubt);
        }
    }

    /// What the estimates of a run of places show.
    struct tally {
        float data = 0, errors = 0,
              slopes = 0; ///< data, those expected wrong, and doubt / variance
        float known = 0, known_errors = 0, known_fit = 0;

        tally operator+(const tally& b) const
        {
            return {data + b.data,
                    errors + b.errors,
                    slopes + b.slopes,
                    known + b.known,
                    known_errors + b.known_errors,
                    known_fit + b.known_fit};
        }
    };

    tally tally_of(int r)
    {
        symbol_beliefs<T>& symbols = d_shared.symbols;
        tally sum;
        for (int p = r * run; p < (r + 1) * run; ++p) {
            const float variance = symbols.estimates.variance[p];
            if (symbols.is_seen_data(p) && d_open[r]) {
                sum.data += 1;
                sum.errors +=
                    std::min(1.5f * symbols.doubts[p] / symbols.points_at(p).spacing, 1.0f);
                sum.slopes += symbols.doubts[p] / variance;
            } else if (symbols.slots[p].is_known() && variance < symbols.unknown) {
                const float error = power_of(symbols.estimates.mean[p] - symbols.known_at(p));
                sum.known += 1;
                sum.known_errors += std::min(error / symbols.points_at(p).spacing, 1.0f);
                sum.known_fit += 1 / (1 + error);
            }
        }
        return sum;
    }

    /// Writes the hop's verdicts. Returns false if the known symbols show the channel to be lost.
    bool conclude(verdict<T>* verdicts)
    {
        symbol_beliefs<T>& symbols = d_shared.symbols;
        std::vector<tally> tallies(runs);
        for (int r = 0; r < runs; ++r)
            tallies[r] = tally_of(r);
        const auto around = [&](int r, int distance) {
            return std::accumulate(&tallies[std::max(r - distance, 0)],
                                   &tallies[0] + std::min(r + distance + 1, runs), tally());
        };
        const int first = place(d_first), end = place(std::min(d_first + hop, d_end));
        const tally whole = around((first + hop / 2) / run, hop / 2 / run);
        if (whole.errors < 0.15f * whole.data && !(d_settings.iterations == 1))
            d_search.refine(d_solver, d_sensors, d_shared, first, end);

        for (int p = first, r = first / run; p < end; ++r) {
            // Decisions alone cannot tell a channel from its rotations: they need an unbroken chain
            // back to known symbols. Estimates that fall evenly among the points follow nothing.
            const tally near = around(r, 4);
            d_anchored[r] =
                tallies[r].known > 0 || (d_anchored[r - 1] && uncertainty(cell_of(r)) < 0.25f);
            const bool is_even = near.slopes > 0.8f * near.data + 8;
            const bool is_trusted = around(r, 10).known > 0 || (d_anchored[r] && !is_even);
            const bool locked = is_trusted && !is_even &&
                                near.errors + near.known_errors < 0.22f * (near.data + near.known);
            for (; p < std::min((r + 1) * run, end); ++p) {
                verdict<T>& out = verdicts[p - first];
                out = {symbols.estimates.mean[p], symbols.estimates.variance[p], 0, locked};
                const float radius = symbols.points_at(p).spacing / 4;
                out.error = std::min(out.variance, radius);
                if (!is_trusted)
                    out.variance = symbols.unknown;
            }
        }

        const tally ahead = std::accumulate(&tallies[first / run], &tallies[0] + runs, tally());
        const bool is_bad = ahead.slopes > 0.8f * ahead.data || ahead.errors > 0.35f * ahead.data;
        d_bad_hops = is_bad ? d_bad_hops + 1 : 0;
        return ahead.known < cell || (ahead.known_fit > 0.3f * ahead.known && d_bad_hops < 4);
    }

    int d_passes = 0, d_bad_hops = 0;
    const iterative_settings<T>& d_settings;
    const int d_sps;
    scene<T> d_shared;
    std::vector<sensor<T>> d_sensors;
    symbol_solver<T> d_solver;
    beam_search<T> d_search;
    int d_first = 0, d_end = 0; ///< the times of the hop's first symbol and of the link's end
    std::vector<char> d_open = std::vector<char>(runs), d_anchored = d_open;
};

} // namespace gr::adapteq::kernel::iterative
