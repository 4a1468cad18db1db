// SPDX-License-Identifier: GPL-3.0-or-later
// What status() and channel() tell of a link.
#pragma once

#include "kernel/iterative/sensor.h"

namespace gr::adapteq::kernel::iterative {

/// Spreads are twice the standard deviation, as in ITU-R F.1487. Times are in symbols.
struct link_measures {
    float snr_db = -100, doppler_spread = 0, delay_spread = 0, frequency = 0, passes = 0;
};

/// The Doppler spread, from how much the response changes in a cell. It forgets slowly.
template <class T>
class doppler_meter
{
public:
    void add_hop(std::vector<sensor<T>>& sensors, const scene<T>& shared)
    {
        constexpr double memory = 0.98;
        d_power *= memory;
        d_change *= memory;
        for (sensor<T>& own : sensors)
            for (int c = shared.first / cell; c < shared.hop_end() / cell; ++c) {
                // The turn that all taps share counts as the carrier's.
                const double change = double(own.powers[c]) + own.powers[c - 1] -
                                      2 * std::abs(wide<T>(own.onward(c)));
                d_power += own.powers[c] / own.noise.background;
                d_change += change / own.noise.background;
            }
    }

    float spread() const
    {
        return d_change > 0 ? std::sqrt(d_change / d_power) / (M_PI * cell) : 0;
    }

private:
    double d_power = 0, d_change = 0;
};

/// Each sensor's response in cell c, from `lead` symbols early.
template <class T>
std::vector<T> responses_in(int c, std::vector<sensor<T>>& sensors, const scene<T>& shared)
{
    const int sps = sensors[0].branches.size();
    std::vector<T> taps(sensors.size() * lags * sps);
    for (size_t s = 0; s < sensors.size(); ++s) {
        const std::vector<T> own = sensors[s].response(c);
        std::copy(own.begin(), own.end(), &taps[(s * lags + lags - shared.span.end) * sps]);
    }
    return taps;
}

/// The SNR, the delay spread and the frequency in cell c.
template <class T>
link_measures measures_in(int c, std::vector<sensor<T>>& sensors, const scene<T>& shared)
{
    const int sps = sensors[0].branches.size();
    double snr = 1e-10, first = 0, second = 0;
    for (sensor<T>& own : sensors) {
        const std::vector<T> taps = own.response(c);
        const double noise = own.input_noise();
        for (size_t i = 0; i < taps.size(); ++i) {
            const double share = power_of(wide<T>(taps[i])) / (noise * sps), lag = double(i) / sps;
            snr += share;
            first += share * lag;
            second += share * lag * lag;
        }
    }
    link_measures found;
    found.snr_db = 10 * std::log10(snr);
    found.delay_spread = 2 * std::sqrt(std::max(second / snr - power_of(first / snr), 0.0));
    found.frequency =
        shared.phase.frequency(std::max(c - 8, 0), std::min(c + 8, window / cell)) / (2 * M_PI);
    return found;
}

} // namespace gr::adapteq::kernel::iterative
