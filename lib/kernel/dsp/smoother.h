// SPDX-License-Identifier: GPL-3.0-or-later
// A Kalman smoother for one real or complex quantity, with its first N - 1 differences.
#pragma once

#include "kernel/core/samples.h"

#include <array>
#include <cmath>
#include <utility>
#include <vector>

namespace gr::adapteq::kernel {

/// V is double or std::complex<double>.
template <class V, int N>
struct course {
    std::array<V, N> mean{};
    std::array<std::array<double, N>, N> covariance{};

    V value() const { return mean[0]; }
    double variance() const { return covariance[0][0]; }
};

/// A weight is 1 / variance, and 0 where nothing was seen.
template <class V>
struct sighting {
    V value{};
    double weight = 0;
};

/// In a step, x[i] becomes keep * x[i] + x[i + 1] + noise of the variance noises[i].
template <class V, int N>
struct motion {
    double keep;
    std::array<double, N> noises;

    /// Where it settles, for a `keep` below 1.
    course<V, N> at_rest() const
    {
        course<V, N> rest;
        for (int i = N - 1; i >= 0; --i)
            for (int j = N - 1; j >= 0; --j)
                rest.covariance[i][j] = stepped(rest, i, j) / (1 - keep * keep);
        return rest;
    }

    /// Minus the log-likelihood of the sightings, but for a constant. `forecasts` may be null.
    double filter(course<V, N> now, const sighting<V>* seen, size_t count,
                  course<V, N>* forecasts = nullptr) const
    {
        double misfit = 0, spread = 1;
        for (size_t t = 0; t < count; ++t) {
            if (forecasts)
                forecasts[t] = now;
            const double widening = 1 + seen[t].weight * now.variance();
            const double trust = seen[t].weight / widening;
            const V surprise = seen[t].value - now.value();
            misfit += trust * power_of(surprise);
            if ((spread *= widening) > 1e200)
                misfit += std::log(std::exchange(spread, 1));

            const std::array<double, N> gains = now.covariance[0];
            for (int i = 0; i < N; ++i) {
                now.mean[i] += trust * gains[i] * surprise;
                for (int j = 0; j < N; ++j)
                    now.covariance[i][j] -= gains[i] * gains[j] * trust;
            }
            for (int i = 0; i < N; ++i) {
                now.mean[i] = keep * now.mean[i] + (i + 1 < N ? now.mean[i + 1] : V());
                for (int j = 0; j < N; ++j)
                    now.covariance[i][j] = stepped(now, i, j);
            }
        }
        return (misfit + std::log(spread)) * num_parts<V> / 2;
    }

    /// Gives filter()'s forecasts the value and variance from all sightings (Bryson and Frazier).
    void smooth(const std::vector<sighting<V>>& seen, std::vector<course<V, N>>& track) const
    {
        course<V, N> pull; // the gradient and the curvature of what later sightings say
        auto& curvature = pull.covariance;
        const auto at = [&](int i, int j) { return i < 0 || j < 0 ? 0 : curvature[i][j]; };
        for (size_t t = seen.size(); t-- > 0;) {
            for (int i = N - 1; i >= 0; --i) {
                pull.mean[i] = keep * pull.mean[i] + (i > 0 ? pull.mean[i - 1] : V());
                for (int j = N - 1; j >= 0; --j)
                    curvature[i][j] =
                        keep * (keep * at(i, j) + (at(i - 1, j) + at(i, j - 1))) + at(i - 1, j - 1);
            }
            course<V, N>& now = track[t];
            const std::array<double, N> gains = now.covariance[0];
            std::array<double, N> bent{};
            V pulled{};
            double bend = 0;
            for (int i = 0; i < N; ++i) {
                for (int j = 0; j < N; ++j)
                    bent[i] += curvature[i][j] * gains[j];
                pulled += gains[i] * pull.mean[i];
                bend += gains[i] * bent[i];
            }
            const double left = 1 / (1 + seen[t].weight * gains[0]), trust = seen[t].weight * left;
            const V push = trust * (seen[t].value - now.value() - pulled);
            pull.mean[0] += push;
            for (int i = 0; i < N; ++i) {
                curvature[0][i] -= trust * bent[i];
                curvature[i][0] -= trust * bent[i];
            }
            curvature[0][0] += trust * (1 + trust * bend);
            now.mean[0] += pulled + gains[0] * push;
            now.covariance[0][0] = std::max(left * (gains[0] - left * bend), 0.0);
        }
    }

private:
    double stepped(const course<V, N>& now, int i, int j) const
    {
        const auto at = [&](int a, int b) { return a < N && b < N ? now.covariance[a][b] : 0; };
        return keep * (keep * at(i, j) + (at(i + 1, j) + at(i, j + 1))) + at(i + 1, j + 1) +
               (i == j ? noises[i] : 0);
    }
};

} // namespace gr::adapteq::kernel
