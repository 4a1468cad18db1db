// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/adaptive/adaptive_filter.h"

#include "kernel/adaptive/adaptive_filter_recovery.h"
#include "kernel/adaptive/adaptive_filter_rehearsal.h"
#include "kernel/dsp/angles.h"

namespace gr::adapteq::kernel {
namespace {

/// With a given step and a tuned kernel, the step means what it does at the paper's kernel size.
constexpr float published_kernel_size = 0.8f;
/// The solver's prior at unit input power.
constexpr float unit_prior = 100;
constexpr float most_forgetting = 0.05f;

} // namespace

template <class T>
adaptive_filter<T>::adaptive_filter(const adaptive_settings<T>& settings)
    : data(settings), arithmetic(engine<T>::make(settings.rule, data)),
      tuning(data.points.min_distance(), data.points.power()),
      has_kernel(traits_of(settings.rule).has_kernel), d_settings(settings),
      d_blind_target(data.points), d_saved{data.taps, {}, {}}, d_spare_taps(data.taps.size()),
      d_sorted_powers(std::max(rehearsal_length, 2 * block_length * data.sps))
{
    write_taps(settings.initial_taps);
}

template <class T>
void adaptive_filter<T>::open(size_t first, link_state state, learning mode, bool coasts)
{
    d_state = state;
    d_mode = mode;
    const std::optional<double> step = given_step(d_settings, state);
    d_self_tuned = !step;
    d_rates.kernel_size = d_settings.kernel_size.value_or(tuning.kernel_size());
    if (mode == learning::each_symbol) {
        const int num_taps = data.num_forward + data.num_feedback;
        d_rates.step = step.value_or(std::min(tuning.step() / num_taps, most_forgetting));
        d_rates.gain_kernel_size = d_settings.kernel_size.value_or(published_kernel_size);
        if (data.solver && !d_solver_started)
            restart_solver(state == link_state::tracking);
        if (data.solver)
            data.solver->set_ceiling(solver_prior());
    } else {
        std::fill_n(data.past_errors.begin(), data.window, T());
        d_solver_started &= mode != learning::blind;
    }

    data.ramp_origin = first;
    data.turning = tracks_carrier() && coasts;
    if (data.turning)
        arithmetic->set_ramp(carrier.frequency());
}

template <class T>
void adaptive_filter<T>::run(symbol_range range)
{
    const bool decide = d_state == link_state::tracking;
    const bool all_usable = arithmetic->screen(range, tuning.outlier_power());
    if (d_mode != learning::each_symbol)
        arithmetic->filter(range, decide);
    else if (all_usable || data.solver)
        arithmetic->adapt_each(range, decide, d_rates);
    else
        adapt_usable_stretches(range, decide);
}

template <class T>
void adaptive_filter<T>::adapt_usable_stretches(symbol_range range, bool decide)
{
    for (size_t first = range.first, end = first; first < range.end(); first = end) {
        while (end < range.end() && data.usable[end] == data.usable[first])
            ++end;
        if (data.usable[first] > 0) {
            arithmetic->adapt_each({first, end - first}, decide, d_rates);
            continue;
        }
        arithmetic->add_pending(data.taps, first);
        data.pending = {};
        data.past_errors = {};
        arithmetic->filter({first, end - first}, decide);
    }
}

template <class T>
phase_reading adaptive_filter<T>::phase_from_decisions(symbol_range block)
{
    // The kernel is wide enough to take in a phase error that still leaves the eye open.
    const float kernel_size = std::max(tuning.kernel_size(), data.points.min_distance() / 2);
    return data.turning ? arithmetic->phase_error(block, kernel_size) : phase_reading();
}

template <class T>
void adaptive_filter<T>::follow_carrier(symbol_range block, phase_reading phase)
{
    if (!data.turning)
        return;
    // Noise alone gives a block's phase a small share of the error, so this is a new frequency.
    if (d_state == link_state::training && phase.trust > 0.5f && phase_share(phase.angle) > 0.5f)
        carrier.widen();
    const float advance = carrier.frequency() * int(block.count);
    const float correction = carrier.correct(phase.angle, block.count, phase.trust);
    arithmetic->scale_taps(phasor<T>(advance + correction));
    d_last_phase_error = phase.angle;
    data.turning = false;
}

template <class T>
void adaptive_filter<T>::learn(symbol_range block)
{
    const phase_reading phase = phase_from_decisions(block);
    if (d_mode == learning::per_block) {
        // The carrier loop owns the phase; taps that chased it too would hide the frequency.
        if (data.turning)
            arithmetic->discount_phase(block, phase.angle * phase.belief);
        arithmetic->descend(block,
                            {tuning.step(), d_rates.kernel_size, tuning.input.power(), false});
    }
    follow_carrier(block, phase);
}

template <class T>
void adaptive_filter<T>::learn_blindly(symbol_range block, const block_statistics& statistics,
                                       float step)
{
    const float gain = statistics.output_power / (data.points.power() * statistics.usable);
    if (statistics.usable >= block_length / 2 && (gain < 0.2f || gain > 4)) {
        close(block.end());
        arithmetic->scale_taps(std::pow(std::clamp(gain, 1e-12f, 1e12f), -0.25f));
        return;
    }
    const float kernel_size = 1.2f * std::sqrt(data.points.power());
    phase_reading phase =
        d_blind_target.sees_phase() ? phase_reading() : phase_from_decisions(block);
    arithmetic->use_blind_errors(block, d_blind_target);
    if (data.turning && d_blind_target.sees_phase())
        phase = arithmetic->phase_error(block, kernel_size);
    for (size_t i = data.forward_size; i < data.taps.size(); ++i)
        data.taps.set(i, T());
    arithmetic->descend(block, {step, kernel_size, tuning.input.power(), true});
    follow_carrier(block, phase);
}

template <class T>
void adaptive_filter<T>::bring_up_to(size_t next_symbol, planar<T>& taps)
{
    arithmetic->add_pending(taps, next_symbol);
    if (data.turning)
        turn_forward_taps(taps, carrier.frequency() * int(next_symbol - data.ramp_origin));
}

template <class T>
void adaptive_filter<T>::turn_forward_taps(planar<T>& taps, float angle) const
{
    const T turn = phasor<T>(angle);
    for (size_t i = 0; i < data.forward_size; ++i)
        taps.set(i, product(taps[i], turn));
}

template <class T>
void adaptive_filter<T>::close(size_t end)
{
    bring_up_to(end, data.taps);
    data.pending = {};
    data.turning = false;
}

template <class T>
void adaptive_filter<T>::read_taps(T* taps)
{
    const denormal_guard guard;
    d_spare_taps = data.taps;
    bring_up_to(data.position, d_spare_taps);
    for (size_t i = 0; i < data.num_forward + data.num_feedback; ++i) {
        const T tap = d_spare_taps[data.slot(i)];
        taps[i] = std::isfinite(std::real(tap)) && std::isfinite(std::imag(tap)) ? tap : 0;
    }
}

template <class T>
void adaptive_filter<T>::write_taps(const std::vector<T>& taps)
{
    data.taps.clear();
    for (size_t i = 0; i < taps.size(); ++i)
        data.taps.set(data.slot(i), taps[i]);
    data.movement.clear();
    data.trend.clear();
    data.pending = {};
    data.past_errors = {};
    data.turning = false;
    d_solver_started = false;
}

template <class T>
float adaptive_filter<T>::quantile(const planar<T>& values, size_t count, float share)
{
    const auto powers = d_sorted_powers.begin();
    for (size_t i = 0; i < count; ++i)
        powers[i] = std::min(max_sample_power, power_of(values[data.position - count + i]));
    const auto wanted = powers + size_t(share * count);
    std::nth_element(powers, wanted, powers + count);
    return *wanted;
}

template <class T>
void adaptive_filter<T>::measure_input(size_t count)
{
    const float* const powers = data.fresh_powers({data.position - count, count});
    const auto end = std::copy_if(powers, powers + count * data.sps, d_sorted_powers.begin(),
                                  [](float power) { return power <= max_sample_power; });
    tuning.input = {};
    if (end != d_sorted_powers.begin())
        tuning.input.restart(d_sorted_powers.data(), end - d_sorted_powers.begin());
}

template <class T>
float adaptive_filter<T>::solver_prior() const
{
    const float power = tuning.input.power();
    return unit_prior / (d_self_tuned && power > 0 ? power : 1);
}

template <class T>
void adaptive_filter<T>::restart_solver(bool trusts_taps)
{
    data.solver->restart(solver_prior() * (trusts_taps ? 1e-4 : 1));
    data.solver_feedback_scale =
        d_self_tuned ? std::sqrt(unit_prior / (solver_prior() * data.points.power())) : 1;
    d_solver_started = true;
}

template class adaptive_filter<float>;
template class adaptive_filter<std::complex<float>>;

} // namespace gr::adapteq::kernel
