// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/record.h"
#include "kernel/dsp/recursive_least_squares.h"

#include <array>
#include <memory>

namespace gr::adapteq::kernel {

inline constexpr int max_window = 64;

/// A filter's taps, oldest sample first after zeros that pad them to whole vectors: the forward
/// taps, then the feedback taps.
template <class T>
struct filter_taps {
    filter_taps(size_t num_forward, size_t num_feedback, size_t window)
        : num_forward(num_forward), num_feedback(num_feedback), window(window)
    {
    }

    const size_t num_forward, num_feedback, window;
    const size_t forward_size = whole_vectors(num_forward);
    const size_t feedback_size = whole_vectors(num_feedback);

    planar<T> values{forward_size + feedback_size};
    planar<T> movement{values.size()}; ///< the direction of the last step
    planar<T> trend{forward_size};     ///< its running mean

    /// What a published rule remembers, newest first, and its updates that `values` still lack.
    std::array<T, max_window> past_errors{};
    std::array<T, 3> pending{};
    std::optional<recursive_least_squares<T>> solver;

    /// Where tap i of the user's order is stored.
    size_t slot(size_t i) const
    {
        return i < num_forward ? forward_size - 1 - i : values.size() - 1 - (i - num_forward);
    }
};

/// The published rule's step, or for a recursive rule one minus the forgetting factor.
struct symbol_rates {
    float step;
    float kernel_size;
    float gain_kernel_size; ///< the size in the published rule's constant factor
    bool turning;           ///< whether the turns differ from 1
};

/// One normalised step on a whole block.
template <class T>
struct block_rates {
    float step;
    float kernel_size;
    float input_power; ///< behind the turn
    T turn_error;      ///< the control mends this part of the errors
    bool blind;
};

/// A linear filter's arithmetic under one rule, in one instruction set.
template <class T>
class engine
{
public:
    static std::unique_ptr<engine> make(const std::string& rule, record<T>& stream,
                                        filter_taps<T>& taps);
    virtual ~engine() = default;

    /// Computes outputs, decisions and errors with the taps as they are.
    virtual void filter(symbol_range range) = 0;
    /// The same with the published update after every symbol, all of which must be usable.
    virtual void adapt_each(symbol_range range, bool decide, const symbol_rates& rates) = 0;
    /// Adds the updates that adapt_each() has put off to `taps`.
    virtual void add_pending(planar<T>& taps, int64_t next_symbol) = 0;

    /// Computes the forward taps' outputs, and errors that need no decisions.
    virtual void filter_blindly(symbol_range block) = 0;
    virtual void descend(symbol_range block, const block_rates<T>& rates) = 0;
    /// How far, from -1 to 1, the last movement follows the trend. Updates the trend.
    virtual float agreement() = 0;
};

} // namespace gr::adapteq::kernel
