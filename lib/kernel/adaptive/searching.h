// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/fitting.h"
#include "kernel/adaptive/turn_search.h"

namespace gr::adapteq::kernel {

/// The filter does not fit. It is held, in case the signal returns as it was, while other gains
/// and phases are tried, and in time blind taps.
template <class T>
class searching_stage
{
public:
    searching_stage(link<T>& known, fitting_stage<T>& fits, bool has_midambles)
        : d_link(known), d_fits(fits), d_has_midambles(has_midambles)
    {
    }

    void begin(int64_t lost_at)
    {
        d_lost_at = lost_at;
        d_return_nats = d_blind_age = d_searches = 0;
    }
    int64_t age() const { return d_link.stream.position - d_lost_at; }

    stage step(const report<T>& done)
    {
        hold(done);
        const float hoped = std::clamp(done.facts.mean_misfit(), 0.25f, 0.8f);
        d_return_nats = std::max(d_return_nats + link_nats(done.facts, hoped), 0.0f);
        if (d_link.has_shrunk(done.facts))
            d_return_nats = 0;
        if (d_link.has_taps && d_return_nats > return_nats)
            return resume(done.facts.mean_misfit());
        if (!d_link.has_taps || age() > patience)
            learn_blindly(done);

        const int64_t now = d_link.stream.position;
        d_free_at = std::max(d_free_at, now - most_credit);
        return now >= d_free_at && done.block.count >= shortest_block ? search() : stage::searching;
    }

    /// While an eye is just opening, a turn that suits most of the points looks as good as the
    /// right one. So blind taps have their turn searched again as they settle.
    void look_again()
    {
        const int64_t since = d_link.stream.position - d_adopted_at;
        if (d_next_look == 0 || since < d_next_look)
            return;
        d_next_look = d_next_look < last_look ? 2 * d_next_look : 0;
        if (d_link.stream.position - d_link.stream.judged_since < int64_t(longest_block))
            return;
        const symbol_range window = d_link.stream.latest(longest_block);
        conditioner<T>& front = d_link.front;
        turn_search<T> trials(d_link.filter, front,
                              {0, 4 * power_of(d_link.judge().radius), d_link.filter.misfit_scale});
        const auto held = trials.attempt(window, front.turn);
        const auto found = trials.best(window, held);
        if (found.fit.mean_misfit() < 0.6f * held.fit.mean_misfit() && !d_link.repeats())
            adopt(found, false);
        else
            trials.attempt(window, front.turn);
    }

private:
    static constexpr int64_t first_look = 512, last_look = 8192;
    /// Evidence against noise: for the held turn, and for one of the many that a search tries.
    static constexpr float return_nats = 6, discovery_nats = 15;
    /// Symbols until blind taps are learnt beside held ones, and until they start again.
    static constexpr int64_t patience = 512, longest_blind_age = 40000;
    /// Searches may cost as much as the symbols that pass, and save up for this many.
    static constexpr int64_t most_credit = 4096;

    void hold(const report<T>& done)
    {
        const evidence<T>& facts = done.facts;
        d_link.lock.observe(facts, false);
        const float power = d_link.has_taps ? facts.power / (d_link.usual_power * facts.usable) : 0;
        // More noise may be all that has happened. Then it is learnt, and the carrier followed.
        if (power > 0.1f)
            d_link.filter.learn(done.block, {d_link.scale.kernel_size(), 1, 0, false});
        std::optional<reading> phase;
        if (power > 0.5f && power < 3 && facts.mean_misfit() < 1.6f)
            phase = d_link.phase_reading(facts, facts.mean_misfit());
        d_link.front.advance(done.block.count, phase, {});
    }

    void learn_blindly(const report<T>& done)
    {
        learner<T>& filter = d_link.filter;
        if (d_blind_age == 0 || d_blind_age > longest_blind_age || done.level_leapt) {
            filter.restart_blind_taps();
            d_blind_age = 0;
        }
        if (d_link.front.level.power() == 0)
            return;
        const float scale = std::sqrt(d_link.symbol_power() / d_link.front.level.power());
        // The eye may be open already. If not, a large step opens it soon, and a dense
        // constellation then needs a small one.
        if ((d_blind_age += done.block.count) > 64) {
            filter.arithmetic->ramp(done.block, scale, 0, 0);
            filter.learn_blindly(done.block, 0.4f / (1 + d_blind_age / 3000.0f));
        }
        if (!d_link.has_taps) {
            filter.copy_blind_taps();
            d_link.front.turn = scale;
        }
    }

    /// The searches take turns. A short window bears an unknown frequency, a long one more noise.
    stage search()
    {
        record<T>& stream = d_link.stream;
        const unsigned kind = d_searches++;
        if (d_has_midambles && d_link.has_taps && kind % 2 == 1) {
            const symbol_range since_loss = stream.latest(std::min<size_t>(age(), stream.window));
            d_free_at += since_loss.count;
            d_fits.begin(since_loss.first, 0, d_link.front.frequency());
            if (d_fits.fit(since_loss))
                return stage::following;
        }
        const int64_t longest = kind % 2 == 1 && age() > 256 ? 48 : longest_block;
        const symbol_range window =
            stream.latest(std::min({age(), stream.position - stream.judged_since, longest}));
        if (window.count < short_block)
            return stage::searching;
        std::optional<float> misfit;
        if (d_link.has_taps)
            misfit = try_turns(window, false, kind % 4 >= 2);
        if (!misfit && d_blind_age > 0)
            misfit = try_turns(window, true, kind % 4 >= 2);
        return misfit ? resume(*misfit) : stage::searching;
    }

    /// Looks for a turn at which the held taps, or the blind ones, fit. Returns their misfit.
    std::optional<float> try_turns(symbol_range window, bool blind, bool with_offset)
    {
        learner<T>& filter = d_link.filter;
        conditioner<T>& front = d_link.front;
        const gauge<T>& judge = d_link.judge();
        const bool moves_offset = with_offset && filter.removes_offset && judge.is_centred();
        const T mean = moves_offset ? clear_mean(d_link.stream, window, 12.0f / window.count) : T();
        front.shift_offset(mean);
        front.measure_level(window);
        if (blind)
            filter.swap_taps();

        turn_search<T> trials(filter, front, {0, 4 * power_of(judge.radius), filter.misfit_scale});
        const auto level = trials.match_power(window, front.turn,
                                              blind ? d_link.symbol_power() : d_link.usual_power);
        auto found = level.fit.usable > 0 ? trials.best(window, level) : level;
        // Any gain fits a constant, and any BPSK header fits two points of QPSK.
        bool fits = link_nats(found.fit, std::clamp(found.fit.mean_misfit(), 0.02f, 1.0f)) >
                        discovery_nats &&
                    !d_link.repeats() && (judge.is_line || !lie_on_a_line(d_link.stream, window));
        // A link that never fitted well has only its power to go by, once any DC is out of it.
        if (!fits && !blind && with_offset && d_link.lock.baseline() > 0.55f &&
            window.count == longest_block && level.fit.usable > 0) {
            found = trials.attempt(window, level.turn);
            fits = found.fit.mean_misfit() < d_link.lock.baseline() + 0.12f;
        }
        if (fits) {
            adopt(found, blind);
        } else {
            if (blind)
                filter.swap_taps();
            front.shift_offset(-mean);
            trials.attempt(window, front.turn);
        }
        d_free_at += int64_t(trials.effort * filter.replay_cost);
        return fits ? std::optional(found.fit.mean_misfit()) : std::nullopt;
    }

    void adopt(const typename turn_search<T>::result& found, bool blind)
    {
        conditioner<T>& front = d_link.front;
        const float angle = std::abs(std::arg(found.turn * conjugate(front.turn)));
        const float error = found.fit.error / found.fit.usable;
        if (blind || angle > d_link.judge().sector / 4)
            d_link.doubt_symbols();
        if (blind || angle > 0.1f)
            front.carrier.restart(front.frequency(), 1e-2f);
        front.turn = found.turn;
        front.gain.restart(0, 1e-3f);
        d_link.scale.set_variance(error);
        if (!blind)
            return;
        d_link.filter.accept_taps();
        d_link.has_taps = true;
        d_adopted_at = d_link.stream.position;
        d_next_look = first_look;
        d_link.usual_power = d_link.symbol_power();
        d_link.lock.restart(found.fit.mean_misfit(), error);
    }

    stage resume(float misfit)
    {
        const float safe_drift = power_of(d_link.judge().sector / 7);
        if (d_link.filter.tracks_carrier && d_link.front.carrier.drift(age()) > safe_drift)
            d_link.doubt_symbols();
        d_link.lock.resume(misfit);
        return stage::following;
    }

    link<T>& d_link;
    fitting_stage<T>& d_fits;
    const bool d_has_midambles;
    int64_t d_lost_at = 0, d_blind_age = 0;
    int64_t d_free_at = -most_credit; ///< the symbol by which the searches so far are paid for
    int64_t d_adopted_at = 0, d_next_look = 0; ///< blind taps, and the age of their next check
    unsigned d_searches = 0;
    float d_return_nats = 0; ///< that the held taps and turn fit again
};

} // namespace gr::adapteq::kernel
