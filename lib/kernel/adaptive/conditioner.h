// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/learner.h"
#include "kernel/adaptive/window.h"
#include "kernel/dsp/tracker.h"

namespace gr::adapteq::kernel {

/// Gain, carrier, DC offset and impulse screen: all that stands between the samples and a filter.
template <class T>
class conditioner
{
public:
    explicit conditioner(learner<T>& filter) : d_filter(filter), d_stream(filter.stream) {}

    T turn = 1; ///< at the start of the open block
    tracker carrier{1}, gain{0.01f};
    input_level level;

    T offset() const { return d_offset; }
    float frequency() const { return d_filter.tracks_carrier ? carrier.slope() : 0; }

    /// Takes the offset out of the new samples, and screens them.
    void admit(symbol_range range, bool screens)
    {
        if (d_offset != T())
            math().subtract(d_stream.fresh_sample(range.first), range.count * d_stream.sps,
                            d_offset);
        math().screen(range, screens ? outlier_power() : max_sample_power);
    }

    /// Takes more DC out, also from the samples that are kept.
    void shift_offset(T change)
    {
        if (change == T())
            return;
        d_offset += change;
        const size_t count = d_stream.window * d_stream.sps + d_stream.line;
        math().subtract(d_stream.fresh_sample(d_stream.position) - count, count, change);
        d_drift = d_drift_weight = d_drift_variance = 0;
    }

    /// Takes the level from these symbols alone, and screens them by it.
    void measure_level(symbol_range range)
    {
        level.restart(present_powers(d_stream, range));
        math().screen(range, outlier_power());
    }

    /// Follows the level. Returns whether it has leapt, in which case the block is screened again.
    bool watch_level(symbol_range block)
    {
        const float power = math().input_power(block, level.ceiling());
        const bool leapt = level.power() == 0 || power > 3 * level.power();
        if (leapt)
            measure_level(block);
        else if (power > silence_power)
            level.observe(power);
        return leapt;
    }

    /// A long line always holds some peak, so the screen yields until half the symbols pass.
    void suit_screen(float usable_share)
    {
        d_outlier_ratio = std::clamp(d_outlier_ratio * (1.125f - usable_share / 4), 5.0f, 1e4f);
    }

    /// Writes the turns of past symbols as if gain and frequency had been steady, ending at `last`.
    void rewrite_turns(symbol_range range, T last, float slope)
    {
        for (int64_t k = range.first; k < range.end(); k += longest_block)
            math().ramp({k, std::min<size_t>(longest_block, range.end() - k)},
                        last * phasor<T>(slope * int(k - range.end())), 0, slope);
    }

    /// Moves the turn over a block, by readings of its phase and gain if there are any.
    void advance(size_t count, std::optional<reading> phase, std::optional<reading> size)
    {
        const auto step = [&](tracker& loop, std::optional<reading> given) {
            return given ? loop.observe(count, given->value, given->variance) : loop.coast(count);
        };
        if (d_filter.tracks_carrier)
            turn = product(turn, phasor<T>(step(carrier, phase)));
        if (size)
            turn *= 1 + std::clamp(step(gain, size), -0.5f, 0.5f);
        else if (gain.slope() != 0)
            gain.restart(0, 1e-3f);
    }

    /// Sums the errors' DC until it is beyond doubt, so that a signal without any is left alone.
    void watch_offset(const evidence<T>& block)
    {
        const float size = std::sqrt(power_of(turn));
        const float kept = d_drift_weight > 4096 ? 0.5f : 1;
        d_drift = kept * d_drift + block.drift / size;
        d_drift_weight = kept * d_drift_weight + block.weight;
        d_drift_variance = kept * d_drift_variance + block.scatter;
        if (d_filter.removes_offset && d_drift_weight > 2 * d_stream.line + 32 &&
            power_of(d_drift) > 25 * d_drift_variance)
            shift_offset(d_filter.offset_for(d_drift / (d_drift_weight * size)));
    }

private:
    meter<T>& math() const { return *d_filter.arithmetic; }
    float outlier_power() const
    {
        const float limit = d_outlier_ratio * level.power();
        return limit > 0 ? std::min(limit, max_sample_power) : max_sample_power;
    }

    learner<T>& d_filter;
    record<T>& d_stream;
    T d_offset = 0, d_drift = 0;
    float d_drift_weight = 0, d_drift_variance = 0, d_outlier_ratio = 5;
};

} // namespace gr::adapteq::kernel
