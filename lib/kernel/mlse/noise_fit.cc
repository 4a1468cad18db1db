// SPDX-License-Identifier: GPL-3.0-or-later
// Chooses and fits the noise model: its colour, its changes of level and its runs of impulses.
#include "kernel/mlse/noise_predictor.h"

#include <cmath>

namespace gr::adapteq::kernel {
namespace {

constexpr float level_decay = 0.7f;
constexpr float level_floor = 0.3f; ///< of the median power
constexpr float cost_of_feature_per_sample = 0.004f;
constexpr float least_block_deviation = 4;
// What erasing must save each time, where the samples might as well be the start of ringing.
constexpr float cost_of_erased_run = 15, cost_of_erased_onset = 6;
constexpr float loud_ratio = 30, least_loud_saving = 0.05f;
constexpr float long_run_share = 0.3f;

/// One model, and how it explains the residuals.
template <class T>
class candidate
{
public:
    candidate(const std::vector<T>& residuals, float median_power)
        : d_residuals(&residuals), d_median_power(median_power), d_background(residuals),
          d_is_impulse(residuals.size()), d_scores(residuals.size())
    {
    }

    float cost() const { return d_cost; }
    /// By how much it must beat the model without impulses.
    float doubt() const { return d_doubt; }
    bool is_coloured() const { return !d_model.predictor.empty(); }

    void fit_colour(predictor_goal goal = for_all_noise)
    {
        d_model.predictor = fit_predictor(d_background, d_median_power, goal);
    }

    bool meets(predictor_goal goal) const
    {
        return energy_of(d_model.predictor.data(), d_model.predictor.size()) <= goal.most_energy;
    }

    /// Whether it explains the loud samples clearly better.
    bool saves_on_loud_samples(const candidate& other) const
    {
        return 0 < sum_of(d_scores.size(), [&](int i) {
                   const bool is_loud = power_of((*d_residuals)[i]) > loud_ratio * d_median_power;
                   return is_loud * (other.d_scores[i] - d_scores[i] - least_loud_saving);
               });
    }

    void let_level_vary()
    {
        d_model.density.background_power /= d_median_power;
        d_model.level_decay = level_decay;
        d_model.level_gain = 1 - level_decay;
        d_model.level_base = d_model.level_gain * level_floor * d_median_power;
    }

    /// Fits the density with the impulses as last found, and then finds them anew.
    /// The model has impulses if it is given the one without them to compare with.
    void fit(const candidate* ringing = nullptr)
    {
        replay([&](size_t i, float power, float level) {
            d_scores[i] = std::max(power, least_noise_power / level);
            return d_is_impulse[i];
        });
        const noise_density density = fit_density(d_scores, num_parts<T>, ringing != nullptr);
        d_model.density = density;
        set_impulse_rate(false, density.impulse_rate);
        set_impulse_rate(true, density.impulse_rate);

        const float background_offset = d_model.background_entry[0] + density.background_offset;
        const float impulse_offset = d_model.impulse_entry[0] + density.impulse_offset;
        replay([&](size_t i, float power, float level) {
            const float scaled = density.sharpness * power;
            const float background =
                background_offset +
                (density.is_gaussian() ? scaled : density.tail * rough_log(1 + scaled));
            const float impulse = impulse_offset + density.impulse_slope * power;
            d_scores[i] = std::min(background, impulse) + num_parts<T> / 2.0f * rough_log(level);
            return d_is_impulse[i] = impulse < background;
        });

        d_cost = sum_of(d_scores.size(), [&](int i) { return d_scores[i]; });
        d_cost += num_parts<T> * cost_of_coefficient * d_model.predictor.size();
        d_cost += (is_coloured() + d_model.has_varying_level()) * feature_cost();
        if (ringing)
            fit_runs(*ringing);
    }

    noise_fit<T> result() const
    {
        constexpr int block = noise_fit<T>::block;
        const int count = d_scores.size(), blocks = count / block;
        const float total = sum_of(count, [&](int i) { return d_scores[i]; });
        const float mean = total * block / count;
        const float squares = sum_of(blocks, [&](int b) {
            return power_of(sum_of(block, [&](int i) { return d_scores[b * block + i]; }) - mean);
        });
        const float deviation = std::sqrt(squares / std::max(blocks - 1, 1));
        return {d_model, d_median_power, mean - d_run_saving * block / count,
                std::max(deviation, least_block_deviation)};
    }

private:
    float feature_cost() const
    {
        return cost_of_feature + cost_of_feature_per_sample * d_scores.size();
    }

    /*!
     * Erasing long runs is right only if they are white and of one strength. Otherwise wrong
     * symbols that happen to fit their weaker samples cost more errors than erasing saves.
     */
    bool explains_runs_better_than(const candidate& other) const
    {
        const float entry = -std::log(d_model.density.impulse_rate);
        float advantage = 0;
        for (size_t i = 1; i < d_scores.size(); ++i)
            if (d_is_impulse[i] && d_is_impulse[i - 1])
                advantage += other.d_scores[i] - (d_scores[i] - entry) - 0.1f;
        return advantage >= 0;
    }

    void set_impulse_rate(bool after_impulse, float rate)
    {
        d_model.background_entry[after_impulse] = -std::log1p(-rate);
        d_model.impulse_entry[after_impulse] = rate > 0 ? -std::log(rate) : forbidden_cost;
    }

    /// Runs the model's recursions; judge(i, power over level, level) says what is an impulse.
    template <class Judge>
    void replay(Judge judge)
    {
        const std::vector<T> taps(d_model.predictor.rbegin(), d_model.predictor.rend());
        const int order = taps.size();
        const float base = d_model.level_base, decay = d_model.level_decay;
        const float gain = d_model.level_gain, limit = d_model.remembered_impulse_power();
        const T* residuals = d_residuals->data();
        T* background = d_background.data();
        float level = d_model.lowest_level();
        for (int i = 0, count = d_scores.size(); i < count; ++i) {
            T predicted = 0;
            if (const int used = std::min(order, i))
                predicted = sum_of(used, [&](int j) {
                    return product(taps[order - used + j], background[i - used + j]);
                });
            const T innovation = residuals[i] - predicted;
            float power = power_of(innovation);
            if (judge(i, power / level, level) && power > limit * level) {
                background[i] = predicted + innovation * std::sqrt(limit * level / power);
                power = limit * level;
            } else if (background[i] != residuals[i]) {
                // A needless store would stall the next prediction.
                background[i] = residuals[i];
            }
            if (gain > 0)
                level = decay * level + (base + gain * power);
        }
    }

    /// Gives an impulse its own rate after another, if that pays.
    void fit_runs(const candidate& ringing)
    {
        const int count = d_is_impulse.size();
        int impulses = 0, repeats = 0;
        for (int i = 1; i < count; ++i) {
            impulses += d_is_impulse[i];
            repeats += d_is_impulse[i] & d_is_impulse[i - 1];
        }
        const float samples[2] = {float(count - impulses), float(impulses)};
        const float hits[2] = {float(impulses - repeats), float(repeats)};
        const auto cost_of_entries = [&] {
            float cost = 0;
            for (const int after : {0, 1})
                cost += hits[after] * d_model.impulse_entry[after] +
                        (samples[after] - hits[after]) * d_model.background_entry[after];
            return cost;
        };

        const float without_runs = cost_of_entries();
        for (const int after : {0, 1})
            set_impulse_rate(after, (hits[after] + 0.5f) / (samples[after] + 1));
        d_run_saving = without_runs - cost_of_entries();
        const float repeats_by_chance = float(impulses) * impulses / count;
        if (d_run_saving > feature_cost() && repeats > repeats_by_chance) {
            d_cost -= d_run_saving - feature_cost();
        } else {
            d_run_saving = 0;
            for (const int after : {0, 1})
                set_impulse_rate(after, d_model.density.impulse_rate);
        }
        const bool has_long_runs = repeats - repeats_by_chance > long_run_share * (impulses + 3);
        const bool may_ring = is_coloured() || d_model.has_varying_level();
        d_doubt = (has_long_runs ? cost_of_erased_run : may_ring * cost_of_erased_onset) *
                  (impulses - repeats);
        // With so many erased samples the detector can fit the rest to wrong symbols, and its
        // residuals would then confirm the model for ever.
        if (impulses > count / 3 || (has_long_runs && !explains_runs_better_than(ringing)))
            d_doubt = forbidden_cost;
    }

    const std::vector<T>* d_residuals;
    float d_median_power;
    noise_model<T> d_model;
    std::vector<T> d_background; ///< the residuals, with impulses clipped
    std::vector<int> d_is_impulse;
    std::vector<float> d_scores; ///< each sample's cost; its power while fit() is half done

    float d_cost = 0, d_doubt = 0, d_run_saving = 0;
};

} // namespace

template <class T>
noise_fit<T> fit_noise(const std::vector<T>& residuals)
{
    const size_t stride = 1 + residuals.size() / 1024;
    std::vector<float> powers;
    for (size_t i = 0; i < residuals.size(); i += stride)
        powers.push_back(power_of(residuals[i]));
    const float median_power = std::max(quantile(powers, 0.5f), least_noise_power);

    // Snaps that ring: all of the noise enters the prediction and the level.
    candidate<T> ringing(residuals, median_power), steady = ringing;
    ringing.fit_colour();
    ringing.let_level_vary();
    ringing.fit();

    const float ringing_cost = ringing.cost();
    if (!ringing.meets(for_quick_recovery)) {
        ringing.fit_colour(for_quick_recovery);
        ringing.fit();
    }
    candidate<T> loud = ringing;
    loud.fit_colour(for_loud_noise);
    loud.fit();
    if (loud.saves_on_loud_samples(ringing))
        ringing = loud;

    noise_fit<T> best = ringing.result();
    float least_cost = ringing_cost;
    const auto consider = [&](candidate<T>& model) {
        model.fit(&ringing);
        if (model.cost() < least_cost && model.cost() + model.doubt() < ringing_cost) {
            least_cost = model.cost();
            best = model.result();
        }
    };

    // Impulses that do not: on a white, a coloured and a varying background.
    consider(steady);
    steady.fit_colour();
    if (steady.is_coloured()) {
        consider(steady);
        steady.fit_colour();
        consider(steady);
    }
    const float steady_cost = steady.cost();
    candidate<T>& varying = steady;
    varying.let_level_vary();
    consider(varying);
    if (varying.cost() < steady_cost) {
        varying.fit_colour();
        consider(varying);
    }
    return best;
}

template noise_fit<float> fit_noise(const std::vector<float>&);
template noise_fit<std::complex<float>> fit_noise(const std::vector<std::complex<float>>&);

} // namespace gr::adapteq::kernel
