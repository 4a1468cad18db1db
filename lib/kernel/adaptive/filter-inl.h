// SPDX-License-Identifier: GPL-3.0-or-later
// Filtering with fixed taps.
#if defined(ADAPTEQ_FILTER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_FILTER_INL_H
#undef ADAPTEQ_FILTER_INL_H
#else
#define ADAPTEQ_FILTER_INL_H
#endif

#include "kernel/adaptive/engine.h"
#include "kernel/dsp/products-inl.h"
#include "kernel/dsp/slicer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

/// A filter on its stream.
template <class T>
struct filter_view {
    record<T>& stream;
    filter_taps<T>& taps;

    planar_view<T> forward_taps() const { return taps.values.at(0); }
    planar_view<T> feedback_taps() const { return taps.values.at(taps.forward_size); }
    planar_view<T> delay_line(int64_t k) const
    {
        return stream.samples.at(stream.newest_sample(k) + 1 - taps.forward_size);
    }
    planar_view<T> feedback_line(int64_t k) const
    {
        return stream.desired.at(k - taps.feedback_size);
    }
};

/// The nearest point as sent, to outputs that all have the scrambler values given.
template <class T, class Scrambler>
HWY_INLINE numbers<T> decide(record<T>& stream, numbers<T> y, Scrambler values_of)
{
    const alphabet<T>& points = *stream.judge->points;
    if (!stream.scrambler)
        return nearest_point(points, y);
    const numbers<T> scrambler = values_of(*stream.scrambler);
    return times(nearest_point(points, times_conj(y, scrambler)), scrambler);
}

/// Symbol k's desired value, stored and in every lane.
template <class T>
HWY_INLINE numbers<T> desired_for(record<T>& stream, int64_t k, numbers<T> y)
{
    if (stream.known[k] >= 0)
        return all(stream.desired[k]);
    const numbers<T> point =
        decide(stream, y, [&](auto& values) HWY_ATTR { return all(values[k]); });
    stream.desired.set(k, first_lane(point));
    return point;
}

template <class T>
HWY_INLINE numbers<T> with_feedback(const filter_view<T>& view, int64_t k, numbers<T> y)
{
    const planar_view<T> taps = view.feedback_taps(), line = view.feedback_line(k);
    const size_t size = view.taps.feedback_size;
    if (size > max_lanes)
        return add(y, dot(taps, line, size));
    // One by one, only the last product waits for the last decision.
    for (size_t i = size - view.taps.num_feedback; i < size; ++i)
        y = plus_product(y, all(taps[i]), all(line[i]));
    return y;
}

template <class T>
HWY_INLINE void set_errors(record<T>& stream, symbol_range range)
{
    for (int64_t k = range.first; k < range.end(); k += lanes)
        store(subtract(load(stream.desired.at(k)), load(stream.outputs.at(k))),
              stream.errors.at(k));
}

template <class T>
HWY_INLINE void filter_forward(const filter_view<T>& view, symbol_range range)
{
    const filter_taps<T>& taps = view.taps;
    convolve(view.forward_taps(), taps.forward_size, taps.forward_size - taps.num_forward,
             view.delay_line(range.first), view.stream.sps, range.count,
             view.stream.forward.at(range.first));
}

template <class T>
void filter(const filter_view<T>& view, symbol_range range)
{
    record<T>& stream = view.stream;
    const bool has_feedback = view.taps.num_feedback > 0;
    filter_forward(view, range);
    for (int64_t k = range.first; k < range.end(); k += lanes) {
        const numbers<T> y = times(load(stream.forward.at(k)), load(stream.turns.at(k)));
        store(y, stream.forward.at(k));
        if (has_feedback)
            continue;
        const numbers<T> decision =
            decide(stream, y, [&](auto& values) HWY_ATTR { return load(values.at(k)); });
        const mask is_data = hn::Lt(load(stream.known.at(k)), all(0.0f));
        const numbers<T> desired = choose(is_data, decision, load(stream.desired.at(k)));
        store(y, stream.outputs.at(k));
        store(desired, stream.desired.at(k));
        store(subtract(desired, y), stream.errors.at(k));
    }
    if (!has_feedback)
        return;
    for (int64_t k = range.first; k < range.end(); ++k) {
        const numbers<T> y = with_feedback(view, k, all(stream.forward[k]));
        stream.outputs.set(k, first_lane(y));
        desired_for(stream, k, y);
    }
    set_errors(stream, range);
}

/// The constant-modulus error, scaled to act like a distance. Points on a line are also drawn to
/// the line on which the outputs lie, or two delayed copies at right angles would do as well.
template <class T>
void filter_blindly(const filter_view<T>& view, symbol_range block)
{
    record<T>& stream = view.stream;
    filter_forward(view, block);
    numbers<T> squares = all(T());
    for (int64_t k = block.first; k < block.end(); k += lanes) {
        const numbers<T> y = times(load(stream.forward.at(k)), load(stream.turns.at(k)));
        store(y, stream.forward.at(k));
        const mask counted = hn::And(hn::Gt(load(stream.usable.at(k)), all(0.0f)),
                                     hn::FirstN(tag(), block.end() - k));
        squares = add(squares, where(counted, times(y, y)));
    }
    const gauge<T>& judge = *stream.judge;
    const T mirror = is_complex<T> && judge.is_line ? phasor<T>(std::arg(total(squares))) : 0;
    for (int64_t k = block.first; k < block.end(); k += lanes) {
        const numbers<T> y = load(stream.forward.at(k));
        numbers<T> error = times(y, minus_product(all(0.5f), power(y), all(0.5f / judge.modulus)));
        if (mirror != T())
            error = add(error, times(subtract(times_conj(all(mirror), y), y), all(0.5f)));
        store(error, stream.errors.at(k));
    }
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
