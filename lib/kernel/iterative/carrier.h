// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/smoother.h"
#include "kernel/iterative/model_choice.h"
#include "kernel/iterative/window.h"

#include <array>

namespace gr::adapteq::kernel::iterative {

/// The phase that all sensors share, in each cell. How fast it and its frequency walk is learnt.
template <class T>
class carrier
{
public:
    /// The frequency is in radians a symbol; the phase is 0 at `time`.
    explicit carrier(double frequency = 0, double variance = 0, int time = 0)
        : d_choice(prior_costs())
    {
        const double slope_variance = variance * cell * cell, cells = double(time) / cell;
        if constexpr (is_complex<T>)
            d_start = {{-frequency * time, frequency * cell},
                       {{{1e-2 + slope_variance * cells * cells, -slope_variance * cells},
                         {-slope_variance * cells, slope_variance}}}};
        for (size_t c = 0; c < d_track.size(); ++c)
            d_track[c].mean[0] = d_start.mean[0] + c * d_start.mean[1];
        turn();
    }

    /// exp(j phase) at each time.
    planar<T> turns{window};

    /// The part of the phase's error that the fading's gains do not make up for.
    float variance(int c) const { return std::max(d_track[c].variance() - d_fading / 2, 0.0); }
    /// In radians a symbol.
    double frequency(int first_cell, int end_cell) const
    {
        return (d_track[end_cell - 1].value() - d_track[first_cell].value()) /
               (cell * std::max(end_cell - 1 - first_cell, 1));
    }

    /// What the sensors say of one cell. Each sum is weighted by the noise.
    struct evidence {
        T match = 0;      ///< of sample * conj(prediction)
        float energy = 0; ///< of |prediction|^2
        T onward = 0;     ///< of the response * conj(that of the cell before)
        float power = 0;  ///< of |response|^2
    };

    void fit(const std::vector<evidence>& cells)
    {
        if constexpr (is_complex<T>) {
            // Fading moves the phase as much as the amplitude. So much of it is not the carrier's.
            double mass = 1e-9, first = 0, second = 0;
            for (const evidence& seen : cells) {
                const double weight = std::min(seen.energy, 1.0f),
                             level = std::log(seen.power + 1e-9) / 2;
                mass += weight;
                first += weight * level;
                second += weight * level * level;
            }
            d_swing = std::max(second / mass - power_of(first / mass), 0.0);
            const double fading = d_fading = cells_of_a_fade * std::max(d_swing, d_usual_swing);

            constexpr float clear = 4; // the energy from which an angle means something
            double angle = 0, turned = 0;
            d_seen.assign(d_track.size(), {});
            for (size_t c = 0; c < cells.size(); ++c) {
                const auto [match, energy, onward, power] = cells[c];
                const float size = std::sqrt(power_of(match));
                turned += std::arg(onward); // what the response has taken of the carrier
                const double phase = d_track[c].value() + turned;
                if (energy > clear && size > energy / 2) {
                    angle += std::remainder(std::arg(match) - angle, 2 * M_PI);
                    d_seen[c] = {phase + angle, 1 / (0.5 / std::min(energy, size) + fading)};
                } else if (energy > 0 && energy <= clear) {
                    d_seen[c] = {phase + match.imag() / energy, 1 / (0.5 / energy + fading)};
                }
            }
            d_choice.judge(
                [&](int i) { return model(i).filter(d_start, d_seen.data(), cells.size()); });
            follow();
        }
    }

    void advance(int cells)
    {
        if constexpr (is_complex<T>) {
            d_choice.advance();
            d_usual_swing += (d_swing - d_usual_swing) / 4;
            d_start = d_forecasts[cells];
            slide(d_seen, cells);
            const double turned = 2 * M_PI * std::round(d_start.value() / (2 * M_PI));
            d_start.mean[0] -= turned;
            for (sighting<double>& seen : d_seen)
                seen.value -= turned;
            follow();
        }
    }

private:
    /// Fading is alike over about so many cells, which thus count as one sighting.
    static constexpr double cells_of_a_fade = 16;
    /// In square radians a cell, and square radians a cell cubed.
    static constexpr std::array phase_walks{1e-7, 2e-5, 2e-4, 1.5e-3, 1e-2};
    static constexpr std::array frequency_walks{1e-12, 1e-9, 1e-7, 3e-6, 1e-4};

    static motion<double, 2> model(int i)
    {
        return {1, {phase_walks[i % phase_walks.size()], frequency_walks[i / phase_walks.size()]}};
    }

    /// A quickly wandering frequency would also explain a few wrong decisions, so it is dear.
    static std::vector<double> prior_costs()
    {
        std::vector<double> costs;
        for (int f = 0; f < int(frequency_walks.size()); ++f)
            for (int p = 0; p < int(phase_walks.size()); ++p)
                costs.push_back(std::abs(f - 2) + std::abs(p - 2) + 8 * std::max(f - 2, 0));
        return costs;
    }

    void follow()
    {
        model(d_choice.best()).filter(d_start, d_seen.data(), d_seen.size(), d_forecasts.data());
        d_track = d_forecasts;
        model(d_choice.best()).smooth(d_seen, d_track);
        turn();
    }

    void turn()
    {
        for (int c = 0, last = d_track.size() - 1; c <= last; ++c) {
            const double step = frequency(std::max(c - 1, 0), std::min(c + 1, last) + 1);
            const double phase = d_track[c].value() - step * (cell - 1) / 2;
            T now = from_parts<T>(std::cos(phase), std::sin(phase));
            const T onward = from_parts<T>(std::cos(step), std::sin(step));
            for (int t = c * cell; t < (c + 1) * cell; ++t, now = product(now, onward))
                turns.set(t, now);
        }
    }

    model_choice d_choice;
    double d_swing = 0, d_usual_swing = 0; ///< the variance of the log of the amplitude
    double d_fading = 0;                   ///< the variance that the fading adds to a sighting
    course<double, 2> d_start;
    std::vector<sighting<double>> d_seen{window / cell};
    std::vector<course<double, 2>> d_track{window / cell}, d_forecasts{window / cell};
};

} // namespace gr::adapteq::kernel::iterative
