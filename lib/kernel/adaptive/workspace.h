// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/frame/span.h"
#include "kernel/core/planar.h"
#include "kernel/adaptive/settings.h"
#include "kernel/dsp/alphabet.h"
#include "kernel/dsp/recursive_least_squares.h"

#include <array>

namespace gr::adapteq::kernel {

/// Symbols between two looks at the link, and between two self-tuned updates.
inline constexpr size_t block_length = 16;
/// The same while a self-tuned link hardly changes.
inline constexpr size_t calm_block_length = 32;
/// The same under a given step, where nothing is urgent.
inline constexpr size_t long_block_length = 128;
/// The training symbols that are kept to be learnt from again.
inline constexpr size_t rehearsal_length = 256;

/// Consecutive symbols, by their place in the workspace.
struct symbol_range {
    size_t first, count;
    size_t end() const { return first + count; }
};

/*!
 * The recent stream and the taps, laid out for the engine.
 *
 * Taps are stored oldest sample first, after zeros that pad them to whole vectors: the forward
 * taps, then the feedback taps. Vector loops may write past a range, where nothing is yet.
 */
template <class T>
struct workspace {
    explicit workspace(const adaptive_settings<T>& settings)
        : points(settings.link.constellation), sps(settings.link.sps), window(window_of(settings)),
          num_forward(settings.num_taps), num_feedback(settings.num_feedback_taps)
    {
        if (traits_of(settings.rule).is_recursive)
            solver.emplace(num_forward + num_feedback);
    }

    const alphabet<T> points;
    const size_t sps, window, num_forward, num_feedback;
    const size_t forward_size = whole_vectors(num_forward);
    const size_t feedback_size = whole_vectors(num_feedback);
    const size_t history = rehearsal_length + max_window + feedback_size;
    const size_t capacity = history + 3 * symbol_kernel<T>::max_batch + calm_block_length + 8;

    /// The next output, and the next sample.
    size_t position = history;
    size_t sample_position = newest_sample(history);

    planar<T> samples{newest_sample(capacity)};
    planar<float> sample_powers{samples.size()}; ///< infinite where a sample is missing
    planar<T> desired{capacity};                 ///< known or decided symbols
    planar<float> known_powers{capacity};        ///< infinite where a known symbol is missing
    planar<float> usable{capacity};              ///< the weight of a symbol in learning, 0 to 1
    planar<T> forward_outputs{capacity};         ///< the part of the output that the carrier turns
    planar<T> outputs{capacity};
    planar<T> errors{capacity};

    planar<T> taps{forward_size + feedback_size};
    planar<T> movement{taps.size()}; ///< of the taps in this block
    planar<T> trend{forward_size};   ///< a running mean of the direction of movement

    /// The carrier's turn since the start of the block at `ramp_origin`, if `turning`.
    planar<T> ramp{calm_block_length + max_lanes};
    size_t ramp_origin = 0;
    bool turning = false;

    /// What a rule remembers, newest first, and the look-ahead's updates that `taps` still lacks.
    std::array<T, max_window> past_errors{};
    std::array<T, 3> pending{};
    std::optional<recursive_least_squares<T>> solver;
    /// Brings the decisions to the input's level, so that the solver has one prior for both.
    float solver_feedback_scale = 1;

    size_t newest_sample(size_t symbol) const { return symbol * sps + forward_size - 1; }
    size_t oldest_sample(size_t symbol) const { return newest_sample(symbol) + 1 - num_forward; }
    planar_view<T> delay_line(size_t symbol) { return samples.at(symbol * sps); }
    planar_view<T> feedback_line(size_t symbol) { return desired.at(symbol - feedback_size); }

    /// The powers of the samples that arrived for these symbols.
    float* fresh_powers(symbol_range range)
    {
        return sample_powers.at(newest_sample(range.first - 1) + 1).real;
    }

    /// Where tap i of the user's order is stored.
    size_t slot(size_t i) const
    {
        return i < num_forward ? forward_size - 1 - i : taps.size() - 1 - (i - num_forward);
    }

    /// Makes room for a batch.
    void compact()
    {
        if (position + symbol_kernel<T>::max_batch + calm_block_length + 1 <= capacity)
            return;
        const size_t dropped = position - history;
        samples.keep(dropped * sps, sample_position);
        sample_powers.keep(dropped * sps, sample_position);
        for (planar<T>* line : {&desired, &forward_outputs, &outputs, &errors})
            line->keep(dropped, position);
        for (planar<float>* line : {&known_powers, &usable})
            line->keep(dropped, position);
        position -= dropped;
        sample_position -= dropped * sps;
        ramp_origin -= dropped;
    }
};

} // namespace gr::adapteq::kernel
