// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/mlse_kernel.h>

#include "kernel/adaptive/learner.h"
#include "kernel/dsp/robust_fit.h"
#include "kernel/mlse/channel.h"
#include "kernel/mlse/noise_learner.h"
#include "kernel/mlse/trellis.h"

namespace gr::adapteq::kernel {

/// How many symbols a state holds, in white and in coloured noise.
struct trellis_plan {
    int channel_length, state_symbols, state_symbols_with_colour;

    /// How far the channel's first tap may lie from its symbol, either way.
    int most_lag() const { return std::max(channel_length - 1, 5); }
    /// The steps that the search runs ahead of a decision.
    int depth() const { return (5 * channel_length + 31) / 32 * 32; }
    int delay() const { return most_lag() + depth() + 32; }
};

/*!
 * Searches for the likeliest symbols block by block, and learns from its decisions.
 *
 * The control sees the samples as the outputs, and the signal of the best path as their target.
 * Inside, symbols and channel have unit power.
 */
template <class T>
class sequence_detector : public learner<T>
{
public:
    sequence_detector(const alphabet<T>& largest, trellis_plan plan);

    /// The control follows the carrier even when these are off.
    bool learns_from_known = true, learns_from_data = true;

    std::vector<T> channel() const;
    noise_summary noise() const;

    void run(const task<T>& work) override;
    void conclude(symbol_range block) override;
    void replay(symbol_range range) override;
    std::optional<fitted<T>> fit(symbol_range window, bool must, float nats) override;
    void learn(symbol_range block, const lesson<T>& facts) override;
    bool is_young() const override { return d_channel.is_young(); }

    void restart_blind_taps() override {}
    void swap_taps() override;
    void copy_blind_taps() override {}
    void accept_taps() override;

private:
    static constexpr int block = channel_model<T>::block;

    T point(int64_t k, int digit) const;
    void set_channel(channel_model<T> channel);
    void fill_rows(robust_fit<T>& result, symbol_range window, int first_lag, float scale,
                   float limit);
    int best_lag(const robust_fit<T>& wide, int first_lag) const;

    void condition(symbol_range range);
    void start_trellis(int64_t first);
    float advance(const T* samples, int count);
    void resume_search(int64_t end);
    void compare(symbol_range range);
    void trace(int count);
    void look_up(int64_t first, int count, const uint8_t* digits, T* points) const;
    void decide(int64_t end);
    void find_residuals(int64_t first, T* residuals) const;

    const alphabet<T>& d_largest;
    const trellis_plan d_plan;
    const int d_bits, d_lead; ///< the lead is from a step to its output
    const float d_unit;       ///< brings symbols to unit power

    history<link_state> d_states;
    history<const alphabet<T>*> d_points; ///< with the scramblers, what a step's digits stand for
    history<int> d_bit_scrambler;
    history<T> d_steady;  ///< the samples as the trellis takes them; NaN if missing
    history<T> d_symbols; ///< known or finally decided
    history<float> d_soft_bits;
    bool d_wants_soft_bits = false;

    channel_model<T> d_channel, d_other_channel;
    noise_learner<T> d_noise;
    float d_level = 0; ///< of the samples against the model's; 0 until it is known

    trellis<T> d_trellis;
    std::vector<uint8_t> d_path;
    int64_t d_searched = 0, d_decided = 0;
    int64_t d_fixed = 0;        ///< the trellis takes earlier symbols as given
    int64_t d_regular_from = 0; ///< from here on, steps are unscrambled data of one constellation
    bool d_is_stale = true;     ///< the trellis has been used for something else
    bool d_has_means = false;   ///< it has the signals of regular steps
    float d_cost = 0;           ///< of the last block

    int64_t d_learnt = 0, d_taught = 0, d_misleading = 0;
};

} // namespace gr::adapteq::kernel
