// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/conditioner.h"

namespace gr::adapteq::kernel {

/// The log-likelihood, in nats, of a link with this misfit against noise alone.
template <class T>
float link_nats(const evidence<T>& symbols, float misfit)
{
    return num_parts<T> / 2.0f *
           (-symbols.usable * std::log(misfit) - symbols.misfit * (1 / misfit - 1));
}

/// Tries other gains and phases on the latest symbols, with the taps as they are.
template <class T>
class turn_search
{
public:
    struct result {
        T turn;
        evidence<T> fit;
    };

    turn_search(learner<T>& filter, conditioner<T>& front, yardstick against)
        : d_filter(filter), d_front(front), d_against(against)
    {
    }

    /// The symbols that were made again.
    size_t effort = 0;

    /// The record is left as this turn makes it.
    result attempt(symbol_range window, T turn)
    {
        d_front.rewrite_turns(window, turn, d_front.frequency());
        d_filter.replay(window);
        effort += window.count + 16;
        return {turn, d_filter.arithmetic->measure(window, d_against)};
    }

    /// The turn at which the outputs have this power.
    result match_power(symbol_range window, T turn, float power)
    {
        const evidence<T> fit = attempt(window, turn).fit;
        const float ratio = power * fit.usable / fit.power;
        return ratio > 0 && ratio < 1e30f ? attempt(window, turn * std::sqrt(ratio))
                                          : result{turn, {}};
    }

    /// Searches a grid around that turn on the end of the window, and refines the best on all.
    result best(symbol_range window, const result& centre)
    {
        const gauge<T>& judge = *d_filter.stream.judge;
        // A step moves the outermost point by about its decision radius.
        const float step = std::max(judge.radius / judge.peak, 0.07f);
        const symbol_range end = d_filter.stream.latest(std::min<size_t>(window.count, 32));
        // The power of a few symbols tells the gain only roughly.
        const float spread = judge.points->has_one_amplitude() ? 0 : 0.8f / std::sqrt(window.count);
        const int sizes = std::lround(spread / step);
        const int phases = !d_filter.tracks_carrier
                               ? 1 + (judge.sector > 4)
                               : std::min<int>(judge.sector / (1.2f * step) + 1, 24);
        result found = centre;
        for (int size = -sizes; size <= sizes; ++size)
            for (int phase = 0; phase < phases; ++phase) {
                const float angle = std::remainder(judge.sector * phase / phases, judge.sector);
                const result next =
                    attempt(end, centre.turn * phasor<T>(angle) * (1 + size * step));
                if ((size == -sizes && phase == 0) ||
                    next.fit.mean_misfit() < found.fit.mean_misfit())
                    found = next;
            }
        for (const symbol_range part : {end, window, window}) {
            const T error = found.fit.turn_error();
            found = attempt(
                part, found.turn * (T(1) + (d_filter.tracks_carrier ? error : std::real(error))));
        }
        return found;
    }

private:
    learner<T>& d_filter;
    conditioner<T>& d_front;
    const yardstick d_against;
};

} // namespace gr::adapteq::kernel
