// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/mlse_detector.h"

#include "kernel/recursive_least_squares.h"

#include <utility>

namespace gr::adapteq::kernel {
namespace {

constexpr int least_lag_reach = 5;

template <class T>
std::vector<T> scaled(const T* values, size_t count, float factor)
{
    std::vector<T> result(values, values + count);
    for (T& value : result)
        value *= factor;
    return result;
}

} // namespace

template <class T>
sequence_detector<T>::sequence_detector(const std::vector<T>& constellation, trellis_plan plan)
    : d_alphabet(constellation), d_symbol_scale(1 / std::sqrt(d_alphabet.power())),
      d_unit_points(scaled(constellation.data(), constellation.size(), d_symbol_scale)),
      d_plan(plan), d_shape{plan.channel_length,
                            std::min(plan.channel_length, plan.state_symbols + 1),
                            std::max(plan.channel_length - 1, least_lag_reach)},
      d_depth((5 * plan.channel_length + block - 1) / block * block), d_window(bits_per_symbol()),
      d_trellis(d_unit_points, plan.state_symbols_with_colour, delay() + block),
      d_path(delay() + block)
{
}

template <class T>
void sequence_detector<T>::forget()
{
    d_window = stream_window<T>(bits_per_symbol());
    d_has_channel = false;
    d_taken = d_searched = d_decided = d_known_run = 0;
}

template <class T>
std::vector<T> sequence_detector<T>::channel() const
{
    if (!d_has_channel)
        return std::vector<T>(d_shape.length);
    return scaled(d_channel.taps().data(), d_shape.length, d_gain * d_symbol_scale);
}

template <class T>
noise_summary sequence_detector<T>::noise() const
{
    if (!d_has_channel)
        return {};
    const noise_model<T>& model = d_noise.model();
    const float level = model.has_varying_level() ? d_noise.median_power() : 1;
    return {model.density.background_power * level * d_gain * d_gain,
            model.density.freedom,
            model.density.impulse_rate,
            std::exp(model.background_entry[1]),
            int(model.predictor.size()),
            model.has_varying_level()};
}

template <class T>
void sequence_detector<T>::take(const T* samples, const symbol_span<T>& span, T* symbols,
                                float* soft_bits, link_state* states)
{
    const int bits = bits_per_symbol();
    const int64_t first = d_taken, end = first + span.count;
    if (soft_bits && !d_wants_soft_bits) {
        d_wants_soft_bits = true;
        d_trellis.keep_branch_costs();
    }
    d_window.move_to(first);

    if (span.state != link_state::training && d_known_run > 0)
        learn_from_known();
    if (span.starts && span.state == link_state::tracking) {
        decide_all();
        d_has_channel = false;
    }
    if (span.starts || span.state != link_state::training)
        d_known_run = 0;
    store(samples, span);

    if (!d_has_channel && span.state != link_state::tracking)
        d_decided = end;
    else if (!d_has_channel && span.starts)
        d_decided = first;
    while (next_event() <= end) {
        d_taken = next_event();
        if (d_has_channel)
            run_block();
        else
            start_without_training();
    }
    d_taken = end;

    std::copy_n(d_window.symbol(first - delay()), span.count, symbols);
    if (soft_bits)
        std::copy_n(d_window.soft(first - delay()), span.count * bits, soft_bits);
    if (states)
        std::copy_n(d_window.state(first - delay()), span.count, states);
}

template <class T>
int64_t sequence_detector<T>::next_event() const
{
    return d_has_channel ? d_searched + block + d_shape.most_lag : d_decided + delay();
}

template <class T>
void sequence_detector<T>::store(const T* samples, const symbol_span<T>& span)
{
    std::copy_n(samples, span.count, d_window.raw(d_taken));
    std::fill_n(d_window.state(d_taken), span.count, span.state);
    std::fill_n(d_window.symbol(d_taken), span.count, T(0));
    std::fill_n(d_window.soft(d_taken), span.count * bits_per_symbol(), 0);
    for (size_t i = 0; span.known && i < span.count; ++i) {
        d_known_run = is_missing(span.known[i]) ? 0 : d_known_run + 1;
        if (d_known_run > 0)
            set_known(d_taken + i, span.known[i]);
    }
}

template <class T>
void sequence_detector<T>::set_known(int64_t k, T symbol)
{
    const int index = d_alphabet.nearest_index(symbol);
    *d_window.symbol(k) = symbol;
    for (int bit = 0, bits = bits_per_symbol(); bit < bits; ++bit)
        d_window.soft(k)[bit] = (d_alphabet.bit(index, bit) ? 1 : -1) * trellis<T>::max_soft_bit;
}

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
        start_after_known();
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
        start_after_known();
    }
}

/// Whether the channel in use explains the last `count` known symbols about as well as `fit`.
template <class T>
bool sequence_detector<T>::is_still_valid(const channel_fit<T>& fit, int count)
{
    if (!d_has_channel)
        return false;
    const int64_t first = d_taken - count + d_shape.length - 1;
    const int rows = d_searched - first;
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
    d_phase = 0;
    d_searched = d_taken;
    d_trained_frequency = fit.frequency;
    d_channel.restart(fit.taps, fit.residuals.size());
    d_noise.restart(fit.residuals);
    // The fit has done the work of the loop's first, large steps.
    d_carrier.restart();
    for (size_t i = carrier_block; i < fit.residuals.size(); i += carrier_block)
        d_carrier.correct(0, carrier_block);
}

template <class T>
void sequence_detector<T>::start_after_known()
{
    d_phase += (d_trained_frequency + d_carrier.frequency()) * (d_taken - d_searched);
    d_payload_start = d_searched = d_decided = d_taken;

    std::vector<T> excess(2 * block);
    for (int i = 0; i < block; ++i) {
        const int64_t k = d_taken - block + i;
        const int index = *d_window.index(k) = d_alphabet.nearest_index(*d_window.symbol(k));
        excess[i] = *d_window.symbol(k) * d_symbol_scale - d_unit_points[index];
        *d_window.steady(k) = NAN;
    }
    d_overhang.resize(d_shape.length - 1);
    apply_channel(d_channel.taps(), &excess[block], d_overhang.size(), d_overhang.data());
    restart_search();
}

/// Replays the last decided block, which fills each survivor's memory, and what came after it.
template <class T>
void sequence_detector<T>::restart_search()
{
    const bool is_coloured = !d_noise.model().predictor.empty();
    d_trellis.restart(is_coloured ? d_plan.state_symbols_with_colour : d_plan.state_symbols,
                      d_channel.taps(), d_noise.model());
    for (int64_t k = d_decided - block; k < d_decided; ++k)
        d_trellis.advance_known(*d_window.steady(k), *d_window.index(k));
    d_trellis.advance(d_window.steady(d_decided), d_searched - d_decided);
}

template <class T>
void sequence_detector<T>::run_block()
{
    float cost = 0;
    for (int done = 0; done < block; done += carrier_block) {
        cost += search(carrier_block);
        if constexpr (is_complex<T>)
            follow_carrier();
    }
    if (d_learns_from_decisions && is_informative(d_searched - block) &&
        !is_missing(
            sum_of(block, [y = d_window.steady(d_searched - block)](int i) { return y[i]; })))
        d_noise.watch(cost);
    if (d_searched - d_decided < block + d_depth)
        return;

    const int64_t first = d_decided;
    decide(block);
    if (!d_learns_from_decisions || !is_informative(first))
        return;
    T points[most_taps + block], residuals[block], present[block];
    subtract_signal(first, block, d_window.index(first), points + most_taps, residuals);
    int count = 0;
    for (T& residual : residuals)
        if (is_missing(residual))
            residual = 0;
        else
            present[count++] = residual;
    d_channel.update(points + most_taps, residuals, kernel_size_for(d_noise.median_power()));
    if (d_noise.learn(present, count))
        restart_search();
    else
        d_trellis.set_channel(d_channel.taps());
}

template <class T>
float sequence_detector<T>::search(int count)
{
    const T* raw = d_window.raw(d_searched + d_lag);
    T* steady = d_window.steady(d_searched);
    const float frequency = d_trained_frequency + d_carrier.frequency();
    const T turn = rotation<T>(-frequency);
    T factor = rotation<T>(-d_phase) / d_gain;
    for (int i = 0; i < count; ++i) {
        steady[i] = usable_or_missing(times(raw[i], factor));
        factor = times(factor, turn);
    }
    if constexpr (is_complex<T>)
        d_phase = std::remainder(d_phase + frequency * count, float(2 * M_PI));

    const int64_t since_training = d_searched - d_payload_start;
    for (int i = 0; i < count && since_training + i < int64_t(d_overhang.size()); ++i)
        steady[i] -= d_overhang[since_training + i];
    d_searched += count;
    return d_trellis.advance(steady, count);
}

/// Uses the best path as it stands, since the decisions come too late for the loop.
template <class T>
void sequence_detector<T>::follow_carrier()
{
    const int64_t first = d_searched - carrier_block;
    const int traced = carrier_block + d_shape.length - 1;
    d_trellis.trace(traced, d_path.data());
    T points[most_taps + carrier_block], residuals[carrier_block];
    subtract_signal(first, carrier_block, &d_path[traced - carrier_block], points + most_taps,
                    residuals);

    const float kernel_size = kernel_size_for(d_noise.median_power());
    float turn = 0, power = 0, trust = 0;
    for (int i = 0; i < carrier_block; ++i)
        if (!is_missing(residuals[i])) {
            const T signal = *d_window.steady(first + i) - residuals[i];
            const float weight = correntropy_weight(power_of(residuals[i]), kernel_size);
            turn += weight * std::imag(times(residuals[i], conjugate(signal)));
            power += weight * power_of(signal);
            trust += weight / carrier_block;
        }
    d_phase += d_carrier.correct(turn / (power + 1e-3f), carrier_block, trust);
}

/// `indices` and `points` belong to symbol `first` onwards, and reach back over the channel.
template <class T>
void sequence_detector<T>::subtract_signal(int64_t first, int count, const uint8_t* indices,
                                           T* points, T* residuals)
{
    for (int i = 1 - d_shape.length; i < count; ++i)
        points[i] = d_unit_points[indices[i]];
    apply_channel(d_channel.taps(), points, count, residuals);
    const T* steady = d_window.steady(first);
    for (int i = 0; i < count; ++i)
        residuals[i] = steady[i] - residuals[i];
}

/// Whether a block is payload and holds a signal, rather than a gap between bursts.
template <class T>
bool sequence_detector<T>::is_informative(int64_t first)
{
    const T* steady = d_window.steady(first);
    const link_state* states = d_window.state(first);
    const int loud = sum_of(block, [=](int i) { return int(power_of(steady[i]) > 0.1f); });
    return loud >= block / 4 && states[0] == link_state::tracking && states[block - 1] == states[0];
}

template <class T>
void sequence_detector<T>::decide(int count)
{
    const int pending = d_searched - d_decided, bits = bits_per_symbol();
    d_trellis.trace(pending, d_path.data());
    std::copy_n(d_path.data(), count, d_window.index(d_decided));
    const link_state* states = d_window.state(d_decided);
    T* symbols = d_window.symbol(d_decided);
    for (int i = 0; i < count; ++i)
        if (states[i] == link_state::tracking)
            symbols[i] = d_alphabet.points()[d_path[i]];
    if (d_wants_soft_bits) {
        const float* soft = d_trellis.soft_bits(pending, count);
        for (int i = 0; i < count; ++i)
            if (states[i] == link_state::tracking)
                std::copy_n(soft + i * bits, bits, d_window.soft(d_decided + i));
    }
    d_decided += count;
}

template <class T>
void sequence_detector<T>::decide_all()
{
    if (!d_has_channel)
        return;
    search(std::max<int64_t>(d_taken - std::max(d_lag, 0) - d_searched, 0));
    decide(d_searched - d_decided);
}

template class sequence_detector<float>;
template class sequence_detector<std::complex<float>>;

} // namespace gr::adapteq::kernel
