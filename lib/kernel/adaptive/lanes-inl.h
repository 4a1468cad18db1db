// SPDX-License-Identifier: GPL-3.0-or-later
// The published rules with one stream to a lane.
#if defined(ADAPTEQ_ADAPTIVE_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_LANES_INL_H
#undef ADAPTEQ_ADAPTIVE_LANES_INL_H
#else
#define ADAPTEQ_ADAPTIVE_LANES_INL_H
#endif

#include "kernel/adaptive/bank_state.h"
#include "kernel/adaptive/rules-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive {

inline constexpr size_t group_vectors = group_width / lanes;

/// Copies a matrix so that rows become columns; strides are in floats.
HWY_INLINE void transpose(const float* from, size_t from_stride, size_t rows, size_t columns,
                          float* to, size_t to_stride)
{
    size_t whole_rows = 0, whole_columns = 0;
#if HWY_TARGET != HWY_SCALAR
    const hn::Full128<float> d;
    whole_rows = rows / 4 * 4;
    whole_columns = columns / 4 * 4;
    for (size_t r = 0; r < whole_rows; r += 4)
        for (size_t c = 0; c < whole_columns; c += 4) {
            const auto row = [&](size_t i) HWY_ATTR {
                return hn::LoadU(d, from + (r + i) * from_stride + c);
            };
            const auto low02 = hn::InterleaveLower(d, row(0), row(2));
            const auto low13 = hn::InterleaveLower(d, row(1), row(3));
            const auto high02 = hn::InterleaveUpper(d, row(0), row(2));
            const auto high13 = hn::InterleaveUpper(d, row(1), row(3));
            float* const corner = to + c * to_stride + r;
            hn::StoreU(hn::InterleaveLower(d, low02, low13), d, corner);
            hn::StoreU(hn::InterleaveUpper(d, low02, low13), d, corner + to_stride);
            hn::StoreU(hn::InterleaveLower(d, high02, high13), d, corner + 2 * to_stride);
            hn::StoreU(hn::InterleaveUpper(d, high02, high13), d, corner + 3 * to_stride);
        }
#endif
    for (size_t r = 0; r < rows; ++r)
        for (size_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c)
            to[c * to_stride + r] = from[r * from_stride + c];
}

/// Applies the update that is due for the last symbol and returns this symbol's output.
template <size_t Window>
HWY_INLINE reals update_and_filter(lane_row* taps, size_t num_taps, const lane_row* line,
                                   size_t lane, const reals* due, size_t window)
{
    // With a short window the earlier samples stay in registers.
    reals earlier[2] = {load((line - 1)->lane + lane), load((line - window)->lane + lane)};
    reals sum = all(0.0f), other_sum = sum;
#pragma GCC unroll 4
    for (size_t i = 0; i < num_taps; ++i) {
        reals tap = load(taps[i].lane + lane);
        for (size_t j = 0; j < window; ++j)
            tap = plus_product(tap, due[j],
                               Window ? earlier[j] : load((line + i - 1 - j)->lane + lane));
        store(tap, taps[i].lane + lane);
        earlier[1] = std::exchange(earlier[0], load(line[i].lane + lane));
        sum = std::exchange(other_sum, plus_product(sum, tap, earlier[0]));
    }
    return add(sum, other_sum);
}

/// Zeroes missing values and marks the streams that may learn. Returns whether a missing sample
/// is in any delay line.
inline bool mend_gaps(stream_group& group, size_t num_taps, float* newest, const float* known,
                      lane_row& desired, lane_row& usable)
{
    bool any_spoilt = false;
    for (size_t lane = 0; lane < group_width; ++lane) {
        size_t& spoilt_for = group.spoilt_for[lane];
        spoilt_for -= spoilt_for > 0;
        if (is_missing(newest[lane])) {
            newest[lane] = 0;
            spoilt_for = num_taps;
        }
        desired.lane[lane] = is_missing(known[lane]) ? 0 : known[lane];
        usable.lane[lane] = spoilt_for == 0 && !is_missing(known[lane]);
        any_spoilt |= spoilt_for > 0;
    }
    return any_spoilt;
}

/// Equalizes `count` symbols from place `first` of the group's tile. Window is 1, 2 or 0 for any.
template <class Rule, size_t Window>
void run_lanes(const bank_state& bank, stream_group& group, size_t first, size_t count,
               lane_row* outputs)
{
    const size_t window = Window ? Window : bank.window, num_taps = bank.num_taps;
    const size_t vectors = (group.num_streams + lanes - 1) / lanes;
    const float kernel_size = bank.settings.kernel_size.value_or(1);
    const reals gain = all(Rule::gain(*bank.settings.step_size, kernel_size, window));
    const kernel_shape kernel(kernel_size);
    const reals zero = all(0.0f), limit = all(max_sample_power);
    lane_row* const taps = group.taps.data();
    lane_row* const lines = group.samples.data() + window;
    const lane_row* const reference = group.reference.data();

    constexpr size_t most = Window ? Window : max_window;
    reals past[group_vectors][most], factors[group_vectors][most];
    for (size_t v = 0; v < vectors; ++v) {
        for (size_t j = 0; j < window; ++j)
            past[v][j] = load(group.past_errors[j].lane + v * lanes);
        window_factors<Rule, float>(past[v], window, gain, kernel, factors[v]);
    }

    const reals nothing_due[most] = {};
    lane_row desired, usable;
    bool any_spoilt = true;
    for (size_t k = first; k < first + count; ++k) {
        float* const newest = lines[k + num_taps - 1].lane;
        const float* const known = reference[k].lane;
        reals total_power = zero;
        for (size_t lane = 0; lane < group_width; lane += lanes)
            total_power =
                add(total_power, add(power(load(newest + lane)), power(load(known + lane))));
        const bool has_gaps = any_spoilt || !hn::AllTrue(tag(), hn::Le(total_power, limit));
        if (HWY_UNLIKELY(has_gaps))
            any_spoilt = mend_gaps(group, num_taps, newest, known, desired, usable);

        // All vectors filter and then all weigh, so that their waits overlap.
        for (size_t v = 0, lane = 0; v < vectors; ++v, lane += lanes) {
            const reals y = update_and_filter<Window>(
                taps, num_taps, lines + k, lane, k == first ? nothing_due : factors[v], window);
            store(where(is_finite(y), y), outputs[k].lane + lane);
            store(subtract(load((has_gaps ? desired.lane : known) + lane), y),
                  group.errors[k].lane + lane);
        }
        for (size_t v = 0; v < vectors; ++v)
            advance_window<Rule, float>(load(group.errors[k].lane + v * lanes), past[v], window,
                                        gain, kernel, factors[v]);

        for (size_t v = 0; HWY_UNLIKELY(has_gaps) && v < vectors; ++v)
            for (size_t j = 0; j < window; ++j) {
                const mask learns = hn::Gt(load(usable.lane + v * lanes), zero);
                past[v][j] = where(learns, past[v][j]);
                factors[v][j] = where(learns, factors[v][j]);
            }
    }

    for (size_t v = 0; v < vectors; ++v) {
        update_and_filter<Window>(taps, num_taps, lines + first + count, v * lanes, factors[v],
                                  window);
        for (size_t j = 0; j < window; ++j)
            store(past[v][j], group.past_errors[j].lane + v * lanes);
    }
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive
HWY_AFTER_NAMESPACE();

#endif
