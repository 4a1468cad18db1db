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

/*!
 * Equalizes `count` symbols from place `first` of the group's tile.
 *
 * Window is 0 if it is not known when compiling. One pass over the taps both applies an update
 * and computes the next output, so the last update is applied by a pass of its own.
 */
template <class Rule, size_t Window>
void run_lanes(const bank_state& bank, stream_group& group, size_t first, size_t count,
               lane_row* outputs)
{
    const size_t window = Window ? Window : bank.window, num_taps = bank.num_taps;
    const float kernel_size = bank.settings.kernel_size.value_or(1);
    const reals gain = all(Rule::gain(*bank.settings.step_size, kernel_size, window));
    const kernel_shape kernel(kernel_size);
    const reals zero = all(0.0f), one = all(1.0f), limit = all(max_sample_power);
    lane_row* const taps = group.taps.data();

    constexpr size_t most = Window ? Window : max_window;
    reals past[group_vectors][most], factors[group_vectors][most], due[group_vectors][most];
    for (size_t v = 0; v < group_vectors; ++v) {
        for (size_t j = 0; j < window; ++j) {
            past[v][j] = load(group.past_errors[j].lane + v * lanes);
            due[v][j] = zero;
        }
        window_factors<Rule, float>(past[v], window, gain, kernel, factors[v]);
    }

    for (size_t k = first;; ++k) {
        const bool done = k == first + count;
        lane_row* const line = group.samples.data() + k + window;
        mask present[group_vectors];
        reals sums[group_vectors];
        for (size_t v = 0; v < group_vectors; ++v) {
            float* const newest = line[num_taps - 1].lane + v * lanes;
            present[v] = hn::Le(power(load(newest)), limit);
            store(where(present[v], load(newest)), newest);
            sums[v] = zero;
        }
        for (size_t i = 0; i < num_taps; ++i)
            for (size_t v = 0; v < group_vectors; ++v) {
                reals tap = load(taps[i].lane + v * lanes);
                for (size_t j = 0; j < window; ++j)
                    tap = plus_product(tap, due[v][j], load((line + i - 1 - j)->lane + v * lanes));
                store(tap, taps[i].lane + v * lanes);
                sums[v] = plus_product(sums[v], tap, load(line[i].lane + v * lanes));
            }
        if (done)
            break;

        for (size_t v = 0; v < group_vectors; ++v) {
            const size_t lane = v * lanes;
            const reals countdown = subtract(load(group.spoilt_for.lane + lane), one);
            const reals spoilt = choose(present[v], hn::Max(countdown, zero), all(float(num_taps)));
            store(spoilt, group.spoilt_for.lane + lane);
            const reals known = load(group.reference[k].lane + lane);
            const mask has_known = hn::Le(power(known), limit);
            const mask usable = hn::And(has_known, hn::Eq(spoilt, zero));

            const reals error = subtract(where(has_known, known), sums[v]);
            store(where(is_finite(sums[v]), sums[v]), outputs[k].lane + lane);
            store(error, group.errors[k].lane + lane);
            advance_window<Rule, float>(error, past[v], window, gain, kernel, factors[v]);
            if (HWY_UNLIKELY(!hn::AllTrue(tag(), usable)))
                for (size_t j = 0; j < window; ++j) {
                    past[v][j] = where(usable, past[v][j]);
                    factors[v][j] = where(usable, factors[v][j]);
                }
            for (size_t j = 0; j < window; ++j)
                due[v][j] = factors[v][j];
        }
    }
    for (size_t v = 0; v < group_vectors; ++v)
        for (size_t j = 0; j < window; ++j)
            store(past[v][j], group.past_errors[j].lane + v * lanes);
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive
HWY_AFTER_NAMESPACE();

#endif
