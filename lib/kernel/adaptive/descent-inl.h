// SPDX-License-Identifier: GPL-3.0-or-later
// One self-tuned or blind step on a whole block, one symbol to a lane.
#if defined(ADAPTEQ_ADAPTIVE_DESCENT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_DESCENT_INL_H
#undef ADAPTEQ_ADAPTIVE_DESCENT_INL_H
#else
#define ADAPTEQ_ADAPTIVE_DESCENT_INL_H
#endif

#include "kernel/adaptive/block-inl.h"
#include "kernel/adaptive/rules-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive {

template <class T>
HWY_INLINE reals blind_part(reals part, reals other, const blind_target<T>& target,
                            const typename blind_target<T>::axis& axis)
{
    const reals pull = minus_product(all(axis.linear), power(part), all(axis.cubic));
    return times(part, minus_product(pull, power(other), all(target.cross)));
}

template <class T>
void use_blind_errors(workspace<T>& data, symbol_range block, const blind_target<T>& target)
{
    for (size_t k = block.first; k < block.end(); k += lanes) {
        const numbers<T> u = times(load(data.outputs.at(k)), all(target.frame));
        numbers<T> error;
        if constexpr (is_complex<T>)
            error = {blind_part(u.real, u.imag, target, target.real),
                     blind_part(u.imag, u.real, target, target.imag)};
        else
            error = blind_part(u, all(0.0f), target, target.real);
        store(times_conj(error, all(target.frame)), data.errors.at(k));
    }
}

/// The rule's pull on each symbol of a block, with unit gain for small errors.
template <class Rule, class T>
HWY_INLINE numbers<T> block_influence(workspace<T>& data, symbol_range block, size_t offset,
                                      const block_rates& rates)
{
    const size_t k = block.first + offset;
    const numbers<T> error = load(data.errors.at(k));
    if (!Rule::has_kernel) {
        // Nothing else would keep an impulse that is too small for screen() from the taps.
        const float limit = 2 * rates.kernel_size;
        return where(hn::Lt(power(error), all(limit * limit)),
                     influence<Rule>(error, all(1.0f), kernel_shape(rates.kernel_size)));
    }
    if (!Rule::on_differences || rates.blind)
        return influence<Rule>(error, all(1.0f), kernel_shape(rates.kernel_size));

    // The difference of two errors has twice their power.
    const kernel_shape kernel(rates.kernel_size * 1.41421356f);
    const int reach = std::min(data.window, block_length / 2) - 1;
    numbers<T> sum = all(T());
    for (int lag = -reach; lag <= reach; ++lag) {
        if (lag == 0)
            continue;
        const reals place = hn::Iota(tag(), float(int(offset) + lag));
        const mask inside =
            hn::And(hn::Ge(place, all(0.0f)), hn::Lt(place, all(float(int(block.count)))));
        const mask paired = hn::And(inside, hn::Gt(load(data.usable.at(k + lag)), all(0.0f)));
        const numbers<T> difference = subtract(error, load(data.errors.at(k + lag)));
        sum = add(sum, where(paired, influence<Rule>(difference, all(0.5f / reach), kernel)));
    }
    return sum;
}

/// Sets `sums` to the sum of factors[k] * conj(line k) and returns its power.
template <class T>
HWY_INLINE float correlate(planar_view<T> factors, size_t count, planar_view<T> first_line,
                           size_t stride, size_t size, size_t used, planar_view<T> sums)
{
    reals energy = all(0.0f);
    for (size_t i = 0; i < size; i += lanes) {
        numbers<T> parts[4] = {all(T()), all(T()), all(T()), all(T())};
        for (size_t k = 0; k < count; k += 4)
            for (size_t j = 0; j < 4; ++j)
                parts[j] = plus_conj_product(parts[j], all(factors[k + j]),
                                             load(first_line + ((k + j) * stride + i)));
        const numbers<T> sum = where(lanes_from(i, size - used),
                                     add(add(parts[0], parts[1]), add(parts[2], parts[3])));
        store(sum, sums + i);
        energy = add(energy, power(sum));
    }
    return total(energy);
}

template <class Rule, class T>
void descend(workspace<T>& data, symbol_range block, const block_rates& rates)
{
    // Each line is scaled to unit power, so that one step suits any input level.
    const float forward_scale = 1 / std::sqrt(rates.input_power);
    const float feedback_scale = rates.blind ? 0 : 1 / std::sqrt(data.points.power());

    alignas(32) float storage[4 * calm_block_length];
    const planar_view<T> forward{storage, calm_block_length};
    const planar_view<T> feedback{storage + 2 * calm_block_length, calm_block_length};
    reals gainable = all(0.0f);
    for (size_t i = 0; i < whole_vectors(block.count); i += lanes) {
        const mask usable = usable_at(data, block, i);
        numbers<T> pull = where(usable, block_influence<Rule>(data, block, i, rates));
        gainable =
            add(gainable, where(usable, overlap(pull, load(data.errors.at(block.first + i)))));
        store(times(pull, all(feedback_scale)), feedback + i);
        if (data.turning)
            pull = times_conj(pull, load(data.ramp.at(i)));
        store(times(pull, all(forward_scale)), forward + i);
    }
    float energy = correlate(forward, block.count, data.delay_line(block.first), data.sps,
                             data.forward_size, data.num_forward, data.movement.at(0));
    if (data.num_feedback > 0)
        energy +=
            correlate(feedback, block.count, data.feedback_line(block.first), 1, data.feedback_size,
                      data.num_feedback, data.movement.at(data.forward_size));

    // The second bound (Polyak's) keeps the step stable however coloured the input is.
    const float step =
        std::min(total(gainable) / energy, rates.step / int(data.num_forward + data.num_feedback));
    if (!(step > 0 && energy > 0 && energy < 1e30f)) {
        data.movement.clear();
        return;
    }
    for (size_t i = 0; i < data.taps.size(); i += lanes) {
        const reals scale = all(step * (i < data.forward_size ? forward_scale : feedback_scale));
        store(add(load(data.taps.at(i)), times(load(data.movement.at(i)), scale)), data.taps.at(i));
    }
}

template <class T>
float agreement(workspace<T>& data)
{
    reals energy = all(0.0f), along = all(0.0f);
    for (size_t i = 0; i < data.forward_size; i += lanes) {
        const numbers<T> moved = load(data.movement.at(i));
        energy = add(energy, power(moved));
        along = add(along, overlap(moved, load(data.trend.at(i))));
    }
    const float length = std::sqrt(total(energy));
    const bool moved = length > 0 && length < INFINITY;
    const float inverse = moved ? 1 / length : 0;
    for (size_t i = 0; i < data.forward_size; i += lanes) {
        const numbers<T> trend = load(data.trend.at(i));
        const numbers<T> direction = times(load(data.movement.at(i)), all(inverse));
        if (moved)
            store(add(trend, times(subtract(direction, trend), all(0.125f))), data.trend.at(i));
        store(all(T()), data.movement.at(i));
    }
    return moved ? total(along) * inverse : 0;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive
HWY_AFTER_NAMESPACE();

#endif
