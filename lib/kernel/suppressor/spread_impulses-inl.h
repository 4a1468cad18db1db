// SPDX-License-Identifier: GPL-3.0-or-later
#if defined(ADAPTEQ_SUPPRESSOR_SPREAD_IMPULSES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_SPREAD_IMPULSES_INL_H
#undef ADAPTEQ_SUPPRESSOR_SPREAD_IMPULSES_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_SPREAD_IMPULSES_INL_H
#endif

#include "kernel/suppressor/measured_window-inl.h"
#include "kernel/suppressor/sinc_shapes.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression {

/// Subtracts impulses that a low-pass filter has spread, once most strong peaks have been sincs.
template <class T>
class spread_impulses
{
public:
    /// Changes the window's samples and powers, and sets `marks` where it does.
    bool subtract_from(measured_window<T>& w, const spectrum_model<T>& model, uint8_t* marks)
    {
        bool changed = false;
        d_votes *= 0.95f;
        std::fill_n(d_untried, window, 1.0f);
        for (int tried = 0; tried < max_peaks; ++tried) {
            const int k = highest_peak(w, are_present() ? peak : sure_peak);
            if (k < 0)
                break;
            if (tried == 0)
                weigh_shapes(model);
            std::fill_n(d_untried + k - 2, 5, 0.0f);
            const bool helps = fit(w, k);
            if (!are_present())
                break;
            for (int i = 0; helps && i < length; ++i) {
                w.input.set(k - reach + i, d_rest[i]);
                w.powers.set(k - reach + i, power_of(d_rest[i]));
                marks[k - reach + i] = changed = true;
            }
        }
        return changed;
    }

private:
    static constexpr int reach = sinc_shapes::reach, length = sinc_shapes::length;
    static constexpr int count = sinc_shapes::count, max_peaks = 12;
    static constexpr float max_votes = 4; // so that it stops 72 frames after the last sinc
    /// In units: the power of a peak, and the misfit that a shape explains.
    static constexpr float peak = 3.5f, explained = 10, sure_peak = 14, sure_explained = 60;

    bool are_present() const { return d_votes > 0.1f; }

    /// The highest untried inner sample above `height` units, or -1.
    int highest_peak(const measured_window<T>& w, float height) const
    {
        int found = -1;
        for (int k = cell; k < window - cell; k += cell) {
            reals largest = all(0.0f);
            for (int j = k; j < k + cell; j += lanes)
                largest = hn::Max(largest, times(load(w.powers.at(j)), load(d_untried + j)));
            const float power = highest(largest);
            if (power <= height * w.unit_at(k))
                continue;
            height = power / w.unit_at(k);
            for (found = k; w.powers[found] * d_untried[found] != power;)
                ++found;
        }
        return found;
    }

    void weigh_shapes(const spectrum_model<T>& model)
    {
        std::copy_n(model.softened().precision(), order + 1, d_precision);
        for (int shape = 0; shape < count; shape += lanes) {
            reals stiffness = all(0.0f);
            for (int lag = 0; lag <= order; ++lag)
                stiffness =
                    plus_product(stiffness, all((lag ? 2 : 1) * std::real(d_precision[lag])),
                                 load(d_shapes.autocorrelation[lag] + shape));
            store(hn::Div(all(1.0f), stiffness), d_compliance + shape);
        }
    }

    /// Generalized least squares, with the signal as the disturbance. Lets a peak too strong to be
    /// signal vote, and says whether d_rest is an improvement.
    bool fit(const measured_window<T>& w, int k)
    {
        for (int i = 0; i < length; i += lanes)
            store(residual(d_precision, w.input.at(k - reach + i)), d_residual.at(i));
        float gains[count];
        reals most = all(0.0f);
        for (int shape = 0; shape < count; shape += lanes) {
            numbers<T> sum = all(T());
            for (int i = 0; i < length; ++i)
                sum = plus_scaled(sum, all(d_residual[i]), load(d_shapes.taps[i] + shape));
            store(sum, d_overlaps.at(shape));
            store(times(power(sum), load(d_compliance + shape)), gains + shape);
            most = hn::Max(most, load(gains + shape));
        }
        const int best = std::find(gains, gains + count - 1, highest(most)) - gains;
        const T amplitude = d_overlaps[best] * d_compliance[best];
        for (int i = 0; i < length; ++i)
            d_rest[i] = w.input[k - reach + i] - amplitude * d_shapes.taps[i][best];

        float before = 0, after = 0;
        for (int i = -4; i <= 4; ++i) {
            before += w.powers[k + i];
            after += power_of(d_rest[reach + i]);
        }
        const float unit = w.unit_at(k), by_shape = gains[best] / unit;
        const float by_one_sample = power_of(d_residual[reach]) / std::real(d_precision[0]) / unit;
        const bool is_spread = by_shape > std::max(1.1f * by_one_sample + 2, explained);
        if (w.powers[k] > sure_peak * unit && by_shape > sure_explained) {
            const bool is_sinc = is_spread && after < 20 * w.level_at(k) + 0.03f * before;
            d_votes = std::min(d_votes + (is_sinc ? 1 : -1), max_votes);
        }
        return is_spread && after < 0.6f * before;
    }

    float d_votes = 0; ///< sincs less other peaks, fading by the frame
    const sinc_shapes& d_shapes = sinc_shapes::table();
    float d_untried[window];
    float d_compliance[count]; ///< of each shape, the inverse of its stiffness
    T d_precision[order + 1], d_rest[length];
    padded<T> d_residual, d_overlaps;
};

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression
HWY_AFTER_NAMESPACE();

#endif
