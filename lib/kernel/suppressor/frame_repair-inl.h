// SPDX-License-Identifier: GPL-3.0-or-later
// Which samples of a window are impulses. prototype/suppressor.py describes the steps.
#if defined(ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H
#undef ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H
#endif

#include "kernel/suppressor/interpolator-inl.h"
#include "kernel/suppressor/measured_window-inl.h"
#include "kernel/suppressor/spread_impulses-inl.h"
#include "kernel/suppressor/workspace.h"

#include <cstring>
#include <functional>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE {

template <class T>
class frame_repair
{
public:
    explicit frame_repair(workspace<T>& work) : d_work(work), d_window(work.input, work.seen) {}

    void run()
    {
        if (!d_window.silent) {
            find_loud_samples();
            spare_signal_pulses();
            subtract_spread_impulses();
            repair_and_learn();
        } else {
            leave_untouched();
        }
        for (int k = 0; k < frame; ++k)
            d_work.output[k] = d_repaired[margin + k];
        std::transform(d_marks + margin, d_marks + margin + frame, d_subtracted + margin,
                       d_work.marks, std::bit_or());
    }

private:
    static constexpr float extreme_power = 40; // relative to the level
    static constexpr float loud_trust = 0.01f, quiet_trust = 0.25f;
    static constexpr float max_estimate_power = 4;
    static constexpr int max_passes = 3;

    void find_loud_samples()
    {
        d_num_loud = 0;
        const float loud_power = threshold(d_work.seen);
        for (int k = 0; k < window; k += lanes) {
            const float limit = loud_power * level_at(k);
            if (!d_window.any_missing &&
                hn::AllFalse(floats(), hn::Gt(load(d_window.powers + k), splat(limit))))
                continue;
            for (int j = k; j < k + lanes; ++j) {
                d_loud[d_num_loud] = j;
                d_num_loud += (d_window.powers[j] > limit) | d_window.missing[j];
            }
        }
    }

    /// Among the signal's own pulses, only what is well above them counts as loud.
    void spare_signal_pulses()
    {
        const float peak = d_work.pulses.observe(d_window.input, d_window.powers, d_window.levels,
                                                 d_loud, d_num_loud);
        if (peak == 0)
            return;
        d_work.shapes = {};
        for (float& level : d_window.levels)
            level = std::max(level, peak / 4);
        find_loud_samples();
    }

    void subtract_spread_impulses()
    {
        if (d_window.any_missing)
            return;
        spread_impulses<T>(d_window, d_work.shapes).subtract(d_work.model, d_subtracted);
        if (std::memchr(d_subtracted, 1, window))
            find_loud_samples();
    }

    void repair_and_learn()
    {
        d_blanked = d_window.input;
        for (int i = 0; i < d_num_loud; ++i)
            d_blanked.set(d_loud[i], 0);
        spectrum_model<T> model = d_work.model;
        evidence seen;
        typename spectrum_model<T>::lags fresh;
        bool changed = false;
        for (int pass = 0; pass < max_passes; ++pass) {
            seen = repair(model);
            fresh = autocorrelation(d_repaired);
            const double error_before = model.prediction_error(fresh);
            model = d_work.model.learn(fresh);
            changed = std::memchr(d_marks, 1, window);
            if (!changed || error_before <= 1.15 * model.prediction_error(fresh))
                break;
        }
        // While impulses are rare, a repair must make the window fit its own spectrum better.
        if (changed && !d_window.any_missing && d_work.seen.impulses_are_rare()) {
            const auto untouched = autocorrelation(d_window.input);
            const auto rival = d_work.model.learn(untouched);
            if (rival.prediction_error(untouched) < rival.prediction_error(fresh)) {
                leave_untouched();
                model = rival;
                seen = d_work.seen.faded();
                for (int i = 0; i < d_num_loud; ++i)
                    seen.crowded += in_frame(d_loud[i]) && is_extreme(d_loud[i]);
            }
        }
        d_work.model = model;
        d_work.seen = seen;
    }

    void leave_untouched()
    {
        d_repaired = d_window.input;
        std::copy_n(d_window.missing, window, d_marks);
    }

    evidence repair(const spectrum_model<T>& model)
    {
        d_repaired = d_blanked;
        std::fill_n(d_marks, window, 0);
        for (int i = 0; i < d_num_loud; ++i)
            d_marks[d_loud[i]] = 1;
        if (d_num_loud > max_loud)
            return d_work.seen;
        evidence seen = d_work.seen.faded();
        if (d_num_loud == 0 && !seen.favours_search())
            return seen;

        interpolator<T> solver(d_blanked, model, d_work.columns);
        for (int i = 0; i < d_num_loud; ++i)
            solver.distrust(d_loud[i], loud_trust);
        T estimates[max_loud + max_quiet];
        solver.solve(estimates);
        for (int i = 0; i < d_num_loud; ++i)
            judge_loud_sample(d_loud[i], estimates[i], seen);

        int num_repairs = d_num_loud;
        if (seen.favours_search())
            search(solver, seen);
        if (solver.size() > d_num_loud) {
            T refined[max_loud + max_quiet];
            solver.solve(refined);
            audit_quiet_samples(solver, refined, seen);
            if (seen.trusts_search()) {
                num_repairs = solver.size();
                std::copy_n(refined, num_repairs, estimates);
            }
        }
        const float shrinkage = seen.shrinkage();
        for (int i = 0; i < num_repairs; ++i) {
            const int k = solver.position(i);
            d_marks[k] |= i >= d_num_loud;
            d_repaired.set(k, d_marks[k] ? bounded(shrinkage * estimates[i], level_at(k))
                                         : d_window.input[k]);
        }
        return seen;
    }

    void audit_quiet_samples(const interpolator<T>& solver, const T* estimates,
                             evidence& seen) const
    {
        float drop = 0, change = 0;
        for (int i = d_num_loud; i < solver.size(); ++i) {
            const int k = solver.position(i);
            if (!in_frame(k))
                continue;
            const T estimate = bounded(estimates[i], level_at(k));
            drop += (d_window.powers[k] - power_of(estimate)) / level_at(k);
            change += power_of(d_window.input[k] - estimate) / level_at(k);
        }
        seen.add_audit(drop, change);
    }

    /// How many times its expected power makes an impulse. The rarer they are, the more proof each
    /// needs; at the top a Gaussian signal passes less than once in 1e6 samples.
    static float threshold(const evidence& seen)
    {
        const float surprise = -std::log(std::max(seen.rate(), 1e-9f));
        return (is_complex<T> ? 1 : 1.85f) * std::min(4.5f + surprise, 14.0f);
    }

    float level_at(int k) const { return d_window.levels[k / cell]; }
    bool is_extreme(int k) const { return d_window.powers[k] > extreme_power * level_at(k); }
    static bool in_frame(int k) { return k >= margin && k < margin + frame; }

    /// Unmarks a peak of the signal, which its neighbours predict, and counts an impulse.
    void judge_loud_sample(int k, T estimate, evidence& seen)
    {
        if (d_window.missing[k])
            return;
        const bool rare = d_work.seen.impulses_are_rare();
        const bool predicted =
            power_of(d_window.input[k] - estimate) < (rare ? 0.25f : 0.1f) * d_window.powers[k];
        const bool suspect = !predicted || is_extreme(k);
        d_marks[k] = rare ? !predicted : suspect;
        if (!suspect || !in_frame(k))
            return;
        seen.estimate_power += std::min(power_of(estimate) / level_at(k), extreme_power);
        float excess = 0;
        for (int j = k - 4; j <= k + 4; ++j)
            if (const float power = power_of(d_blanked[j]); power > 0)
                excess += power - 1.7f * d_window.usual_level;
        ++(excess < 0 ? seen.alone : seen.crowded);
    }

    /// Distrusts the samples that misfit the model, the worst first.
    void search(interpolator<T>& solver, const evidence& seen)
    {
        const float smallest_change = std::max(0.25f, 4 / seen.alone);
        const float misfit_threshold = threshold(seen);
        float thresholds[window];
        std::fill_n(thresholds, window, misfit_threshold);
        const auto take = [&](int k) {
            // Impulses often last longer than a sample, so a neighbour needs less proof.
            for (const int j : {std::max(k - 1, 0), std::min(k + 1, window - 1)})
                thresholds[j] = thresholds[j] == INFINITY ? INFINITY : misfit_threshold / 2;
            thresholds[k] = INFINITY;
        };
        std::for_each(d_loud, d_loud + d_num_loud, take);
        for (int found = 0; found < max_quiet; ++found) {
            const int k =
                solver.worst_misfit(d_window.levels, thresholds, smallest_change, quiet_trust);
            if (k < 0)
                return;
            solver.distrust(k, quiet_trust);
            take(k);
        }
    }

    /// Interpolating between noisy samples can overshoot.
    static T bounded(T estimate, float level)
    {
        const float power = power_of(estimate), most = max_estimate_power * level;
        if (power <= most)
            return estimate;
        return std::isfinite(power) ? estimate * std::sqrt(most / power) : T(0);
    }

    workspace<T>& d_work;
    measured_window<T> d_window;
    planes<T> d_blanked, d_repaired;
    int d_loud[window]; ///< with the missing ones
    int d_num_loud = 0;
    uint8_t d_marks[window], d_subtracted[window] = {};
};

} // namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
