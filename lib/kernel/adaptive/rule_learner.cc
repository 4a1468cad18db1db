// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/adaptive/rule_learner.h"

#include "kernel/adaptive/window.h"

namespace gr::adapteq::kernel {

namespace {

/// With a given step and a tuned kernel, the step means what it does at the paper's kernel size.
constexpr float published_kernel_size = 0.8f;
/// RMC's first inverse correlation. On decisions its first updates must be far smaller.
constexpr double first_inverse = 100, trusting_share = 1e-4;

} // namespace

template <class T>
rule_learner<T>::rule_learner(const adaptive_settings<T>& settings, size_t centre)
    : linear_learner<T>(traits_of(settings.rule),
                        {size_t(settings.link.sps), size_t(settings.num_taps),
                         size_t(settings.num_feedback_taps), centre},
                        window_of(settings)),
      d_settings(settings), d_rule(traits_of(settings.rule))
{
    this->tracks_carrier = is_complex<T> && settings.track_carrier.value_or(!settings.step_size);
    write_taps(settings.initial_taps);
}

template <class T>
void rule_learner<T>::read_taps(int64_t symbol, T turn, T* taps)
{
    const denormal_guard guard;
    d_spare = this->d_taps.values;
    this->d_engine->add_pending(d_spare, symbol);
    for (size_t i = 0; i < this->size(); ++i) {
        const T tap =
            product(d_spare[this->d_taps.slot(i)], i < this->d_taps.num_forward ? turn : T(1));
        taps[i] = std::isfinite(std::real(tap)) && std::isfinite(std::imag(tap)) ? tap : 0;
    }
}

template <class T>
void rule_learner<T>::write_taps(const std::vector<T>& values)
{
    filter_taps<T>& taps = this->d_taps;
    taps.values.clear();
    for (size_t i = 0; i < values.size(); ++i)
        taps.values.set(taps.slot(i), values[i]);
    taps.pending = {};
    taps.past_errors = {};
    d_solver_started = false;
}

template <class T>
void rule_learner<T>::run(const task<T>& work)
{
    const symbol_range range = work.range;
    if (T* const taps = work.template port<T>(2, this->size())) {
        for (int64_t k = range.first; k < range.end(); ++k) {
            read_taps(k, this->stream.turns[k], taps + (k - range.first) * this->size());
            compute({k, 1}, work);
        }
    } else {
        compute(range, work);
    }

    meter<T>& math = *this->arithmetic;
    math.join(this->stream.outputs.at(range.first), range.count, work.template port<T>(0),
              work.limit);
    if (T* const errors = work.template port<T>(1); errors && work.span.state == link_state::idle)
        std::fill_n(errors, range.count, T());
    else if (errors)
        math.join(this->stream.errors.at(range.first), range.count, errors);
    if (link_state* const states = work.template port<link_state>(3))
        std::fill_n(states, range.count, work.span.state);
}

template <class T>
void rule_learner<T>::compute(symbol_range range, const task<T>& work)
{
    if (work.state != stage::manual || !work.adapts) {
        catch_up(range.first);
        d_solver_started &= work.state == stage::manual || work.state == stage::idle;
        return this->d_engine->filter(range);
    }
    const bool decide = work.span.state == link_state::tracking;
    const auto step = given_step(d_settings, work.span.state);
    d_rates = {float(step ? *step : *d_settings.tracking_step_size),
               float(d_settings.kernel_size.value_or(work.kernel_size)),
               float(d_settings.kernel_size.value_or(published_kernel_size)), this->tracks_carrier};
    run_published(range, decide);
}

template <class T>
void rule_learner<T>::run_published(symbol_range range, bool decide)
{
    auto& solver = this->d_taps.solver;
    if (d_rule.is_recursive && !std::exchange(d_solver_started, true)) {
        solver.emplace(this->size());
        solver->restart(first_inverse * (decide ? trusting_share : 1));
        solver->set_ceiling(first_inverse);
    }
    const float* const usable = this->stream.usable.at(range.first);
    for (size_t first = 0, end = 0; first < range.count; first = end) {
        end = this->stream.has_gaps
                  ? std::find(usable + first, usable + range.count, 1 - usable[first]) - usable
                  : range.count;
        const symbol_range part{range.first + int64_t(first), end - first};
        if (usable[first] > 0) {
            this->d_engine->adapt_each(part, decide, d_rates);
        } else {
            catch_up(part.first);
            this->d_engine->filter(part);
        }
    }
}

/// Ends a stretch of the published rule before this symbol.
template <class T>
void rule_learner<T>::catch_up(int64_t symbol)
{
    filter_taps<T>& taps = this->d_taps;
    if (taps.past_errors[0] == T() && taps.pending == std::array<T, 3>{})
        return;
    this->d_engine->add_pending(taps.values, symbol);
    taps.pending = {};
    taps.past_errors = {};
}

template <class T>
void rule_learner<T>::learn(symbol_range block, const lesson<T>& facts)
{
    lesson<T> given = facts;
    given.kernel_size = d_settings.kernel_size.value_or(facts.kernel_size);
    linear_learner<T>::learn(block, given);
}

template <class T>
double rule_learner<T>::energy() const
{
    double sum = 0;
    for (size_t i = 0; i < this->d_taps.values.size(); ++i)
        sum += std::norm(std::complex<double>(this->d_taps.values[i]));
    return sum;
}

/// Most errors are wild and the taps have grown greatly. Loud input gives wild errors too, but
/// leaves the taps as they were.
template <class T>
bool rule_learner<T>::has_diverged(symbol_range block, const evidence<T>& facts)
{
    const record<T>& stream = this->stream;
    const float power = stream.judge->points->power();
    if (facts.power < 100 * power * facts.usable) {
        if (facts.mean_misfit() < 1)
            d_sane_energy = energy();
        return false;
    }
    size_t wild = 0;
    for (int64_t k = block.first; k < block.end(); ++k)
        wild +=
            !(power_of(stream.errors[k]) <= 1e3f * std::max(power_of(stream.desired[k]), power));
    if (2 * wild <= block.count || energy() <= 100 * d_sane_energy)
        return false;
    write_taps(d_settings.initial_taps);
    for (int64_t k = block.first; k < block.end(); ++k)
        if (!stream.is_known(k))
            this->stream.desired.set(k, T());
    return true;
}

/// A small step may take many sequences to converge, so only harmful taps are dropped.
template <class T>
bool rule_learner<T>::review(symbol_range probe, float earlier_error, bool was_locked)
{
    record<T>& stream = this->stream;
    std::vector<float> errors;
    size_t harmed = 0;
    for (int64_t k = probe.first; k < probe.end(); ++k) {
        errors.push_back(std::min(max_sample_power, power_of(stream.errors[k])));
        harmed += errors.back() >
                  1.2f * power_of(stream.desired[k]) + 1e-2f * stream.judge->points->power();
    }
    // A kernel gives no gradient towards taps that fitted and have been thrown far off, and a
    // recursive rule stays too sure of them.
    const float low_error = quantile(errors, 1 / 3.0f);
    const bool worse = low_error > 8 * earlier_error;
    const bool stuck =
        d_rule.is_recursive
            ? worse || !was_locked || low_error > 0.05f * stream.judge->points->power()
            : worse && low_error > power_of(d_settings.kernel_size.value_or(INFINITY) / 2);
    if (2 * harmed <= probe.count && !stuck)
        return false;

    // What spoilt the taps may still be in the line, and must be screened out.
    write_taps(d_settings.initial_taps);
    const float limit = level_for_fit(stream, probe).second;
    this->arithmetic->screen(probe,
                             limit > 0 ? std::min(limit, max_sample_power) : max_sample_power);
    this->arithmetic->ramp(probe, 1, 0, 0);
    run_published(probe, false);
    return true;
}

template class rule_learner<float>;
template class rule_learner<std::complex<float>>;

} // namespace gr::adapteq::kernel
