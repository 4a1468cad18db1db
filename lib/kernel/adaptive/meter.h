// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/record.h"

#include <memory>

namespace gr::adapteq::kernel {

/// What some symbols say of the link: counts and sums over the usable ones.
template <class T>
struct evidence {
    float usable = 0;
    float above = 0;  ///< errors whose power exceeds the level asked for
    float misfit = 0; ///< see gauge
    float error = 0;  ///< |error|^2, each limited to the decision radius
    float power = 0;  ///< of the forward outputs
    // In these, each symbol has a weight that falls with its error.
    float weight = 0;
    float energy = 0;  ///< |reference|^2
    float scatter = 0; ///< |weight * error|^2
    T lead = 0;        ///< error * conj(reference)
    T drift = 0;       ///< error * conj(turn)

    evidence operator+(const evidence& more) const
    {
        return {usable + more.usable, above + more.above,     misfit + more.misfit,
                error + more.error,   power + more.power,     weight + more.weight,
                energy + more.energy, scatter + more.scatter, lead + more.lead,
                drift + more.drift};
    }

    float mean_misfit() const { return usable > 0 ? misfit / usable : INFINITY; }
    /// The turn lacks a factor of one plus this.
    T turn_error() const { return energy > 0 ? lead / energy : 0; }
};

/// What to measure against.
struct yardstick {
    float level;        ///< for evidence::above
    float reach;        ///< the error power at which a symbol's weight ends
    float misfit_scale; ///< multiplies the error power first
    bool known_only = false;
};

/// The control's arithmetic on a record, in one instruction set. Each call covers many symbols.
template <class T>
class meter
{
public:
    static std::unique_ptr<meter> make(record<T>& stream);
    virtual ~meter() = default;

    /// Copies values; a missing one becomes zero with infinite power.
    virtual void split(const T* values, size_t count, planar_view<T> parts, float* powers) = 0;
    /// Copies values out, no larger than `limit`; one that is not finite becomes zero.
    virtual void join(planar_view<T> parts, size_t count, T* values, float limit = INFINITY) = 0;
    /// Subtracts an offset from the samples that are present.
    virtual void subtract(int64_t first_sample, size_t count, T offset) = 0;
    /// Copies samples times a factor, with zeros for those above the limit and up to a whole
    /// vector. Returns whether none was above.
    virtual bool copy_blanked(int64_t first_sample, size_t count, T factor, float power_limit,
                              planar_view<T> to) = 0;
    /// Sets the turns to turn * (1 + growth * i) * exp(j * frequency * i), up to the range's end.
    virtual void ramp(symbol_range range, T turn, float growth, float frequency) = 0;
    /// Marks as usable the symbols that are not missing, and have no sample above the limit.
    virtual void screen(symbol_range range, float power_limit) = 0;

    virtual evidence<T> measure(symbol_range range, const yardstick& against) = 0;
    /// The mean power of the samples that came in, each limited to the ceiling.
    virtual float input_power(symbol_range range, float ceiling) = 0;
    /// Whether the 32 symbols before `end` repeat, with a period of at most 32, but for errors.
    virtual bool repeats(int64_t end) = 0;
};

} // namespace gr::adapteq::kernel
