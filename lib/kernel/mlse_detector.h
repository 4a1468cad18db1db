// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/mlse_kernel.h>

#include "kernel/alphabet.h"
#include "kernel/carrier_loop.h"
#include "kernel/mlse_channel.h"
#include "kernel/mlse_noise_learner.h"
#include "kernel/mlse_trellis.h"

namespace gr::adapteq::kernel {

inline constexpr int least_training_per_tap = 4;

/// How many symbols a state holds, in white and in coloured noise.
struct trellis_plan {
    int channel_length, state_symbols, state_symbols_with_colour;
};

/// The recent part of the stream, indexed by the number of the symbol.
template <class T>
class stream_window
{
public:
    /// How far back and ahead of the last call to move_to() items can be reached.
    static constexpr int64_t past = 1280, future = symbol_kernel<T>::max_batch;

    explicit stream_window(int bits) : d_bits(bits), d_soft(capacity * bits) {}

    T* raw(int64_t k) { return &d_raw[k - d_first]; }
    /// Aligned with the channel's first tap, without gain and carrier; NaN if missing.
    T* steady(int64_t k) { return &d_steady[k - d_first]; }
    T* symbol(int64_t k) { return &d_symbols[k - d_first]; }
    uint8_t* index(int64_t k) { return &d_indices[k - d_first]; }
    link_state* state(int64_t k) { return &d_states[k - d_first]; }
    float* soft(int64_t k) { return &d_soft[(k - d_first) * d_bits]; }

    void move_to(int64_t k)
    {
        if (k + future < d_first + capacity)
            return;
        const int64_t dropped = k - past - d_first;
        const auto slide = [=](auto& items) {
            const int width = items.size() / capacity;
            std::copy_n(items.begin() + dropped * width, past * width, items.begin());
        };
        slide(d_raw), slide(d_steady), slide(d_symbols), slide(d_indices), slide(d_states);
        slide(d_soft);
        d_first += dropped;
    }

private:
    static constexpr int64_t capacity = 8192;
    int d_bits;
    int64_t d_first = -past;
    std::vector<T> d_raw = std::vector<T>(capacity), d_steady = d_raw, d_symbols = d_raw;
    std::vector<uint8_t> d_indices = std::vector<uint8_t>(capacity);
    std::vector<link_state> d_states = std::vector<link_state>(capacity);
    std::vector<float> d_soft;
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
    static constexpr int carrier_block = is_complex<T> ? 16 : block;
    /// The most known symbols that one fit uses; a carrier is steady over fewer.
    static constexpr int fit_span = is_complex<T> ? 256 : 1024;
    static constexpr int most_taps = 32;

    void store(const T* samples, const symbol_span<T>& span);
    void set_known(int64_t k, T symbol);
    int64_t next_event() const;

    void learn_from_known();
    void start_without_training();
    bool is_still_valid(const channel_fit<T>& fit, int count);
    void adopt(const channel_fit<T>& fit);
    void start_after_known();
    void restart_search();

    void run_block();
    float search(int count);
    void follow_carrier();
    void decide(int count);
    void decide_all();
    bool is_informative(int64_t first);
    void subtract_signal(int64_t first, int count, const uint8_t* indices, T* points, T* residuals);

    const alphabet<T> d_alphabet;
    const float d_symbol_scale;
    const std::vector<T> d_unit_points;
    const trellis_plan d_plan;
    const channel_shape d_shape;
    const int d_depth; ///< steps that the search runs ahead of a decision

    stream_window<T> d_window;
    trellis<T> d_trellis;
    channel_tracker<T> d_channel;
    noise_learner<T> d_noise;
    carrier_loop d_carrier;
    std::vector<uint8_t> d_path;
    bool d_learns_from_training = true, d_learns_from_decisions = true, d_wants_soft_bits = false;

    bool d_has_channel = false;
    int d_lag = 0;
    float d_gain = 1, d_phase = 0, d_trained_frequency = 0;

    int64_t d_taken = 0, d_searched = 0, d_decided = 0;
    int64_t d_known_run = 0; ///< known symbols in a row, up to the last sample
    int64_t d_payload_start = 0;
    /// What training symbols outside the constellation add to the payload's first samples.
    std::vector<T> d_overhang;
};

} // namespace gr::adapteq::kernel
