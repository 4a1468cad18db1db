// SPDX-License-Identifier: GPL-3.0-or-later
// The supervisor on a running link: following it, losing it and searching for it blindly.
#pragma once

#include "kernel/adaptive/supervisor.h"

namespace gr::adapteq::kernel {

/// After this many symbols a blind search starts again from the centre tap.
inline constexpr size_t longest_search = 40000;

template <class T>
bool supervisor<T>::has_faded(const block_statistics& statistics) const
{
    const float least_share = filter.data.num_feedback > 0 ? 0.25f : 0.02f;
    return d_state == link_state::tracking &&
           statistics.output_power < least_share * filter.data.points.power() * statistics.usable;
}

template <class T>
void supervisor<T>::watch_errors(const block_statistics& statistics)
{
    // At half the gain, all levels of PAM or QAM crowd round the inner points, and seem to fit.
    const float least_power = 0.4f * filter.data.points.power() * statistics.usable;
    const bool shrunk = d_state == link_state::tracking && statistics.output_power < least_power &&
                        statistics.usable >= block_length / 2 && !lock.is_clean(statistics);
    lock.observe(statistics, !shrunk && !has_faded(statistics));
}

template <class T>
bool supervisor<T>::decisions_mislead() const
{
    const workspace<T>& data = filter.data;
    if (d_state != link_state::tracking)
        return false;
    // Learning from many wrong decisions squeezes the levels of PAM and QAM together.
    if (d_is_noisy && !lock.locked() && !data.points.has_one_amplitude())
        return true;
    if (!data.solver)
        return false;

    // Padding repeats a byte, and least squares would soon undo every mode that it leaves out.
    constexpr size_t period = 8;
    size_t changes = 0;
    for (size_t k = data.position - block_length; k < data.position; ++k)
        changes += data.desired[k] != data.desired[k - period];
    return changes <= 2;
}

template <class T>
void supervisor<T>::observe_input(symbol_range block)
{
    input_level& input = filter.tuning.input;
    if (input.power() == 0)
        filter.measure_input(block.count);
    else if (const float power = filter.arithmetic->clipped_input_power(block, input.ceiling());
             power > silence_power)
        input.observe(power);
}

template <class T>
void supervisor<T>::follow(symbol_range block, const block_statistics& statistics)
{
    watch_errors(statistics);
    if (has_faded(statistics)) {
        filter.close(block.end());
        return;
    }
    tuner& tuning = filter.tuning;
    if (self_tuned())
        observe_input(block);
    filter.learn(block);
    tuning.observe_errors(statistics, block.count);
    if (self_tuned())
        tuning.steer(filter.arithmetic->agreement(), d_state);

    if (d_stage == stage::following && lock.locked() && lock.is_clean(statistics) &&
        d_clean_blocks++ % 4 == 0)
        filter.save(lock.symbol());
}

template <class T>
void supervisor<T>::watch_lock(symbol_range block)
{
    // A trained link that is too noisy ever to lock has no patience set, and is left alone.
    if (lock.locked())
        d_patience.reset();
    else if (lock.is_lost() || (d_patience && (*d_patience -= block.count) <= 0))
        start_search(true);
}

template <class T>
void supervisor<T>::recover_from_divergence()
{
    if (!self_tuned())
        lock.count_divergence();
    lock.restart();
    filter.write_taps(d_settings.initial_taps);
    filter.carrier.restart();
    filter.forget_decisions();
    d_trained = 0;
    if (d_state == link_state::tracking)
        start_search(true);
    else if (self_tuned())
        d_stage = stage::probing;
}

template <class T>
void supervisor<T>::start_search(bool from_saved_taps)
{
    d_stage = stage::searching;
    d_searched = 0;
    d_quietest_input = INFINITY;
    d_wait = 0;
    d_is_noisy = false;
    lock.accept_loss();
    filter.close(filter.data.position);
    if (!from_saved_taps)
        filter.drop_saved();
    if (filter.restore(lock.symbol())) {
        d_wait = 256;
    } else if (!from_saved_taps || !filter.has_taps()) {
        filter.tuning.input = {};
        start_from_centre_tap();
    }
}

template <class T>
void supervisor<T>::start_from_centre_tap()
{
    workspace<T>& data = filter.data;
    const float input_power = filter.tuning.input.power();
    filter.write_taps({});
    data.taps.set(data.slot(centre_tap),
                  input_power > 0 ? std::sqrt(data.points.power() / input_power) : 1);
    filter.carrier.restart();
    d_origin = origin::blind;
    d_searched = 0;
    d_quietest_input = INFINITY;
}

template <class T>
void supervisor<T>::search(symbol_range block, const block_statistics& statistics)
{
    tuner& tuning = filter.tuning;
    const bool level_was_known = tuning.input.power() > 0;
    watch_errors(statistics);
    if (statistics.output_power == 0 && statistics.usable > 0 && filter.has_taps()) {
        filter.close(block.end());
        return;
    }
    if (d_wait > 0) {
        // A fade is sat out for 256 blocks; anything else that spoils the link, for 8.
        d_wait -= has_faded(statistics) ? 1 : 32;
        filter.close(block.end());
    } else {
        observe_input(block);
        const float input_power = tuning.input.power();
        d_searched += block.count;
        if (input_power == 0 || !level_was_known) {
            filter.close(block.end());
            if (d_origin == origin::blind)
                start_from_centre_tap();
            return;
        }
        d_quietest_input = std::min(d_quietest_input, input_power);
        const bool signal_arrived = input_power > 10 * d_quietest_input;
        if (signal_arrived && filter.restore(lock.symbol())) {
            d_searched = 0;
            d_quietest_input = INFINITY;
            return;
        }
        if (d_searched > longest_search || signal_arrived || !filter.has_taps()) {
            start_from_centre_tap();
            return;
        }
        d_origin = origin::blind;
        tuning.observe_errors(statistics, block.count);
        // A large step opens the eye soon; a dense constellation then needs a small one.
        filter.learn_blindly(block, statistics, 0.4f / (1 + d_searched / 3000.0f));
    }

    if (!lock.locked()) {
        const block_statistics trial = filter.try_saved(block, lock.symbol());
        if (!lock.is_clean(trial) || has_faded(trial))
            return;
        filter.restore(lock.symbol());
        d_patience = patience_symbols;
    }
    d_stage = stage::following;
    d_origin = origin::learnt;
    tuning.set_step(tuner::usual_step);
}

} // namespace gr::adapteq::kernel
