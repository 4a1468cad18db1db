// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/iterative/fading.h"
#include "kernel/iterative/input.h"
#include "kernel/iterative/noise.h"

namespace gr::adapteq::kernel::iterative {

/*!
 * What is learnt of one sensor's response and noise.
 *
 * The samples are whitened first, so the response that is learnt includes the whitener.
 */
template <class T>
class sensor : public sensor_input<T>
{
public:
    using sensor_input<T>::branches;

    sensor(int sps, scene<T>& shared)
        : sensor_input<T>(sps), noise(sps, is_complex<T>), d_sps(sps), d_shared(shared),
          d_steady(sps), d_fading(sps), d_slopes(window / group, planar<T>(lags * sps))
    {
    }

    noise_model noise;
    /// For each cell: the response, and its taps' powers.
    response_rows<T> rows;
    response_rows<float> row_powers;
    /// For each cell: the response's power, that of its error, and the gains' share of the error.
    std::array<float, window / cell> powers{}, errors{}, gain_errors{};

    /// Sets the weights of a fit. A sample not yet judged is an impulse if it dwarfs the signal.
    void prepare_fit()
    {
        constexpr float dwarfs = 6;
        symbol_beliefs<T>& symbols = d_shared.symbols;
        this->turn_back(d_shared);
        for (int m = 0; m < d_sps; ++m) {
            branch<T>& own = branches[m];
            row_powers.output(m, view_of(symbols.regressors.variance), 0, d_shared.times,
                              view_of(own.unexplained));
            for (int t = 0, n = m; t < d_shared.times; ++t, n += d_sps) {
                if (own.present[t] == 0)
                    noise.doubts[n] = noise.unknown;
                float variance = noise.variances[n];
                if (noise.doubts[n] >= noise.unknown) {
                    const float power = power_of(own.samples[t]);
                    variance = power > dwarfs * (powers[t / cell] + noise.background)
                                   ? power
                                   : noise.background;
                }
                own.weights[t] = own.present[t] / (own.unexplained[t] + variance);
                // Undecided data need not be random, so they count only while the lag is unknown.
                const int c = (t + d_shared.centre) / cell;
                own.shape_weights[t] =
                    own.weights[t] *
                    (d_is_found ? std::min(2 * symbols.excitation[c], 1.0f) : symbols.novelties[c]);
            }
        }
    }

    void add_evidence(std::vector<typename carrier<T>::evidence>& cells)
    {
        const sums<T>& loops = sums<T>::best();
        std::array<T, window / cell> match, energy;
        for (int m = 0; m < d_sps; ++m) {
            branch<T>& own = branches[m];
            const planar_view<T> predicted = own.prediction.at(0);
            rows.output(m, d_shared.symbols.regressors.mean.at(0), 0, d_shared.times, predicted);
            loops.weighted(own.weights.data(), own.samples.at(0), predicted, d_shared.times, cell,
                           match.data());
            loops.weighted(own.weights.data(), predicted, predicted, d_shared.times, cell,
                           energy.data());
            for (size_t c = 0; c < cells.size(); ++c) {
                cells[c].match += match[c];
                cells[c].energy += std::real(energy[c]);
            }
        }
        for (size_t c = 0; c < cells.size(); ++c) {
            cells[c].power += powers[c] / noise.background;
            cells[c].onward += onward(c) / noise.background;
        }
    }

    /// The response in cell c times the conjugate of the one before.
    T onward(int c)
    {
        return sums<T>::best().inner(rows.row(c), rows.row(c - (c > 0)), rows.stride()) /
               float(d_sps);
    }

    /// One round of finding the response from nothing, up to time `until`.
    void acquire_response(int until)
    {
        prepare_fit();
        subtract_steady();
        this->fit_offset(d_shared);
        d_steady.sweep(branches, d_shared.symbols, reach(), d_shared.span, until, true, d_slopes);
    }

    /// The rest of that round, once the reach is chosen.
    void acquire_noise(int until)
    {
        build_rows();
        prepare_fit();
        fit_background(until, 3);
        std::fill(noise.doubts.begin(), noise.doubts.end(), noise.unknown);
        screen(until);
        noise.weigh(until, 0);
    }

    /// In place of all that: takes the first branch for the symbols themselves, at 15 dB.
    void guess()
    {
        float sum = 0, count = 1e-9f;
        for (int t = 0; t < d_shared.times; ++t) {
            sum += std::min(power_of(branches[0].whitened[t]), 10.0f);
            count += branches[0].present[t];
        }
        d_steady.assume(tap_index(tail, 0, d_sps), std::sqrt(sum / count));
        noise.background = 0.03f;
    }

    void start_following()
    {
        d_is_found = true;
        d_fading.start(d_steady.taps, d_shared.span,
                       noise.background + d_steady.variance(d_shared.span));
        build_rows();
    }

    /// Fits the response to the regressors, and looks for steady taps in all of `sought`.
    void fit(reach sought)
    {
        this->turn_back(d_shared);
        subtract_steady();
        d_fading.fit(branches, d_shared);
        this->fit_offset(d_shared);
        d_steady.sweep(branches, d_shared.symbols, sought, d_shared.span, d_shared.times, false,
                       d_slopes);
        d_fading.learn_directions(branches, d_shared, d_slopes);
    }

    /// Adds the response's mean power at each offset, in units of the noise.
    void add_profile(std::vector<float>& profile) const
    {
        for (int n = 0; n < lags * d_sps; ++n)
            profile[n / d_sps] +=
                (power_of(d_steady.taps[n]) + d_fading.power(n)) / (noise.background * d_sps);
    }

    void crop_to_reach()
    {
        change_responses([&](planar<T>& response) {
            for (int n = 0; n < lags * d_sps; ++n)
                if (n < d_shared.span.first * d_sps || n >= d_shared.span.end * d_sps)
                    response.set(n, 0);
        });
    }

    void build_rows()
    {
        const sums<T>& loops = sums<T>::best();
        const int cells = window / cell;
        d_steady_rows.reset(1, d_sps, d_shared.span);
        d_steady_rows.set(0, d_steady.taps);
        rows.reset(cells, d_sps, d_shared.span);
        row_powers.reset(cells, d_sps, d_shared.span);
        const float shape_error = d_steady.variance(d_shared.span) + d_fading.direction_error();
        const size_t stride = rows.stride();
        for (int c = 0; c < cells; ++c) {
            const planar_view<T> row = rows.row(c);
            loops.add_scaled(row, 1, d_steady_rows.row(0), stride);
            const float fading_error = d_fading.add_to(row, c);
            float* const squares = row_powers.row(c).real;
            for (size_t i = 0; i < stride; ++i)
                squares[i] = power_of(row[i]);
            powers[c] = std::real(loops.inner(row, row, stride)) / d_sps;
            gain_errors[c] = fading_error + powers[c] * std::min(d_shared.phase.variance(c), 1.0f);
            errors[c] = gain_errors[c] + shape_error;
        }
    }

    /// Takes a sample's squared error and its prediction's variance, as if the response were true.
    void note_error(int m, int t, float surprise, float doubt)
    {
        const float left = unfitted(branches[m], t);
        noise.surprises[t * d_sps + m] = surprise / (left * left);
        noise.doubts[t * d_sps + m] = (errors[t / cell] + doubt / left) / left;
    }

    /// Predicts each sample from the symbols' priors, where nothing sharper is known of it.
    void screen(int times)
    {
        std::vector<float> doubts(window);
        for (int m = 0; m < d_sps; ++m) {
            branch<T>& own = branches[m];
            rows.output(m, d_shared.symbols.priors.mean.at(0), 0, times, own.prediction.at(0));
            row_powers.output(m, view_of(d_shared.symbols.priors.variance), 0, times,
                              view_of(doubts));
            for (int t = 0, n = m; t < times; ++t, n += d_sps)
                if (own.present[t] > 0 && doubts[t] + errors[t / cell] < noise.doubts[n])
                    note_error(m, t, power_of(own.samples[t] - own.prediction[t]), doubts[t]);
        }
    }

    /// After a fit: the noise's level, from the residual where the symbols are nearly sure.
    void fit_background(int times, int rounds)
    {
        d_misses.clear();
        for (const branch<T>& own : branches)
            for (int t = 0; t < times; ++t) {
                // A response that is still wrong may well fit symbols that repeat.
                const bool tells =
                    d_is_found || d_shared.symbols.novelties[(t + d_shared.centre) / cell] > 0.5f;
                if (own.present[t] > 0 && tells)
                    d_misses.push_back(
                        {power_of(own.residual[t]) / unfitted(own, t), own.unexplained[t]});
            }
        constexpr float best_snr = 3e4f; // that the banded solver resolves in single precision
        const float strongest = *std::max_element(powers.begin(), powers.begin() + times / cell);
        for (int round = 0; round < rounds; ++round)
            noise.fit_background(d_misses, strongest / best_snr + 1 / this->loudest);
    }

    /// After a fit: takes a better whitener if there is one, and carries the response over.
    bool follow_colour()
    {
        const whitener<T> before = this->turned_filter(d_shared);
        const std::optional<float> ratio = this->recolour(d_shared, noise.background);
        if (!ratio)
            return false;
        const whitener<T> after = this->turned_filter(d_shared);
        const int earliest = d_shared.span.end * d_sps - 1;
        change_responses([&](planar<T>& response) {
            std::vector<T> taps(d_shared.span.size() * d_sps);
            for (size_t i = 0; i < taps.size(); ++i)
                taps[i] = response[earliest - i];
            before.undo(taps);
            after.apply(taps);
            for (size_t i = 0; i < taps.size(); ++i)
                response.set(earliest - i, taps[i]);
        });
        d_steady.forget();
        noise.background = std::max(noise.background * std::max(*ratio, 1e-4f), 1 / this->loudest);
        std::fill(noise.doubts.begin(), noise.doubts.end(), noise.unknown);
        build_rows();
        return true;
    }

    /// Moves the window on by `count` times. New cells begin with the last one's response.
    void advance(int count)
    {
        sensor_input<T>::advance();
        d_steady.advance();
        d_fading.advance(d_steady, d_shared);
        noise.advance(count);
        for (int c = 0; c < window / cell - 1; ++c) {
            const int later = std::min(c + count / cell, window / cell - 1);
            rows.copy(later, c);
            row_powers.copy(later, c);
            powers[c] = powers[later];
        }
    }

    /// The response in cell c as the input has it, earliest tap first.
    std::vector<T> response(int c)
    {
        const T factor = d_shared.phase.turns[c * cell + cell / 2] / this->scale();
        std::vector<T> taps;
        for (int i = d_shared.span.size() - 1; i >= 0; --i)
            for (int m = 0; m < d_sps; ++m)
                taps.push_back(rows.row(c, m)[i] * factor);
        this->turned_filter(d_shared).undo(taps);
        return taps;
    }

    /// The background's power as the input has it.
    double input_noise() const
    {
        return this->filter().noise_gain() * noise.background / power_of(double(this->scale()));
    }

private:
    /// The share of a sample's error that fitting the response to it has not hidden.
    float unfitted(const branch<T>& own, int t) const
    {
        const float taught = d_shared.symbols.regressor_powers[t + d_shared.centre];
        return std::max(1 - errors[t / cell] * own.weights[t] * taught, 0.25f);
    }

    template <class Change>
    void change_responses(Change change)
    {
        change(d_steady.taps);
        d_fading.change_responses(change, d_shared.span);
    }

    void subtract_steady()
    {
        d_steady_rows.reset(1, d_sps, d_shared.span);
        d_steady_rows.set(0, d_steady.taps);
        for (int m = 0; m < d_sps; ++m) {
            branch<T>& own = branches[m];
            own.prediction.clear();
            d_steady_rows.add_output(0, m, d_shared.symbols.regressors.mean.at(0), d_shared.times,
                                     own.prediction.at(0));
            own.residual = own.samples;
            sums<T>::best().add_scaled(own.residual.at(0), -1, own.prediction.at(0),
                                       d_shared.times);
        }
    }

    int d_sps;
    scene<T>& d_shared;
    bool d_is_found = false;
    steady_response<T> d_steady;
    fading_response<T> d_fading;
    response_rows<T> d_steady_rows;
    std::vector<planar<T>> d_slopes;
    std::vector<noise_model::miss> d_misses;
};

} // namespace gr::adapteq::kernel::iterative
