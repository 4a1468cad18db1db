// SPDX-License-Identifier: GPL-3.0-or-later
// One self-tuned or blind step on a whole block, one symbol to a lane.
#if defined(ADAPTEQ_DESCENT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_DESCENT_INL_H
#undef ADAPTEQ_DESCENT_INL_H
#else
#define ADAPTEQ_DESCENT_INL_H
#endif

#include "kernel/adaptive/filter-inl.h"
#include "kernel/adaptive/rules-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

/// The rule's pull on a vector of a block's errors, with unit gain for small errors.
template <class Rule, class T>
HWY_INLINE numbers<T> block_influence(const filter_view<T>& view, symbol_range block, size_t offset,
                                      const block_rates<T>& rates)
{
    record<T>& stream = view.stream;
    const int64_t k = block.first + offset;
    const numbers<T> error = load(stream.errors.at(k));
    if (!Rule::has_kernel) {
        // Nothing else would keep an impulse that is too small for the screen from the taps.
        return where(hn::Lt(power(error), all(power_of(2 * rates.kernel_size))), error);
    }
    if (!Rule::on_differences || rates.blind)
        return influence<Rule>(error, all(1.0f), kernel_shape(rates.kernel_size));

    // The difference of two errors has twice their power.
    const kernel_shape kernel(rates.kernel_size * 1.41421356f);
    const int reach = std::min<int>(view.taps.window, max_lanes) - 1;
    numbers<T> sum = all(T());
    for (int lag = -reach; lag <= reach; ++lag) {
        if (lag == 0)
            continue;
        const reals place = hn::Iota(tag(), float(int(offset) + lag));
        const mask inside =
            hn::And(hn::Ge(place, all(0.0f)), hn::Lt(place, all(float(int(block.count)))));
        const mask paired = hn::And(inside, hn::Gt(load(stream.usable.at(k + lag)), all(0.0f)));
        const numbers<T> difference = subtract(error, load(stream.errors.at(k + lag)));
        sum = add(sum, where(paired, influence<Rule>(difference, all(0.5f / reach), kernel)));
    }
    return sum;
}

/// Sets `sums` to the sum of factors[k] * conj(line k) and returns its power.
template <class T>
HWY_INLINE float gradient(planar_view<T> factors, size_t count, planar_view<T> first_line,
                          size_t stride, size_t size, size_t used, planar_view<T> sums)
{
    reals energy = all(0.0f);
    for (size_t i = 0; i < size; i += lanes) {
        const numbers<T> sum =
            where(lanes_from(i, size - used), correlate(factors, 1, first_line + i, stride, count));
        store(sum, sums + i);
        energy = add(energy, power(sum));
    }
    return total(energy);
}

template <class Rule, class T>
void descend(const filter_view<T>& view, symbol_range block, const block_rates<T>& rates)
{
    record<T>& stream = view.stream;
    filter_taps<T>& taps = view.taps;
    for (int64_t k = block.first; k < block.end(); k += lanes)
        store(minus_product(load(stream.errors.at(k)), load(stream.forward.at(k)),
                            all(rates.turn_error)),
              stream.errors.at(k));

    // Each line is scaled to unit power, so that one step suits any input level.
    const float forward_scale = 1 / std::sqrt(rates.input_power);
    const float feedback_scale = rates.blind ? 0 : 1 / std::sqrt(stream.judge->points->power());
    alignas(64) float storage[4 * longest_block];
    const planar_view<T> forward{storage, longest_block};
    const planar_view<T> feedback{storage + 2 * longest_block, longest_block};
    reals gainable = all(0.0f);
    for (size_t i = 0; i < whole_vectors(block.count); i += lanes) {
        const int64_t k = block.first + i;
        const mask usable = hn::And(hn::Gt(load(stream.usable.at(k)), all(0.0f)),
                                    hn::Not(lanes_from(i, block.count)));
        const numbers<T> pull = where(usable, block_influence<Rule>(view, block, i, rates));
        gainable = add(gainable, where(usable, overlap(pull, load(stream.errors.at(k)))));
        store(times(pull, all(feedback_scale)), feedback + i);
        store(where(usable, times_conj(times(pull, all(forward_scale)), load(stream.turns.at(k)))),
              forward + i);
    }
    float energy = gradient(forward, block.count, view.delay_line(block.first), stream.sps,
                            taps.forward_size, taps.num_forward, taps.movement.at(0));
    if (taps.num_feedback > 0)
        energy +=
            gradient(feedback, block.count, view.feedback_line(block.first), 1, taps.feedback_size,
                     taps.num_feedback, taps.movement.at(taps.forward_size));

    // The first bound (Polyak's) keeps the step stable however coloured the input is.
    const float step =
        std::min(total(gainable) / energy, rates.step / int(taps.num_forward + taps.num_feedback));
    if (!(step > 0 && energy > 0 && energy < 1e30f)) {
        taps.movement.clear();
        return;
    }
    for (size_t i = 0; i < taps.values.size(); i += lanes) {
        const reals scale = all(step * (i < taps.forward_size ? forward_scale : feedback_scale));
        store(add(load(taps.values.at(i)), times(load(taps.movement.at(i)), scale)),
              taps.values.at(i));
    }
}

template <class T>
float agreement(filter_taps<T>& taps)
{
    reals energy = all(0.0f), along = all(0.0f);
    for (size_t i = 0; i < taps.forward_size; i += lanes) {
        const numbers<T> moved = load(taps.movement.at(i));
        energy = add(energy, power(moved));
        along = add(along, overlap(moved, load(taps.trend.at(i))));
    }
    const float length = std::sqrt(total(energy));
    if (!(length > 0 && length < INFINITY))
        return 0;
    for (size_t i = 0; i < taps.forward_size; i += lanes) {
        const numbers<T> trend = load(taps.trend.at(i));
        const numbers<T> direction = times(load(taps.movement.at(i)), all(1 / length));
        store(add(trend, times(subtract(direction, trend), all(0.125f))), taps.trend.at(i));
    }
    return total(along) / length;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
