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
    if (!self_tuned())
        judge_old_taps_under_given_step();
    else if (is_false_start())
        d_false_start = true;
    else
        judge_old_taps(ends_training);
}

/// An impulse can fire a correlator in the middle of a burst. The old taps then go on giving
/// clean symbols, which are not the training symbols at any phase or nearby time.
template <class T>
bool supervisor<T>::is_false_start() const
{
    constexpr int count = 2 * block_length, reach = 8;
    const workspace<T>& data = filter.data;
    if (d_origin != origin::learnt || d_endless_training || d_trained != count)
        return false;

    const size_t first = data.position - count;
    const float tolerance = data.points.min_distance() * (is_complex<T> ? 0.2f : 0.1f);
    T decisions[count];
    int clean = 0;
    for (int k = 0; k < count; ++k) {
        const T output = data.outputs[first + k];
        decisions[k] = data.points.points()[data.points.nearest_index(output)];
        clean += power_of(output - decisions[k]) < tolerance * tolerance;
    }
    if (clean < count * 5 / 8)
        return false;

    for (int shift = -reach; shift <= reach; ++shift) {
        T match = 0;
        float decided_energy = 0, known_energy = 0;
        for (int k = std::max(0, -shift); k < std::min(count, count - shift); ++k) {
            const T known = data.desired[first + k + shift];
            match += product(decisions[k], conjugate(known));
            decided_energy += power_of(decisions[k]);
            known_energy += power_of(known);
        }
        if (power_of(match) >= (is_complex<T> ? 0.3f : 0.4f) * decided_energy * known_energy)
            return false;
    }
    return true;
}

/// The lower third of the errors is free of impulses on any link worth keeping.
template <class T>
float supervisor<T>::low_probe_error()
{
    return filter.quantile(filter.data.errors, d_trained, 1 / 3.0f);
}

template <class T>
void supervisor<T>::start_afresh(float error_level, bool keeps_taps)
{
    if (!keeps_taps)
        filter.write_taps(d_settings.initial_taps);
    filter.doubt_taps();
    filter.carrier.restart();
    lock.restart();
    filter.tuning.set_error_level(error_level);
}

template <class T>
void supervisor<T>::judge_old_taps(bool ends_training)
{
    const workspace<T>& data = filter.data;
    tuner& tuning = filter.tuning;
    const float low_error = low_probe_error();
    const float symbol_power = filter.quantile(data.desired, d_trained, 0.75f);
    filter.measure_input(d_trained);
    if (tuning.input.power() == 0 || symbol_power == 0) {
        d_trained = 0;
        return;
    }

    const bool useful = d_origin != origin::blind && low_error < 0.05f * symbol_power;
    if (d_origin == origin::learnt && low_error <= 3 * settled_level() &&
        low_error < 0.3f * symbol_power) {
        d_stage = stage::following;
        filter.replay(d_trained, usual_learning());
        return;
    }

    start_afresh(useful ? 4 * low_error : symbol_power, useful);
    tuning.set_step(tuner::usual_step);
    // Otherwise a long delay line, never free of impulses, would learn nothing at first.
    if (data.num_forward > 64)
        tuning.relax_outlier_limit();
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
    size_t harmed = 0;
    for (size_t k = data.position - d_trained; k < data.position; ++k)
        harmed += !(power_of(data.errors[k]) <= 1.2f * power_of(data.desired[k]));

    // A kernel gives no gradient towards taps that fitted and have been thrown far off, and a
    // recursive rule stays too sure of them.
    const float low_error = low_probe_error();
    const float reach = d_settings.kernel_size.value_or(INFINITY) / 2;
    const bool worse = low_error > 8 * settled_level();
    const bool stuck = data.solver
                           ? worse || !lock.locked() || low_error > 0.05f * data.points.power()
                           : worse && low_error > reach * reach;

    d_stage = stage::following;
    if (2 * harmed > d_trained || stuck || d_origin == origin::blind) {
        start_afresh(data.points.power(), false);
        filter.drop_saved();
        // What spoilt the taps may still be in the delay line, and must be screened out.
        filter.measure_input(d_trained);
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
        // A short sequence gets more passes; the last three average its noise out.
        for (int left = ends_training ? std::clamp<int>(384 / d_trained, 3, 24) : 0; left > 0;
             --left) {
            filter.tuning.set_step((left <= 3 ? 0.7f : 1) * filter.tuning.step());
            filter.replay(d_trained, learning::per_block);
        }
    }
    if (last && !ends_training && !data.solver)
        filter.tuning.set_step(std::clamp(3 * num_taps / d_trained, tuner::usual_step, 1.0f));
    if (last) {
        // Impulses can spoil a whole probe, and the old taps were right after all.
        filter.prefer_saved(d_trained, lock.symbol());
        d_stage = stage::following;
    }
}

template <class T>
void supervisor<T>::watch_training(symbol_range block, const block_statistics& statistics)
{
    const int num_taps = d_settings.num_taps + d_settings.num_feedback_taps;
    d_origin = origin::learnt;
    d_patience.reset();
    d_trained_level = filter.tuning.error_level();
    d_is_noisy = d_trained >= 8 * size_t(num_taps) && lock.is_guessing();
    const float radius = filter.data.points.min_distance() / 2;
    if (d_stage == stage::following)
        filter.carrier.suit_noise(d_trained_level / (radius * radius));

    d_hopeless_blocks = 2 * statistics.hopeless > block.count ? d_hopeless_blocks + 1 : 0;
    // A long filter takes many blocks to become any good at all.
    if (self_tuned() && d_hopeless_blocks >= 8 + num_taps / 32 * 16) {
        d_hopeless_blocks = d_trained = 0;
        d_stage = stage::probing;
    }
}

} // namespace gr::adapteq::kernel
