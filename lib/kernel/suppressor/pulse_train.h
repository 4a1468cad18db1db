// SPDX-License-Identifier: GPL-3.0-or-later
// Pulses that belong to the signal, as those of OFDM with a constant payload do.
#pragma once

#include "kernel/suppressor/window.h"

#include <utility>

namespace gr::adapteq::kernel::suppressor {

/// Remembers a pulse that came three times in one window, evenly spaced and alike.
template <class T>
class pulse_train
{
public:
    /// Returns the peak power of the signal's pulses if it has just met one, and else 0.
    float observe(const planes<T>& input, const float* powers, const float* levels, const int* loud,
                  int num_loud)
    {
        int wide[window], num_wide = 0;
        for (int i = 0; i < num_loud; ++i)
            if (const int k = loud[i];
                is_whole(k, powers) && has_skirts(powers + k, levels[k / cell]))
                wide[num_wide++] = k;

        const int middle = strongest_middle(input, wide, num_wide);
        if (middle >= 0) {
            d_shape = pulse_at(input, middle);
            d_credit = std::min(d_credit + credit_a_train, max_credit);
        }
        const bool found = d_credit > 0 && std::any_of(loud, loud + num_loud, [&](int k) {
                               return is_whole(k, powers) && alike(d_shape, pulse_at(input, k));
                           });
        if (num_wide > 0 && middle < 0)
            d_credit = std::max(d_credit - 1, 0);
        // The next window counts too, as it may hold the next packet's peaky header.
        return std::exchange(d_was_found, found) || found ? power_of(d_shape[reach]) : 0;
    }

private:
    static constexpr int reach = 4, min_period = 16;
    static constexpr int credit_a_train = 3, max_credit = 12;
    using pulse = std::array<T, 2 * reach + 1>;

    /// Missing samples are listed with the loud ones, but have no power.
    static bool is_whole(int k, const float* powers)
    {
        return k >= reach && k < window - reach && powers[k] > 0;
    }

    /// A signal's pulse is band-limited, and so has skirts. A spike of one sample is noise.
    static bool has_skirts(const float* peak, float level)
    {
        float sum = 0;
        for (int i = 1; i <= reach; ++i)
            sum += peak[-i] + peak[i];
        return sum > 4 * reach * level;
    }

    static pulse pulse_at(const planes<T>& input, int k)
    {
        pulse values;
        for (int i = -reach; i <= reach; ++i)
            values[reach + i] = input[k + i];
        return values;
    }

    /// Equal but for a phase, and for what OFDM's changing pilots add.
    static bool alike(const pulse& a, const pulse& b)
    {
        float energy_a = 0, energy_b = 0;
        T overlap = 0;
        for (size_t i = 0; i < a.size(); ++i) {
            energy_a += power_of(a[i]);
            energy_b += power_of(b[i]);
            overlap += product(conjugate(a[i]), b[i]);
        }
        const auto [low, high] = std::minmax(energy_a, energy_b);
        return high < 1.3f * low && std::abs(overlap) > 0.46f * (low + high);
    }

    /// A carrier offset turns each pulse by the same angle.
    static bool is_train(const planes<T>& input, int a, int b, int c)
    {
        const T misfit = product(input[b], input[b]) - product(input[a], input[c]);
        return power_of(misfit * (1 / power_of(input[b]))) < 0.3f * 0.3f &&
               alike(pulse_at(input, a), pulse_at(input, b)) &&
               alike(pulse_at(input, b), pulse_at(input, c));
    }

    /// The strongest pulse that is the second of a train of three, or -1.
    static int strongest_middle(const planes<T>& input, const int* peaks, int count)
    {
        if (count < 3)
            return -1;
        bool is_peak[2 * window] = {};
        std::for_each(peaks, peaks + count, [&](int k) { is_peak[k] = true; });
        int best = -1;
        for (int i = 1; i < count; ++i)
            for (int j = 0, k = peaks[i]; k - peaks[j] >= min_period; ++j)
                if (const int next = 2 * k - peaks[j];
                    is_peak[next] && (best < 0 || power_of(input[k]) > power_of(input[best])) &&
                    is_train(input, peaks[j], k, next))
                    best = k;
        return best;
    }

    pulse d_shape{};
    bool d_was_found = false;
    int d_credit = 0; ///< windows of other pulses for which the shape is still believed
};

} // namespace gr::adapteq::kernel::suppressor
