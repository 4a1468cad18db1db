// SPDX-License-Identifier: GPL-3.0-or-later
// Which samples of a window are impulses. prototype/suppressor.py describes the steps.
#if defined(ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H
#undef ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_FRAME_REPAIR_INL_H
#endif

#include "kernel/suppressor/interpolator-inl.h"

#include <cstring>
#include <numeric>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE {

template <class T>
class frame_repair
{
public:
    explicit frame_repair(workspace<T>& work) : d_work(work) {}

    void run()
    {
        read_window();
        if (measure_levels()) {
            blank_loud_samples();
            repair_and_learn();
        } else {
            leave_untouched();
        }
        for (int k = 0; k < frame; ++k)
            d_work.output[k] = d_repaired[margin + k];
        std::copy_n(d_marks + margin, frame, d_work.marks);
    }

private:
    // Relative to the level. A Gaussian signal is this loud less than once in 1e6 samples.
    static constexpr float loud_power = is_complex<T> ? 14 : 26;
    static constexpr float loud_trust = 0.01f, quiet_trust = 0.25f;
    static constexpr float max_estimate_power = 4;
    static constexpr int max_passes = 3;

    void read_window()
    {
        for (int k = 0; k < window; ++k)
            d_input.set(k, d_work.input[k]);
        for (int k = 0; k < window; k += lanes) {
            const vector power = samples<T>::at(d_input, k).power();
            store(power, d_powers + k);
            if (hn::AllTrue(floats(), hn::Le(power, splat(max_sample_power))))
                continue;
            for (int j = k; j < k + lanes; ++j)
                if (!(d_powers[j] <= max_sample_power)) {
                    d_input.set(j, 0);
                    d_powers[j] = 0;
                    d_missing[j] = d_any_missing = true;
                }
        }
    }

    /// False in silence.
    bool measure_levels()
    {
        // The 12th largest power of 32, scaled to the mean power of a Gaussian signal.
        float cells[num_cells];
        for (int c = 0; c < num_cells; ++c)
            cells[c] = ranked_power(d_powers + c * cell, 12) * (is_complex<T> ? 1.0f : 1.2f);
        if (d_work.seen.total() > 1.5f) {
            // Among impulses, one loud cell is more likely a noise burst than a short packet.
            float before = cells[0];
            for (int c = 1; c + 1 < num_cells; ++c) {
                const float low = std::min(before, cells[c + 1]),
                            high = std::max(before, cells[c + 1]);
                before = cells[c];
                cells[c] = std::min(std::max(before, low), high);
            }
        }
        const float mean = std::accumulate(cells, cells + num_cells, 0.0f) / num_cells;
        // The louder side counts, so that an onset or a step is no impulse.
        for (int c = 0; c < num_cells; ++c)
            d_levels[c] = std::max(
                {mean, cells[std::max(c - 1, 0)], cells[c], cells[std::min(c + 1, num_cells - 1)]});
        std::nth_element(cells, cells + num_cells / 2, cells + num_cells);
        d_usual_level = cells[num_cells / 2];
        return mean > silence_power;
    }

    void blank_loud_samples()
    {
        d_blanked = d_input;
        for (int k = 0; k < window; k += lanes) {
            const float limit = loud_power * d_levels[k / cell];
            if (!d_any_missing && hn::AllFalse(floats(), hn::Gt(load(d_powers + k), splat(limit))))
                continue;
            for (int j = k; j < k + lanes; ++j) {
                d_loud[d_num_loud] = j;
                d_num_loud += (d_powers[j] > limit) | d_missing[j];
            }
        }
        for (int i = 0; i < d_num_loud; ++i)
            d_blanked.set(d_loud[i], 0);
    }

    void repair_and_learn()
    {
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
        if (changed && !d_any_missing && d_work.seen.total() < 8) {
            const auto untouched = autocorrelation(d_input);
            const auto rival = d_work.model.learn(untouched);
            if (rival.prediction_error(untouched) < rival.prediction_error(fresh)) {
                leave_untouched();
                model = rival;
                seen = d_work.seen.faded();
            }
        }
        d_work.model = model;
        d_work.seen = seen;
    }

    void leave_untouched()
    {
        d_repaired = d_input;
        std::copy_n(d_missing, window, d_marks);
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
            for (int i = d_num_loud; i < solver.size(); ++i)
                audit_quiet_sample(solver.position(i), refined[i], seen);
            if (seen.trusts_search()) {
                num_repairs = solver.size();
                std::copy_n(refined, num_repairs, estimates);
            }
        }
        for (int i = 0; i < num_repairs; ++i) {
            const int k = solver.position(i);
            d_marks[k] |= i >= d_num_loud;
            d_repaired.set(k, d_marks[k] ? bounded(estimates[i], d_levels[k / cell]) : d_input[k]);
        }
        return seen;
    }

    void audit_quiet_sample(int k, T estimate, evidence& seen) const
    {
        if (!in_frame(k))
            return;
        estimate = bounded(estimate, d_levels[k / cell]);
        seen.power_drop += (d_powers[k] - power_of(estimate)) / d_levels[k / cell];
        seen.change += power_of(d_input[k] - estimate) / d_levels[k / cell];
    }

    static bool in_frame(int k) { return k >= margin && k < margin + frame; }

    /// Unmarks a peak of the signal, which its neighbours predict, and counts an impulse.
    void judge_loud_sample(int k, T estimate, evidence& seen)
    {
        if (d_missing[k])
            return;
        d_marks[k] = !(power_of(d_input[k] - estimate) < 0.1f * d_powers[k]);
        if (!d_marks[k] || !in_frame(k))
            return;
        float excess = 0;
        for (int j = k - 4; j <= k + 4; ++j)
            if (const float power = power_of(d_blanked[j]); power > 0)
                excess += power - 1.7f * d_usual_level;
        ++(excess < 0 ? seen.alone : seen.crowded);
    }

    /// Distrusts the samples that misfit the model, the worst first.
    void search(interpolator<T>& solver, const evidence& seen)
    {
        // The rarer impulses are, the more proof each needs.
        const float smallest_change = std::max(0.25f, 4 / seen.alone);
        const float misfit_threshold = (is_complex<T> ? 1 : 1.7f) * (4.5f - std::log(seen.rate()));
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
            const int k = solver.worst_misfit(d_levels, thresholds, smallest_change, quiet_trust);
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
    planes<T> d_input, d_blanked, d_repaired;
    float d_powers[window];
    float d_levels[num_cells];
    float d_usual_level = 0;
    bool d_missing[window] = {};
    bool d_any_missing = false;
    int d_loud[window]; ///< with the missing ones
    int d_num_loud = 0;
    uint8_t d_marks[window];
};

} // namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
