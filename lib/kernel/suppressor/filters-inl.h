// SPDX-License-Identifier: GPL-3.0-or-later
#if defined(ADAPTEQ_SUPPRESSOR_FILTERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_FILTERS_INL_H
#undef ADAPTEQ_SUPPRESSOR_FILTERS_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_FILTERS_INL_H
#endif

#include "kernel/core/numbers-inl.h"
#include "kernel/suppressor/spectrum_model.h"
#include "kernel/suppressor/window.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression {
using namespace suppressor;

/// A vector of the samples from `at` on, times the model's inverse covariance matrix: what their
/// neighbours on both sides do not predict, times precision[0].
template <class T>
HWY_INLINE numbers<T> residual(const T* precision, planar_view<T> at)
{
    numbers<T> sum = times(load(at), all(std::real(precision[0])));
    HWY_UNROLL(11)
    for (int lag = 1; lag <= order; ++lag)
        sum = plus_mirrored(sum, all(precision[lag]), load(at - lag), load(at + lag));
    return sum;
}

/// The autocorrelation of all cells but the outer two, under a sine taper.
template <class T>
typename spectrum_model<T>::lags autocorrelation(const padded<T>& input)
{
    constexpr int length = window - 2 * cell, num_sums = 4; // which hide a multiply-add's latency
    static const auto taper = [] {
        std::array<float, length> values;
        for (int k = 0; k < length; ++k)
            values[k] = std::sin(M_PI * (k + 0.5) / length);
        return values;
    }();
    padded<T> tapered;
    for (int k = 0; k < length; k += lanes)
        store(times(load(input.at(cell + k)), load(&taper[k])), tapered.at(k));

    typename spectrum_model<T>::lags result;
    for (int first = 0; first <= order; first += num_sums) {
        numbers<T> sums[num_sums] = {all(T()), all(T()), all(T()), all(T())};
        for (int k = 0; k < length; k += lanes)
            for (int j = 0; j < num_sums; ++j)
                sums[j] = plus_conj_product(sums[j], load(tapered.at(k + first + j)),
                                            load(tapered.at(k)));
        for (int j = 0; j < num_sums; ++j)
            result[first + j] = total(sums[j]);
    }
    return result;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression
HWY_AFTER_NAMESPACE();

#endif
