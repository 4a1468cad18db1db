// SPDX-License-Identifier: GPL-3.0-or-later
// Fits the colour of the noise.
#pragma once

#include "kernel/mlse/noise_model.h"

namespace gr::adapteq::kernel {

// What a part of the model must save, in nats, to earn its place and the time that it takes.
inline constexpr float cost_of_coefficient = 2, cost_of_feature = 5;

struct predictor_goal {
    /// Windows up to this many times the median power count by their power, louder ones no more.
    float emphasis;
    float most_energy; ///< of the coefficients
};
inline constexpr predictor_goal for_all_noise = {1, forbidden_cost};
/// Large coefficients turn one wrong decision into many.
inline constexpr predictor_goal for_quick_recovery = {1, 3};
/// Errors happen in the loud stretches, whose colour may not be the background's.
inline constexpr predictor_goal for_loud_noise = {2000, for_quick_recovery.most_energy};

/// Burg's method, with windows weighted so that no one burst dominates.
template <class T>
std::vector<T> fit_predictor(const std::vector<T>& noise, float median_power, predictor_goal goal)
{
    constexpr int patience = 8;
    const int most = std::min<int>(noise_model<T>::max_order, noise.size() / 16);
    const int count = noise.size() - most;
    std::vector<float> weights(count);
    const float floor = goal.emphasis * median_power * (most + 1);
    double window = floor;
    for (int i = 0; i < int(noise.size()); ++i) {
        window += power_of(noise[i]);
        if (i >= most) {
            weights[i - most] = 1 / float(window);
            window -= power_of(noise[i - most]);
        }
    }

    // When a few windows decide the fit, a coefficient must show more to be believed.
    const auto say = [&](int i) { return 1.000001f - floor * weights[i]; };
    const float evidence =
        power_of(sum_of(count, say)) / sum_of(count, [&](int i) { return power_of(say(i)); });

    std::vector<T> forward = noise, backward = noise, predictor, best;
    float saving = 0, best_saving = cost_of_feature;
    for (int order = 1, likeliest = 0; order <= std::min(most, likeliest + patience); ++order) {
        const T* f = forward.data() + most;
        const T* b = backward.data() + most - order;
        const float* w = weights.data();
        const T cross = sum_of(count, [=](int i) { return w[i] * product(f[i], conjugate(b[i])); });
        const float power = sum_of(count, [=](int i) {
            return w[i] * (power_of(f[i]) + power_of(b[i]) + least_noise_power);
        });
        const T reflection = cross / (0.5005f * power);
        for (size_t i = order; i < noise.size(); ++i) {
            const T ahead = forward[i], behind = backward[i - order];
            forward[i] = ahead - product(reflection, behind);
            backward[i - order] = behind - product(conjugate(reflection), ahead);
        }

        const std::vector<T> shorter = predictor;
        for (int i = 0; i < order - 1; ++i)
            predictor[i] -= reflection * conjugate(shorter[order - 2 - i]);
        predictor.push_back(reflection);
        saving -=
            num_parts<T> * (evidence / 2 * std::log1p(-power_of(reflection)) + cost_of_coefficient);
        if (saving > best_saving) {
            best_saving = saving;
            likeliest = order;
            if (energy_of(predictor.data(), order) <= goal.most_energy)
                best = predictor;
        }
    }
    return best;
}

} // namespace gr::adapteq::kernel
