// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/link.h"

namespace gr::adapteq::kernel {

/// Known symbols are coming in: the filter is fitted to all of them, until they are ample.
template <class T>
class fitting_stage
{
public:
    explicit fitting_stage(link<T>& known) : d_link(known) {}

    /// The fits take the symbols from `first` on, of a run that has this length.
    void begin(int64_t first, uint64_t run_length, float expected_frequency)
    {
        d_first = first;
        d_must = !d_link.has_taps;
        // With no taps an early fit gives some output. With some, one good fit is cheaper.
        d_due = d_must ? 16 : std::clamp<uint64_t>(run_length / 2, 32, d_link.filter.ample_symbols);
        d_frequency = expected_frequency;
        d_offset = d_link.front.offset();
        d_link.filter.begin_fits();
    }

    stage step(const report<T>& done)
    {
        record<T>& stream = d_link.stream;
        d_link.front.advance(done.block.count, {}, {});
        const size_t count = stream.position - d_first;
        if (count < d_due && !done.ends_known)
            return stage::fitting;
        d_due = count + std::min(count / 2, stream.window);
        const std::optional<fitted<T>> found =
            fit(stream.latest(std::min(count, stream.window)), !done.ends_known);
        if (found && found->explains && (done.ends_known || found->is_ample))
            return stage::following;
        return done.ends_known ? stage::searching : stage::fitting;
    }

    /// Fits the known symbols in the window, and starts all estimates from the result.
    std::optional<fitted<T>> fit(symbol_range window, bool can_wait = false)
    {
        conditioner<T>& front = d_link.front;
        learner<T>& filter = d_link.filter;
        // Any taps fit so few symbols, and must not replace taps that have worked.
        if (!d_must && window.count < shortest_block)
            return {};
        const T in_use = front.offset();
        front.shift_offset(d_offset - in_use);
        // DC that dwarfs the signal would drown it in rounding.
        front.shift_offset(filter.removes_offset ? clear_mean(d_link.stream, window, 2) : T());
        // A search finds something even in noise, so it takes more to replace taps that have
        // worked.
        const std::optional<fitted<T>> found = filter.fit(window, d_must,
                                                          d_must     ? 4
                                                          : can_wait ? 24
                                                                     : 12);
        front.shift_offset(found ? found->offset : in_use - front.offset());
        if (!found)
            return {};
        d_link.has_taps |= found->explains;
        d_link.scale.set_variance(found->error);
        front.measure_level(window);
        front.rewrite_turns(window, found->turn, found->frequency);
        filter.replay(window);
        front.turn =
            found->turn * phasor<T>(filter.tracks_carrier ? -teach_carrier(window, *found) : 0);

        const evidence<T> facts = d_link.measure_known(window);
        const float usable = std::max(facts.usable, 1.0f), power = d_link.symbol_power();
        front.gain.restart(0, std::min(found->error / (facts.energy + 1e-30f), 0.1f));
        d_link.usual_power = filter.can_explain_silence ? facts.power / usable
                                                        : std::max(power - found->error, power / 4);
        // The fit flatters its own symbols.
        const float optimism =
            std::clamp(found->error * usable / (facts.error + 1e-30f), 1.0f, 2.0f);
        d_link.lock.restart(std::min(optimism * facts.misfit / usable, 1.0f), facts.error / usable);
        d_link.lock.is_ambiguous = !found->explains;
        return found;
    }

private:
    /// The carrier's tracker goes over the window, to learn how the phase wanders. Returns how far
    /// it ends behind the fit.
    float teach_carrier(symbol_range window, const fitted<T>& found)
    {
        tracker& carrier = d_link.front.carrier;
        carrier.restart(d_frequency);
        float lag = 0;
        for (int64_t k = window.first; k < window.end(); k += shortest_block) {
            const size_t count = std::min<size_t>(shortest_block, window.end() - k);
            const evidence<T> facts = d_link.measure_known({k, count});
            const float turning = (found.frequency - carrier.slope()) * (count - 1) / 2;
            const float variance =
                std::min(found.error / (2 * facts.energy + 1e-30f) + 1e-7f, 1e3f);
            const float phase = angle_of(T(1) + facts.turn_error()) + lag + turning;
            lag += found.frequency * count - carrier.observe(count, phase, variance);
        }
        return lag;
    }

    link<T>& d_link;
    int64_t d_first = 0;
    size_t d_due = 0; ///< symbols for the next fit
    // What each fit starts from, whatever an earlier one on fewer symbols has found.
    bool d_must = true;
    float d_frequency = 0;
    T d_offset = 0;
};

} // namespace gr::adapteq::kernel
