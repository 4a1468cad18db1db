// SPDX-License-Identifier: GPL-3.0-or-later
// The supervisor while symbols are known: old taps are kept or dropped, and new ones found.
#pragma once

#include "kernel/adaptive/supervisor.h"

namespace gr::adapteq::kernel {

template <class T>
void supervisor<T>::probe(symbol_range block, bool ends_training)
{
    if (self_tuned())
        filter.close(block.end());
    else
        filter.learn(block);

    const size_t needed = d_origin == origin::blank ? block_length : 2 * block_length;
    if (d_trained < needed && !ends_training)
        return;
    if (self_tuned())
        judge_old_taps(ends_training);
    else
        judge_old_taps_under_given_step();
}

template <class T>
void supervisor<T>::judge_old_taps(bool ends_training)
{
    const workspace<T>& data = filter.data;
    tuner& tuning = filter.tuning;
    // The lower third of the errors is free of impulses on any link worth keeping.
    const float low_error = filter.quantile(data.errors, d_trained, 1 / 3.0f);
    const float symbol_power = filter.quantile(data.desired, d_trained, 0.75f);
    filter.measure_input(d_trained);
    if (tuning.input.power() == 0 || symbol_power == 0) {
        d_trained = 0;
        return;
    }

    const bool useful = d_origin != origin::blind && low_error < 0.05f * symbol_power;
    const float settled_level = std::min(d_trained_level, tuning.error_level());
    if (d_origin == origin::learnt && low_error <= 2 * settled_level &&
        low_error < 0.3f * symbol_power) {
        d_stage = stage::following;
        filter.replay(d_trained, usual_learning());
        return;
    }

    if (!useful)
        filter.write_taps(d_settings.initial_taps);
    filter.doubt_taps();
    filter.drop_saved();
    filter.carrier.restart();
    lock.restart();
    tuning.set_error_level(useful ? 4 * low_error : symbol_power);
    tuning.set_step(tuner::usual_step);
    d_origin = origin::learnt;
    d_stage = stage::acquiring;
    d_patience.reset();
    if (data.solver)
        filter.replay(d_trained, learning::each_symbol);
    rehearse(ends_training);
}

template <class T>
void supervisor<T>::judge_old_taps_under_given_step()
{
    // A small step may take many sequences to converge, so only harmful taps are dropped.
    const workspace<T>& data = filter.data;
    const float tolerance = data.solver ? 0.1f : 1.2f;
    size_t harmed = 0;
    for (size_t k = data.position - d_trained; k < data.position; ++k)
        harmed += !(power_of(data.errors[k]) <= tolerance * power_of(data.desired[k]));

    d_stage = stage::following;
    if (2 * harmed > d_trained || d_origin == origin::blind) {
        filter.write_taps(d_settings.initial_taps);
        filter.drop_saved();
        filter.carrier.restart();
        lock.restart();
        filter.tuning.set_error_level(data.points.power());
        filter.replay(d_trained, learning::each_symbol);
    }
    d_origin = origin::learnt;
}

template <class T>
void supervisor<T>::rehearse(bool ends_training)
{
    const workspace<T>& data = filter.data;
    const bool last = ends_training || d_trained + block_length > rehearsal_length;
    const float num_taps = data.num_forward + data.num_feedback;
    if (self_tuned() && data.solver) {
        const bool due = last || d_trained <= 128 || d_trained % 64 == 0;
        if (due && d_trained >= 2 * num_taps)
            filter.refit(d_trained);
    } else if (self_tuned()) {
        filter.tuning.set_step(std::clamp(8 * num_taps / d_trained, tuner::usual_step, 1.5f));
        filter.replay(d_trained, learning::per_block);
        for (int pass = 0; last && pass < 3; ++pass) {
            filter.tuning.set_step(0.7f * filter.tuning.step());
            filter.replay(d_trained, learning::per_block);
        }
    }
    if (last)
        d_stage = stage::following;
}

template <class T>
void supervisor<T>::watch_training(symbol_range block, const block_statistics& statistics)
{
    d_origin = origin::learnt;
    d_patience.reset();
    d_trained_level = filter.tuning.error_level();
    const float radius = filter.data.points.min_distance() / 2;
    if (d_stage == stage::following)
        filter.carrier.suit_noise(d_trained_level / (radius * radius));

    d_hopeless_blocks = 2 * statistics.hopeless > block.count ? d_hopeless_blocks + 1 : 0;
    if (self_tuned() && d_hopeless_blocks >= 8) {
        d_hopeless_blocks = d_trained = 0;
        d_stage = stage::probing;
    }
}

} // namespace gr::adapteq::kernel
