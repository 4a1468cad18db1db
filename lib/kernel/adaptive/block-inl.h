// SPDX-License-Identifier: GPL-3.0-or-later
// Filtering a block of symbols with fixed taps, and measuring the result.
#if defined(ADAPTEQ_ADAPTIVE_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_BLOCK_INL_H
#undef ADAPTEQ_ADAPTIVE_BLOCK_INL_H
#else
#define ADAPTEQ_ADAPTIVE_BLOCK_INL_H
#endif

#include "kernel/adaptive/engine.h"
#include "kernel/dsp/slicer-inl.h"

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
HWY_INLINE numbers<T> with_feedback(workspace<T>& data, size_t k, numbers<T> y)
{
    const planar_view<T> taps = data.taps.at(data.forward_size), line = data.feedback_line(k);
    const size_t size = data.feedback_size;
    if (size > max_lanes)
        return add(y, dot(taps, line, size));
    // One by one, only the last product waits for the last decision.
    for (size_t i = size - data.num_feedback; i < size; ++i)
        y = plus_product(y, all(taps[i]), all(line[i]));
    return y;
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
        const numbers<T> y = with_feedback(data, k, all(data.outputs[k]));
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

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive
HWY_AFTER_NAMESPACE();

#endif
