// SPDX-License-Identifier: GPL-3.0-or-later
#if defined(ADAPTEQ_SUPPRESSOR_INTERPOLATOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_INTERPOLATOR_INL_H
#undef ADAPTEQ_SUPPRESSOR_INTERPOLATOR_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_INTERPOLATOR_INL_H
#endif

#include "kernel/suppressor/planes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE {

/*!
 * The most probable values of some samples, given the others: a growing Cholesky solution.
 *
 * A column spans only the impulses that are chained to its own, so the work grows with their
 * number.
 */
template <class T>
class interpolator
{
public:
    interpolator(const planes<T>& input, const spectrum_model<T>& model, column<T>* storage)
        : d_input(input), d_columns(storage)
    {
        for (int lag = -order; lag <= order; ++lag)
            d_precision.set(lag, model.precision(lag));
        convolve(d_precision, input, d_residual);
        std::fill_n(d_stiffness, window, std::real(d_precision[0]));
    }

    int size() const { return d_size; }
    int position(int index) const { return d_columns[index].position; }

    /// Gives sample k noise of 1 / `trust` times the signal's power.
    void distrust(int k, float trust)
    {
        column<T>& added = d_columns[d_size];
        added.position = k;
        added.begin = std::max(0, k - order) / lanes * lanes;
        added.end = std::min(window, (k + order) / lanes * lanes + lanes);
        added.inverse_pivot = 1 / std::sqrt(d_stiffness[k] + trust);
        added.gain = d_residual[k] * added.inverse_pivot;
        for (int j = added.begin; j < added.end; j += lanes)
            samples<T>::at(d_precision, j - k).store_at(added.values, j);
        for (int earlier = 0; earlier < d_size; ++earlier)
            orthogonalize(added, d_columns[earlier]);
        ++d_size;

        const auto minus_gain = samples<T>::all(-added.gain);
        const vector scale = splat(added.inverse_pivot);
        for (int j = added.begin, end = added.end; j < end; j += lanes) {
            const auto value = samples<T>::at(added.values, j).times(scale);
            value.store_at(added.values, j);
            auto residual = samples<T>::at(d_residual, j);
            residual.add_product(minus_gain, value);
            residual.store_at(d_residual, j);
            store(hn::Max(hn::Sub(load(d_stiffness + j), value.power()), splat(0)),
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
            const vector stiffness = hn::Add(load(d_stiffness + k), splat(trust));
            const vector misfit = hn::Div(samples<T>::at(d_residual, k).power(), stiffness);
            const vector needed =
                hn::Max(load(thresholds + k), hn::Mul(splat(smallest), stiffness));
            const auto passes = hn::Gt(misfit, hn::Mul(needed, splat(levels[k / cell])));
            if (hn::AllFalse(floats(), passes))
                continue;
            const vector passed = hn::IfThenElseZero(passes, misfit);
            const vector largest = hn::MaxOfLanes(floats(), passed);
            if (hn::GetLane(largest) > most) {
                most = hn::GetLane(largest);
                worst = k + hn::FindFirstTrue(floats(), hn::Eq(passed, largest));
            }
        }
        return worst;
    }

    /// Writes the estimate of each distrusted sample, in the order in which they were added.
    void solve(T* estimates) const
    {
        for (int i = d_size - 1; i >= 0; --i) {
            const column<T>& own = d_columns[i];
            T change = own.gain;
            for (int later = i + 1; later < d_size; ++later)
                if (const int k = position(later); covers(own, k))
                    change -= product(conjugate(own.values[k]), estimates[later]);
            estimates[i] = change * own.inverse_pivot;
        }
        for (int i = 0; i < d_size; ++i)
            estimates[i] = d_input[position(i)] - estimates[i];
    }

private:
    static bool covers(const column<T>& which, int k)
    {
        return unsigned(k - which.begin) < unsigned(which.end - which.begin);
    }

    static void orthogonalize(column<T>& added, const column<T>& earlier)
    {
        if (!covers(earlier, added.position))
            return;
        const T overlap = earlier.values[added.position];
        if (power_of(overlap) < 1e-9f) // below float32's rounding, and it would lengthen the column
            return;

        const auto zero = samples<T>::all(0);
        for (; added.begin > earlier.begin; added.begin -= lanes)
            zero.store_at(added.values, added.begin - lanes);
        for (; added.end < earlier.end; added.end += lanes)
            zero.store_at(added.values, added.end);
        const auto weight = samples<T>::all(-conjugate(overlap));
        for (int j = earlier.begin, end = earlier.end; j < end; j += lanes) {
            auto value = samples<T>::at(added.values, j);
            value.add_product(weight, samples<T>::at(earlier.values, j));
            value.store_at(added.values, j);
        }
    }

    const planes<T>& d_input;
    planes<T> d_precision; ///< indexed by lag
    planes<T> d_residual;
    /// Trusting sample k no longer would change it by d_residual[k] / d_stiffness[k].
    float d_stiffness[window];
    column<T>* const d_columns;
    int d_size = 0;
};

} // namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
