// SPDX-License-Identifier: GPL-3.0-or-later
// Reading the carrier's phase from a block, and turning outputs and taps by it.
#if defined(ADAPTEQ_ADAPTIVE_CARRIER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_CARRIER_INL_H
#undef ADAPTEQ_ADAPTIVE_CARRIER_INL_H
#else
#define ADAPTEQ_ADAPTIVE_CARRIER_INL_H
#endif

#include "kernel/dsp/angles.h"
#include "kernel/adaptive/block-inl.h"
#include "kernel/adaptive/rules-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive {

template <class T>
phase_reading phase_error(workspace<T>& data, symbol_range block, float kernel_size)
{
    const kernel_shape kernel(kernel_size);
    numbers<T> sum = all(T());
    reals lengths = all(0.0f), usable = all(0.0f);
    for (size_t i = 0; i < block.count; i += lanes) {
        const numbers<T> y = load(data.forward_outputs.at(block.first + i));
        const numbers<T> error = load(data.errors.at(block.first + i));
        const reals weight = gaussian_rule::weigh(all(1.0f), power(error), kernel);
        const numbers<T> term = times_conj(times(add(y, error), weight), y);
        const mask counted = hn::And(usable_at(data, block, i), is_finite(power(term)));
        sum = add(sum, where(counted, term));
        lengths = add(lengths, where(counted, hn::Sqrt(power(term))));
        usable = add(usable, where(counted, all(1.0f)));
    }
    if (total(lengths) == 0)
        return {};
    const T mean = total(sum) / total(lengths);
    // A faint output says little about the phase.
    const float count = std::min(total(usable), 2 * total(lengths) / data.points.power());
    const float belief = std::clamp(3 * (power_of(mean) - 0.1f - 2.5f / (count + 1)), 0.0f, 1.0f);
    return {angle_of(mean), belief, belief * count / int(std::max(block.count, block_length))};
}

template <class T>
void discount_phase(workspace<T>& data, symbol_range block, float angle)
{
    const numbers<T> back = all(phasor<T>(-angle));
    for (size_t k = block.first; k < block.end(); k += lanes) {
        const numbers<T> y = load(data.forward_outputs.at(k));
        store(subtract(times(add(y, load(data.errors.at(k))), back), y), data.errors.at(k));
    }
}

template <class T>
void set_ramp(workspace<T>& data, float frequency)
{
    if constexpr (is_complex<T>) {
        // Within one vector the angle stays below 0.7, where these series are exact in float.
        const reals angle = times(hn::Iota(tag(), 0.0f), all(frequency));
        reals cosine = all(1.0f), sine = cosine;
        for (const float n : {7.0f, 5.0f, 3.0f, 1.0f}) {
            cosine = minus_product(all(1.0f), cosine, times(power(angle), all(1 / (n * (n + 1)))));
            sine =
                minus_product(all(1.0f), sine, times(power(angle), all(1 / ((n + 1) * (n + 2)))));
        }
        const complexes stride = all(phasor<T>(frequency * lanes));
        complexes turn{cosine, times(sine, angle)};
        for (size_t i = 0; i < calm_block_length; i += lanes, turn = times(turn, stride))
            store(turn, data.ramp.at(i));
    }
}

template <class T>
void scale_taps(workspace<T>& data, T factor)
{
    const numbers<T> turn = all(factor / std::sqrt(power_of(factor)));
    for (size_t i = 0; i < data.forward_size; i += lanes) {
        store(times(load(data.taps.at(i)), all(factor)), data.taps.at(i));
        store(times(load(data.trend.at(i)), turn), data.trend.at(i));
    }
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive
HWY_AFTER_NAMESPACE();

#endif
