// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/adaptive_filter.h"
#include "kernel/adaptive/lock_monitor.h"

namespace gr::adapteq::kernel {

/*!
 * Cuts the stream into blocks and decides, after each, how the filter goes on.
 *
 * Blocks are counted from events in the stream and never from a call, so the output does not
 * depend on how the stream is cut.
 */
template <class T>
class supervisor
{
public:
    explicit supervisor(const adaptive_settings<T>& settings);

    void push(const T* samples, size_t count);
    void produce(const symbol_span<T>& span, bool adapts, void* const* outputs);

    /// Ends the open block without learning from it. Call this before a setting changes.
    void interrupt();
    void set_taps(const std::vector<T>& taps);

    adaptive_filter<T> filter;
    lock_monitor lock;
    /// Where a blind search puts its one tap.
    size_t centre_tap;

private:
    enum class stage {
        probing,   ///< training has begun: do the old taps still fit?
        acquiring, ///< they did not: every training symbol so far is learnt from repeatedly
        following,
        searching, ///< blind
    };
    enum class origin { blank, given, learnt, blind };

    bool self_tuned() const { return !given_step(d_settings, d_state); }
    learning usual_learning() const;

    void change_state(link_state state, bool starts, bool adapts);
    void open_block(uint64_t known_left);
    void run(symbol_range range, const T* known);
    void finish_block(bool ends_training);

    // supervisor_training.h
    void probe(symbol_range block, bool ends_training);
    bool is_false_start() const;
    float low_probe_error();
    float settled_level() const { return std::min(d_trained_level, filter.tuning.error_level()); }
    void start_afresh(float error_level, bool keeps_taps);
    void judge_old_taps(bool ends_training);
    void judge_old_taps_under_given_step();
    void rehearse(bool ends_training);
    void watch_training(symbol_range block, const block_statistics& statistics);

    // supervisor_tracking.h
    void follow(symbol_range block, const block_statistics& statistics);
    void watch_lock(symbol_range block);
    void start_search(bool from_saved_taps);
    void start_from_centre_tap();
    void search(symbol_range block, const block_statistics& statistics);
    void recover_from_divergence();
    void observe_input(symbol_range block);
    void watch_errors(const block_statistics& statistics);
    bool decisions_mislead() const;
    bool has_faded(const block_statistics& statistics) const;

    const adaptive_settings<T>& d_settings;
    link_state d_state = link_state::idle;
    bool d_adapts = false;
    stage d_stage = stage::following;
    origin d_origin;

    size_t d_block_length = 0, d_block_filled = 0;
    bool d_block_ends_training = false;

    size_t d_trained = 0;      ///< symbols since the probe began
    bool d_is_noisy = false;   ///< even a long training left large errors
    float d_trained_level = 0; ///< the error level when training last ended
    int d_hopeless_blocks = 0;
    bool d_endless_training = false;
    bool d_false_start = false; ///< the rest of this training sequence is taken as data

    int d_clean_blocks = 0;
    std::optional<int> d_patience; ///< symbols left to lock before a search begins
    int d_wait = 0;                ///< until a search may move the taps
    size_t d_searched = 0;
    float d_quietest_input = 0;
};

inline constexpr int patience_symbols = 1024;

} // namespace gr::adapteq::kernel
