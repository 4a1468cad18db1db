// SPDX-License-Identifier: GPL-3.0-or-later
// Subtracts impulses that a low-pass filter has spread. See prototype/spread_impulses.py.
#if defined(ADAPTEQ_SUPPRESSOR_SPREAD_IMPULSES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_SPREAD_IMPULSES_INL_H
#undef ADAPTEQ_SUPPRESSOR_SPREAD_IMPULSES_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_SPREAD_IMPULSES_INL_H
#endif

#include "kernel/suppressor/measured_window-inl.h"
#include "kernel/suppressor/sinc_shapes.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE {

template <class T>
class spread_impulses
{
public:
    spread_impulses(measured_window<T>& measured, shape_votes& votes)
        : d_window(measured), d_votes(votes)
    {
    }

    /// Changes the window's samples and powers, and sets `marks` where it does.
    void subtract(const spectrum_model<T>& model, uint8_t* marks)
    {
        d_votes.recency *= evidence::fade;
        std::fill_n(d_untried, window, 1.0f);
        for (int tried = 0; tried < max_peaks; ++tried) {
            const int k = highest_peak(d_votes.favour_spread() ? peak : sure_peak);
            if (k < 0)
                return;
            if (tried == 0)
                weigh_shapes(model.softened());
            std::fill_n(d_untried + k - 2, 5, 0.0f);
            const bool helps = judge(k, fit_at(k));
            if (!d_votes.favour_spread())
                return;
            for (int i = 0; helps && i < length; ++i) {
                d_window.input.set(k - reach + i, d_rest[i]);
                d_window.powers[k - reach + i] = power_of(d_rest[i]);
                marks[k - reach + i] = 1;
            }
        }
    }

private:
    static constexpr int reach = sinc_shapes::reach, length = sinc_shapes::length;
    static constexpr int max_peaks = 12;
    /// In units: the power of a peak, and the misfit that a shape explains.
    static constexpr float peak = 5, explained = 10, sure_peak = 14, sure_explained = 60;

    struct fit {
        int shape;
        T amplitude;
        float by_shape, by_one_sample; ///< the misfit explained
    };

    float unit_at(int k) const { return d_window.levels[k / cell] * (is_complex<T> ? 1 : 1.85f); }

    /// The highest untried inner sample above `height` units, or -1.
    int highest_peak(float height) const
    {
        int highest = -1;
        for (int k = cell; k < window - cell; k += cell) {
            vector largest = splat(0);
            for (int j = k; j < k + cell; j += lanes)
                largest = hn::Max(largest, hn::Mul(load(d_window.powers + j), load(d_untried + j)));
            const float power = hn::GetLane(hn::MaxOfLanes(floats(), largest));
            if (power <= height * unit_at(k))
                continue;
            height = power / unit_at(k);
            for (highest = k; d_window.powers[highest] * d_untried[highest] != power;)
                ++highest;
        }
        return highest;
    }

    void weigh_shapes(const spectrum_model<T>& model)
    {
        for (int lag = 0; lag <= order; ++lag)
            d_precision[lag] = model.precision(lag);
        for (int shape = 0; shape < sinc_shapes::count; shape += lanes) {
            vector stiffness = splat(0);
            for (int lag = 0; lag <= order; ++lag)
                stiffness = hn::MulAdd(splat((lag ? 2 : 1) * std::real(d_precision[lag])),
                                       load(d_shapes.autocorrelation[lag] + shape), stiffness);
            store(hn::Div(splat(1), stiffness), d_compliance + shape);
        }
    }

    /// Generalized least squares, with the signal as the disturbance.
    fit fit_at(int k)
    {
        for (int i = 0; i < length; i += lanes) {
            const auto at = [&](int lag) {
                return samples<T>::at(d_window.input, k - reach + i + lag);
            };
            auto sum = at(0).times(splat(std::real(d_precision[0])));
            for (int lag = 1; lag <= order; ++lag)
                sum.add_mirrored(samples<T>::all(d_precision[lag]), at(-lag), at(lag));
            store(sum.real, d_residual[0] + i);
            store(sum.imag, d_residual[1] + i);
        }
        const auto residual = [&](int i) {
            return from_parts<T>(d_residual[0][i], d_residual[1][i]);
        };

        float overlaps[2][sinc_shapes::count], gains[sinc_shapes::count];
        vector largest = splat(0);
        for (int shape = 0; shape < sinc_shapes::count; shape += lanes) {
            auto sum = samples<T>::all(0);
            for (int i = 0; i < length; ++i) {
                const vector tap = load(d_shapes.taps[i] + shape);
                sum.real = hn::MulAdd(tap, splat(d_residual[0][i]), sum.real);
                if constexpr (is_complex<T>)
                    sum.imag = hn::MulAdd(tap, splat(d_residual[1][i]), sum.imag);
            }
            store(sum.real, overlaps[0] + shape);
            store(sum.imag, overlaps[1] + shape);
            const vector gain = hn::Mul(sum.power(), load(d_compliance + shape));
            store(gain, gains + shape);
            largest = hn::Max(largest, gain);
        }
        const float most = hn::GetLane(hn::MaxOfLanes(floats(), largest));
        const int best = std::find(gains, gains + sinc_shapes::count - 1, most) - gains;
        return {best, from_parts<T>(overlaps[0][best], overlaps[1][best]) * d_compliance[best],
                most / unit_at(k),
                power_of(residual(reach)) / std::real(d_precision[0]) / unit_at(k)};
    }

    /// Lets a peak too strong to be signal vote, and says whether d_rest is an improvement.
    bool judge(int k, const fit& found)
    {
        for (int i = 0; i < length; ++i)
            d_rest[i] =
                d_window.input[k - reach + i] - found.amplitude * d_shapes.taps[i][found.shape];
        float before = 0, after = 0;
        for (int i = -4; i <= 4; ++i) {
            before += d_window.powers[k + i];
            after += power_of(d_rest[reach + i]);
        }
        const bool is_spread = found.by_shape > std::max(1.1f * found.by_one_sample + 2, explained);
        if (d_window.powers[k] > sure_peak * unit_at(k) && found.by_shape > sure_explained) {
            const bool fits = is_spread && after < 20 * d_window.levels[k / cell] + 0.03f * before;
            d_votes.add(fits);
        }
        return is_spread && after < 0.6f * before;
    }

    measured_window<T>& d_window;
    shape_votes& d_votes;
    const sinc_shapes& d_shapes = sinc_shapes::table();
    float d_untried[window];
    T d_precision[order + 1], d_rest[length];
    float d_compliance[sinc_shapes::count]; ///< of each shape, the inverse of its stiffness
    float d_residual[2][length + max_lanes];
};

} // namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
