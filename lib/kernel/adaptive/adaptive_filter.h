// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/divergence.h"
#include "kernel/adaptive/tuner.h"
#include "kernel/dsp/carrier_loop.h"

namespace gr::adapteq::kernel {

/// How a block of symbols is treated.
enum class learning {
    none,
    each_symbol, ///< a given step, or a recursive rule
    per_block,   ///< a self-tuned gradient rule
    blind,
};

/// The taps and the carrier, and the ways to learn them. The supervisor says when to use which.
template <class T>
class adaptive_filter
{
public:
    /// Keeps the reference to `settings`, whose rates may change between blocks.
    explicit adaptive_filter(const adaptive_settings<T>& settings);

    workspace<T> data;
    const std::unique_ptr<engine<T>> arithmetic;
    tuner tuning;
    carrier_loop carrier;
    const bool has_kernel;

    bool tracks_carrier() const
    {
        return is_complex<T> && d_settings.track_carrier.value_or(!d_settings.step_size);
    }

    /// Whether neither the taps nor the carrier have anything to catch up with.
    bool is_calm() const
    {
        return tuning.step() <= tuner::usual_step / 2 && phase_share(d_last_phase_error) < 0.25f;
    }

    /// Starts a block. Unless `coasts` is false, the carrier runs on even if nothing is learnt.
    void open(size_t first, link_state state, learning mode, bool coasts = true);
    /// Computes the next outputs and errors of the open block.
    void run(symbol_range range);
    /// Learns from the finished block and moves on to its end.
    void learn(symbol_range block);
    /// The same in a block opened as blind.
    void learn_blindly(symbol_range block, const block_statistics& statistics, float step);
    /// Moves on to the end of the block without learning more.
    void close(size_t end);
    /// Learns from the latest training symbols once more.
    void replay(size_t count, learning mode);

    /// A recursive rule fits them afresh, weighted by their errors under the present taps.
    void refit(size_t count);

    /// In the user's order, for the next output. Those that are not finite read as zero.
    void read_taps(T* taps);
    /// Empty means zeros. The rule's memory is cleared.
    void write_taps(const std::vector<T>& taps);
    bool has_taps() const;
    /// Empties the feedback line, which diverged taps may have spoilt.
    void forget_decisions() { data.desired.clear(); }
    /// Whether the block's errors are wild, with taps far larger than the saved ones.
    bool has_diverged(symbol_range block) const;

    /// Remembers the taps and the carrier as they are after output `symbol`.
    void save(uint64_t symbol);
    /// Goes back to them, as if the carrier had run on until output `symbol`.
    bool restore(uint64_t symbol);
    /// The statistics that the saved taps would have given on the latest block.
    block_statistics try_saved(symbol_range block, uint64_t symbol);
    /// Goes back to them if they fit the latest training symbols as well as the present taps do.
    void prefer_saved(size_t count, uint64_t symbol);
    void drop_saved() { d_saved.symbol.reset(); }

    /// The power that this share of the latest values stay below.
    float quantile(const planar<T>& values, size_t count, float share);
    /// Takes the input level from the latest symbols.
    void measure_input(size_t count);
    /// A recursive rule forgets how sure it was of the taps.
    void doubt_taps() { d_solver_started = false; }

private:
    /// The error that this angle causes, over the error level.
    float phase_share(float angle) const
    {
        return angle * angle * data.points.power() / tuning.error_level();
    }

    template <class Action>
    void revisit(size_t count, learning mode, Action action);
    void fit_carrier(size_t count);
    void load_saved_taps(uint64_t symbol);
    void follow_carrier(symbol_range block, phase_reading phase);
    phase_reading phase_from_decisions(symbol_range block);
    void turn_forward_taps(planar<T>& taps, float angle) const;
    void bring_up_to(size_t next_symbol, planar<T>& taps);
    void adapt_usable_stretches(symbol_range range, bool decide);
    /// `trusts_taps` makes the first updates small, as they must be on decisions.
    void restart_solver(bool trusts_taps);
    float solver_prior() const;
    float optimism(size_t count) const;

    const adaptive_settings<T>& d_settings;
    const blind_target<T> d_blind_target;
    struct {
        planar<T> taps;
        carrier_loop carrier;
        std::optional<uint64_t> symbol;
    } d_saved;
    planar<T> d_spare_taps;
    std::vector<float> d_sorted_powers;
    bool d_solver_started = false;
    float d_last_phase_error = 0;

    link_state d_state = link_state::idle;
    learning d_mode = learning::none;
    bool d_self_tuned = true;
    symbol_rates d_rates{};
};

} // namespace gr::adapteq::kernel
