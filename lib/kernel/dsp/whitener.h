// SPDX-License-Identifier: GPL-3.0-or-later
// Prediction-error filters, whose first tap is 1.
#pragma once

#include "kernel/core/samples.h"

#include <cmath>
#include <tuple>
#include <vector>

namespace gr::adapteq::kernel {

template <class T>
struct whitener {
    std::vector<T> taps{T(1)};

    int order() const { return int(taps.size()) - 1; }

    /// Both start from rest.
    void apply(std::vector<T>& x) const
    {
        for (int n = x.size() - 1; n > 0; --n)
            for (int k = 1; k <= std::min(order(), n); ++k)
                x[n] += product(taps[k], x[n - k]);
    }

    void undo(std::vector<T>& x) const
    {
        for (int n = 1; n < int(x.size()); ++n)
            for (int k = std::min(order(), n); k > 0; --k)
                x[n] -= product(taps[k], x[n - k]);
    }

    /// The power of the noise that it whitens, over that of what is left.
    double noise_gain() const
    {
        std::vector<T> ringing(order() > 0 ? 512 : 1);
        ringing[0] = 1;
        undo(ringing);
        double sum = 0;
        for (const T value : ringing)
            sum += power_of(value);
        return sum;
    }

    /*!
     * Burg's method with weights, at the order of the shortest description.
     *
     * An error counts as little as the least trusted sample in it, so impulses leave no trace.
     */
    static whitener fit(std::vector<T> forward, std::vector<float> weights, int most_order)
    {
        constexpr double least_power = 1e-4; // deeper notches are lost to rounding
        std::vector<T> backward = forward;
        whitener best, now;
        double power = 1, length = 0, shortest = 0;
        for (int order = 1; order <= most_order && power > least_power; ++order) {
            T match = 0;
            double energy = 0, sum = 0, squares = 0;
            for (int n = forward.size() - 1; n >= order; --n) {
                const float weight = weights[n] = std::min(weights[n], weights[n - 1]);
                match += weight * product(forward[n], conjugate(backward[n - 1]));
                energy += weight * (power_of(forward[n]) + power_of(backward[n - 1]));
                sum += weight;
                squares += power_of(double(weight));
            }
            if (!(energy > 0))
                break;
            const T reflection = match * float(-2 * (1 - least_power) / energy);
            for (int n = forward.size() - 1; n >= order; --n) {
                backward[n] = backward[n - 1] + product(conjugate(reflection), forward[n]);
                forward[n] += product(reflection, backward[n - 1]);
            }
            now.taps.push_back(0);
            const std::vector<T> shorter = now.taps;
            for (int k = 1; k <= order; ++k)
                now.taps[k] += product(reflection, conjugate(shorter[order - k]));

            const double count = sum * sum / squares, left = 1 - power_of(reflection);
            power *= left;
            length += count * std::log(left) + std::log(count + 20);
            if (length < shortest)
                std::tie(best, shortest) = std::pair(now, length);
        }
        return best;
    }
};

} // namespace gr::adapteq::kernel
