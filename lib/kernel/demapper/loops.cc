// SPDX-License-Identifier: GPL-3.0-or-later
// Learning from a batch, and weighing its bits.
#include "kernel/demapper/loops.h"

#include <cstring>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/demapper/loops.cc"
#include <hwy/foreach_target.h>

#include "kernel/demapper/measure-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::demapping {

using row = demapper_noise::row;
constexpr int num_widths = demapper_noise::num_widths;
constexpr int cell_shift = 23 - density_table::cell_bits;
constexpr int32_t bits_of_one = 0x3f800000;

/// A component of variance v has the density v^-shape exp(-shape |noise|^2 / v).
template <class T>
constexpr float shape = num_parts<T> / 2.0f;

template <class T>
float to_the_shape(float value)
{
    return is_complex<T> ? value : std::sqrt(value);
}

/// Sums over points of the likelihood, and of that times the error and the point's power.
/// A lane is a component.
struct moments {
    reals likelihood, error, power;
};

template <class P>
HWY_INLINE moments moments_of(P z, const P* points, size_t count, reals exponents)
{
    moments sums{all(0.0f), all(0.0f), all(0.0f)};
    for (const P* point = points; point < points + count; ++point) {
        const reals error = all(power_of(z - *point));
        const reals likelihood = times_exp2(tag(), all(1.0f), times(error, exponents));
        sums = {add(sums.likelihood, likelihood), plus_product(sums.error, likelihood, error),
                plus_product(sums.power, likelihood, all(power_of(*point)))};
    }
    return sums;
}

template <class T>
HWY_INLINE moments moments_of(const demapper_batch<T>& batch, size_t i, reals exponents)
{
    const T z = batch.z[i];
    const labels<T>& given = *batch.points;
    if (batch.num_data < batch.count && !is_missing(batch.known[i]))
        return moments_of(z, batch.known + i, 1, exponents);
    const auto& [across, up] = given.levels;
    if (across.empty())
        return moments_of(z, given.points.data(), given.symbols.size(), exponents);
    const moments a = moments_of<float>(std::real(z), across.data(), across.size(), exponents);
    const moments b = moments_of<float>(std::imag(z), up.data(), up.size(), exponents);
    return {times(a.likelihood, b.likelihood),
            plus_product(times(a.error, b.likelihood), b.error, a.likelihood),
            plus_product(times(a.power, b.likelihood), b.power, a.likelihood)};
}

template <class T>
void observe(const demapper_batch<T>& batch, size_t first, size_t stride, demapper_noise& model)
{
    row precisions, heights, errors{}, powers{}, received{};
    for (int k = 0; k < num_widths; ++k) {
        precisions[k] = 1 / model.widths[k];
        heights[k] = to_the_shape<T>(precisions[k]) * (k == 0 ? model.favour : 1);
    }
    const reals scale = all(-shape<T> * float(M_LOG2E) / model.variance());
    const auto add_to = [](row& sums, size_t k, reals a, reals b)
                            HWY_ATTR { store(plus_product(load(&sums[k]), a, b), &sums[k]); };

    for (size_t i = first; i < batch.count; i += stride) {
        const int context = batch.contexts[i];
        if (context < 0 || batch.errors[i] >= model.largest_error * model.variance())
            continue;
        moments sums[num_widths / lanes];
        reals priors[num_widths / lanes], evidence = all(0.0f);
        for (size_t k = 0; k < num_widths; k += lanes) {
            sums[k / lanes] = moments_of(batch, i, times(load(&precisions[k]), scale));
            priors[k / lanes] = times(load(&model.weights()[context][k]), load(&heights[k]));
            evidence = plus_product(evidence, priors[k / lanes], sums[k / lanes].likelihood);
        }
        const reals normaliser = hn::Div(all(1.0f), sum_lanes(evidence));
        for (size_t k = 0; k < num_widths; k += lanes) {
            const moments& sum = sums[k / lanes];
            const reals share = times(priors[k / lanes], normaliser);
            add_to(model.new_counts[context], k, share, sum.likelihood);
            add_to(errors, k, share, sum.error);
            add_to(powers, k, share, sum.power);
            add_to(received, k, times(share, sum.likelihood), all(power_of(batch.z[i])));
        }
        model.new_sums.count += 1;
    }

    const double gain = model.gain();
    for (int k = 0; k < num_widths; ++k) {
        model.new_sums.error += precisions[k] * errors[k] * gain * gain;
        model.new_sums.fit += precisions[k] * (received[k] + powers[k] - errors[k]) / 2 * gain;
        model.new_sums.power += precisions[k] * powers[k];
    }
}

/// Each component's density in the middle of each cell.
template <class T>
const auto& cell_densities()
{
    static const auto densities = [] {
        std::array<std::array<float, density_table::num_cells>, num_widths> values;
        for (int cell = 0; cell < density_table::num_cells; ++cell) {
            const int32_t bits = bits_of_one + (cell << cell_shift) + (1 << (cell_shift - 1));
            float middle;
            std::memcpy(&middle, &bits, sizeof bits);
            for (int k = 0; k < num_widths; ++k) {
                const float width = demapper_noise::widths[k];
                values[k][cell] =
                    std::exp(-shape<T> * (middle - 1) / width) / to_the_shape<T>(width);
            }
        }
        return values;
    }();
    return densities;
}

template <class T>
void tabulate(const demapper_noise& model, const alphabet<T>& points, density_table& table)
{
    // A wide component also reaches the symbol from the other points with the bit's value.
    row crowds;
    const float others = std::pow(points.size() / 2.0f, 1 / shape<T>) - 1;
    for (int k = 0; k < num_widths; ++k) {
        const float variance = model.variance() * model.widths[k];
        crowds[k] = to_the_shape<T>(1 + others * variance / (variance + 2 * points.power()));
    }
    const auto& densities = cell_densities<T>();
    for (int context = 0; context < model.num_contexts; ++context) {
        reals weights[num_widths];
        for (int k = 0; k < num_widths; ++k)
            weights[k] = all(model.weights()[context][k] * crowds[k]);
        for (size_t cell = 0; cell < table.num_cells; cell += lanes) {
            reals sum = all(0.0f);
            for (int k = 0; k < num_widths; ++k)
                sum = plus_product(sum, weights[k], load(&densities[k][cell]));
            store(hn::Log(tag(), sum), &table.values[context][cell]);
        }
    }
    table.version = model.version();
}

/// Highway interleaves up to four vectors, so these go as three of pairs.
template <class T>
void interleave_six(const demapper_batch<T>& batch, float* bits)
{
    alignas(64) float pairs[3][2 * batch_size];
    for (int b = 0; b < 3; ++b)
        for (size_t i = 0; i < batch.count; i += lanes)
            hn::StoreInterleaved2(load(batch.margins[2 * b] + i),
                                  load(batch.margins[2 * b + 1] + i), tag(), pairs[b] + 2 * i);
    for (size_t i = 0, count = batch.count; i < count; ++i)
        for (int b = 0; b < 3; ++b)
            std::memcpy(bits + 6 * i + 2 * b, pairs[b] + 2 * i, 2 * sizeof(float));
}

/// Puts each symbol's bits together.
template <class T>
void interleave(const demapper_batch<T>& batch, float* bits)
{
    const size_t width = batch.points->num_bits;
    if (width == 6)
        return interleave_six(batch, bits);
    for (size_t i = 0, count = batch.count; i < count; i += lanes, bits += lanes * width) {
        const auto plane = [&](int b) HWY_ATTR { return load(batch.margins[b] + i); };
        if (width == 1)
            store(plane(0), bits);
        else if (width == 2)
            hn::StoreInterleaved2(plane(0), plane(1), tag(), bits);
        else if (width == 3)
            hn::StoreInterleaved3(plane(0), plane(1), plane(2), tag(), bits);
        else if (width == 4)
            hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), tag(), bits);
        else
            for (size_t b = 0; b < width; ++b)
                for (size_t lane = 0; lane < lanes; ++lane)
                    bits[lane * width + b] = batch.margins[b][i + lane];
    }
}

/// Reads the table for each symbol of the batch, at the ratio that `ratio_at` gives a vector of.
/// Loading one by one from a list of cells is faster than the gather instructions.
template <class T, class Ratio>
HWY_INLINE void look_up(const demapper_batch<T>& batch, const density_table& table,
                        const int32_t* origins, Ratio ratio_at, float* __restrict values)
{
    alignas(64) int32_t cells[batch_size];
    const size_t end = whole_vectors(batch.count);
    const reals limit = all(demapper_noise::largest_error + 1);
    for (size_t i = 0; i < end; i += lanes) {
        const auto bits = hn::BitCast(integers(), hn::Min(ratio_at(i), limit));
        hn::Store(hn::Add(hn::Load(integers(), origins + i), hn::ShiftRight<cell_shift>(bits)),
                  integers(), cells + i);
    }
    const char* const first = reinterpret_cast<const char*>(table.values);
    for (size_t i = 0; i < end; i += max_lanes)
        for (size_t j = i; j < i + max_lanes; ++j) {
            uint32_t value;
            std::memcpy(&value, first + sizeof value * uint32_t(cells[j]), sizeof value);
            asm("" : "+r"(value)); // keeps the compiler from assembling vectors
            std::memcpy(values + j, &value, sizeof value);
        }
}

template <class T>
void weigh_by_table(demapper_batch<T>& batch, const density_table& table, float variance,
                    float* bits)
{
    alignas(64) int32_t origins[batch_size];
    alignas(64) float nearest[batch_size], bounds[batch_size], peaks[batch_size],
        others[batch_size];
    const size_t end = whole_vectors(batch.count);
    const reals scale = all(1 / variance);
    for (size_t i = 0; i < end; i += lanes) {
        const reals context = load(batch.contexts + i);
        const reals origin = plus_product(all(-float(bits_of_one >> cell_shift)),
                                          hn::Max(context, all(0.0f)), all(float(table.num_cells)));
        hn::Store(hn::ConvertTo(integers(), origin), integers(), origins + i);
        const reals ratio = plus_product(all(1.0f), load(batch.errors + i), scale);
        const mask is_usable =
            hn::And(hn::Ge(context, all(0.0f)), hn::Le(ratio, all(demapper_noise::largest_error)));
        store(ratio, nearest + i);
        store(where(is_usable, all(largest_soft_bit)), bounds + i);
    }
    look_up(
        batch, table, origins, [&](size_t i) HWY_ATTR { return load(nearest + i); }, peaks);
    for (int b = 0; b < batch.points->num_bits; ++b) {
        float* const margins = batch.margins[b];
        const auto ratio_at = [&](size_t i) HWY_ATTR {
            return plus_product(load(nearest + i), hn::Abs(load(margins + i)), scale);
        };
        look_up(batch, table, origins, ratio_at, others);
        for (size_t i = 0; i < end; i += lanes) {
            // Two distances in one cell still give the decision.
            const reals odds = hn::Max(subtract(load(peaks + i), load(others + i)), all(1e-3f));
            store(hn::CopySign(hn::Min(odds, load(bounds + i)), load(margins + i)), margins + i);
        }
    }
    interleave(batch, bits);
}

template <class T>
void weigh_by_variance(demapper_batch<T>& batch, float* bits)
{
    const alphabet<T>& points = batch.points->symbols;
    const reals least = all(demapper_noise::least_variance(points.min_distance()));
    // A variance of this many times the constellation's power means that nothing is known.
    const reals useless = all(100 * points.power());
    const reals remote = all(power_of(batch.remote) / 4), bound = all(largest_soft_bit);
    for (size_t i = 0; i < batch.count; i += lanes) {
        const reals variance = load(batch.variance + i);
        const mask is_usable =
            hn::And(hn::And(hn::Ge(variance, all(0.0f)), hn::Lt(variance, useless)),
                    hn::Lt(load(batch.errors + i), remote));
        const reals precision = hn::Div(all(shape<T>), hn::Max(variance, least));
        for (int b = 0; b < batch.points->num_bits; ++b) {
            const reals odds = times(load(batch.margins[b] + i), precision);
            store(where(is_usable, hn::Clamp(odds, hn::Neg(bound), bound)), batch.margins[b] + i);
        }
    }
    interleave(batch, bits);
}

template <class T>
constexpr demapper_loops<T> loops{measure<T>, calm<T>,     contrast<T>,       find_contexts<T>,
                                  observe<T>, tabulate<T>, weigh_by_table<T>, weigh_by_variance<T>};

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::demapping

namespace gr::adapteq::kernel::HWY_NAMESPACE {
const demapper_loops<float>* real_demapper() { return &demapping::loops<float>; }
const demapper_loops<std::complex<float>>* complex_demapper()
{
    return &demapping::loops<std::complex<float>>;
}
} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

HWY_EXPORT(real_demapper);
HWY_EXPORT(complex_demapper);

template <class T>
const demapper_loops<T>& demapper_loops<T>::best()
{
    if constexpr (is_complex<T>)
        return *HWY_DYNAMIC_DISPATCH(complex_demapper)();
    else
        return *HWY_DYNAMIC_DISPATCH(real_demapper)();
}

template struct demapper_loops<float>;
template struct demapper_loops<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
