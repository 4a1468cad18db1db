// SPDX-License-Identifier: GPL-3.0-or-later
// A Kalman smoother for one real or complex quantity that has a value and a slope.
#pragma once

#include "kernel/core/samples.h"

#include <cmath>
#include <vector>

namespace gr::adapteq::kernel {

/// value' = keep * value + slope + noise, and slope' = keep * slope + noise.
struct motion {
    double keep, value_noise, slope_noise;
};

/// V is double or std::complex<double>.
template <class V>
struct course {
    V value{}, slope{};
    double variance = 0, covariance = 0, slope_variance = 0;
};

/// A weight is 1 / variance, and 0 where nothing was seen.
template <class V>
struct sighting {
    V value{};
    double weight = 0;
};

/// Minus the log-likelihood of the sightings, but for a constant. `forecasts` may be null.
template <class V>
double filter(const motion& model, course<V> now, const std::vector<sighting<V>>& seen,
              size_t count, course<V>* forecasts = nullptr)
{
    double misfit = 0, spread = 1;
    for (size_t i = 0; i < count; ++i) {
        if (forecasts)
            forecasts[i] = now;
        const double widening = 1 + seen[i].weight * now.variance,
                     trust = seen[i].weight / widening;
        const V surprise = seen[i].value - now.value;
        misfit += trust * power_of(surprise);
        if ((spread *= widening) > 1e200) {
            misfit += std::log(spread);
            spread = 1;
        }
        const V slope = now.slope + trust * now.covariance * surprise;
        const double a = model.keep, left = 1 - trust * now.variance;
        const double vv = now.variance * left, vs = now.covariance * left;
        const double ss = now.slope_variance - trust * now.covariance * now.covariance;
        now = {a * (now.value + trust * now.variance * surprise) + slope, a * slope,
               a * (a * vv + 2 * vs) + ss + model.value_noise, a * (a * vs + ss),
               a * a * ss + model.slope_noise};
    }
    return (misfit + std::log(spread)) * num_parts<V> / 2;
}

/// Turns the forecasts of filter() into values and variances given all sightings (Bryson-Frazier).
template <class V>
void smooth(const motion& model, const std::vector<sighting<V>>& seen,
            std::vector<course<V>>& track)
{
    course<V> pull; // the gradient and the curvature of what later sightings say
    for (size_t i = seen.size(); i-- > 0;) {
        course<V>& now = track[i];
        const double a = model.keep, trust = seen[i].weight / (1 + seen[i].weight * now.variance);
        const double left = 1 - trust * now.variance, cross = -trust * now.covariance;
        const V value = a * pull.value, slope = pull.value + a * pull.slope;
        const double vv = a * a * pull.variance, vs = a * (pull.variance + a * pull.covariance);
        const double ss = pull.variance + a * (2 * pull.covariance + a * pull.slope_variance);
        pull = {trust * (seen[i].value - now.value) + left * value + cross * slope, slope,
                trust + left * (left * vv + 2 * cross * vs) + cross * cross * ss,
                left * vs + cross * ss, ss};
        now.value += now.variance * pull.value + now.covariance * pull.slope;
        now.variance = std::max(0.0, now.variance - now.variance * now.variance * pull.variance -
                                         now.covariance * (2 * now.variance * pull.covariance +
                                                           now.covariance * pull.slope_variance));
    }
}

} // namespace gr::adapteq::kernel
