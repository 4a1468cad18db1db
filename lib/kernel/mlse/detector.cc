// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/mlse/detector.h"

namespace gr::adapteq::kernel {
namespace {

constexpr int least_lag_reach = 5;

} // namespace

template <class T>
sequence_detector<T>::sequence_detector(const std::vector<T>& constellation, trellis_plan plan)
    : d_alphabet(constellation), d_symbol_scale(1 / std::sqrt(d_alphabet.power())),
      d_unit_points(scaled(constellation.data(), constellation.size(), d_symbol_scale)),
      d_unit_distance(d_alphabet.min_distance() * d_symbol_scale),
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

/// Replays the last decided block, which fills each survivor's memory, and what came after it.
template <class T>
void sequence_detector<T>::restart_search()
{
    const bool is_coloured = !d_noise.model().predictor.empty();
    d_trellis.restart(is_coloured ? d_plan.state_symbols_with_colour : d_plan.state_symbols,
                      d_channel.taps(), d_noise.model());

    const int64_t first = d_decided - block;
    T points[most_taps + block], residuals[block];
    subtract_signal(first, block, d_window.index(first), points + most_taps, residuals);
    // An empty memory cannot tell impulses from strong coloured noise, so their size must.
    const float limit = power_of(kernel_size_for(d_noise.median_power()));
    const bool has_impulses = d_noise.model().density.impulse_rate > 0;
    for (int i = 0; i < block; ++i) {
        const bool is_impulse = has_impulses && power_of(residuals[i]) > limit;
        d_trellis.advance_known(is_impulse ? T(NAN) : *d_window.steady(first + i),
                                *d_window.index(first + i));
    }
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
        is_complete(d_searched - block))
        d_noise.watch(cost);
    if (d_searched - d_decided < block + d_depth)
        return;

    const int64_t first = d_decided;
    decide(block);
    if (!d_learns_from_decisions)
        return;
    if (is_informative(first))
        learn_from_block(first);
    if (++d_blocks_unchecked == blocks_between_level_checks) {
        d_blocks_unchecked = 0;
        check_level();
    }
}

template <class T>
void sequence_detector<T>::learn_from_block(int64_t first)
{
    T points[most_taps + block], residuals[block];
    subtract_signal(first, block, d_window.index(first), points + most_taps, residuals);
    const bool is_whole = is_complete(first);
    if (!is_whole)
        std::replace_if(residuals, residuals + block, is_missing<T>, T(0));
    const bool has_moved = d_channel.update(points + most_taps, residuals);
    const T* end = is_whole ? residuals + block : std::remove(residuals, residuals + block, T(0));
    if (d_noise.learn(residuals, end - residuals))
        restart_search();
    else if (has_moved)
        d_trellis.set_channel(d_channel.taps());
}

template <class T>
float sequence_detector<T>::search(int count)
{
    align(count);
    return d_trellis.advance(d_window.steady(d_searched - count), count);
}

/// Removes the lag, the gain and the carrier from the next samples.
template <class T>
void sequence_detector<T>::align(int count)
{
    const T* raw = d_window.raw(d_searched + d_lag);
    T* steady = d_window.steady(d_searched);
    const T turn = rotation<T>(-d_carrier.frequency());
    T factor = rotation<T>(-d_carrier.phase()) / d_gain;
    for (int i = 0; i < count; ++i) {
        steady[i] = usable_or_missing(product(raw[i], factor));
        factor = product(factor, turn);
    }
    d_carrier.advance(count);

    const int64_t done = d_searched - d_overhang_start;
    for (int i = 0; i < count && done + i < int64_t(d_overhang.size()); ++i)
        steady[i] -= d_overhang[done + i];
    d_searched += count;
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

    d_carrier.correct(d_window.steady(first), residuals, 2 * d_channel.kernel_size(),
                      power_of(d_unit_distance) / d_channel.usual_power());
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

template <class T>
bool sequence_detector<T>::is_complete(int64_t first)
{
    const T* steady = d_window.steady(first);
    return !is_missing(sum_of(block, [=](int i) { return steady[i]; }));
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
    const T* points = d_alphabet.points().data();
    for (int i = 0; i < count; ++i)
        if (states[i] == link_state::tracking)
            symbols[i] = points[d_path[i]];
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
