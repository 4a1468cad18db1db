// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/whitener.h"
#include "kernel/iterative/response.h"
#include "kernel/iterative/scene.h"

#include <optional>

namespace gr::adapteq::kernel::iterative {

/// One sensor's samples over the window: scaled, whitened, and freed of offset and carrier.
template <class T>
class sensor_input
{
public:
    /// The most power that a sample may have over those at the start, and not count as missing.
    static constexpr float loudest = 1e12f;

    explicit sensor_input(int sps) : branches(sps), d_sps(sps) {}

    std::vector<branch<T>> branches;

    float scale() const { return d_scale > 0 ? d_scale : 1; }
    const whitener<T>& filter() const { return d_whitener; }

    /// Takes the window's samples, `stride` apart; those from time `end` on count as missing.
    void load(const T* samples, int stride, int end, int times)
    {
        d_raw.assign(times * d_sps, T(NAN));
        for (int n = 0; n < end * d_sps; ++n)
            d_raw[n] = is_missing(samples[n * stride]) ? T(NAN) : samples[n * stride];
        if (d_scale == 0)
            d_scale = scale_of(d_raw);
        for (T& sample : d_raw)
            sample = power_of(sample * d_scale) <= loudest ? sample * d_scale : T(NAN);
        whiten();
    }

    void turn_back(scene<T>& shared)
    {
        for (branch<T>& own : branches)
            for (int t = 0; t < shared.times; ++t)
                own.samples.set(
                    t, product(own.whitened[t] - d_offset, conjugate(shared.phase.turns[t])) *
                           own.present[t]);
    }

    /// Fits the offset to the residual, and takes the change out of it.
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
        constexpr float clear = 6; // noise gives this once in 400 windows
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

    /*!
     * Takes a new whitener if the residual is clearly coloured, and a new one does better.
     *
     * Returns the noise's power with the new one over that with the old.
     */
    std::optional<float> recolour(scene<T>& shared, float background)
    {
        const int size = shared.times * d_sps, longest = 8 + 4 * d_sps;
        std::vector<float> weights(size);
        planar<T> scaled(size + longest);
        float sum = 0, squares = 0;
        for (int t = 0, n = 0; t < shared.times; ++t)
            for (branch<T>& own : branches) {
                // What is unknown of the symbols is coloured too, so such samples count little.
                const float share = std::min(own.shape_weights[t] * background, 1.0f);
                weights[n] = share * share * share;
                sum += weights[n];
                squares += weights[n] * weights[n];
                scaled.set(n++, own.residual[t] * (share * std::sqrt(share)));
            }
        const float count = squares > 0 ? std::min(sum * sum / squares, 30 * sum) : 0;
        const int most_order = std::min<int>(longest, count / (symbols_per_order * d_sps));
        const auto correlation = [&](int lag) {
            return power_of(wide<T>(sums<T>::best().inner(scaled.at(lag), scaled.at(0), size)));
        };
        const double energy = correlation(0), chance = 8 / (num_parts<T> * count);
        double colour = 0;
        for (int lag = 1; lag <= most_order; ++lag)
            colour += std::max(correlation(lag) / energy - chance, 0.0);
        if (!(colour > least_gain))
            return {};

        std::vector<T> noise = raw_residual(shared);
        const T mean = std::inner_product(noise.begin(), noise.end(), weights.begin(), T()) / sum;
        for (T& value : noise)
            value -= mean;
        const whitener<T> fresh = whitener<T>::fit(noise, weights, most_order);

        for (int k = 0; k < std::max(fresh.order(), d_whitener.order()); ++k)
            for (int n = size - 1; n >= 0; --n)
                weights[n] = n > 0 ? std::min(weights[n], weights[n - 1]) : 0;
        const auto power_after = [&](const whitener<T>& filter) {
            std::vector<T> errors = noise;
            filter.apply(errors);
            return std::inner_product(
                errors.begin(), errors.end(), weights.begin(), 0.0f, std::plus(),
                [](T error, float weight) { return weight * power_of(error); });
        };
        const float ratio = power_after(fresh) / power_after(d_whitener);
        if (!(ratio < 1 - least_gain - 2 * fresh.order() / count))
            return {};
        d_whitener = fresh;
        d_offset = mean * std::accumulate(fresh.taps.begin(), fresh.taps.end(), T());
        d_offset_fit = {};
        whiten();
        return ratio;
    }

    /// The whitener as it acts once the carrier is removed.
    whitener<T> turned_filter(const scene<T>& shared) const
    {
        whitener<T> turned = d_whitener;
        const double step = shared.phase.frequency(0, shared.times / cell) / d_sps;
        for (int k = 1; k <= turned.order(); ++k)
            turned.taps[k] *= from_parts<T>(std::cos(step * k), -std::sin(step * k));
        return turned;
    }

    void advance() { d_offset_fit.advance(); }

private:
    /// A whitener lengthens the response, and a short training must still suffice to learn that.
    static constexpr int symbols_per_order = 16;
    /// The share of the noise's power that a new whitener must save.
    static constexpr float least_gain = 0.01f;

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
                ++n;
            }
    }

    /// The residual as it is ahead of the whitener.
    std::vector<T> raw_residual(scene<T>& shared) const
    {
        std::vector<T> values(shared.times * d_sps);
        for (size_t n = 0; n < values.size(); ++n) {
            const branch<T>& own = branches[n % d_sps];
            const int t = n / d_sps;
            values[n] = own.present[t] > 0 ? own.whitened[t] - d_offset -
                                                 product(own.residual[t], shared.phase.turns[t])
                                           : 0;
        }
        d_whitener.undo(values);
        for (size_t n = 0; n < values.size(); ++n)
            values[n] = is_missing(d_raw[n]) ? 0 : d_raw[n] - values[n];
        return values;
    }

    int d_sps;
    float d_scale = 0;
    std::vector<T> d_raw; ///< scaled, in the order of time, NaN where missing
    whitener<T> d_whitener;
    T d_offset = 0;
    drifting<T> d_offset_fit;
};

} // namespace gr::adapteq::kernel::iterative
