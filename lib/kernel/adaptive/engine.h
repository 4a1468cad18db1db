// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/blind_target.h"
#include "kernel/adaptive/workspace.h"

#include <memory>

namespace gr::adapteq::kernel {

/// Counts and sums over a block.
struct block_statistics {
    float usable = 0;
    float above_level = 0;  ///< usable errors whose power exceeds the level asked for
    float error_power = 0;  ///< of usable symbols, each limited to the decision radius
    float output_power = 0; ///< of usable symbols, from the forward taps alone
    float hopeless = 0;     ///< errors that are almost as large as their symbols, or larger
};

struct phase_reading {
    float angle = 0;  ///< by which the output should turn
    float belief = 0; ///< 0 if the outputs match the symbols no better than by chance, up to 1
    float trust = 0;  ///< the belief, times the usable share of a block
};

/// The published rule's step, or for a recursive rule one minus the forgetting factor.
struct symbol_rates {
    float step;
    float kernel_size;
    float gain_kernel_size; ///< the size in the published rule's constant factor
};

/// One normalised step on a whole block.
struct block_rates {
    float step;
    float kernel_size;
    float input_power;
    bool blind;
};

/// The arithmetic on a workspace, in one instruction set. Each call covers many symbols.
template <class T>
class engine
{
public:
    static std::unique_ptr<engine> make(const std::string& rule, workspace<T>& data);
    virtual ~engine() = default;

    /// Copies values; a missing one becomes zero with infinite power.
    virtual void split(const T* values, size_t count, planar_view<T> parts, float* powers) = 0;
    /// Copies values out; one that is not finite becomes zero.
    virtual void join(planar_view<T> parts, size_t count, T* values) = 0;

    /// A symbol is usable if it is not missing and no sample in its delay line is above the
    /// limit. Returns whether all are.
    virtual bool screen(symbol_range range, float power_limit) = 0;

    /// Computes outputs and errors with the taps as they are.
    virtual void filter(symbol_range range, bool decide) = 0;
    /// The same with an update after every symbol. A gradient rule needs them all usable.
    virtual void adapt_each(symbol_range range, bool decide, const symbol_rates& rates) = 0;
    /// Adds the updates that adapt_each() has put off to `taps`.
    virtual void add_pending(planar<T>& taps, size_t next_symbol) = 0;

    virtual block_statistics measure(symbol_range block, float error_level) = 0;
    virtual float clipped_input_power(symbol_range block, float ceiling) = 0;
    virtual phase_reading phase_error(symbol_range block, float kernel_size) = 0;
    /// Leaves in the errors what turning by that angle would not mend.
    virtual void discount_phase(symbol_range block, float angle) = 0;
    virtual void use_blind_errors(symbol_range block, const blind_target<T>& target) = 0;
    virtual void descend(symbol_range block, const block_rates& rates) = 0;
    /// How far, from -1 to 1, this block's movement follows the trend. Updates the trend.
    virtual float agreement() = 0;
    virtual void set_ramp(float frequency) = 0;
    /// Multiplies the forward taps, and their trend.
    virtual void scale_taps(T factor) = 0;
};

} // namespace gr::adapteq::kernel
