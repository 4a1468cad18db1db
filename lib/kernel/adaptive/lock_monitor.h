// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/engine.h"

#include <deque>

namespace gr::adapteq::kernel {

/// Tells a decoded link from outputs that fall anywhere between the constellation's points.
class lock_monitor
{
public:
    lock_monitor(float min_distance, bool is_complex)
        : d_unlocked_error(min_distance * min_distance / 4 * (is_complex ? 0.5f : 1 / 3.0f)),
          d_error(d_unlocked_error)
    {
    }

    bool locked() const { return d_status.locked; }

    /// A link at the edge of lock comes and goes without being lost; its error has to jump.
    bool is_lost() const { return !locked() && d_error > d_usual_error + 0.4f * d_unlocked_error; }
    void accept_loss() { d_usual_error = INFINITY; }

    /// Whether the outputs lie no nearer to the points than chance would put them.
    bool is_guessing() const { return d_error > guess_share * d_unlocked_error; }

    /// Whether this block's errors are far smaller than chance would make them.
    bool is_clean(const block_statistics& block) const
    {
        return block.usable >= block_length / 2 &&
               block.error_power < clean_share * d_unlocked_error * block.usable;
    }

    uint64_t symbol() const { return d_status.symbol; }
    uint64_t divergences() const { return d_status.divergences; }
    void count(size_t symbols) { d_status.symbol += symbols; }
    void count_divergence() { ++d_status.divergences; }

    /// Without a signal, feedback taps can match their own decisions, so errors prove nothing.
    void observe(const block_statistics& block, bool has_signal)
    {
        const float sum = has_signal ? block.error_power : 2 * d_unlocked_error * block.usable;
        d_error += (sum - block.usable * d_error) / memory;
        set_locked(d_error < (locked() ? loss_share : lock_share) * d_unlocked_error);
        if (locked() && d_usual_error == INFINITY)
            d_usual_error = d_error;
        else if (locked())
            d_usual_error +=
                (d_error - d_usual_error) * (d_error < d_usual_error ? 1 / 4.0f : 1 / 256.0f);
    }

    /// The taps have changed, so the verdict is open.
    void restart()
    {
        d_error = loss_share * d_unlocked_error;
        set_locked(false);
        accept_loss();
    }

    link_status status() const
    {
        link_status now = d_status;
        now.error_db = 10 * std::log10(std::max(d_error, 1e-30f));
        return now;
    }

    std::vector<link_status> take_changes()
    {
        std::vector<link_status> changes(d_changes.begin(), d_changes.end());
        d_changes.clear();
        return changes;
    }

private:
    void set_locked(bool now_locked)
    {
        if (now_locked == locked())
            return;
        d_status.locked = now_locked;
        if (d_changes.size() == most_changes)
            d_changes.pop_front();
        d_changes.push_back(status());
    }

    // Shares of the error of an output that bears no relation to the symbols.
    static constexpr float clean_share = 0.3f, lock_share = 0.65f, loss_share = 0.82f,
                           guess_share = 0.9f;
    static constexpr float memory = 192;
    static constexpr size_t most_changes = 256;

    const float d_unlocked_error;
    float d_error;
    float d_usual_error = INFINITY; ///< while locked; quick to fall and slow to rise
    link_status d_status;
    std::deque<link_status> d_changes;
};

} // namespace gr::adapteq::kernel
