// SPDX-License-Identifier: GPL-3.0-or-later
// Work on a block of symbols with fixed taps, one symbol to a lane.
#if defined(ADAPTEQ_ADAPTIVE_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_BLOCK_INL_H
#undef ADAPTEQ_ADAPTIVE_BLOCK_INL_H
#else
#define ADAPTEQ_ADAPTIVE_BLOCK_INL_H
#endif

#include "kernel/adaptive/angles.h"
#include "kernel/adaptive/engine.h"
#include "kernel/adaptive/rules-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive {

/// The usable symbols in the vector at `offset` of a block.
template <class T>
HWY_INLINE mask usable_at(workspace<T>& data, symbol_range block, size_t offset)
{
    return hn::And(hn::Gt(load(data.usable.at(block.first + offset)), all(0.0f)),
                   hn::FirstN(tag(), block.count - std::min(offset, block.count)));
}

template <class T>
HWY_INLINE void set_errors(workspace<T>& data, symbol_range range)
{
    for (size_t k = range.first; k < range.end(); k += lanes)
        store(subtract(load(data.desired.at(k)), load(data.outputs.at(k))), data.errors.at(k));
}

/// The forward taps' outputs, four symbols at a time so that they share each load of the taps.
template <class T>
HWY_INLINE void convolve(workspace<T>& data, symbol_range range)
{
    const planar_view<T> taps = data.taps.at(0), outputs = data.forward_outputs.at(0);
    const size_t size = data.forward_size, sps = data.sps;
    for (size_t k = range.first; k < range.end(); k += 4) {
        const planar_view<T> line = data.delay_line(k);
        numbers<T> sums[4] = {all(T()), all(T()), all(T()), all(T())};
        for (size_t i = 0; i < size; i += lanes) {
            const numbers<T> weights = load(taps + i);
            for (size_t j = 0; j < 4; ++j)
                sums[j] = plus_product(sums[j], weights, load(line + (j * sps + i)));
        }
        for (size_t j = 0; j < 4; ++j)
            outputs.set(k + j, total(sums[j]));
    }
}

template <class T>
void filter(workspace<T>& data, symbol_range range, bool decide)
{
    convolve(data, range);
    for (size_t k = range.first; k < range.end(); k += lanes) {
        numbers<T> y = load(data.forward_outputs.at(k));
        if (data.turning) {
            y = times(y, load(data.ramp.at(k - data.ramp_origin)));
            store(y, data.forward_outputs.at(k));
        }
        store(y, data.outputs.at(k));
        if (decide)
            store(nearest_point(data.points, y), data.desired.at(k));
    }
    for (size_t k = range.first; data.num_feedback > 0 && k < range.end(); ++k) {
        const numbers<T> y =
            add(all(data.outputs[k]),
                dot(data.taps.at(data.forward_size), data.feedback_line(k), data.feedback_size));
        data.outputs.set(k, first_lane(y));
        if (decide)
            data.desired.set(k, first_lane(nearest_point(data.points, y)));
    }
    set_errors(data, range);
}

template <class T>
block_statistics measure(workspace<T>& data, symbol_range block, float error_level)
{
    const float radius = data.points.min_distance() / 2;
    const reals one = all(1.0f), limit = all(radius * radius);
    reals usable = all(0.0f), above = usable, hopeless = usable, errors = usable, outputs = usable;
    for (size_t i = 0; i < block.count; i += lanes) {
        const size_t k = block.first + i;
        const mask counted = usable_at(data, block, i);
        const reals error = where(counted, power(load(data.errors.at(k))));
        const reals half_symbol = times(power(load(data.desired.at(k))), all(0.5f));
        usable = add(usable, where(counted, one));
        above = add(above, where(hn::Gt(error, all(error_level)), one));
        const mask fits = hn::Le(power(load(data.errors.at(k))), half_symbol);
        hopeless = add(hopeless, where(hn::AndNot(fits, hn::FirstN(tag(), block.count - i)), one));
        errors = add(errors, choose(hn::Lt(error, limit), error, limit));
        outputs = add(outputs, where(counted, power(load(data.forward_outputs.at(k)))));
    }
    return {total(usable), total(above), total(errors), total(outputs), total(hopeless)};
}

template <class T>
float clipped_input_power(workspace<T>& data, symbol_range block, float ceiling)
{
    const float* const powers = data.fresh_powers(block);
    const size_t count = block.count * data.sps;
    reals sum = all(0.0f);
    for (size_t i = 0; i < count; i += lanes) {
        const reals sample = load(powers + i);
        const mask present = hn::And(hn::FirstN(tag(), count - i), is_finite(sample));
        sum = add(sum, where(present, hn::Min(sample, all(ceiling))));
    }
    return total(sum) / int(count);
}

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
