// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/following.h"
#include "kernel/adaptive/searching.h"
#include "kernel/frame/layout.h"

namespace gr::adapteq::kernel {

/*!
 * The state machine of every equalizer; see `stage`. It cuts the stream into blocks, measures
 * each, and hands it to the present stage, which names the next.
 *
 * Blocks are counted from events in the stream and never from a call, so the output does not
 * depend on how the stream is cut.
 */
template <class T>
class control
{
public:
    control(std::unique_ptr<learner<T>> filter, const frame_layout<T>& layout);

    void push(const T* samples, size_t count);
    /// Returns how many symbols it did: all, unless it found that the latest start was false.
    size_t produce(const symbol_span<T>& span, bool adapts, void* const* outputs);
    bool take_false_start() { return std::exchange(d_start_was_false, false); }

    /// Ends the open block without learning from it. Call this before a setting changes.
    void interrupt();
    /// The learner has been given taps, for this turn and offset.
    void trust_taps(T turn = 1, std::optional<T> offset = {});

    /// For the next output.
    T turn() const
    {
        return d_block.filled > 0 ? d_stream.turns[d_stream.position] : d_link.front.turn;
    }
    T offset() const { return d_link.front.offset(); }
    uint64_t divergences() const { return d_link.lock.status.divergences; }
    link_status status() const;
    std::vector<link_status> take_lock_changes() { return std::exchange(d_lock_changes, {}); }

private:
    void go(stage next, int64_t since);
    stage step(const report<T>& done);
    stage obey(const report<T>& done);
    bool is_false_start(const report<T>& done);
    void judge_lock();

    void enter(const symbol_span<T>& span, bool adapts);
    void open_block(uint64_t known_left);
    size_t block_length(bool moves) const;
    void admit(symbol_range range, const symbol_span<T>& span, size_t offset);
    bool glance();
    void finish_block(bool ends_known);

    const std::unique_ptr<learner<T>> d_filter;
    record<T>& d_stream;
    std::vector<gauge<T>> d_gauges;
    link<T> d_link;
    fitting_stage<T> d_fitting;
    following_stage<T> d_following;
    searching_stage<T> d_searching;

    /// Symbols of one kind. Pilots are part of a run of data.
    struct {
        link_state kind = link_state::idle;
        bool adapts = false, is_open = false; ///< open: known, and not yet ended
        uint64_t length = 0;
        bool starts = false;
        int64_t probed_start = -1; ///< a start that interrupted a working link
        float error_before = 0;
    } d_run;

    struct {
        size_t length = 0, filled = 0, measured = 0;
        bool ends_known = false;
        evidence<T> facts, latest;
    } d_block;

    stage d_last_active = stage::idle; ///< the stage of the last block that was not idle
    size_t d_unusable = 0;             ///< symbols in a row
    bool d_start_was_false = false;
    std::vector<link_status> d_lock_changes;
};

} // namespace gr::adapteq::kernel
