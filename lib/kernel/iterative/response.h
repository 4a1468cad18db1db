// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/iterative/rows.h"
#include "kernel/iterative/symbols.h"

#include <numeric>

namespace gr::adapteq::kernel::iterative {

/*!
 * By how much each power exceeds 1, which is what noise alone would give, or 0 if by no more than
 * chance. A weak item counts if its neighbours stand out with it: sparse and dense both show.
 */
template <class T>
std::vector<float> excess_of(std::vector<float> powers, int sps)
{
    const int size = powers.size();
    std::vector<float> excess(size), running(size + 1);
    for (const int half : {0, sps, 4 * sps, 16 * sps}) {
        if (half > 0)
            std::partial_sum(powers.begin(), powers.end(), running.begin() + 1);
        // Noise passes this about once in 4000 times.
        const float variance = 2.0f / num_parts<T> / (2 * half / sps + 1);
        const float threshold = 1 + 3.3f * std::sqrt(variance) + 4 * variance;
        for (int n = 0; n < size; ++n) {
            const float mean =
                half == 0
                    ? powers[n]
                    : (running[std::min(n + half + 1, size)] - running[std::max(n - half, 0)]) /
                          (2 * half + 1);
            if (excess[n] == 0 && mean > threshold) {
                excess[n] = mean - 1;
                powers[n] = std::min(powers[n], 2.5f); // it must not lift all its neighbours
            }
        }
    }
    return excess;
}

/// What earlier windows and this one say of a number that may drift.
template <class T>
struct drifting {
    T past = 0, seen = 0;
    float past_precision = 0, seen_precision = 0, drift = 0, usual_drift = 0;

    float remembered() const { return past_precision / (1 + past_precision * drift); }
    float precision() const { return remembered() + seen_precision; }
    T mean() const
    {
        return past + (seen - past) * (seen_precision > 0 ? seen_precision / precision() : 0);
    }

    /// The precision of seen - past, if nothing has drifted.
    float change_precision() const
    {
        return past_precision *
               (seen_precision > 0 ? seen_precision / (past_precision + seen_precision) : 0);
    }
    float change() const { return power_of(seen - past) * change_precision(); }
    void allow(float excess_change)
    {
        drift = std::max(usual_drift, excess_change > 0 ? excess_change / change_precision() : 0);
    }

    void advance()
    {
        // A sample lies in two windows. No number is trusted for more than about 30 hops.
        past = mean();
        past_precision = 0.97f * remembered() + seen_precision / 2;
        seen_precision = 0;
        drift = usual_drift = drift / 2;
    }
};

/// The steady part of a sensor's response: each tap is fitted, and shrunk if it may be noise.
template <class T>
class steady_response
{
public:
    explicit steady_response(int sps)
        : taps(lags * sps), d_sps(sps), d_fits(lags * sps), d_excess(lags * sps)
    {
    }

    planar<T> taps;

    /*!
     * Fits one tap after the other to the residual, and takes each change out of it.
     *
     * Taps of `span` are fitted; those outside of `likely` need more evidence.
     * `slopes` gets, for each group, the weighted sums of residual * conj(symbol) at each tap.
     */
    void sweep(std::vector<branch<T>>& branches, symbol_beliefs<T>& symbols, reach span,
               reach likely, int times, bool strongest_first, std::vector<planar<T>>& slopes)
    {
        const sums<T>& loops = sums<T>::best();
        d_likely = {likely.first - 4, likely.end + 2};
        std::vector<int> order(span.size() * d_sps);
        std::iota(order.begin(), order.end(), span.first * d_sps);
        std::array<T, window / group> parts;
        const auto measure = [&](int n) {
            branch<T>& own = branches[d_sps - 1 - n % d_sps];
            loops.weighted(own.shape_weights.data(), own.residual.at(0),
                           symbols.probes.at(n / d_sps), times, group, parts.data());
            const T slope = std::accumulate(parts.begin(), parts.begin() + times / group, T());
            const float precision = d_fits[n].seen_precision;
            d_fits[n].seen = taps[n] + (precision > 0 ? slope / precision : 0);
        };
        for (const int n : order) {
            const branch<T>& own = branches[d_sps - 1 - n % d_sps];
            const auto seen_with = [&](const std::vector<float>& weights) {
                return sums<float>::best().inner(view_of(weights),
                                                 view_of(symbols.probe_powers, n / d_sps), times);
            };
            // A far tap that only a few samples show would fit any glitch in them.
            const float precision =
                credit(n) < 1 && seen_with(own.present) < cell ? 0 : seen_with(own.shape_weights);
            d_fits[n].seen_precision = precision > 1e-12f ? precision : 0;
        }
        if (strongest_first) {
            std::for_each(order.begin(), order.end(), measure);
            std::stable_sort(order.begin(), order.end(),
                             [&](int a, int b) { return strength(a) > strength(b); });
        }

        for (const int n : order) {
            measure(n);
            constexpr float clear = is_complex<T> ? 8.3f : 13.7f; // as in excess_of()
            drifting<T>& fit = d_fits[n];
            if (fit.change() * credit(n) > clear)
                fit.allow(fit.change() - 1);
            const float excess =
                strength(n) > clear ? strength(n) - 1 : std::min(d_excess[n], clear);
            const T change = fit.mean() * (excess / (1 + excess)) - taps[n];
            if (change != T())
                loops.add_scaled(branches[d_sps - 1 - n % d_sps].residual.at(0), -change,
                                 symbols.regressors.mean.at(n / d_sps), times);
            taps.set(n, taps[n] + change);
            for (int g = 0; g < times / group; ++g)
                slopes[g].set(n, parts[g]);
        }
        judge(span);
    }

    /// The power of the error in the taps, at one sample a symbol.
    float variance(reach span) const
    {
        float sum = 0;
        for (int n = span.first * d_sps; n < span.end * d_sps; ++n)
            if (d_excess[n] > 0 && d_fits[n].precision() > 0)
                sum += d_excess[n] / (1 + d_excess[n]) / d_fits[n].precision();
        return sum / d_sps;
    }

    /// A guess, which is worth a group of symbols at 10 dB.
    void assume(int n, T tap)
    {
        add(n, tap);
        d_fits[n].past_precision = 10 * group;
    }

    /// Takes over a part of what the fading held.
    void add(int n, T change)
    {
        taps.set(n, taps[n] + change);
        d_fits[n].past += change;
    }

    void advance()
    {
        for (drifting<T>& fit : d_fits)
            fit.advance();
    }

    /// The taps stay, as a first guess.
    void forget() { std::fill(d_fits.begin(), d_fits.end(), drifting<T>()); }

private:
    float strength(int n) const
    {
        return power_of(d_fits[n].mean()) * d_fits[n].precision() * credit(n);
    }

    /// Far taps are many, so each needs more evidence.
    float credit(int n) const
    {
        return n >= d_likely.first * d_sps && n < d_likely.end * d_sps ? 1 : 0.5f;
    }

    void judge(reach span)
    {
        const int first = span.first * d_sps;
        std::vector<float> powers(span.size() * d_sps);
        for (size_t n = 0; n < powers.size(); ++n)
            powers[n] = d_fits[first + n].change() * credit(first + n);
        const std::vector<float> drifts = excess_of<T>(powers, d_sps);
        for (size_t n = 0; n < powers.size(); ++n) {
            d_fits[first + n].allow(d_fits[first + n].change_precision() > 0 ? drifts[n] : 0);
            powers[n] = strength(first + n);
        }
        const std::vector<float> excess = excess_of<T>(powers, d_sps);
        std::copy(excess.begin(), excess.end(), d_excess.begin() + first);
    }

    int d_sps;
    reach d_likely;
    std::vector<drifting<T>> d_fits;
    std::vector<float> d_excess;
};

} // namespace gr::adapteq::kernel::iterative
