// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/samples.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace gr::adapteq::kernel {

/// The value that this share of them stay below. It reorders them.
inline float quantile(std::vector<float>& values, float share)
{
    const auto wanted = values.begin() + size_t(share * values.size());
    std::nth_element(values.begin(), wanted, values.end());
    return *wanted;
}

/// The Gaussian kernel without its constant: 1 for no error, 0 for an impulse.
inline float correntropy_weight(float error_power, float kernel_size)
{
    return std::exp(-error_power / (2 * kernel_size * kernel_size));
}

/// The size of the errors without their impulses: a running median of |error|^2.
template <class T>
class robust_scale
{
public:
    /// The median over the mean, for Gaussian errors.
    static constexpr float median_share = is_complex<T> ? 0.693f : 0.455f;

    robust_scale(float least, float first) : d_least(least), d_median(first) {}

    float median() const { return d_median; }
    float variance() const { return d_median / median_share; }
    /// Wide enough to use 95% of the information in Gaussian errors.
    float kernel_size() const { return 2.5f * std::sqrt(d_median); }

    void set_variance(float variance) { set(variance * median_share); }

    /// Moves by at most a factor of two a block, towards as many errors above as below.
    void observe(float above, float usable, int count)
    {
        const float imbalance = (2 * above - usable) / (3 * count);
        set(d_median * (1 + imbalance) / (1 - imbalance));
    }

private:
    void set(float median) { d_median = std::clamp(median, d_least, max_sample_power); }

    float d_least, d_median;
};

} // namespace gr::adapteq::kernel
