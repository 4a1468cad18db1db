// SPDX-License-Identifier: GPL-3.0-or-later
// The sequence detector's inner loop, with one state to a vector lane.
#include "kernel/mlse/trellis.h"

#include "kernel/core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/mlse/trellis_step.cc"
#include <hwy/foreach_target.h>

#include "kernel/core/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

/// offset + factor * rough_log(x)
HWY_INLINE reals add_scaled_log(reals offset, float factor, reals x)
{
    const tag d;
    const hn::RebindToSigned<tag> di;
    const auto bits = hn::Sub(hn::BitCast(di, x), hn::Set(di, bits_of_one));
    const auto fraction = hn::ConvertTo(d, hn::And(bits, hn::Set(di, mantissa_mask)));
    const float scale = factor * ln_2 * 0x1p-23f, bow = scale * log_bow;
    const auto bend = hn::NegMulAdd(fraction, all(bow * 0x1p-23f), all(bow));
    return hn::MulAdd(fraction, bend, hn::MulAdd(hn::ConvertTo(d, bits), all(scale), offset));
}

/// Gives each survivor its origin's filter, moved on by one input, and adds the filter's output
/// to `expected`. The input is input_of(state, the origin's output).
template <class T, class Input>
HWY_INLINE void inherit_filters(survivor_filters<T>& filters, const int32_t* origins, int states,
                                float* __restrict expected, Input input_of)
{
    const int stride = filters.stride(), size = num_parts<T> * stride;
    const planar_view<T> taps = filters.taps.at(0);
    planar_view<T> to{filters.next_sums.data(), size_t(stride)};
    for (int state = 0; state < states; ++state, to = to + size) {
        const planar_view<T> from{filters.sums.data() + origins[state] * size, size_t(stride)};
        const numbers<T> input = all(input_of(state, from[0]));
        numbers<T> sum = all(T());
#pragma GCC unroll 4
        for (int i = filters.length() - lanes; i >= 0; i -= lanes)
            store(sum = plus_product(load(from + (i + 1)), load(taps + i), input), to + i);
        const planar_view<T> sums{expected, size_t(states)};
        sums.set(state, sums[state] + first_lane(sum));
    }
    filters.sums.swap(filters.next_sums);
}

template <class T>
HWY_INLINE void inherit_memory(trellis_data<T>& data, const int32_t* origins, float* next)
{
    const int states = data.num_states;
    float* expected = next + field::expected * states;
    const float *real = next + field::innovation * states, *imag = real + states;
    if (data.predictor.length() > 0)
        inherit_filters(data.predictor, origins, states, expected, [=](int state, T predicted) {
            return predicted + from_parts<T>(real[state], imag[state]);
        });
    if (data.feedback.length() > 0) {
        const int oldest_digit = hwy::Num0BitsBelowLS1Bit_Nonzero32(states) - data.symbol_bits;
        inherit_filters(data.feedback, origins, states, expected,
                        [&](int state, T) { return data.points[origins[state] >> oldest_digit]; });
    }
}

/// The costs that do not depend on a sample's power, by whether the last one was an impulse.
struct entry_costs {
    template <class T>
    explicit entry_costs(const noise_model<T>& noise)
    {
        for (const int after : {0, 1}) {
            background[after] = noise.background_entry[after] + noise.density.background_offset;
            impulse_extra[after] =
                noise.impulse_entry[after] + noise.density.impulse_offset - background[after];
        }
    }
    float background[2], impulse_extra[2];
};

/// Updates what one vector of survivors knows of the noise, from the branches that won.
template <class T>
HWY_INLINE void remember_noise(const noise_model<T>& noise, const entry_costs& entry, reals cost,
                               reals real, reals imag, reals inverse_level, reals impulse_margin,
                               float* next, int states)
{
    const tag d;
    const auto store = [=](reals value, int row)
                           HWY_ATTR { hn::Store(value, d, next + row * states); };
    const auto is_impulse = hn::Lt(impulse_margin, hn::Zero(d));
    const auto after = [&](const float* costs) HWY_ATTR {
        return hn::IfThenElse(is_impulse, all(costs[1]), all(costs[0]));
    };

    const auto level = hn::Div(all(1.0f), inverse_level);
    auto power = hn::MulAdd(imag, imag, hn::Mul(real, real));
    if (!hn::AllFalse(d, is_impulse)) {
        const auto limit = hn::Mul(level, all(noise.remembered_impulse_power()));
        const auto kept = hn::IfThenElse(is_impulse, hn::Min(power, limit), power);
        const auto share = hn::Sqrt(hn::Div(kept, hn::Max(power, all(1e-20f))));
        real = hn::Mul(real, share);
        imag = hn::Mul(imag, share);
        power = kept;
    }
    const auto next_level =
        hn::MulAdd(level, all(noise.level_decay),
                   hn::MulAdd(power, all(noise.level_gain), all(noise.level_base)));
    store(hn::Div(all(1.0f), next_level), field::inverse_level);
    store(add_scaled_log(hn::Add(cost, after(entry.background)), num_parts<T> / 2.0f, next_level),
          field::entry_cost);
    store(after(entry.impulse_extra), field::impulse_cost);
    for (int part = 0; part < num_parts<T>; ++part) {
        store(part == 0 ? real : imag, field::innovation + part);
        store(hn::Zero(d), field::expected + part);
    }
}

/// Without memory a branch's cost depends on the sample alone, and survivors carry only a cost.
/// The commonest trellis, four points in 16 states, has its loops unrolled.
template <class T, bool has_memory, bool is_gaussian, bool is_4_by_16 = false>
void advance(trellis_data<T>& data, const T* samples, int count)
{
    const tag d;
    const hn::RebindToSigned<tag> di;
    const int states = is_4_by_16 ? 16 : data.num_states, bits = is_4_by_16 ? 2 : data.symbol_bits;
    const int branches = states << bits;
    const noise_density density = data.noise.density;
    const entry_costs entry(data.noise);
    const int32_t* origin_of = data.origin.data();
    int32_t* chosen_rows = data.chosen_origin.data();
    float* cost_rows = data.branch_cost.data();
    const unsigned row_mask = data.row_mask, cost_row_mask = data.keeps_branch_costs * row_mask;
    float *now = data.survivors.data(), *next = data.next_survivors.data();

    for (unsigned row = data.row, end = row + count; row != end; ++row, ++samples) {
        const bool present = !std::isnan(std::real(*samples));
        const T sample = present ? *samples : T(0);
        const auto presence = all(float(present));
        const float* means = data.mean.data();
        int32_t* chosen = chosen_rows + (row & row_mask) * states;
        float* kept = cost_rows + size_t(row & cost_row_mask) * branches;

        for (int state = 0; state < states; state += lanes) {
            auto best = all(HUGE_VALF);
            auto best_origin = hn::Zero(di);
            auto best_real = hn::Zero(d), best_imag = best_real;
            auto best_margin = best_real, best_inverse_level = best_real;
            for (int oldest = 0; oldest < 1 << bits; ++oldest) {
                const int branch = oldest * states + state;
                // The origins of one vector of states lie within one vector.
                const auto origin = hn::Load(di, origin_of + branch);
                const float* first = now + ((branch >> bits) & -int(lanes));
                const auto within =
                    hn::IndicesFromVec(d, hn::And(origin, hn::Set(di, int(lanes) - 1)));
                const auto of_origin = [&](int field) HWY_ATTR {
                    return hn::TableLookupLanes(hn::Load(d, first + field * states), within);
                };
                const auto error_of = [&](int part, float got) HWY_ATTR {
                    auto mean = hn::Load(d, means + part * branches + branch);
                    if constexpr (has_memory)
                        mean = hn::Add(mean, of_origin(field::expected + part));
                    return hn::NegMulAdd(mean, presence, all(got));
                };

                const auto real = error_of(0, std::real(sample));
                auto imag = hn::Zero(d), power = hn::Mul(real, real);
                if constexpr (is_complex<T>) {
                    imag = error_of(1, std::imag(sample));
                    power = hn::MulAdd(imag, imag, power);
                }
                auto background = all(entry.background[0]), inverse_level = all(1.0f);
                auto impulse = all(entry.background[0] + entry.impulse_extra[0]);
                if constexpr (has_memory) {
                    inverse_level = of_origin(field::inverse_level);
                    power = hn::Mul(power, inverse_level);
                    background = hn::Zero(d);
                    impulse = of_origin(field::impulse_cost);
                }
                impulse = hn::MulAdd(power, all(density.impulse_slope), impulse);
                const auto sharpness = all(density.sharpness);
                background = is_gaussian ? hn::MulAdd(power, sharpness, background)
                                         : add_scaled_log(background, density.tail,
                                                          hn::MulAdd(power, sharpness, all(1.0f)));
                const auto cost = hn::Add(of_origin(has_memory ? field::entry_cost : field::cost),
                                          hn::Min(background, impulse));
                hn::Store(cost, d, kept + branch);

                const auto better = hn::Lt(cost, best);
                best = hn::Min(cost, best);
                best_origin = hn::IfThenElse(hn::RebindMask(di, better), origin, best_origin);
                if constexpr (has_memory) {
                    best_real = hn::IfThenElse(better, real, best_real);
                    best_imag = hn::IfThenElse(better, imag, best_imag);
                    best_margin = hn::IfThenElse(better, hn::Sub(impulse, background), best_margin);
                    best_inverse_level = hn::IfThenElse(better, inverse_level, best_inverse_level);
                }
            }
            hn::Store(best, d, next + field::cost * states + state);
            hn::Store(best_origin, di, chosen + state);
            if constexpr (has_memory)
                remember_noise(data.noise, entry, best, best_real, best_imag, best_inverse_level,
                               best_margin, next + state, states);
        }
        if constexpr (has_memory)
            inherit_memory(data, chosen, next);
        std::swap(now, next);
    }
    data.row += count;
    if (count % 2 == 1)
        data.survivors.swap(data.next_survivors);
}

template <class T>
void advance_any(trellis_data<T>& data, const T* samples, int count)
{
    const bool is_gaussian = data.noise.density.is_gaussian();
    if (data.noise.has_memory() || data.feedback.length() > 0)
        (is_gaussian ? advance<T, true, true> : advance<T, true, false>)(data, samples, count);
    else if (data.num_states == 16 && data.symbol_bits == 2)
        (is_gaussian ? advance<T, false, true, true>
                     : advance<T, false, false, true>)(data, samples, count);
    else
        (is_gaussian ? advance<T, false, true> : advance<T, false, false>)(data, samples, count);
}
ADAPTEQ_INSTANTIATE(advance_any);

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

ADAPTEQ_EXPORT(advance_any)

template <class T>
void advance_trellis(trellis_data<T>& data, const T* samples, int count)
{
    dispatch_advance_any<T>()(data, samples, count);
}

template void advance_trellis(trellis_data<float>&, const float*, int);
template void advance_trellis(trellis_data<std::complex<float>>&, const std::complex<float>*, int);

} // namespace gr::adapteq::kernel
#endif
