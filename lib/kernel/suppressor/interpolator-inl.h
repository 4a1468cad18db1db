// SPDX-License-Identifier: GPL-3.0-or-later
#if defined(ADAPTEQ_SUPPRESSOR_INTERPOLATOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_INTERPOLATOR_INL_H
#undef ADAPTEQ_SUPPRESSOR_INTERPOLATOR_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_INTERPOLATOR_INL_H
#endif

#include "kernel/suppressor/filters-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression {

/// The most probable values of some samples, given the others: a growing Cholesky solution.
/// A column spans only the impulses that are chained to its own, which keeps the work small.
template <class T>
class interpolator
{
public:
    static constexpr int max_size = 160;

    void start(const padded<T>& input, const T* precision)
    {
        d_size = 0;
        for (int lag = 0; lag <= order; ++lag) {
            d_precision.set(-lag, conjugate(precision[lag]));
            d_precision.set(lag, precision[lag]);
        }
        for (int k = 0; k < window; k += lanes)
            store(residual(precision, input.at(k)), d_residual.at(k));
        std::fill_n(d_stiffness, window, std::real(precision[0]));
    }

    int size() const { return d_size; }
    int position(int index) const { return d_columns[index].position; }

    /// Gives sample k noise of 1 / `trust` times the signal's power.
    void distrust(int k, float trust)
    {
        column& added = d_columns[d_size];
        added.position = k;
        added.begin = std::max(0, k - order) / lanes * lanes;
        added.end = std::min<int>(window, (k + order) / lanes * lanes + lanes);
        added.inverse_pivot = 1 / std::sqrt(d_stiffness[k] + trust);
        added.gain = d_residual[k] * added.inverse_pivot;
        for (int j = added.begin; j < added.end; j += lanes)
            store(load(d_precision.at(j - k)), added.values.at(j));
        for (int earlier = 0; earlier < d_size; ++earlier)
            orthogonalize(added, d_columns[earlier]);
        ++d_size;

        const auto minus_gain = all(-added.gain);
        const reals scale = all(added.inverse_pivot);
        for (int j = added.begin, end = added.end; j < end; j += lanes) {
            const auto value = times(load(added.values.at(j)), scale);
            store(value, added.values.at(j));
            store(plus_product(load(d_residual.at(j)), minus_gain, value), d_residual.at(j));
            store(hn::Max(subtract(load(d_stiffness + j), power(value)), all(0.0f)),
                  d_stiffness + j);
        }
    }

    /// The inner sample that misfits most, or -1 if none passes its `threshold` and would change
    /// by `smallest`. Both are relative to the level of its cell.
    int worst_misfit(const float* levels, const float* thresholds, float smallest,
                     float trust) const
    {
        int worst = -1;
        float most = 0;
        for (int k = cell; k < window - cell; k += lanes) {
            const reals stiffness = add(load(d_stiffness + k), all(trust));
            const reals misfit = hn::Div(power(load(d_residual.at(k))), stiffness);
            const reals needed = hn::Max(load(thresholds + k), times(all(smallest), stiffness));
            const mask passes = hn::Gt(misfit, times(needed, all(levels[k / cell])));
            if (hn::AllFalse(tag(), passes))
                continue;
            if (const reals passed = where(passes, misfit); highest(passed) > most) {
                most = highest(passed);
                worst = k + hn::FindFirstTrue(tag(), hn::Eq(passed, all(most)));
            }
        }
        return worst;
    }

    /// Writes what to subtract from each distrusted sample, in the order in which they were added.
    void solve(T* changes) const
    {
        for (int i = d_size - 1; i >= 0; --i) {
            const column& own = d_columns[i];
            T change = own.gain;
            for (int later = i + 1; later < d_size; ++later)
                if (const int k = position(later); own.covers(k))
                    change -= product(conjugate(own.values[k]), changes[later]);
            changes[i] = change * own.inverse_pivot;
        }
    }

private:
    struct column {
        int position, begin, end;
        float inverse_pivot;
        T gain;
        padded<T> values; ///< valid from `begin` to `end`

        bool covers(int k) const { return unsigned(k - begin) < unsigned(end - begin); }
    };

    static void orthogonalize(column& added, const column& earlier)
    {
        // A smaller overlap is below float32's rounding, and would only lengthen the column.
        if (!earlier.covers(added.position) || power_of(earlier.values[added.position]) < 1e-9f)
            return;
        for (; added.begin > earlier.begin; added.begin -= lanes)
            store(all(T()), added.values.at(added.begin - lanes));
        for (; added.end < earlier.end; added.end += lanes)
            store(all(T()), added.values.at(added.end));
        const auto weight = all(-conjugate(earlier.values[added.position]));
        for (int j = earlier.begin, end = earlier.end; j < end; j += lanes)
            store(plus_product(load(added.values.at(j)), weight, load(earlier.values.at(j))),
                  added.values.at(j));
    }

    padded<T> d_precision; ///< indexed by lag
    padded<T> d_residual;
    /// Trusting sample k no longer would change it by d_residual[k] / d_stiffness[k].
    float d_stiffness[window];
    column d_columns[max_size];
    int d_size = 0;
};

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression
HWY_AFTER_NAMESPACE();

#endif
