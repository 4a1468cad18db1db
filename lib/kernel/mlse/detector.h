// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/mlse_kernel.h>

#include "kernel/frame/span.h"
#include "kernel/dsp/alphabet.h"
#include "kernel/mlse/carrier.h"
#include "kernel/mlse/noise_learner.h"
#include "kernel/mlse/stream_window.h"
#include "kernel/mlse/trellis.h"

namespace gr::adapteq::kernel {

inline constexpr int least_training_per_tap = 4;

/// How many symbols a state holds, in white and in coloured noise.
struct trellis_plan {
    int channel_length, state_symbols, state_symbols_with_colour;
};

/*!
 * Runs the search block by block, and learns from its decisions.
 *
 * All work happens at fixed counts of samples after a training, never at the end of a call.
 */
template <class T>
class sequence_detector
{
public:
    sequence_detector(const std::vector<T>& constellation, trellis_plan plan);

    int delay() const { return block + d_depth + d_shape.most_lag; }
    int bits_per_symbol() const { return d_alphabet.bits_per_symbol(); }
    std::vector<T> channel() const;
    noise_summary noise() const;

    void forget();
    void set_learning(bool from_training, bool from_decisions)
    {
        d_learns_from_training = from_training;
        d_learns_from_decisions = from_decisions;
    }

    /// Takes span.count samples, and writes as many items to each output that is not null.
    void take(const T* samples, const symbol_span<T>& span, T* symbols, float* soft_bits,
              link_state* states);

private:
    static constexpr int block = noise_fit<T>::block;
    static constexpr int carrier_block = is_complex<T> ? carrier_follower<T>::block : block;
    /// The most known symbols that one fit uses; a carrier is steady over fewer.
    static constexpr int fit_span = is_complex<T> ? 256 : 1024;
    static constexpr int most_taps = 32;
    static constexpr int blocks_between_level_checks = 8;

    void store(const T* samples, const symbol_span<T>& span);
    void set_known(int64_t k, T symbol);
    int64_t next_event() const;

    // These are in acquisition.cc.
    void learn_from_known();
    void start_without_training();
    bool is_still_valid(const channel_fit<T>& fit, int count);
    void adopt(const channel_fit<T>& fit);
    void start_after_known(int count);
    void check_level();

    void restart_search();
    void run_block();
    void learn_from_block(int64_t first);
    float search(int count);
    void align(int count);
    void follow_carrier();
    void decide(int count);
    void decide_all();
    bool is_complete(int64_t first);
    bool is_informative(int64_t first);
    void subtract_signal(int64_t first, int count, const uint8_t* indices, T* points, T* residuals);

    const alphabet<T> d_alphabet;
    const float d_symbol_scale;
    const std::vector<T> d_unit_points;
    const float d_unit_distance; ///< the least between two of those points
    const trellis_plan d_plan;
    const channel_shape d_shape;
    const int d_depth; ///< steps that the search runs ahead of a decision

    stream_window<T> d_window;
    trellis<T> d_trellis;
    channel_tracker<T> d_channel;
    noise_learner<T> d_noise;
    carrier_follower<T> d_carrier;
    std::vector<uint8_t> d_path;
    bool d_learns_from_training = true, d_learns_from_decisions = true, d_wants_soft_bits = false;

    bool d_has_channel = false;
    int d_lag = 0;
    float d_gain = 1;

    int64_t d_taken = 0, d_searched = 0, d_decided = 0;
    int d_blocks_unchecked = 0;
    int64_t d_known_run = 0; ///< known symbols in a row, up to the last sample
                             /// What training symbols outside the constellation add to the samples
                             /// around the training's end.
    std::vector<T> d_overhang;
    int64_t d_overhang_start = 0;
};

} // namespace gr::adapteq::kernel
