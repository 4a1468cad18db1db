// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/meter.h"

#include <utility>

namespace gr::adapteq::kernel {

/// The control's states; docs/self-tuning.md draws them.
enum class stage {
    idle,      ///< outside any frame
    fitting,   ///< known symbols are coming in, and the filter is fitted to them
    following, ///< the filter fits, and is kept fitting
    searching, ///< it does not: it is held, while other gains and blind taps are tried
    manual,    ///< a published rule runs with the user's step
};

/// Some symbols of a span, and where their outputs go.
template <class T>
struct task {
    symbol_range range;
    const symbol_span<T>& span;
    size_t offset; ///< of the range in the span, and in the outputs
    void* const* outputs;
    stage state;
    bool adapts;
    float kernel_size, error_variance;
    float limit; ///< of an output's magnitude

    template <class Item>
    Item* port(size_t index, size_t width = 1) const
    {
        return outputs[index] ? static_cast<Item*>(outputs[index]) + offset * width : nullptr;
    }
};

/// What a fit to known symbols says of the link.
template <class T>
struct fitted {
    T turn;          ///< for the next symbol
    float frequency; ///< of the turn
    T offset;        ///< DC that is still in the samples
    float error;     ///< the mean error power to expect
    bool explains;   ///< the known symbols, clearly better than guessing
    bool is_ample;   ///< enough was known for following to take over
};

/// What the control knows of a block that may be learnt from.
template <class T>
struct lesson {
    float kernel_size;
    float input_power; ///< behind the turn
    T turn_error;
    bool moves_taps; ///< false if the block would mislead them
};

/// The part of an equalizer that the control drives: a filter, and the ways to learn it.
template <class T>
class learner
{
public:
    learner(size_t sps, size_t line, size_t feedback, size_t window)
        : stream(sps, line, feedback, window), arithmetic(meter<T>::make(stream))
    {
    }
    learner(const learner&) = delete;
    virtual ~learner() = default;

    record<T> stream;
    const std::unique_ptr<meter<T>> arithmetic;

    bool tracks_carrier = is_complex<T>, removes_offset = true;
    /// With feedback or a trellis, decisions can fit each other when there is no signal.
    bool can_explain_silence = false;
    /// Errors are judged as if their power were this much larger.
    float misfit_scale = 1;
    /// What replaying a symbol costs, beside running one and learning from it.
    float replay_cost = 0.2f;
    size_t most_symbols = 32;  ///< that it can learn from at once
    size_t ample_symbols = 64; ///< known ones, for a fit after which it can follow

    /// Computes and writes outputs.
    virtual void run(const task<T>& work) = 0;
    /// Completes the record of a block that has been run.
    virtual void conclude(symbol_range) {}
    /// Makes the record of the latest symbols again, with the turns that it now holds.
    virtual void replay(symbol_range range) = 0;

    /// The taps as they are now are those that the next fits have to beat.
    virtual void begin_fits() {}
    /// Fits the known symbols. Unless it must, having no taps, it changes nothing for a fit that
    /// explains fewer than these nats.
    virtual std::optional<fitted<T>> fit(symbol_range window, bool must, float nats) = 0;
    virtual void learn(symbol_range block, const lesson<T>& facts) = 0;
    /// Whether the taps are still so rough that even doubtful decisions improve them.
    virtual bool is_young() const { return false; }
    /// What to take out of the samples, so that turn * filter(samples) rises by turn * error.
    virtual T offset_for(T error) const { return -error; }

    /// Blind taps are learnt beside the usual ones, for samples at the constellation's power.
    virtual void restart_blind_taps() = 0;
    virtual void learn_blindly(symbol_range, float /*step*/) {}
    /// Puts the blind taps in use, and the usual ones aside. Doing so twice undoes it.
    virtual void swap_taps() = 0;
    /// There are no usual taps, so the blind ones make the output.
    virtual void copy_blind_taps() = 0;
    /// The taps in use were not fitted, and little is known of them.
    virtual void accept_taps() = 0;

    /// Whether a published rule is to run, in place of all the above.
    virtual bool is_manual(link_state) const { return false; }
    virtual bool needs_error_scale() const { return true; }
    /// Moves a turn into the taps.
    virtual void absorb(T) {}
    /// Looks at a published rule's block, and says whether its taps had diverged and are reset.
    virtual bool has_diverged(symbol_range, const evidence<T>&) { return false; }
    /// Known symbols have begun. Resets a published rule that could not learn from them.
    virtual bool review(symbol_range, float /*earlier_error*/, bool /*was_locked*/)
    {
        return false;
    }

protected:
    /// What a known symbol counts in a fit. A long 0101 would else outweigh the sync word behind
    /// it.
    float novelty(int64_t k, symbol_range window)
    {
        const int64_t end = std::min(std::max(k / 8 * 8 + 24, window.first + 64), window.end());
        if (std::exchange(d_tested, end) != end)
            d_novelty = arithmetic->repeats(end) ? 0.03f : 1;
        return d_novelty;
    }

private:
    int64_t d_tested = -1;
    float d_novelty = 1;
};

} // namespace gr::adapteq::kernel
