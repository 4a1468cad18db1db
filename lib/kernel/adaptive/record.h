// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/history.h"
#include "kernel/dsp/gauge.h"
#include "kernel/frame/span.h"

namespace gr::adapteq::kernel {

/// Consecutive symbols, by the number of their output.
struct symbol_range {
    int64_t first;
    size_t count;
    int64_t end() const { return first + int64_t(count); }
};

/// Symbols between two steps of the control. A longer block than the usual is still measured in
/// parts of that length, so that a jump shows soon.
inline constexpr size_t shortest_block = 8, short_block = 16, usual_block = 32, longest_block = 128;

/*!
 * The recent stream: what came in, and what was made of each symbol.
 *
 * Every equalizer computes turn * filter(samples). The control owns the turn, which holds gain
 * and carrier, and takes the DC offset out of the samples. Vector loops may write past a range.
 */
template <class T>
struct record {
    /// Keeps `window` symbols, each with a line of `line` samples and `feedback` symbols.
    record(size_t sps, size_t line, size_t feedback, size_t window)
        : sps(sps), line(line), window(window), past(window + longest_block + feedback),
          samples(past * sps + line + max_lanes, future * sps + max_lanes),
          powers(past * sps + line + max_lanes, future * sps + max_lanes)
    {
    }

    static constexpr size_t future = symbol_kernel<T>::max_batch + 2 * longest_block;

    const size_t sps, line, window, past;
    /// A symbol is made of the `reach` samples that end `lag` before its newest.
    size_t reach = line, lag = 0;
    int64_t position = 0, samples_taken = 0;

    planar_history<T> samples;
    history<float> powers; ///< of the samples; infinite where one is missing, which is then zero

    planar_history<T> turns{past, future};
    planar_history<T> forward{past, future}; ///< the part of the output that the turn scales
    planar_history<T> outputs{past, future};
    planar_history<T> desired{past, future}; ///< what the output should have been
    planar_history<T> errors{past, future};
    history<float> known{past, future};  ///< a known symbol's power, infinite if missing; data: -1
    history<float> usable{past, future}; ///< 1, or 0 if an impulse or a missing value has a part
    std::optional<planar_history<T>> scrambler;
    bool has_gaps = false; ///< whether the last screening found any symbol unusable

    /// What a wrong turn shows against: `forward` aims at the least error, `desired` at no bias.
    planar_history<T>* reference = &forward;
    const gauge<T>* judge = nullptr; ///< for the latest symbols
    int64_t judged_since = 0;

    bool is_known(int64_t k) const { return known[k] >= 0 && known[k] < INFINITY; }
    int64_t newest_sample(int64_t symbol) const { return symbol * int64_t(sps); }
    /// The first of the samples that came in for this symbol.
    int64_t fresh_sample(int64_t symbol) const { return newest_sample(symbol - 1) + 1; }
    symbol_range latest(size_t count) const { return {position - int64_t(count), count}; }

    /// Makes room for a batch.
    void make_room()
    {
        samples.move_to(samples_taken);
        powers.move_to(samples_taken);
        // The open block's turns lie ahead.
        turns.move_to(position, longest_block + 1);
        for (planar_history<T>* items : {&forward, &outputs, &desired, &errors})
            items->move_to(position);
        known.move_to(position);
        usable.move_to(position);
        if (scrambler)
            scrambler->move_to(position);
    }
};

} // namespace gr::adapteq::kernel
