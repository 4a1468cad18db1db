// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/linear_learner.h"
#include "kernel/adaptive/settings.h"

namespace gr::adapteq::kernel {

inline constexpr const char* divergence_report =
    "the taps diverged and were reset. The step is probably too large for this input level: lower "
    "step_size, or leave it out. Further resets are only counted, in status().";

/// The linear learner as the user sets it up: its ports and taps, and with a given step the
/// published rule.
template <class T>
class rule_learner : public linear_learner<T>
{
public:
    /// Keeps the reference to `settings`, whose rates may change between blocks.
    rule_learner(const adaptive_settings<T>& settings, size_t centre);

    /// In the user's order, for output `symbol`. Those that are not finite read as zero.
    void read_taps(int64_t symbol, T turn, T* taps);
    /// Empty means zeros. The rule's memory is cleared.
    void write_taps(const std::vector<T>& taps);

    void run(const task<T>& work) override;
    void learn(symbol_range block, const lesson<T>& facts) override;

    bool is_manual(link_state state) const override
    {
        return given_step(d_settings, state).has_value();
    }
    bool needs_error_scale() const override { return d_rule.has_kernel && !d_settings.kernel_size; }
    bool has_diverged(symbol_range block, const evidence<T>& facts) override;
    bool review(symbol_range probe, float earlier_error, bool was_locked) override;

private:
    void compute(symbol_range range, const task<T>& work);
    void run_published(symbol_range range, bool decide);
    void catch_up(int64_t symbol);
    double energy() const;

    const adaptive_settings<T>& d_settings;
    const rule_traits& d_rule;
    symbol_rates d_rates{};
    bool d_solver_started = false;
    double d_sane_energy = 0; ///< of the taps, when they last fitted
    planar<T> d_spare;
};

} // namespace gr::adapteq::kernel
