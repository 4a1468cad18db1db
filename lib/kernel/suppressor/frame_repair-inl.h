// SPDX-License-Identifier: GPL-3.0-or-later
#if defined(ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H
#undef ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H
#endif

#include "kernel/suppressor/evidence.h"
#include "kernel/suppressor/interpolator-inl.h"
#include "kernel/suppressor/own_pulses-inl.h"
#include "kernel/suppressor/spread_impulses-inl.h"

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression {

/// Decides which samples of a window are impulses. The prototype describes the steps.
template <class T>
class frame_repair
{
public:
    /// Takes a window, and gives its frame.
    void run(const T* input, T* output, uint8_t* marks)
    {
        uint8_t subtracted[window] = {};
        d_window.read(input);
        if (d_window.measure_levels(d_seen.total() > 1.5f)) {
            const float threshold = d_seen.threshold();
            d_window.find_loud(threshold);
            if (d_own.raise_levels(d_window, d_model.precision()))
                d_window.find_loud(threshold);
            if (!d_window.any_missing && d_spread.subtract_from(d_window, d_model, subtracted))
                d_window.find_loud(threshold);
            repair_and_learn();
        } else {
            d_repaired = d_window.input;
            std::copy_n(d_window.missing, window, d_marks);
        }
        for (int k = 0; k < frame; k += lanes)
            store_values(load(d_repaired.at(margin + k)), output + k);
        for (int k = 0; k < frame; ++k)
            marks[k] = d_marks[margin + k] | subtracted[margin + k];
    }

private:
    static constexpr int max_passes = 3, max_quiet = 32;
    static constexpr int max_loud = interpolator<T>::max_size - max_quiet;
    static constexpr float loud_trust = 0.01f, quiet_trust = 0.25f;
    static constexpr float max_estimate_power = 4, max_counted_power = 40; // relative to the level

    void repair_and_learn()
    {
        spectrum_model<T> model = d_model;
        evidence seen;
        for (int pass = 0; pass < max_passes; ++pass) {
            seen = repair(model);
            const auto fresh = autocorrelation(d_repaired);
            const double error_before = model.prediction_error(fresh);
            model = d_model.learn(fresh);
            if (!std::memchr(d_marks, 1, window) ||
                error_before <= 1.15 * model.prediction_error(fresh))
                break;
        }
        d_model = model;
        d_seen = seen;
    }

    evidence repair(const spectrum_model<T>& model)
    {
        const int num_loud = d_window.num_loud;
        d_repaired = d_window.input;
        std::fill_n(d_marks, window, 0);
        for (int i = 0; i < num_loud; ++i) {
            d_repaired.set(d_window.loud[i], 0);
            d_marks[d_window.loud[i]] = 1;
        }
        if (num_loud > max_loud)
            return d_seen;
        evidence seen = d_seen.faded();
        if (num_loud == 0 && !seen.favours_search())
            return seen;

        d_solver.start(d_repaired, model.precision());
        for (int i = 0; i < num_loud; ++i)
            d_solver.distrust(d_window.loud[i], loud_trust);
        T loud_only[max_loud], with_quiet[max_loud + max_quiet];
        d_solver.solve(loud_only);
        for (int i = 0; i < num_loud; ++i)
            count_impulse(d_window.loud[i], power_of(loud_only[i]), seen);

        if (seen.favours_search())
            search(seen);
        bool keeps_quiet = d_solver.size() > num_loud;
        if (keeps_quiet) {
            d_solver.solve(with_quiet);
            audit_quiet_samples(with_quiet, seen);
            keeps_quiet = seen.trusts_search();
        }
        const float shrinkage = seen.shrinkage();
        for (int i = 0; i < (keeps_quiet ? d_solver.size() : num_loud); ++i) {
            const int k = d_solver.position(i);
            const T estimate = d_repaired[k] - (keeps_quiet ? with_quiet : loud_only)[i];
            // A loud sample that its neighbours predict is a peak of the signal.
            d_marks[k] = i >= num_loud ||
                         power_of(d_window.input[k] + loud_only[i]) >= 0.1f * d_window.powers[k];
            d_repaired.set(k, d_marks[k] ? bounded(shrinkage * estimate, k) : d_window.input[k]);
        }
        return seen;
    }

    /// It stands alone if the four samples on either side, unless blanked, have the usual power.
    void count_impulse(int k, float estimate_power, evidence& seen) const
    {
        if (d_window.missing[k] || !in_frame(k))
            return;
        seen.estimate_power += std::min(estimate_power / d_window.level_at(k), max_counted_power);
        float excess = 0;
        for (int j = k - 4; j <= k + 4; ++j)
            excess += (d_window.powers[j] - 1.7f * d_window.usual_level) *
                      (!d_marks[j] & (d_window.powers[j] > 0));
        ++(excess < 0 ? seen.alone : seen.crowded);
    }

    /// Distrusts the samples that misfit the model, the worst first.
    void search(const evidence& seen)
    {
        const float smallest_change = std::max(0.25f, 4 / seen.alone);
        const float threshold = tail_factor<T> * seen.threshold();
        float thresholds[window];
        std::fill_n(thresholds, window, threshold);
        const auto take = [&](int k) {
            // Impulses often last longer than a sample, so a neighbour needs less proof.
            for (const int j : {std::max(k - 1, 0), std::min(k + 1, window - 1)})
                thresholds[j] = thresholds[j] == INFINITY ? INFINITY : threshold / 2;
            thresholds[k] = INFINITY;
        };
        std::for_each(d_window.loud, d_window.loud + d_window.num_loud, take);
        for (int found = 0; found < max_quiet; ++found) {
            const int k =
                d_solver.worst_misfit(d_window.levels, thresholds, smallest_change, quiet_trust);
            if (k < 0)
                return;
            d_solver.distrust(k, quiet_trust);
            take(k);
        }
    }

    void audit_quiet_samples(const T* changes, evidence& seen) const
    {
        float drop = 0, change = 0;
        for (int i = d_window.num_loud; i < d_solver.size(); ++i)
            if (const int k = d_solver.position(i); in_frame(k)) {
                const T estimate = bounded(d_window.input[k] - changes[i], k);
                drop += (d_window.powers[k] - power_of(estimate)) / d_window.level_at(k);
                change += power_of(d_window.input[k] - estimate) / d_window.level_at(k);
            }
        seen.add_audit(drop, change);
    }

    /// Interpolating between noisy samples can overshoot.
    T bounded(T estimate, int k) const
    {
        const float power = power_of(estimate), most = max_estimate_power * d_window.level_at(k);
        if (power <= most)
            return estimate;
        return std::isfinite(power) ? estimate * std::sqrt(most / power) : T(0);
    }

    spectrum_model<T> d_model;
    evidence d_seen;
    own_pulses<T> d_own;
    spread_impulses<T> d_spread;

    measured_window<T> d_window;
    interpolator<T> d_solver;
    padded<T> d_repaired;
    uint8_t d_marks[window];
};

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression
HWY_AFTER_NAMESPACE();

#endif
