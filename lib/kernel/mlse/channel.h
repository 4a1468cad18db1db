// SPDX-License-Identifier: GPL-3.0-or-later
// How the sequence detector learns the channel, and then follows it.
#pragma once

#include "kernel/dsp/level.h"
#include "kernel/mlse/noise_model.h"
#include "kernel/dsp/recursive_least_squares.h"

#include <cmath>
#include <optional>

namespace gr::adapteq::kernel {

/// Stronger samples say nothing of the symbols, and count as missing. The signal's power is 1.
inline constexpr float max_useful_power = 1e4f;

template <class T>
T usable_or_missing(T sample)
{
    return power_of(sample) <= max_useful_power ? sample : T(NAN);
}

/// exp(j * angle), or 1 for real samples.
template <class T>
T rotation([[maybe_unused]] float angle)
{
    if constexpr (is_complex<T>)
        return std::polar(1.0f, angle);
    else
        return 1;
}

/// About the RMS of the samples without their impulses; nothing if they are silent or missing.
template <class T>
std::optional<float> typical_magnitude(const std::vector<T>& samples)
{
    std::vector<float> powers;
    for (const T sample : samples)
        if (!is_missing(sample))
            powers.push_back(power_of(sample));
    input_level level;
    if (!powers.empty())
        level.restart(powers.data(), powers.size());
    if (level.power() == 0)
        return {};
    return std::sqrt(level.power());
}

/// The correntropy kernel's size, given the median power of the residuals.
inline float kernel_size_for(float median_power)
{
    return 4 * std::sqrt(std::max(median_power, least_noise_power));
}

/// x[k + lag] = gain * exp(j * frequency * (k - end)) * (sum(taps[i] * symbol[k - i]) + residual)
template <class T>
struct channel_fit {
    std::vector<T> taps; ///< of unit energy
    int lag = 0;
    float gain = 1;
    float frequency = 0; ///< in radians a symbol; `end` is the symbol after the training
    float median_power = 0;
    std::vector<T> residuals;
};

struct channel_shape {
    int length;
    int taps_in_branch; ///< those that the trellis searches; it feeds the others back
    int most_lag;
};

/// Fits by maximum correntropy. Sample k belongs to symbol k. Fails if they are unrelated.
template <class T>
std::optional<channel_fit<T>> fit_channel(const std::vector<T>& samples,
                                          const std::vector<T>& symbols, channel_shape shape);

/// Writes sum(taps[i] * symbols[k - i]) for k below count.
template <class T>
void apply_channel(const std::vector<T>& taps, const T* symbols, int count, T* __restrict signal)
{
    std::fill_n(signal, count, T(0));
    for (int i = 0; i < int(taps.size()); ++i)
        for (int k = 0; k < count; ++k)
            signal[k] += product(taps[i], symbols[k - i]);
}

/*!
 * The zero-error-probability rule with one block as its window.
 *
 * The step falls as 1/n, and rises while successive gradients agree.
 */
template <class T>
class channel_tracker
{
public:
    static constexpr int block = noise_fit<T>::block;

    const std::vector<T>& taps() const { return d_taps; }
    float usual_power() const { return d_usual_power; }
    float kernel_size() const
    {
        return std::max(kernel_size_for(d_usual_power), d_least_kernel_size);
    }

    void restart(const channel_fit<T>& fit, float min_distance);
    /// Takes one block, with `symbols` reaching back over the taps; returns whether they moved.
    bool update(const T* symbols, const T* residuals);

private:
    std::vector<T> d_taps, d_trend;
    unsigned d_blocks = 0;
    float d_step = 0, d_least_kernel_size = 0;
    float d_usual_power = 0; ///< about the median power of the residuals
};

} // namespace gr::adapteq::kernel
