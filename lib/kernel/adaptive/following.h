// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/link.h"
#include "kernel/adaptive/turn_search.h"

namespace gr::adapteq::kernel {

/// The filter fits. Taps, gain, carrier and DC are tracked, as far as the symbols can be trusted.
template <class T>
class following_stage
{
public:
    following_stage(link<T>& known, bool has_pilots) : d_link(known), d_has_pilots(has_pilots) {}

    void begin() { d_since = d_unchecked = d_link.stream.position; }
    /// Whether nothing speaks against long blocks.
    bool is_calm() const { return age() >= 256 && !d_has_pilots; }
    int64_t age() const { return d_link.stream.position - d_since; }

    stage step(const report<T>& done)
    {
        if (done.is_known) {
            const evidence<T> known = d_link.measure_known(done.block);
            if (d_link.contradicts(known) || (known.usable == 0 && done.level_leapt))
                return stage::fitting;
            d_link.lock.is_ambiguous &= known.usable < 6;
        } else if (is_lost(done)) {
            return stage::searching;
        }
        track(done);
        if (d_has_pilots && !done.is_known)
            check_pilots();
        return stage::following;
    }

private:
    bool is_lost(const report<T>& done) const
    {
        const lock_monitor& lock = d_link.lock;
        return lock.has_drifted() || d_link.has_shrunk(done.latest) ||
               (lock.is_jump(done.latest) &&
                (done.block.count >= short_block ||
                 lock.is_jump(d_link.measure(d_link.stream.latest(short_block)))));
    }

    void track(const report<T>& done)
    {
        learner<T>& filter = d_link.filter;
        conditioner<T>& front = d_link.front;
        const lock_monitor& lock = d_link.lock;
        const evidence<T>& facts = done.facts;
        // Repeating symbols leave most of the band empty, and wrong decisions squeeze the levels
        // of PAM and QAM together. Neither may teach the taps, the gain or the offset.
        const bool is_rich = facts.usable > 0 && !d_link.repeats();
        const bool has_levels = !done.is_known && !d_link.judge().points->has_one_amplitude();
        const bool squeezes = has_levels && lock.misfit() > lock_monitor::guessing;
        const bool misleads =
            (squeezes || (has_levels && lock.is_marginal())) && !filter.is_young();

        const T turn_error =
            filter.tracks_carrier ? facts.turn_error() : std::real(facts.turn_error());
        filter.learn(done.block,
                     {d_link.scale.kernel_size(), front.level.power() * power_of(front.turn),
                      turn_error, is_rich && !misleads});
        d_link.observe(done);

        reading phase = d_link.phase_reading(facts, done.is_known ? 0 : lock.baseline());
        std::optional<reading> size;
        if (is_rich && squeezes) {
            follow_power(facts, 0.25f);
        } else if (is_rich) {
            size = {std::sqrt(power_of(T(1) + turn_error)) - 1, phase.variance};
            if (has_levels && lock.has_worsened()) {
                follow_power(facts, 0.12f);
            } else {
                d_link.usual_power += (facts.power - facts.usable * d_link.usual_power) / 2048;
                d_excess_power = 0;
            }
        }
        if (is_rich && has_levels && lock.baseline() > lock_monitor::guessing &&
            filter.tracks_carrier && !filter.can_explain_silence && d_link.judge().has_corners())
            phase = phase_from_corners(d_link.stream, done.block,
                                       d_link.usual_power / d_link.symbol_power());
        front.advance(done.block.count, phase, size);
        if (size)
            front.watch_offset(facts);
    }

    /// The power still shows a large change of gain. Unscrambled data can fake a small one.
    void follow_power(const evidence<T>& facts, float least_change)
    {
        d_excess_power +=
            (facts.power / d_link.usual_power - facts.usable * (1 + d_excess_power)) / 512;
        if (std::abs(d_excess_power) > least_change)
            d_link.front.turn /= std::sqrt(1 + std::min(std::exchange(d_excess_power, 0), 3.0f));
    }

    /// Pilots show whether the carrier has slipped, and by how many of the constellation's turns.
    void check_pilots()
    {
        record<T>& stream = d_link.stream;
        const symbol_range window = stream.latest(std::min<size_t>(
            stream.position - std::max(d_unchecked, stream.judged_since), stream.window));
        const evidence<T> pilots = d_link.measure_known(window);
        if (pilots.usable < 4)
            return;
        d_unchecked = stream.position;
        bool& is_wrong = d_link.lock.is_ambiguous = d_link.contradicts(pilots);
        if (!is_wrong)
            return;
        turn_search<T> trials(d_link.filter, d_link.front, d_link.ruler());
        const float sector = d_link.judge().sector;
        for (float angle = sector; is_wrong && angle < 2 * M_PI - 0.01f; angle += sector) {
            const T turn = trials.attempt(window, d_link.front.turn * phasor<T>(angle)).turn;
            const evidence<T> turned = d_link.measure_known(window);
            is_wrong = 3 * turned.above >= turned.usable;
            d_link.front.turn = is_wrong ? d_link.front.turn : turn;
        }
        if (is_wrong)
            trials.attempt(window, d_link.front.turn);
    }

    link<T>& d_link;
    const bool d_has_pilots;
    int64_t d_since = 0;
    int64_t d_unchecked = 0;  ///< the first symbol whose pilots have not been checked
    float d_excess_power = 0; ///< the outputs' recent share above the usual, among guesses
};

} // namespace gr::adapteq::kernel
