// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/mlse/channel.h"

namespace gr::adapteq::kernel {
namespace {

constexpr int wide_passes = 4, narrow_passes = 2;
constexpr float most_frequency = 0.1f;
constexpr float least_step = 1.0f / 128;
// A steady channel needs only one block in so many.
constexpr float settled_step = 1.0f / 40;
constexpr unsigned settled_interval = 4;

/// Taps for a range of lags, fitted to the samples that depend on known symbols alone.
template <class T>
class training_fit
{
public:
    /// A sample is NaN if it is missing, and has a typical power of 1.
    training_fit(const std::vector<T>& samples, const std::vector<T>& symbols)
        : d_samples(samples), d_symbols(symbols), d_weights(samples.size())
    {
        for (size_t n = 0; n < samples.size(); ++n)
            d_weights[n] =
                is_missing(samples[n]) ? 0 : 1 / std::max(1.0f, power_of(samples[n]) / 3);
    }

    std::vector<T> taps, residuals;
    float frequency = 0, median_power = 0;

    void set_lags(int first, int count)
    {
        d_first_lag = first;
        taps.resize(count);
        d_begin = std::max(first + count - 1, 0);
        d_end = int(d_samples.size()) + std::min(first, 0);
    }

    /// The peak of the periodogram of sample * conj(symbol), summed over the lags.
    void search_frequency()
    {
        constexpr int group = 4;
        const int groups = (d_end - d_begin) / group;
        const float spacing = 1.5f / (d_end - d_begin);
        const int reach = most_frequency / spacing;
        std::vector<float> scores(2 * reach + 1);
        std::vector<T> sums(groups);
        for (int i = 0; i < int(taps.size()); ++i) {
            std::fill(sums.begin(), sums.end(), T(0));
            for (int n = d_begin; n < d_begin + groups * group; ++n)
                if (d_weights[n] > 0)
                    sums[(n - d_begin) / group] +=
                        d_weights[n] * d_samples[n] * conjugate(symbol(n, i));
            for (int trial = -reach; trial <= reach; ++trial) {
                const T turn = rotation<T>(-trial * spacing * group);
                T total = 0;
                for (int g = groups - 1; g >= 0; --g)
                    total = product(total, turn) + sums[g];
                scores[trial + reach] += power_of(total);
            }
        }
        // To a chirp a frequency offset looks like a delay: of equal peaks take the nearest.
        for (int trial = -reach; trial <= reach; ++trial)
            scores[trial + reach] *= std::pow(1.0f + std::abs(trial), -0.15f);
        frequency =
            (std::max_element(scores.begin(), scores.end()) - scores.begin() - reach) * spacing;
    }

    /// One run of recursive least squares, weighted by the correntropy of the last run's errors.
    bool improve(bool refines_frequency)
    {
        std::vector<T> steady(d_samples.size());
        for (int n = d_begin; n < d_end; ++n)
            steady[n] = d_samples[n] * rotation<T>(-frequency * (n - int(d_samples.size())));

        const int length = taps.size();
        recursive_least_squares<T> solver(length);
        solver.restart(1e4);
        std::fill(taps.begin(), taps.end(), T(0));
        for (int n = d_begin; n < d_end; ++n) {
            if (d_weights[n] == 0)
                continue;
            for (int i = 0; i < length; ++i)
                solver.set_regressor(i, symbol(n, i));
            solver.update(d_weights[n], 1);
            const T error = steady[n] - expected(n);
            for (int i = 0; i < length; ++i)
                taps[i] += product(solver.gain(i), error);
        }

        residuals.clear();
        std::vector<float> powers;
        for (int n = d_begin; n < d_end; ++n)
            if (!is_missing(steady[n])) {
                residuals.push_back(steady[n] - expected(n));
                powers.push_back(power_of(residuals.back()));
            }
        if (int(powers.size()) <= length)
            return false;
        // A fit to few samples hides part of the noise.
        median_power = median_of(powers) * (powers.size() + length) / (powers.size() - length);

        const float kernel_size = kernel_size_for(median_power);
        float slope = 0, curvature = 1e-6f;
        for (int n = d_begin, i = 0; n < d_end; ++n)
            if (!is_missing(steady[n])) {
                d_weights[n] = correntropy_weight(powers[i], kernel_size);
                const T signal = steady[n] - residuals[i];
                const float time = n - (d_begin + d_end - 1) / 2.0f;
                slope += d_weights[n] * time * std::imag(residuals[i++] * conjugate(signal));
                curvature += d_weights[n] * time * time * power_of(signal);
            }
        if (refines_frequency)
            frequency = std::clamp(frequency + slope / curvature, -most_frequency, most_frequency);
        return true;
    }

private:
    T symbol(int n, int tap) const { return d_symbols[n - d_first_lag - tap]; }
    T expected(int n) const
    {
        return sum_of(taps.size(), [&](int i) { return product(taps[i], symbol(n, i)); });
    }

    const std::vector<T>&d_samples, &d_symbols;
    std::vector<float> d_weights;
    int d_first_lag = 0, d_begin = 0, d_end = 0;
};

/// Where the channel's taps give the trellis most signal for the noise and the taps left out.
template <class T>
int best_offset(const std::vector<T>& wide, channel_shape shape, float noise_power)
{
    const int width = wide.size();
    int best = 0;
    float best_ratio = 0;
    for (int offset = 0; offset + shape.length <= width; ++offset) {
        const int end = offset + shape.length;
        const float left_out =
            energy_of(wide.data(), offset) + energy_of(wide.data() + end, width - end);
        const float ratio =
            energy_of(&wide[offset], shape.taps_in_branch) / (noise_power + left_out);
        // Of equal choices take the last: the earlier the energy, the more the states hold.
        best_ratio /= 1.05f;
        if (ratio > best_ratio) {
            best_ratio = ratio;
            best = offset;
        }
    }
    return best;
}

} // namespace

template <class T>
std::optional<channel_fit<T>> fit_channel(const std::vector<T>& samples,
                                          const std::vector<T>& symbols, channel_shape shape)
{
    const std::optional<float> scale = typical_magnitude(samples);
    if (!scale)
        return {};
    std::vector<T> scaled;
    for (const T sample : samples)
        scaled.push_back(usable_or_missing(sample / *scale));

    // The training may be aligned with the first tap or the strongest, or be a few samples off.
    const int spare = std::max(shape.length - 1, int(samples.size()) / 4 - shape.length);
    const int early = std::min(shape.most_lag, std::max(shape.length - 1, spare / 2));
    const int late = std::min(shape.most_lag, spare - early);
    training_fit<T> fit(scaled, symbols);
    fit.set_lags(-early, early + shape.length + late);
    if (is_complex<T>)
        fit.search_frequency();
    for (int pass = 0; pass < wide_passes; ++pass)
        if (!fit.improve(is_complex<T>))
            return {};

    const int lag = best_offset(fit.taps, shape, 2 * fit.median_power + least_noise_power) - early;
    fit.set_lags(lag, shape.length);
    for (int pass = 1; pass <= narrow_passes; ++pass)
        fit.improve(is_complex<T> && pass < narrow_passes);

    const float norm = std::sqrt(energy_of(fit.taps.data(), shape.length));
    // After a false tag the symbols explain next to nothing.
    if (!(2 * norm * norm > fit.median_power + least_noise_power))
        return {};
    const float count = fit.residuals.size();
    const float hidden = std::sqrt((count + shape.length) / (count - shape.length));
    for (T& tap : fit.taps)
        tap *= rotation<T>(fit.frequency * lag) / norm;
    for (T& residual : fit.residuals)
        residual *= hidden / norm;
    return channel_fit<T>{
        fit.taps,     lag, *scale * norm, fit.frequency, fit.median_power / (norm * norm),
        fit.residuals};
}

template <class T>
void channel_tracker<T>::restart(const channel_fit<T>& fit, float min_distance)
{
    d_taps = fit.taps;
    d_blocks = 0;
    d_trend.assign(d_taps.size(), 0);
    d_step = float(block) / fit.residuals.size();
    d_usual_power = fit.median_power;
    d_least_kernel_size = min_distance / 4;
}

template <class T>
bool channel_tracker<T>::update(const T* symbols, const T* residuals)
{
    if (d_step < settled_step && ++d_blocks % settled_interval != 0)
        return false;

    // It rises slowly, so that a long burst of noise cannot drag the taps away.
    const int above =
        sum_of(block, [&](int k) { return int(power_of(residuals[k]) > d_usual_power); });
    d_usual_power =
        std::clamp(d_usual_power * (above > block / 2 ? 1.03f : 0.92f), least_noise_power, 1.0f);

    const float kernel_size = this->kernel_size();
    T pulls[block];
    for (int k = 0; k < block; ++k)
        pulls[k] = residuals[k] * correntropy_weight(power_of(residuals[k]), kernel_size);

    // The upper bound keeps the rule stable on a run of equal symbols.
    const int length = d_taps.size();
    d_step = std::clamp(d_step / (1 + d_step), least_step, std::min(0.3f, 0.8f / length));
    float agreement = 0, gradient_energy = 0, trend_energy = 0;
    for (int i = 0; i < length; ++i) {
        const T gradient =
            sum_of(block, [&](int k) { return product(pulls[k], conjugate(symbols[k - i])); });
        d_taps[i] += d_step / block * gradient;
        agreement += std::real(product(gradient, conjugate(d_trend[i])));
        gradient_energy += power_of(gradient);
        trend_energy += power_of(d_trend[i]);
        d_trend[i] += (gradient - d_trend[i]) / 8.0f;
    }
    d_step *= 1 + 0.3f * agreement / std::sqrt(gradient_energy * trend_energy + 1e-20f);
    return true;
}

template std::optional<channel_fit<float>> fit_channel(const std::vector<float>&,
                                                       const std::vector<float>&, channel_shape);
template std::optional<channel_fit<std::complex<float>>>
fit_channel(const std::vector<std::complex<float>>&, const std::vector<std::complex<float>>&,
            channel_shape);
template class channel_tracker<float>;
template class channel_tracker<std::complex<float>>;

} // namespace gr::adapteq::kernel
