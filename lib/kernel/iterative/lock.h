// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/iterative/symbols.h"

namespace gr::adapteq::kernel::iterative {

/// What the estimates of some symbols show.
struct tally {
    float data = 0, errors = 0; ///< data, and how many of them are expected to be wrong
    float slopes = 0;           ///< the sum of doubt / variance
    float known = 0, known_errors = 0, known_fit = 0;

    tally operator+(const tally& b) const
    {
        return {data + b.data,
                errors + b.errors,
                slopes + b.slopes,
                known + b.known,
                known_errors + b.known_errors,
                known_fit + b.known_fit};
    }

    /// Estimates that fall evenly among the points have slopes of 1, whatever variance they claim.
    bool is_even() const { return slopes > 0.8f * data + 8; }
    bool is_mostly_wrong() const { return errors > 0.3f * data; }
    bool is_usable() const { return !is_even() && errors + known_errors < 0.22f * (data + known); }
};

/// Judges from a window's estimates which can be trusted, run by run.
template <class T>
class lock_judge
{
public:
    void advance(int count) { slide(d_anchored, count / run); }

    void count(symbol_beliefs<T>& symbols, const std::vector<char>& is_open)
    {
        std::fill(d_tallies.begin(), d_tallies.end(), tally());
        for (int p = 0; p < places; ++p) {
            tally& sum = d_tallies[p / run];
            const float variance = symbols.estimates.variance[p];
            if (symbols.is_seen_data(p) && is_open[p / run]) {
                // A doubt is about chance * (1 - chance) * spacing.
                sum.data += 1;
                sum.errors +=
                    std::min(1.5f * symbols.doubts[p] / symbols.points_at(p).spacing, 1.0f);
                // One sharp estimate between two points must not outweigh all others.
                sum.slopes += std::min(symbols.doubts[p] / variance, 8.0f);
            } else if (symbols.slots[p].is_known() && variance < symbols.unknown) {
                const float error = power_of(symbols.estimates.mean[p] - symbols.known_at(p));
                sum.known += 1;
                sum.known_errors += std::min(error / symbols.points_at(p).spacing, 1.0f);
                sum.known_fit += 1 / (1 + error);
            }
        }
    }

    tally between(int first_run, int end_run) const
    {
        return std::accumulate(d_tallies.begin() + std::max(first_run, 0),
                               d_tallies.begin() + std::min(end_run, runs), tally());
    }

    struct ruling {
        bool is_trusted; ///< the variances hold
        bool is_locked;  ///< and few decisions are wrong
    };

    /*!
     * Call it for one run after the other, with the error of the gains over the response's power.
     *
     * Decisions cannot tell a channel from its rotations. So they need known symbols nearby, or an
     * unbroken chain back to some.
     */
    ruling rule_on(int r, float uncertainty)
    {
        constexpr int near = 4, probe_reach = 10; // runs
        const tally around = between(r - near, r + near + 1);
        d_anchored[r] = d_tallies[r].known > 0 || (d_anchored[r - 1] && uncertainty < 0.25f);
        // A link that was clean and is now mostly wrong may be noise that passes for symbols.
        d_was_clean |= around.errors + 1 < 0.05f * around.data;
        const bool has_collapsed = d_was_clean && around.is_mostly_wrong() &&
                                   d_tallies[r].errors > 0.1f * d_tallies[r].data;
        const bool is_trusted = between(r - probe_reach, r + probe_reach + 1).known > 0 ||
                                (d_anchored[r] && !around.is_even() && !has_collapsed);
        return {is_trusted, is_trusted && around.is_usable()};
    }

    /// Once a hop: whether known symbols lie ahead, and would do better with a fresh start.
    bool is_lost(int first_run)
    {
        constexpr int patience = 4; // hops, which outlast a fade
        const tally ahead = between(first_run, runs);
        d_bad_hops = ahead.is_even() || ahead.is_mostly_wrong() ? d_bad_hops + 1 : 0;
        return ahead.known >= cell &&
               (ahead.known_fit < 0.3f * ahead.known || d_bad_hops >= patience);
    }

private:
    std::vector<tally> d_tallies{runs};
    std::vector<char> d_anchored = std::vector<char>(runs);
    bool d_was_clean = false;
    int d_bad_hops = 0;
};

} // namespace gr::adapteq::kernel::iterative
