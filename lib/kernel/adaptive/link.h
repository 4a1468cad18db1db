// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/conditioner.h"
#include "kernel/adaptive/lock_monitor.h"

namespace gr::adapteq::kernel {

/// A finished block.
template <class T>
struct report {
    symbol_range block;
    evidence<T> facts, latest; ///< on all of it, and on its last part
    bool is_known, ends_known; ///< a run of known symbols, and its end; pilots count as data
    bool level_leapt;
};

/// What the control has measured of the link, for all its stages.
template <class T>
struct link {
    link(learner<T>& filter, const alphabet<T>& points, bool has_known)
        : filter(filter), stream(filter.stream), front(filter),
          scale(1e-4f * power_of(points.min_distance()), points.power()),
          usual_power(points.power()), has_known(has_known)
    {
    }

    learner<T>& filter;
    record<T>& stream;
    conditioner<T> front;
    robust_scale<T> scale;
    lock_monitor lock;
    stage state = stage::idle;
    float usual_power; ///< of the forward outputs
    bool has_taps = false;
    bool has_known; ///< then a turn or a shift of the symbols is an error

    const gauge<T>& judge() const { return *stream.judge; }
    float symbol_power() const { return judge().points->power(); }
    bool repeats() const { return filter.arithmetic->repeats(stream.position); }
    void doubt_symbols() { lock.is_ambiguous = has_known; }

    yardstick ruler() const
    {
        // Unless the filter fits, any error that leaves the eye open may tell something.
        const float open_eye = state == stage::following ? 0 : 4 * power_of(judge().radius);
        return {scale.median(), std::max(power_of(3 * scale.kernel_size()), open_eye),
                filter.misfit_scale};
    }

    evidence<T> measure(symbol_range range) const
    {
        evidence<T> facts = filter.arithmetic->measure(range, ruler());
        if (filter.can_explain_silence && facts.power < 0.03f * usual_power * facts.usable)
            facts.misfit = 2 * facts.usable;
        return facts;
    }

    /// `above` counts the known symbols that come out wrong. Smaller errors are those of impulses
    /// too weak for the screen, and harm no decision.
    evidence<T> measure_known(symbol_range range) const
    {
        yardstick against = ruler();
        const float harmless = power_of(judge().radius / 2) / filter.misfit_scale;
        against.level = std::min(std::max(5 * scale.median(), harmless), 0.5f * usual_power);
        against.known_only = true;
        return filter.arithmetic->measure(range, against);
    }

    /// Weak outputs all lie near the innermost points, and so seem to fit better than noise.
    bool has_shrunk(const evidence<T>& facts) const
    {
        return !judge().points->has_one_amplitude() && facts.usable >= 16 &&
               facts.power < 0.4f * usual_power * facts.usable &&
               facts.mean_misfit() > std::max(0.35f, lock.baseline() + 0.15f) && !repeats();
    }

    static bool contradicts(const evidence<T>& known)
    {
        return known.above >= 3 && known.above > 0.6f * known.usable;
    }

    /// The phase that the turn lacks. Decisions with this misfit hide part of it.
    reading phase_reading(const evidence<T>& facts, float misfit) const
    {
        const float slope = std::clamp(1.2f - 0.8f * misfit * misfit, 0.3f, 1.0f);
        // Impulses that the screen has missed make some blocks far noisier than the usual.
        const float explained = std::real(facts.lead * conjugate(facts.turn_error()));
        const float noise =
            std::max(scale.variance(), (facts.scatter - explained) / (facts.weight + 1e-3f));
        const float variance = noise / (num_parts<T> * facts.energy * slope * slope + 1e-30f);
        return {angle_of(T(1) + facts.turn_error()), std::min(variance + 1e-7f, 1e3f)};
    }

    /// Takes in a block of a link that is running.
    void observe(const report<T>& done)
    {
        lock.observe(done.facts, true);
        if (done.block.count > 0)
            scale.observe(done.facts.above, done.facts.usable, done.block.count);
        // Among guesses the carrier may slip, and the taps find another delay.
        if (!done.is_known && lock.misfit() > 1.1f * lock_monitor::guessing)
            doubt_symbols();
    }
};

} // namespace gr::adapteq::kernel
