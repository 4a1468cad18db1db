// SPDX-License-Identifier: GPL-3.0-or-later
// Vector arithmetic on windows, written once for real and complex samples.
#if defined(ADAPTEQ_SUPPRESSOR_PLANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_PLANES_INL_H
#undef ADAPTEQ_SUPPRESSOR_PLANES_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_PLANES_INL_H
#endif

#include "kernel/suppressor/window.h"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using floats = hn::CappedTag<float, max_lanes>;
using vector = hn::Vec<floats>;
inline constexpr int lanes = hn::MaxLanes(floats());

HWY_INLINE vector splat(float value) { return hn::Set(floats(), value); }
HWY_INLINE vector load(const float* values) { return hn::LoadU(floats(), values); }
HWY_INLINE void store(vector v, float* values) { hn::StoreU(v, floats(), values); }
HWY_INLINE float sum_of(vector v) { return hn::GetLane(hn::SumOfLanes(floats(), v)); }

/// One sample to a lane. For real samples the compiler drops the unused imaginary part.
template <class T>
struct samples {
    vector real, imag;

    static HWY_INLINE samples all(T value)
    {
        return {splat(std::real(value)), splat(std::imag(value))};
    }
    static HWY_INLINE samples at(const planes<T>& from, int k)
    {
        return {load(from.real() + k), load(from.imag() + k)};
    }
    HWY_INLINE void store_at(planes<T>& to, int k) const
    {
        store(real, to.real() + k);
        if constexpr (is_complex<T>)
            store(imag, to.imag() + k);
    }
    HWY_INLINE samples times(vector gain) const
    {
        return {hn::Mul(real, gain), hn::Mul(imag, gain)};
    }
    HWY_INLINE samples conjugated() const { return {real, hn::Neg(imag)}; }
    HWY_INLINE vector power() const
    {
        const vector square = hn::Mul(real, real);
        return is_complex<T> ? hn::MulAdd(imag, imag, square) : square;
    }
    HWY_INLINE void add_product(const samples& a, const samples& b)
    {
        real = hn::MulAdd(a.real, b.real, real);
        if constexpr (is_complex<T>) {
            real = hn::NegMulAdd(a.imag, b.imag, real);
            imag = hn::MulAdd(a.imag, b.real, hn::MulAdd(a.real, b.imag, imag));
        }
    }
    /// Adds a * b + conj(a) * c, with half the multiplications of two products.
    HWY_INLINE void add_mirrored(const samples& a, const samples& b, const samples& c)
    {
        real = hn::MulAdd(a.real, hn::Add(b.real, c.real), real);
        if constexpr (is_complex<T>) {
            real = hn::MulAdd(a.imag, hn::Sub(c.imag, b.imag), real);
            imag = hn::MulAdd(a.real, hn::Add(b.imag, c.imag), imag);
            imag = hn::MulAdd(a.imag, hn::Sub(b.real, c.real), imag);
        }
    }
};

/// Independent sums hide the latency of a multiply-add.
inline constexpr int num_sums = 4;

/// output[k] = sum of taps[lag] * input[k - lag], for lags from -order to order.
/// The taps are conjugate symmetric.
template <class T>
void convolve(const planes<T>& taps, const planes<T>& input, planes<T>& output)
{
    for (int k = 0; k < window; k += num_sums * lanes) {
        samples<T> sums[num_sums];
        for (int j = 0; j < num_sums; ++j)
            sums[j] = samples<T>::at(input, k + j * lanes).times(splat(taps.real()[0]));
        for (int lag = 1; lag <= order; ++lag) {
            const auto tap = samples<T>::all(taps[lag]);
            for (int j = 0; j < num_sums; ++j)
                sums[j].add_mirrored(tap, samples<T>::at(input, k + j * lanes - lag),
                                     samples<T>::at(input, k + j * lanes + lag));
        }
        for (int j = 0; j < num_sums; ++j)
            sums[j].store_at(output, k + j * lanes);
    }
}

/// The autocorrelation of all cells but the outer two, under a sine taper.
template <class T>
typename spectrum_model<T>::lags autocorrelation(const planes<T>& input)
{
    constexpr int length = window - 2 * cell;
    static const auto taper = [] {
        std::array<float, length> values;
        for (int k = 0; k < length; ++k)
            values[k] = std::sin(M_PI * (k + 0.5) / length);
        return values;
    }();
    planes<T> tapered;
    for (int k = 0; k < length; k += lanes)
        samples<T>::at(input, cell + k).times(load(&taper[k])).store_at(tapered, k);

    typename spectrum_model<T>::lags result;
    for (int first = 0; first <= order; first += num_sums) {
        samples<T> sums[num_sums];
        for (auto& sum : sums)
            sum = samples<T>::all(0);
        for (int k = 0; k < length; k += lanes) {
            const auto earlier = samples<T>::at(tapered, k).conjugated();
            for (int j = 0; j < num_sums; ++j)
                sums[j].add_product(earlier, samples<T>::at(tapered, k + first + j));
        }
        for (int j = 0; j < num_sums; ++j)
            if (first + j <= order)
                result[first + j] = from_parts<T>(sum_of(sums[j].real), sum_of(sums[j].imag));
    }
    return result;
}

/// The `rank`-th largest of a cell's powers: the largest that so many reach. Free of branches.
inline float ranked_power(const float* powers, int rank)
{
    const hn::RebindToSigned<floats> integers;
    vector largest = splat(0);
    for (int k = 0; k < cell; k += lanes) {
        const vector candidates = load(powers + k);
        auto lacking = hn::Set(integers, rank);
        for (int other = 0; other < cell; ++other) {
            const auto reaches = hn::Ge(splat(powers[other]), candidates);
            lacking = hn::Add(lacking, hn::BitCast(integers, hn::VecFromMask(floats(), reaches)));
        }
        const auto too_high = hn::RebindMask(floats(), hn::Gt(lacking, hn::Zero(integers)));
        largest = hn::Max(largest, hn::IfThenZeroElse(too_high, candidates));
    }
    return hn::GetLane(hn::MaxOfLanes(floats(), largest));
}

} // namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
