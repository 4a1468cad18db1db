// SPDX-License-Identifier: GPL-3.0-or-later
// The sequence detector's inner loop, with one state to a vector lane.
#include "kernel/mlse_trellis.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/mlse_trellis_step.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// There are at least 16 states.
using state_lanes = hn::CappedTag<float, 16>;
using state_vector = hn::Vec<state_lanes>;

HWY_INLINE state_vector splat(float value) { return hn::Set(state_lanes(), value); }

/// offset + factor * rough_log(x)
HWY_INLINE state_vector add_scaled_log(state_vector offset, float factor, state_vector x)
{
    const state_lanes d;
    const hn::RebindToSigned<state_lanes> di;
    const auto bits = hn::Sub(hn::BitCast(di, x), hn::Set(di, bits_of_one));
    const auto fraction = hn::ConvertTo(d, hn::And(bits, hn::Set(di, mantissa_mask)));
    const float scale = factor * ln_2 * 0x1p-23f, bow = scale * log_bow;
    const auto bend = hn::NegMulAdd(fraction, splat(bow * 0x1p-23f), splat(bow));
    return hn::MulAdd(fraction, bend, hn::MulAdd(hn::ConvertTo(d, bits), splat(scale), offset));
}

/// Gives each survivor its origin's filter, moved on by one input.
template <class T, class Input>
HWY_INLINE void inherit_filters(survivor_filters<T>& filters, const int32_t* origins, int states,
                                survivors& next, Input input_of)
{
    const hn::CappedTag<float, survivor_filters<T>::lanes> d;
    const int length = filters.length, stride = filters.stride(), size = num_parts<T> * stride;
    const float* taps_real = filters.taps.front().data();
    const float* taps_imag = filters.taps.back().data();
    const float* sums = filters.sums.data();
    float* to = filters.next_sums.data();
    for (int state = 0; state < states; ++state, to += size) {
        const float* from = sums + origins[state] * size;
        const T input = input_of(state, from_parts<T>(from[0], from[size - stride]));
        const auto real = hn::Set(d, std::real(input)), imag = hn::Set(d, std::imag(input));
        for (int i = 0; i < length; i += hn::Lanes(d)) {
            const auto tap = hn::LoadU(d, taps_real + i);
            auto sum = hn::MulAdd(tap, real, hn::LoadU(d, from + i + 1));
            if constexpr (is_complex<T>) {
                const auto tap_imag = hn::LoadU(d, taps_imag + i);
                const auto other = hn::MulAdd(tap, imag, hn::LoadU(d, from + stride + i + 1));
                hn::StoreU(hn::MulAdd(tap_imag, real, other), d, to + stride + i);
                sum = hn::NegMulAdd(tap_imag, imag, sum);
            }
            hn::StoreU(sum, d, to + i);
        }
        for (int part = 0; part < num_parts<T>; ++part)
            next.expected[part][state] += to[part * stride];
    }
    filters.sums.swap(filters.next_sums);
}

/// Without memory a branch's cost depends on the sample alone, and survivors carry only a cost.
template <class T, bool has_memory>
void advance(trellis_data<T>& data, const T* samples, int count)
{
    const state_lanes d;
    const hn::RebindToSigned<state_lanes> di;
    const int lanes = hn::Lanes(d), states = data.num_states, bits = data.symbol_bits;
    const int branches = states << bits;
    const noise_model<T>& noise = data.noise;
    const noise_density density = noise.density;
    const float background_entry[2] = {noise.background_entry[0] + density.background_offset,
                                       noise.background_entry[1] + density.background_offset};
    const float impulse_extra[2] = {
        noise.impulse_entry[0] + density.impulse_offset - background_entry[0],
        noise.impulse_entry[1] + density.impulse_offset - background_entry[1]};
    const int32_t* origin_of = data.origin.data();
    const float* mean_real = data.mean.front().data();
    const float* mean_imag = data.mean.back().data();
    const unsigned cost_row_mask = data.keeps_branch_costs ? data.row_mask : 0;

    for (int step = 0; step < count; ++step, ++data.row) {
        survivors &now = data.now, &next = data.next;
        const bool present = !std::isnan(std::real(samples[step]));
        const T sample = present ? samples[step] : T(0);
        const auto presence = splat(present);
        const auto sample_real = splat(std::real(sample)), sample_imag = splat(std::imag(sample));
        int32_t* chosen = data.chosen_origin.data() + (data.row & data.row_mask) * states;
        float* kept = data.branch_cost.data() + size_t(data.row & cost_row_mask) * branches;
        const float* path_cost = (has_memory ? now.entry_cost : now.cost).data();

        for (int state = 0; state < states; state += lanes) {
            auto best = splat(HUGE_VALF);
            auto best_origin = hn::Zero(di);
            auto best_real = hn::Zero(d), best_imag = best_real, best_margin = best_real;
            for (int branch = state; branch < branches; branch += states) {
                // The origins of one vector of states lie within one vector.
                const auto origin = hn::LoadU(di, origin_of + branch);
                const int first = (branch >> bits) & -lanes;
                const auto within = hn::IndicesFromVec(d, hn::And(origin, hn::Set(di, lanes - 1)));
                const auto of_origin = [&](const float* values) HWY_ATTR {
                    return hn::TableLookupLanes(hn::LoadU(d, values + first), within);
                };
                const auto error_of = [&](int part, state_vector got, const float* mean) HWY_ATTR {
                    if constexpr (has_memory)
                        got = hn::NegMulAdd(of_origin(now.expected[part].data()), presence, got);
                    return hn::NegMulAdd(hn::LoadU(d, mean + branch), presence, got);
                };

                const auto real = error_of(0, sample_real, mean_real);
                auto imag = hn::Zero(d), power = hn::Mul(real, real);
                if constexpr (is_complex<T>) {
                    imag = error_of(1, sample_imag, mean_imag);
                    power = hn::MulAdd(imag, imag, power);
                }
                auto offset = splat(background_entry[0]);
                auto impulse = splat(background_entry[0] + impulse_extra[0]);
                if constexpr (has_memory) {
                    power = hn::Mul(power, of_origin(now.inverse_level.data()));
                    offset = hn::Zero(d);
                    impulse = of_origin(now.impulse_cost.data());
                }
                impulse = hn::MulAdd(power, splat(density.impulse_slope), impulse);
                const auto background = add_scaled_log(
                    offset, density.tail, hn::MulAdd(power, splat(density.sharpness), splat(1)));
                const auto cost = hn::Add(of_origin(path_cost), hn::Min(background, impulse));
                hn::StoreU(cost, d, kept + branch);

                const auto better = hn::Lt(cost, best);
                best = hn::Min(cost, best);
                best_origin = hn::IfThenElse(hn::RebindMask(di, better), origin, best_origin);
                if constexpr (has_memory) {
                    best_real = hn::IfThenElse(better, real, best_real);
                    best_imag = hn::IfThenElse(better, imag, best_imag);
                    best_margin = hn::IfThenElse(better, hn::Sub(impulse, background), best_margin);
                }
            }
            hn::StoreU(best, d, next.cost.data() + state);
            hn::StoreU(best_origin, di, chosen + state);

            if constexpr (has_memory) {
                const auto store = [&](state_vector value, std::vector<float>& to)
                                       HWY_ATTR { hn::StoreU(value, d, to.data() + state); };
                const auto is_impulse = hn::Lt(best_margin, hn::Zero(d));
                const auto after = [&](const float* costs) HWY_ATTR {
                    return hn::IfThenElse(is_impulse, splat(costs[1]), splat(costs[0]));
                };
                const auto real = hn::IfThenZeroElse(is_impulse, best_real);
                const auto imag = hn::IfThenZeroElse(is_impulse, best_imag);
                auto entry = hn::Add(best, after(background_entry));
                if (noise.has_varying_level()) {
                    const auto power = hn::MulAdd(imag, imag, hn::Mul(real, real));
                    const auto level = hn::MulAdd(
                        hn::GatherIndex(d, now.level.data(), best_origin), splat(noise.level_decay),
                        hn::MulAdd(power, splat(noise.level_gain), splat(noise.level_base)));
                    entry = add_scaled_log(entry, num_parts<T> / 2.0f, level);
                    store(level, next.level);
                    store(hn::Div(splat(1), level), next.inverse_level);
                }
                store(entry, next.entry_cost);
                store(after(impulse_extra), next.impulse_cost);
                for (int part = 0; part < num_parts<T>; ++part) {
                    store(part == 0 ? real : imag, data.innovation[part]);
                    store(hn::Zero(d), next.expected[part]);
                }
            }
        }

        if constexpr (has_memory) {
            const float *real = data.innovation[0].data(), *imag = data.innovation[1].data();
            if (data.predictor.length > 0)
                inherit_filters(data.predictor, chosen, states, next, [=](int state, T predicted) {
                    return predicted + from_parts<T>(real[state], imag[state]);
                });
            if (data.feedback.length > 0) {
                const int oldest_digit = hwy::Num0BitsBelowLS1Bit_Nonzero32(states) - bits;
                inherit_filters(data.feedback, chosen, states, next, [&](int state, T) {
                    return data.points[chosen[state] >> oldest_digit];
                });
            }
            std::swap(now, next);
        } else {
            now.cost.swap(next.cost);
        }
    }
}

template <class T>
void advance_any(trellis_data<T>& data, const T* samples, int count)
{
    (data.has_memory() ? advance<T, true> : advance<T, false>)(data, samples, count);
}

void advance_real(trellis_data<float>& data, const float* samples, int count)
{
    advance_any(data, samples, count);
}

void advance_complex(trellis_data<std::complex<float>>& data, const std::complex<float>* samples,
                     int count)
{
    advance_any(data, samples, count);
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

HWY_EXPORT(advance_real);
HWY_EXPORT(advance_complex);

template <class T>
void advance_trellis(trellis_data<T>& data, const T* samples, int count)
{
    if constexpr (is_complex<T>)
        HWY_DYNAMIC_DISPATCH(advance_complex)(data, samples, count);
    else
        HWY_DYNAMIC_DISPATCH(advance_real)(data, samples, count);
}

template void advance_trellis(trellis_data<float>&, const float*, int);
template void advance_trellis(trellis_data<std::complex<float>>&, const std::complex<float>*, int);

} // namespace gr::adapteq::kernel
#endif
