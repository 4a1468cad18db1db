// SPDX-License-Identifier: GPL-3.0-or-later
// The filter going over its latest training symbols again.
#pragma once

#include "kernel/adaptive/adaptive_filter.h"
#include "kernel/dsp/angles.h"

#include <utility>

namespace gr::adapteq::kernel {

template <class T>
template <class Action>
void adaptive_filter<T>::revisit(size_t count, learning mode, Action action)
{
    if (tracks_carrier())
        arithmetic->scale_taps(phasor<T>(-carrier.frequency() * int(count)));
    for (size_t first = data.position - count; first < data.position; first += block_length) {
        const symbol_range block{first, std::min(block_length, data.position - first)};
        open(first, link_state::training, mode);
        action(block);
        if (data.turning)
            close(block.end());
    }
}

template <class T>
void adaptive_filter<T>::replay(size_t count, learning mode)
{
    revisit(count, mode, [&](symbol_range block) {
        run(block);
        learn(block);
    });
    // The kernel narrows with the fit, so that the next pass leaves out the smaller impulses.
    if (mode == learning::per_block) {
        const float level = quantile(data.errors, count, 0.4f) * power_of(optimism(count));
        tuning.set_error_level(std::min(tuning.error_level(), level));
    }
}

template <class T>
void adaptive_filter<T>::fit_carrier(size_t count)
{
    // A straight line through the blocks' phases, over the time from the last symbol.
    double weights = 0, times = 0, squares = 0, phases = 0, products = 0;
    revisit(count, learning::none, [&](symbol_range block) {
        run(block);
        const double time = block.first + (block.count - 1) / 2.0 - data.position;
        const auto [phase, belief, weight] = phase_from_decisions(block);
        weights += weight;
        times += weight * time;
        squares += weight * time * time;
        phases += weight * phase;
        products += weight * time * phase;
    });
    const double spread = weights * squares - times * times;
    if (spread < 16 * weights * weights || weights == 0)
        return;
    const double slope = (weights * products - times * phases) / spread;
    carrier.shift_frequency(slope);
    arithmetic->scale_taps(phasor<T>((phases - slope * times) / weights));
}

/// A fit flatters the symbols that it was made on.
template <class T>
float adaptive_filter<T>::optimism(size_t count) const
{
    return 1 / std::max(1 - float(data.num_forward + data.num_feedback) / count, 0.25f);
}

template <class T>
void adaptive_filter<T>::refit(size_t count)
{
    if (tracks_carrier())
        fit_carrier(count);
    revisit(count, learning::none, [&](symbol_range block) { run(block); });

    tuning.set_error_level(quantile(data.errors, count, 0.4f) * optimism(count));
    const float kernel_size = d_settings.kernel_size.value_or(tuning.kernel_size());
    for (size_t k = data.position - count; k < data.position; ++k)
        data.usable.set(k,
                        data.usable[k] * correntropy_weight(power_of(data.errors[k]), kernel_size));

    doubt_taps();
    revisit(count, learning::each_symbol, [&](symbol_range block) {
        arithmetic->adapt_each(block, false, {0, INFINITY, 0});
    });
    data.movement.clear();
}

template <class T>
void adaptive_filter<T>::prefer_saved(size_t count, uint64_t symbol)
{
    if (!d_saved.symbol)
        return;
    const auto low_error = [&] {
        revisit(count, learning::none, [&](symbol_range block) { run(block); });
        return quantile(data.errors, count, 1 / 3.0f);
    };
    const float present_error = low_error() * power_of(optimism(count));
    const carrier_loop present_carrier = std::exchange(carrier, d_saved.carrier);
    d_spare_taps = data.taps;
    load_saved_taps(symbol);
    if (const float saved_error = low_error(); saved_error <= 2 * present_error) {
        tuning.set_error_level(2 * saved_error);
        tuning.set_step(tuner::usual_step);
        return;
    }
    data.taps = d_spare_taps;
    carrier = present_carrier;
    drop_saved();
}

} // namespace gr::adapteq::kernel
