// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/meter.h"

#include <utility>

namespace gr::adapteq::kernel {

/// The misfit over time, and whether the symbols can be used. See gauge for the misfit.
class lock_monitor
{
public:
    /// Above this the decisions are little better than guesses.
    static constexpr float guessing = 0.9f;

    link_status status;
    /// The symbols may be turned or shifted. Only known ones can clear this.
    bool is_ambiguous = false;

    float misfit() const { return d_recent; }
    /// The misfit that the link has had for a long time.
    float baseline() const { return d_slow; }

    /// Whether the link is as it was when trained, but with wrong decisions now and then. These
    /// would lead the taps of a multi-level link to a wrong solution that seems to fit better.
    bool is_marginal() const { return d_slow > clean && d_slow < d_trained + 0.1f; }

    /// Whether wrong decisions have come that the link did not have when trained.
    bool has_worsened() const { return d_recent > clean && d_recent > d_trained + 0.1f; }

    /// Whether a block fits so much worse than usual that something must have changed.
    template <class T>
    bool is_jump(const evidence<T>& block) const
    {
        const float variance = std::max(power_of(std::min(1.4f * d_slow, 0.9f)), d_variance);
        const float deviation = std::sqrt(variance / block.usable);
        // A small error of gain or phase is for the trackers to mend.
        const bool is_small = power_of(block.turn_error()) < 0.1f && block.error > 0;
        const float mended =
            is_small ? std::real(block.lead * conjugate(block.turn_error())) / block.error : 0;
        return block.usable >= 6 && block.mean_misfit() * (1 - mended) >
                                        std::max(0.7f, d_slow + 3.5f * deviation + 0.1f);
    }
    /// The same for a slow change.
    bool has_drifted() const { return d_recent > guessing && d_recent > d_slow + 0.25f; }

    /// The link is new, and this is known of it.
    void restart(float misfit, float error)
    {
        d_recent = d_slow = d_trained = misfit;
        d_error = error;
        d_seen = 32;
    }

    /// The link is back.
    void resume(float misfit) { d_recent = d_slow = std::max(d_slow, std::min(misfit, 1.0f)); }

    template <class T>
    void observe(const evidence<T>& block, bool is_usual)
    {
        const auto average = [&](float& mean, float sum, float memory) {
            mean += (sum - block.usable * mean) / std::max(memory, block.usable);
        };
        d_seen = std::min(d_seen + (is_usual ? block.usable : 0), 4 * long_memory);
        average(d_error, block.error, std::min(d_seen, short_memory));
        average(d_recent, block.misfit, std::min(d_seen, short_memory));
        if (!is_usual)
            return;
        // Impulses that pass the screen spoil many symbols at once, and are no change of the link.
        const float surprise = power_of(block.misfit - block.usable * d_slow) / (block.usable + 1);
        d_variance += (std::min(surprise, 8 * d_variance + 2) - d_variance) / 16;
        average(d_slow, block.misfit, std::min(d_seen, long_memory));
        if (d_seen < 2 * long_memory || d_slow < clean)
            d_trained = d_slow;
    }

    /// Returns whether the verdict has changed.
    bool judge(bool is_vouched_for)
    {
        const bool fits = d_recent < (status.locked ? loss : gain);
        return std::exchange(status.locked, is_vouched_for && fits && !is_ambiguous) !=
               status.locked;
    }

    float error_db() const { return 10 * std::log10(std::max(d_error, 1e-30f)); }

private:
    /// In Gaussian noise, lock comes at about 2% wrong symbols and goes at about 8%.
    static constexpr float clean = 0.5f, gain = 0.68f, loss = 0.82f;
    static constexpr float short_memory = 192, long_memory = 1024;

    float d_recent = 1, d_slow = clean, d_trained = 0, d_error = 1, d_variance = 0,
          d_seen = short_memory;
};

} // namespace gr::adapteq::kernel
