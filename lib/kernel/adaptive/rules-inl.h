// SPDX-License-Identifier: GPL-3.0-or-later
// The update rules. Every loop that adapts taps takes its arithmetic from here.
#if defined(ADAPTEQ_ADAPTIVE_RULES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_RULES_INL_H
#undef ADAPTEQ_ADAPTIVE_RULES_INL_H
#else
#define ADAPTEQ_ADAPTIVE_RULES_INL_H
#endif

#include "kernel/core/numbers-inl.h"

#include <tuple>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

// A gradient rule moves the taps by gain() * the sum, over its window, of
//   e * weight(e) * conj(X)            for each error, or if it works on differences
//   e * weight(e) * conj(X_i - X_j)    for each pair i < j, with e = e_i - e_j.
// weigh(factor, |e|^2, kernel) returns factor * weight(e), and weight(0) is 1.

/// 1 / (2 sigma^2), as the Gaussian weight needs it.
struct kernel_shape {
    explicit kernel_shape(float size) : log2_slope(all(-0.72134752f / (size * size))) {}
    reals log2_slope;
};

struct gaussian_rule {
    static constexpr bool has_kernel = true, has_window = true, is_recursive = false;
    static constexpr bool on_differences = false;

    static HWY_INLINE reals weigh(reals factor, reals error_power, const kernel_shape& kernel)
    {
        return times_exp2(tag(), factor, times(error_power, kernel.log2_slope));
    }

    /// The Gaussian density's constant, over sigma^2.
    static float curvature(float sigma) { return 0.39894228f / (sigma * sigma * sigma); }
};

struct smzep : gaussian_rule {
    static constexpr const char* name = "smzep";
    static float gain(float step, float sigma, float window)
    {
        return step * curvature(sigma) / window;
    }
};

struct smee : gaussian_rule {
    static constexpr const char* name = "smee";
    static constexpr bool on_differences = true;
    static float gain(float step, float sigma, float window)
    {
        return 4 * step * curvature(sigma) / (window * window);
    }
};

struct lms {
    static constexpr const char* name = "lms";
    static constexpr bool has_kernel = false, has_window = false, is_recursive = false;
    static constexpr bool on_differences = false;
    static HWY_INLINE reals weigh(reals factor, reals, const kernel_shape&) { return factor; }
    static float gain(float step, float, float) { return 2 * step; }
};

/// Least squares in which each symbol has the weight of its error.
struct rmc : gaussian_rule {
    static constexpr const char* name = "rmc";
    static constexpr bool has_window = false, is_recursive = true;
};

using registered_rules = std::tuple<smzep, smee, lms, rmc>;

/// Calls visit(Rule()) for every rule.
template <class Visitor>
void for_each_rule(Visitor visit)
{
    std::apply([&](auto... rule) { (visit(rule), ...); }, registered_rules());
}

/// gain * e * weight(e)
template <class Rule>
HWY_INLINE reals influence(reals error, reals gain, const kernel_shape& kernel)
{
    return Rule::weigh(times(error, gain), power(error), kernel);
}

template <class Rule>
HWY_INLINE complexes influence(complexes error, reals gain, const kernel_shape& kernel)
{
    return times(error, Rule::weigh(gain, power(error), kernel));
}

/// One update as a factor for each conj(X) in the window, given the window's errors.
template <class Rule, class T>
HWY_INLINE void window_factors(const numbers<T>* errors, size_t window, reals gain,
                               const kernel_shape& kernel, numbers<T>* factors)
{
    for (size_t i = 0; i < window; ++i) {
        if constexpr (Rule::on_differences) {
            factors[i] = all(T());
            for (size_t j = 0; j < i; ++j) {
                const auto pull = influence<Rule>(subtract(errors[i], errors[j]), gain, kernel);
                factors[i] = add(factors[i], pull);
                factors[j] = subtract(factors[j], pull);
            }
        } else {
            factors[i] = influence<Rule>(errors[i], gain, kernel);
        }
    }
}

/// Slides a new error into the window, and brings the factors up to date.
template <class Rule, class T>
HWY_INLINE void advance_window(numbers<T> error, numbers<T>* errors, size_t window, reals gain,
                               const kernel_shape& kernel, numbers<T>* factors)
{
    for (size_t i = window - 1; i > 0; --i) {
        errors[i] = errors[i - 1];
        factors[i] = factors[i - 1];
    }
    errors[0] = error;
    window_factors<Rule, T>(errors, Rule::on_differences ? window : 1, gain, kernel, factors);
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
