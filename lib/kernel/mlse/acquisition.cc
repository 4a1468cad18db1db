// SPDX-License-Identifier: GPL-3.0-or-later
// How the sequence detector starts: from training, without it, and after a step in level.
#include "kernel/mlse/detector.h"

#include <utility>

namespace gr::adapteq::kernel {

template <class T>
void sequence_detector<T>::learn_from_known()
{
    const int count = std::min<int64_t>(d_known_run, fit_span);
    if (count < least_training_per_tap * d_shape.length)
        return;
    decide_all();
    if (d_learns_from_training || !d_has_channel) {
        const auto fit =
            fit_channel({d_window.raw(d_taken - count), d_window.raw(d_taken)},
                        scaled(d_window.symbol(d_taken - count), count, d_symbol_scale), d_shape);
        if (fit && !is_still_valid(*fit, count))
            adopt(*fit);
    }
    if (d_has_channel)
        start_after_known(count);
}

template <class T>
void sequence_detector<T>::start_without_training()
{
    const int64_t first = std::exchange(d_decided, d_taken);
    const std::vector<T> samples(d_window.raw(first), d_window.raw(d_taken));
    const std::optional<float> magnitude = typical_magnitude(samples);
    if (!magnitude)
        return;
    for (int64_t k = first; k < d_taken; ++k) {
        const T sample = *d_window.raw(k) / (*magnitude * d_symbol_scale);
        set_known(k, d_alphabet.points()[d_alphabet.nearest_index(sample)]);
    }
    const auto symbols = scaled(d_window.symbol(first), samples.size(), d_symbol_scale);
    if (const auto fit = fit_channel(samples, symbols, d_shape)) {
        adopt(*fit);
        start_after_known(samples.size());
    }
}

/// Whether the channel in use explains the last `count` known symbols about as well as `fit`.
template <class T>
bool sequence_detector<T>::is_still_valid(const channel_fit<T>& fit, int count)
{
    // Noise far stronger than the training's was learnt from something else, such as a gap.
    if (!d_has_channel || d_noise.median_power() * power_of(d_gain / fit.gain) >
                              4 * (fit.median_power + least_noise_power))
        return false;
    const int64_t first = d_taken - count + d_shape.length - 1;
    const int rows = std::max<int64_t>(d_searched - first, 0);
    const auto symbols = scaled(d_window.symbol(d_taken - count), count, d_symbol_scale);
    std::vector<T> signal(rows);
    apply_channel(d_channel.taps(), &symbols[d_shape.length - 1], rows, signal.data());

    std::vector<float> old_powers, new_powers;
    for (int i = 0; i < rows; ++i)
        if (const T residual = *d_window.steady(first + i) - signal[i]; !is_missing(residual))
            old_powers.push_back(power_of(residual * (d_gain / fit.gain)));
    for (const T residual : fit.residuals)
        new_powers.push_back(power_of(residual));
    const float ceiling = power_of(kernel_size_for(median_of(new_powers)));
    const auto clipped_mean = [=](const std::vector<float>& powers) {
        return sum_of(powers.size(), [&](int i) { return std::min(powers[i], ceiling); }) /
               powers.size();
    };
    const float tolerance = 1.1f + float(d_shape.length) / count;
    return !old_powers.empty() &&
           clipped_mean(old_powers) <= tolerance * clipped_mean(new_powers) + least_noise_power;
}

template <class T>
void sequence_detector<T>::adopt(const channel_fit<T>& fit)
{
    d_has_channel = true;
    d_lag = fit.lag;
    d_gain = fit.gain;
    d_searched = d_taken;
    d_channel.restart(fit, d_unit_distance);
    d_noise.restart(fit.residuals);
    d_carrier.restart(fit);
}

template <class T>
void sequence_detector<T>::start_after_known(int count)
{
    const int64_t first = d_taken - block;
    std::vector<T> excess(3 * block);
    for (int i = 0; i < block; ++i) {
        const T symbol = *d_window.symbol(first + i);
        const int index = *d_window.index(first + i) = d_alphabet.nearest_index(symbol);
        excess[block + i] = symbol * d_symbol_scale - d_unit_points[index];
    }
    d_overhang_start = first;
    d_overhang.resize(block + d_shape.length - 1);
    apply_channel(d_channel.taps(), &excess[block], d_overhang.size(), d_overhang.data());

    d_carrier.advance(first - d_searched);
    d_searched = first;
    align(block);
    // Leave out samples that depend on earlier symbols, or have not come yet.
    std::fill_n(d_window.steady(first), std::max(block - count, 0) + d_shape.length - 1, T(NAN));
    std::fill(d_window.steady(d_taken - std::max(d_lag, 0)), d_window.steady(d_taken), T(NAN));
    d_decided = d_taken;
    d_blocks_unchecked = 0;
    restart_search();
}

/*!
 * Recovers from a step in the signal's level, which decisions alone would not.
 *
 * Noise and unscrambled data change the level too, so a new gain must prove itself on a trial.
 */
template <class T>
void sequence_detector<T>::check_level()
{
    constexpr int span = 3 * block;
    const int64_t first = d_decided - span, last_block = d_decided - block;
    const float good_power = power_of(d_unit_distance) / 80;
    T points[most_taps + block], residuals[block];
    subtract_signal(last_block, block, d_window.index(last_block), points + most_taps, residuals);
    const int bad = sum_of(block, [&](int i) { return int(power_of(residuals[i]) > good_power); });
    if (bad <= block / 2 || *d_window.state(last_block) != link_state::tracking)
        return;
    const float magnitude =
        typical_magnitude<T>({d_window.steady(first), d_window.steady(d_decided)}).value_or(0);
    const float ratio = magnitude / std::sqrt(energy_of(d_channel.taps().data(), d_shape.length));
    if (ratio == 0 || (ratio > 0.8f && ratio < 1.25f))
        return;

    noise_model<T> tolerant;
    tolerant.density = fit_density({2 * good_power}, num_parts<T>, true);
    tolerant.impulse_entry[0] = tolerant.impulse_entry[1] = 2;
    const std::vector<T> samples = scaled(d_window.steady(first), span, 1 / ratio);
    d_trellis.restart(d_plan.state_symbols, d_channel.taps(), tolerant);
    d_trellis.advance(samples.data(), span);
    d_trellis.trace(span, d_path.data());
    std::vector<T> symbols;
    for (int i = 0; i < span; ++i)
        symbols.push_back(d_unit_points[d_path[i]]);

    const auto fit = fit_channel(samples, symbols, {d_shape.length, d_shape.taps_in_branch, 0});
    if (fit && fit->median_power < good_power / 2) {
        d_gain *= ratio * fit->gain;
        for (int64_t k = last_block; k < d_searched; ++k)
            *d_window.steady(k) /= ratio * fit->gain;
        std::copy_n(d_path.data(), span, d_window.index(first));
        d_channel.restart(*fit, d_unit_distance);
        d_noise.restart(fit->residuals);
    }
    restart_search();
}

template void sequence_detector<float>::learn_from_known();
template void sequence_detector<float>::start_without_training();
template void sequence_detector<float>::check_level();
template void sequence_detector<std::complex<float>>::learn_from_known();
template void sequence_detector<std::complex<float>>::start_without_training();
template void sequence_detector<std::complex<float>>::check_level();

} // namespace gr::adapteq::kernel
