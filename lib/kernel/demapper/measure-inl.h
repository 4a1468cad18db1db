// SPDX-License-Identifier: GPL-3.0-or-later
// A batch's distances to the points, and what follows from them alone. A lane is a symbol.
#if defined(ADAPTEQ_DEMAPPER_MEASURE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_DEMAPPER_MEASURE_INL_H
#undef ADAPTEQ_DEMAPPER_MEASURE_INL_H
#else
#define ADAPTEQ_DEMAPPER_MEASURE_INL_H
#endif

#include "kernel/demapper/loops.h"
#include "kernel/dsp/slicer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::demapping {

using integers = hn::RebindToSigned<tag>;

/// Returns the least distance to 2^Bits points, and lowers `least[b][v]` to that of the points
/// whose b-th lowest bit is v. Halving takes 3 comparisons a point, however many bits there are.
template <int Bits, class Distance>
HWY_INLINE reals search(int first, const Distance& distance, reals (*least)[2])
{
    if constexpr (Bits == 0) {
        return distance(first);
    } else {
        const reals zeros = search<Bits - 1>(first, distance, least);
        const reals ones = search<Bits - 1>(first + (1 << (Bits - 1)), distance, least);
        least[Bits - 1][0] = hn::Min(least[Bits - 1][0], zeros);
        least[Bits - 1][1] = hn::Min(least[Bits - 1][1], ones);
        return hn::Min(zeros, ones);
    }
}

/// Sets the margins of `bits`, which number the `points`, and adds the distance to the errors.
/// The search is unrolled over the lowest `Bits`, up to 4, and loops over the others.
template <int Bits, class T, class P>
void search_all(demapper_batch<T>& batch, planar_view<P> z, const std::vector<P>& points,
                const std::vector<int>& bits)
{
    if constexpr (Bits < 4)
        if (bits.size() > Bits)
            return search_all<Bits + 1>(batch, z, points, bits);
    const int num_high = Bits < 4 ? 0 : bits.size() - Bits;
    float* margins[labels<T>::most_bits];
    for (size_t b = 0; b < bits.size(); ++b)
        margins[b] = batch.margins[bits[bits.size() - 1 - b]];
    const P* const first = points.data();
    [[maybe_unused]] const float* const powers = batch.points->powers.data();
    for (size_t i = 0, count = batch.count; i < count; i += lanes) {
        reals low[4][2], high[labels<T>::most_bits - 4][2], nearest = all(1e37f);
        for (int b = 0; b < Bits; ++b)
            low[b][0] = low[b][1] = nearest;
        for (int b = 0; b < num_high; ++b)
            high[b][0] = high[b][1] = nearest;
        // In the plane, |z - s|^2 less |z|^2 takes half the operations.
        const numbers<P> symbols = load(z + i);
        [[maybe_unused]] const numbers<P> turned = times(symbols, all(-2.0f));
        const auto distance = [&](int index) HWY_ATTR {
            const numbers<P> point = all(first[index]);
            if constexpr (is_complex<P>)
                return plus_product(plus_product(all(powers[index]), turned.real, point.real),
                                    turned.imag, point.imag);
            else
                return power(subtract(symbols, point));
        };
        for (int group = 0; group < 1 << num_high; ++group) {
            const reals least = search<Bits>(group << Bits, distance, low);
            nearest = hn::Min(nearest, least);
            for (int b = 0; b < num_high; ++b)
                high[b][group >> b & 1] = hn::Min(high[b][group >> b & 1], least);
        }
        if constexpr (is_complex<P>)
            nearest = hn::Max(add(nearest, power(symbols)), all(0.0f));
        store(add(load(batch.errors + i), nearest), batch.errors + i);
        for (int b = 0; b < Bits; ++b)
            store(subtract(low[b][0], low[b][1]), margins[b] + i);
        for (int b = 0; b < num_high; ++b)
            store(subtract(high[b][0], high[b][1]), margins[Bits + b] + i);
    }
}

template <class T>
void measure(demapper_batch<T>& batch, float gain)
{
    const size_t count = batch.count, end = whole_vectors(count);
    const planar_view<T> z = batch.z.at(0);
    const T remote = batch.remote;
    std::fill(batch.symbols + count, batch.symbols + end, T(NAN));
    for (size_t i = 0; i < end; i += lanes) {
        const numbers<T> symbols = load_values(batch.symbols + i);
        const numbers<T> scaled = times(symbols, all(1 / gain));
        const mask is_present = hn::And(hn::Le(power(symbols), all(max_sample_power)),
                                        hn::Lt(power(scaled), all(power_of(remote))));
        store(choose(is_present, scaled, all(remote)), z + i);
        store(all(0.0f), batch.errors + i);
    }
    z.set(end, remote);

    const labels<T>& points = *batch.points;
    if (points.has_axis_bits)
        for (const int axis : {0, 1})
            search_all<0>(batch, planar_view<float>{z.real + axis * z.plane, 0},
                          points.levels[axis], points.axis_bits[axis]);
    else
        search_all<0>(batch, z, points.points, points.all_bits);

    for (size_t i = 0; batch.num_data < count && i < count; i += lanes) {
        const numbers<T> known = load_values(batch.known + i);
        store(choose(is_finite(known), power(subtract(load(z + i), known)), load(batch.errors + i)),
              batch.errors + i);
    }
}

/// Turns by the golden angle, which spread any run of symbols evenly.
inline planar_view<std::complex<float>> jumbling_turns()
{
    static planar<std::complex<float>> turns = [] {
        planar<std::complex<float>> values(batch_size);
        for (size_t i = 0; i < batch_size; ++i)
            values.set(i, std::complex<float>(std::polar(1.0, M_PI * (3 - std::sqrt(5)) * i)));
        return values;
    }();
    return turns.at(0);
}

template <class T>
float calm(const demapper_batch<T>& batch, float variance)
{
    size_t count = 0;
    for (size_t i = 0; i < batch.count; i += lanes)
        count += hn::CountTrue(tag(), hn::Lt(load(batch.errors + i), all(variance)));
    return float(count) / batch.count;
}

template <class T>
float contrast(demapper_batch<T>& batch)
{
    const alphabet<T>& points = batch.points->symbols;
    const planar_view<T> z = batch.z.at(0);
    const auto turns = jumbling_turns();
    const float cap = power_of(points.min_distance()) / 2;
    reals sum = all(0.0f), squares = sum;
    for (size_t i = 0; i < batch.count; i += lanes) {
        // Jumbling leaves noise and a spinning constellation as they are.
        const complexes turn = load(turns + i);
        numbers<T> jumbled;
        if constexpr (is_complex<T>)
            jumbled = times(load(z + i), turn);
        else
            jumbled = plus_product(times(load(z + i), turn.real), load(z + i + 1), turn.imag);
        const reals errors = load(batch.errors + i);
        const reals others = power(subtract(jumbled, nearest_point(points, jumbled)));
        reals gain = subtract(hn::Min(others, all(cap)), hn::Min(errors, all(cap)));
        if (batch.num_data < batch.count)
            gain = where(hn::Not(is_finite(load_values(batch.known + i))), gain);
        sum = add(sum, gain);
        squares = plus_product(squares, gain, gain);
    }
    return total(sum) / std::sqrt(total(squares) + 1e-6f * cap * cap);
}

/// Continues both ends with the mean of the values there.
inline void pad_ends(float* values, size_t count, size_t reach)
{
    const size_t used = std::min(count, reach);
    std::fill_n(values - reach, reach, std::accumulate(values, values + used, 0.0f) / used);
    std::fill_n(values + count, reach + max_lanes,
                std::accumulate(values + count - used, values + count, 0.0f) / used);
}

template <class T>
void find_contexts(demapper_batch<T>& batch, float variance)
{
    // Errors count by their logarithm beyond this many times the background, so that one impulse
    // does not pass for a burst, nor the swings of coloured Gaussian noise for either.
    constexpr float knee = 5;
    constexpr int reach = demapper_batch<T>::reach;
    alignas(64) float storage[2][batch_size + 3 * max_lanes];
    float *const logs = storage[0] + max_lanes, *const excess = storage[1] + max_lanes;

    const alphabet<T>& points = batch.points->symbols;
    const planar_view<T> z = batch.z.at(0);
    const reals cap = all(points.power()), scale = all(1 / (knee * variance));
    const size_t count = batch.count;
    reals most_excess = all(0.0f);
    for (size_t i = 0; i < count; i += lanes) {
        const reals errors = load(batch.errors + i);
        const reals ratio =
            hn::Min(times(errors, scale), all(demapper_noise::largest_error / knee));
        // A float's bits are its logarithm, straight between the powers of 2.
        const reals bits = hn::ConvertTo(tag(), hn::BitCast(integers(), add(ratio, all(1.0f))));
        store(plus_product(all(-127.0f), bits, all(0x1p-23f)), logs + i);
        store(hn::Clamp(subtract(errors, power(load(z + i))), hn::Neg(cap), cap), excess + i);
        most_excess = hn::Max(most_excess, load(excess + i));
    }
    pad_ends(logs, count, reach);

    for (size_t i = 0; i < count; i += lanes) {
        // Each step away from the symbol halves the weight.
        reals level = add(load(logs + i - 1), load(logs + i + 1));
        for (int step = 2; step <= reach; ++step)
            level =
                plus_product(add(load(logs + i - step), load(logs + i + step)), level, all(2.0f));
        const reals context = hn::Min(times(level, all(1.0f / ((1 << reach) - 1))),
                                      all(demapper_noise::num_contexts - 1.0f));
        store(hn::ConvertTo(tag(), hn::ConvertTo(integers(), context)), batch.contexts + i);
    }

    const reals faded = all(1e-3f * power_of(points.min_distance()));
    if (hn::AllTrue(tag(), hn::Le(most_excess, all(0.0f))))
        return;
    pad_ends(excess, count, reach);
    for (size_t i = 0; i < count; i += lanes) {
        reals silence = load(excess + i);
        for (int step = 1; step <= reach; ++step)
            silence = add(silence, add(load(excess + i - step), load(excess + i + step)));
        store(choose(hn::Gt(silence, faded), all(-1.0f), load(batch.contexts + i)),
              batch.contexts + i);
    }
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::demapping
HWY_AFTER_NAMESPACE();

#endif
