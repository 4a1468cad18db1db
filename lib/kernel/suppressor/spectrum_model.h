// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/samples.h"

#include <algorithm>
#include <array>

namespace gr::adapteq::kernel::suppressor {

inline constexpr int order = 11;

/// An autoregressive model of the signal, scaled to unit power. It starts white.
template <class T>
class spectrum_model
{
public:
    using wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;
    using lags = std::array<wide, order + 1>;

    /// The next model, given the autocorrelation of new samples.
    spectrum_model learn(const lags& fresh) const
    {
        const double energy = std::real(fresh[0]), past = std::real(d_autocorrelation[0]);
        if (energy <= silence_power)
            return *this;
        // The second bound lets go of a much louder past at once.
        const double bound = 8 * energy / std::max<double>(past, silence_power);
        const double keep = std::min(0.75, bound * bound * bound);
        spectrum_model next;
        for (int lag = 0; lag <= order; ++lag)
            next.d_autocorrelation[lag] = fresh[lag] + keep * d_autocorrelation[lag];
        next.fit(1e-4);
        // A past of another spectrum, such as loud noise, would take many frames to fade.
        spectrum_model anew;
        anew.d_autocorrelation = fresh;
        anew.fit(1e-4);
        return anew.prediction_error(fresh) < 0.7 * next.prediction_error(fresh) ? anew : next;
    }

    /// With a high white floor, so that a shape need not be exact where the signal is absent.
    spectrum_model softened() const
    {
        spectrum_model soft = *this;
        if (std::real(d_autocorrelation[0]) > 0)
            soft.fit(0.1);
        return soft;
    }

    /// The inverse covariance of two samples that are 0 to `order` apart.
    const T* precision() const { return d_precision; }

    /// The energy that the predictor leaves of a signal with this autocorrelation.
    double prediction_error(const lags& signal) const
    {
        double sum = 0;
        for (int lag = 0; lag <= order; ++lag)
            sum += (lag ? 2 : 1) * std::real(product(d_whitener_lags[lag], conjugate(signal[lag])));
        return sum;
    }

private:
    /// Levinson-Durbin. The white floor bounds the dynamic range, for float32.
    void fit(double floor)
    {
        const double power = std::real(d_autocorrelation[0]);
        double error = power * (1 + floor);
        lags whitener{1.0}, mirrored;
        for (int m = 1; m <= order; ++m) {
            wide sum = 0;
            for (int i = 0; i < m; ++i)
                sum += product(whitener[i], d_autocorrelation[m - i]);
            const wide reflection = sum * (-1 / error);
            for (int i = 1; i <= m; ++i)
                mirrored[i] = product(reflection, conjugate(whitener[m - i]));
            for (int i = 1; i <= m; ++i)
                whitener[i] += mirrored[i];
            error *= 1 - power_of(reflection);
        }
        for (int lag = 0; lag <= order; ++lag) {
            wide sum = 0;
            for (int i = lag; i <= order; ++i)
                sum += product(whitener[i], conjugate(whitener[i - lag]));
            d_whitener_lags[lag] = sum;
            d_precision[lag] = T(sum * (power / error));
        }
    }

    lags d_autocorrelation{};
    lags d_whitener_lags{1.0}; ///< the autocorrelation of the whitening filter
    T d_precision[order + 1] = {1};
};

} // namespace gr::adapteq::kernel::suppressor
