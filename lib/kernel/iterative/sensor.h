// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/whitener.h"
#include "kernel/iterative/carrier.h"
#include "kernel/iterative/fading.h"
#include "kernel/iterative/noise.h"

namespace gr::adapteq::kernel::iterative {

/// What all sensors share.
template <class T>
struct scene {
    symbol_beliefs<T> symbols;
    carrier<T> phase{};
    reach span{};
    int centre = lags - 1 - lead; ///< the offset at the response's centre of power
    int times = 0;                ///< in the window; whole groups
};

/*!
 * One sensor's samples, and what is learnt of its response and its noise.
 *
 * The samples are whitened first, and the response that is learnt includes the whitener.
 */
template <class T>
class sensor
{
public:
    explicit sensor(int sps)
        : branches(sps), noise(sps, is_complex<T>), d_sps(sps), d_steady(sps), d_fading(sps),
          d_slopes(window / group, planar<T>(lags * sps))
    {
    }

    std::vector<branch<T>> branches;
    noise_model noise;
    /// For each cell: the response, its taps' powers, its power, and the power of its error.
    response_rows<T> rows;
    response_rows<float> row_powers;
    std::array<float, window / cell> powers{}, errors{}, gain_errors{}, fading_errors{};

    /// Takes the window's samples, `stride` apart; those outside first to end count as missing.
    void load(const T* samples, int stride, int first, int end, int times)
    {
        d_raw.assign(times * d_sps, T(NAN));
        for (int n = first * d_sps; n < end * d_sps; ++n)
            d_raw[n] = samples[n * stride];
        if (d_scale == 0)
            d_scale = scale_of(d_raw);
        for (T& sample : d_raw)
            sample = is_missing(sample) || power_of(sample * d_scale) > loudest ? T(NAN)
                                                                                : sample * d_scale;
        whiten();
    }

    /// Removes the offset and the carrier.
    void turn_back(scene<T>& shared)
    {
        for (branch<T>& own : branches)
            for (int t = 0; t < shared.times; ++t)
                own.samples.set(
                    t, product(own.whitened[t] - d_offset, conjugate(shared.phase.turns[t])) *
                           own.present[t]);
    }

    /// Sets the weights of a fit. A sample not yet judged is an impulse if it dwarfs the signal.
    void weigh_for_fit(scene<T>& shared)
    {
        d_taught = &shared.symbols.regressor_powers[shared.centre];
        for (int m = 0; m < d_sps; ++m) {
            branch<T>& own = branches[m];
            row_powers.output(m, view_of(shared.symbols.regressors.variance), 0, shared.times,
                              view_of(own.unexplained));
            for (int t = 0, n = m; t < shared.times; ++t, n += d_sps) {
                float variance = noise.variances[n];
                if (noise.doubts[n] >= noise.unknown) {
                    const float power = power_of(own.samples[t]);
                    variance = power > 6 * (powers[t / cell] + noise.background) ? power
                                                                                 : noise.background;
                }
                own.weights[t] = own.present[t] / (own.unexplained[t] + variance);
                own.shape_weights[t] =
                    own.weights[t] *
                    (d_found
                         ? std::min(2 * shared.symbols.excitation[(t + shared.centre) / cell], 1.0f)
                         : shared.symbols.novelties[(t + shared.centre) / cell]);
            }
        }
    }

    /// Adds each cell's weighted sums of sample * conj(prediction) and of |prediction|^2.
    void match(scene<T>& shared, std::vector<typename carrier<T>::evidence>& cells)
    {
        std::array<T, window / cell> match, energy;
        for (int m = 0; m < d_sps; ++m) {
            branch<T>& own = branches[m];
            const planar_view<T> predicted = own.prediction.at(0);
            rows.output(m, shared.symbols.regressors.mean.at(0), 0, shared.times, predicted);
            const auto weighted = sums<T>::best().weighted;
            weighted(own.weights.data(), own.samples.at(0), predicted, shared.times, cell,
                     match.data());
            weighted(own.weights.data(), predicted, predicted, shared.times, cell, energy.data());
            for (size_t c = 0; c < cells.size(); ++c) {
                // What the fading may explain, over several cells, is no evidence of the carrier.
                const float share = 1 / (1 + 8 * std::real(energy[c]) * d_sps * fading_errors[c] /
                                                 (powers[c] + 1e-20f));
                cells[c].match += match[c] * share;
                cells[c].energy += std::real(energy[c]) * share;
            }
        }
        for (size_t c = 0; c < cells.size(); ++c) {
            cells[c].power += powers[c] / noise.background;
            cells[c].onward +=
                sums<T>::best().inner(rows.row(c), rows.row(c - (c > 0)), rows.stride()) /
                noise.background;
        }
    }

    /// One round of finding the response from nothing, up to time `until`.
    void acquire(scene<T>& shared, int until)
    {
        turn_back(shared);
        weigh_for_fit(shared);
        subtract_steady(shared);
        fit_offset(shared);
        d_steady.sweep(branches, shared.symbols, reach(), until, true, d_slopes);
    }

    void acquire_noise(scene<T>& shared, int until)
    {
        build_rows(shared);
        weigh_for_fit(shared);
        fit_background(shared, until, 3);
        std::fill(noise.doubts.begin(), noise.doubts.end(), noise.unknown);
        screen(shared, until);
        noise.weigh(until, 0);
    }

    /// Takes the first branch for the symbols themselves.
    void guess(scene<T>& shared)
    {
        float sum = 0, count = 1e-9f;
        for (int t = 0; t < shared.times; ++t) {
            sum += std::min(power_of(branches[0].whitened[t]), 10.0f);
            count += branches[0].present[t];
        }
        d_steady.assume(tap_index(tail, 0, d_sps), std::sqrt(sum / count));
        noise.background = 0.03f;
    }

    void start_fading(scene<T>& shared)
    {
        d_found = true;
        d_fading.start(d_steady.taps, shared.span,
                       noise.background + d_steady.variance(shared.span));
    }

    /// Fits the response to the regressors. A survey also looks for taps in all of `sought`.
    void fit(scene<T>& shared, reach sought, int first, bool learn)
    {
        subtract_steady(shared);
        d_fading.fit(branches, shared.symbols, shared.span, shared.times, learn);
        fit_offset(shared);
        d_steady.sweep(branches, shared.symbols, sought, shared.times, false, d_slopes);
        if (learn)
            d_fading.learn_directions(branches, shared.symbols, d_slopes, shared.span,
                                      shared.centre, first, shared.times);
    }

    /// Adds the response's mean power at each offset, in units of the noise.
    void add_profile(std::vector<float>& profile) const
    {
        for (int n = 0; n < lags * d_sps; ++n)
            profile[n / d_sps] +=
                (power_of(d_steady.taps[n]) + d_fading.power(n)) / (noise.background * d_sps);
    }

    void set_reach(reach span)
    {
        const auto crop = [&](planar<T>& response) {
            for (int n = 0; n < lags * d_sps; ++n)
                if (n < span.first * d_sps || n >= span.end * d_sps)
                    response.set(n, 0);
        };
        crop(d_steady.taps);
        d_fading.for_each_response(crop);
        d_fading.set_reach(span);
    }

    void build_rows(scene<T>& shared)
    {
        const sums<T>& loops = sums<T>::best();
        const int cells = window / cell;
        d_steady_rows.reset(1, d_sps, shared.span);
        d_steady_rows.set(0, d_steady.taps);
        rows.reset(cells, d_sps, shared.span);
        row_powers.reset(cells, d_sps, shared.span);
        const float steady_error = d_steady.variance(shared.span) + d_fading.direction_error();
        const size_t stride = rows.stride();
        for (int c = 0; c < cells; ++c) {
            const planar_view<T> row = rows.row(c);
            loops.add_scaled(row, 1, d_steady_rows.row(0), stride);
            const float fading_error = fading_errors[c] = d_fading.add_to(row, c);
            float* const squares = row_powers.row(c).real;
            for (size_t i = 0; i < stride; ++i)
                squares[i] = power_of(row[i]);
            powers[c] = std::real(loops.inner(row, row, stride)) / d_sps;
            gain_errors[c] = fading_error + powers[c] * std::min(shared.phase.variance(c), 1.0f);
            errors[c] = gain_errors[c] + steady_error;
        }
    }

    /// The response has been fitted to the sample too, which has hidden a share of its error.
    void note_error(int m, int t, float surprise, float doubt)
    {
        const float left = unfitted(branches[m], t);
        noise.surprises[t * d_sps + m] = surprise / (left * left);
        noise.doubts[t * d_sps + m] =
            (doubt + errors[t / cell]) / left + doubt * (1 - left) / (left * left);
    }

    /// Predicts each sample from the symbols' priors, where nothing sharper is known of it.
    void screen(scene<T>& shared, int times)
    {
        std::vector<float> doubts(window);
        for (int m = 0; m < d_sps; ++m) {
            branch<T>& own = branches[m];
            rows.output(m, shared.symbols.priors.mean.at(0), 0, times, own.prediction.at(0));
            row_powers.output(m, view_of(shared.symbols.priors.variance), 0, times,
                              view_of(doubts));
            for (int t = 0, n = m; t < times; ++t, n += d_sps)
                if (own.present[t] > 0 && doubts[t] + errors[t / cell] < noise.doubts[n])
                    note_error(m, t, power_of(own.samples[t] - own.prediction[t]), doubts[t]);
        }
    }

    /// After a fit: the noise's level, from the residual where the symbols are nearly sure.
    void fit_background(scene<T>& shared, int times, int rounds)
    {
        d_misses.clear();
        for (const branch<T>& own : branches)
            for (int t = 0; t < times; ++t)
                if (own.present[t] > 0 &&
                    shared.symbols.novelties[(t + shared.centre) / cell] > 0.5f) {
                    const float left = unfitted(own, t);
                    d_misses.push_back({power_of(own.residual[t]) / left, own.unexplained[t]});
                }
        // Single precision resolves no more than this, in the banded solver.
        constexpr float best_snr = 3e4f;
        const float strongest = *std::max_element(powers.begin(), powers.begin() + times / cell);
        for (int round = 0; round < rounds; ++round)
            noise.fit_background(d_misses, strongest / best_snr + 1 / loudest);
    }

    /// After fit(): takes a new whitener if the residual is clearly coloured, and says so.
    bool recolour(scene<T>& shared, int times)
    {
        const int size = times * d_sps;
        int most_order = 8 + 4 * d_sps;
        std::vector<float> weights(size);
        planar<T> scaled(size + whole_vectors(most_order));
        float sum = 0, squares = 0;
        for (int t = 0, n = 0; t < times; ++t)
            for (branch<T>& own : branches) {
                // What is unknown of the symbols is coloured too, so such samples count little.
                const float share = std::min(own.shape_weights[t] * noise.background, 1.0f);
                weights[n] = share * share * share;
                sum += weights[n];
                squares += weights[n] * weights[n];
                scaled.set(n++, own.residual[t] * (share * std::sqrt(share)));
            }
        const auto correlation = [&](int lag) {
            return power_of(sums<T>::best().inner(scaled.at(lag), scaled.at(0), size));
        };
        const float count = std::min(sum * sum / squares, 30 * sum), energy = correlation(0);
        most_order = std::min<int>(most_order, sum > 0 ? count / (16 * d_sps) : 0);
        float colour = 0;
        for (int lag = 1; lag <= most_order; ++lag)
            colour += std::max(correlation(lag) / energy - 8 / (num_parts<T> * count), 0.0f);
        constexpr float least_gain = 0.01f; // of the noise's power
        if (!(colour > least_gain))
            return false;

        std::vector<T> residual(size);
        for (int n = 0; n < size; ++n) {
            const branch<T>& own = branches[n % d_sps];
            const int t = n / d_sps;
            residual[n] =
                own.whitened[t] - d_offset - product(own.residual[t], shared.phase.turns[t]);
        }
        d_whitener.undo(residual);
        T mean = 0;
        for (int n = 0; n < size; ++n) {
            residual[n] = is_missing(d_raw[n]) ? 0 : d_raw[n] - residual[n];
            mean += residual[n] * (weights[n] / sum);
        }
        for (T& value : residual)
            value -= mean;

        const whitener<T> fresh = whitener<T>::fit(residual, weights, most_order);
        for (int k = 0; k < std::max(fresh.order(), d_whitener.order()); ++k)
            for (int n = size - 1; n >= 0; --n)
                weights[n] = n > 0 ? std::min(weights[n], weights[n - 1]) : 0;
        const auto power_after = [&](const whitener<T>& filter) {
            std::vector<T> errors = residual;
            filter.apply(errors);
            return std::inner_product(
                errors.begin(), errors.end(), weights.begin(), 0.0f, std::plus(),
                [](T error, float weight) { return weight * power_of(error); });
        };
        const float ratio = power_after(fresh) / power_after(d_whitener);
        if (!(ratio < 1 - least_gain - 2 * fresh.order() / count))
            return false;
        change_whitener(shared, fresh);
        d_offset = mean * std::accumulate(fresh.taps.begin(), fresh.taps.end(), T());
        noise.background *= std::max(ratio, 1e-4f);
        return true;
    }

    void advance(scene<T>& shared, int first, int count)
    {
        d_steady.advance();
        d_offset_fit.advance();
        d_fading.advance(d_steady, shared.span, first);
        noise.advance(count);
        slide(noise.variances, count * d_sps);
        const size_t stride = rows.stride();
        for (int c = 0; c < window / cell - 1; ++c) {
            const int later = std::min(c + count / cell, window / cell - 1);
            for (int part = 0; part < num_parts<T>; ++part) {
                const size_t plane = part * rows.row(0).plane;
                std::copy_n(rows.row(later).real + plane, stride, rows.row(c).real + plane);
            }
            std::copy_n(row_powers.row(later).real, stride, row_powers.row(c).real);
            powers[c] = powers[later];
            fading_errors[c] =
                fading_errors[later] + (later < c + count / cell ? d_fading.power() : 0);
        }
    }

    /// The response in cell c as the input has it, earliest tap first.
    std::vector<T> response(scene<T>& shared, int c)
    {
        std::vector<T> taps;
        for (int i = shared.span.size() - 1; i >= 0; --i)
            for (int m = 0; m < d_sps; ++m)
                taps.push_back(rows.row(c, m)[i] * shared.phase.turns[c * cell + cell / 2] /
                               (d_scale > 0 ? d_scale : 1));
        turned(shared, d_whitener).undo(taps);
        return taps;
    }

    /// The background's power as the input has it.
    double input_noise() const
    {
        std::vector<T> ringing(256);
        ringing[0] = 1;
        d_whitener.undo(ringing);
        const auto add_power = [](double sum, T value) { return sum + power_of(value); };
        return std::accumulate(ringing.begin(), ringing.end(), 0.0, add_power) * noise.background /
               power_of(d_scale > 0 ? double(d_scale) : 1);
    }

    /// Sums, which slowly forget, of the response's power and that of its change in a cell.
    double mean_power = 0, change_power = 0;

    void measure_change(int first, int end)
    {
        constexpr double memory = 0.98;
        mean_power *= memory;
        change_power *= memory;
        for (int c = first / cell; c < end / cell; ++c) {
            // The carrier has taken a share of the common turn, so none of that is counted.
            const double overlap =
                std::abs(sums<T>::best().inner(rows.row(c), rows.row(c - 1), rows.stride())) /
                d_sps;
            mean_power += powers[c];
            change_power += std::max(double(powers[c]) + powers[c - 1] - 2 * overlap, 0.0);
        }
    }

    int order() const { return d_whitener.order(); }
    fading_response<T>& fading() { return d_fading; }

private:
    /// The most power that a sample may have over those at the start, and not count as missing.
    static constexpr float loudest = 1e12f;

    float unfitted(const branch<T>& own, int t) const
    {
        return std::max(1 - errors[t / cell] * own.weights[t] * d_taught[t], 0.25f);
    }

    /// Makes the median power about that of a Gaussian of power 1; 0 if there are no samples.
    static float scale_of(const std::vector<T>& samples)
    {
        std::vector<float> powers;
        for (const T sample : samples)
            if (!is_missing(sample) && power_of(sample) > silence_power)
                powers.push_back(power_of(sample));
        if (powers.empty())
            return 0;
        const auto upper = powers.begin() + powers.size() * 2 / 3;
        std::nth_element(powers.begin(), upper, powers.end());
        return 1 / std::sqrt(*upper);
    }

    void whiten()
    {
        std::vector<T> white = d_raw;
        d_whitener.apply(white);
        for (int t = 0, n = 0; t < int(white.size()) / d_sps; ++t)
            for (branch<T>& own : branches) {
                const bool present = n >= d_whitener.order() && !is_missing(white[n]);
                own.whitened.set(t, present ? white[n] : 0);
                own.present[t] = present;
                if (!present)
                    noise.doubts[n] = noise.unknown;
                ++n;
            }
    }

    /// The filter as it acts once the carrier is removed.
    whitener<T> turned(scene<T>& shared, whitener<T> filter) const
    {
        const double step = shared.phase.frequency(0, shared.times / cell) / d_sps;
        for (int k = 1; k <= filter.order(); ++k)
            filter.taps[k] *= from_parts<T>(std::cos(step * k), -std::sin(step * k));
        return filter;
    }

    void change_whitener(scene<T>& shared, const whitener<T>& fresh)
    {
        const whitener<T> before = turned(shared, d_whitener), after = turned(shared, fresh);
        const int earliest = shared.span.end * d_sps - 1;
        const auto change = [&](planar<T>& response) {
            std::vector<T> taps(std::min(shared.span.size() * d_sps + after.order(), earliest + 1));
            for (size_t i = 0; i < taps.size(); ++i)
                taps[i] = response[earliest - i];
            before.undo(taps);
            after.apply(taps);
            for (size_t i = 0; i < taps.size(); ++i)
                response.set(earliest - i, taps[i]);
        };
        change(d_steady.taps);
        d_fading.for_each_response(change);
        d_steady.forget();
        d_offset_fit = {};
        d_whitener = fresh;
        std::fill(noise.doubts.begin(), noise.doubts.end(), noise.unknown);
        whiten();
    }

    void subtract_steady(scene<T>& shared)
    {
        d_steady_rows.reset(1, d_sps, shared.span);
        d_steady_rows.set(0, d_steady.taps);
        for (int m = 0; m < d_sps; ++m) {
            branch<T>& own = branches[m];
            own.prediction.clear();
            d_steady_rows.add_output(0, m, shared.symbols.regressors.mean.at(0), 0, shared.times,
                                     own.prediction.at(0));
            own.residual = own.samples;
            sums<T>::best().add_scaled(own.residual.at(0), -1, own.prediction.at(0), shared.times);
        }
    }

    void fit_offset(scene<T>& shared)
    {
        T slope = 0;
        float precision = 0;
        for (branch<T>& own : branches)
            for (int t = 0; t < shared.times; ++t) {
                slope += product(own.residual[t], shared.phase.turns[t]) * own.shape_weights[t];
                precision += own.shape_weights[t];
            }
        if (!(precision > 0))
            return;
        constexpr float clear = 6;
        drifting<T>& fit = d_offset_fit;
        fit.seen = d_offset + slope / precision;
        fit.seen_precision = precision;
        fit.allow(fit.change() > clear ? fit.change() : 0);
        const T offset = power_of(fit.mean()) * fit.precision() > clear ? fit.mean() : 0;
        if (offset == d_offset)
            return;
        for (branch<T>& own : branches)
            for (int t = 0; t < shared.times; ++t) {
                const T change =
                    product(offset - d_offset, conjugate(shared.phase.turns[t])) * own.present[t];
                own.residual.set(t, own.residual[t] - change);
                own.samples.set(t, own.samples[t] - change);
            }
        d_offset = offset;
    }

    int d_sps;
    float d_scale = 0;
    bool d_found = false;
    std::vector<T> d_raw; ///< scaled, in the order of time, NaN where missing
    whitener<T> d_whitener;
    T d_offset = 0;
    drifting<T> d_offset_fit;
    steady_response<T> d_steady;
    fading_response<T> d_fading;
    response_rows<T> d_steady_rows;
    std::vector<planar<T>> d_slopes;
    const float* d_taught = nullptr; ///< the power of each time's main regressor
    std::vector<noise_model::miss> d_misses;
};

} // namespace gr::adapteq::kernel::iterative
