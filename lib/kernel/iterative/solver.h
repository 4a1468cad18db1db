// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/banded.h"
#include "kernel/iterative/sensor.h"

namespace gr::adapteq::kernel::iterative {

/// Solves samples = response * symbols + noise, with a Gaussian prior on each symbol.
template <class T>
class symbol_solver
{
public:
    banded_system<T> system;
    /// For each unknown, its step from the prior's mean; unknown 0 has the place first_place().
    planar<T> steps{places + lags + 4 * cell};
    std::vector<float> precisions = std::vector<float>(places);

    int first_place() const { return d_first_place; }
    /// The weighted energy of unknown q's response.
    float energy(int q) const { return d_energies[q]; }

    /// Sets up and factors the equations of the times `first` to `end`, which are whole cells.
    void factor(std::vector<sensor<T>>& sensors, scene<T>& shared, gaussians<T>& priors, int first,
                int end)
    {
        const int width = shared.span.size(), sps = sensors[0].branches.size();
        d_first_place = first + shared.span.first;
        d_size = end - first + width - 1;
        system.reset(d_size, width);
        steps.clear();
        d_weights.resize(sensors.size() * sps * window);
        for (sensor<T>& own : sensors)
            for (int m = 0; m < sps; ++m)
                own.rows.output(m, priors.mean.at(0), first, end, own.branches[m].prediction.at(0));

        for (int t = first; t < end; t += cell) {
            d_equations.clear();
            for (size_t s = 0; s < sensors.size(); ++s)
                for (int m = 0; m < sps; ++m)
                    add_cell(sensors[s], m, t, t - first, width,
                             &d_weights[(s * sps + m) * window + t]);
            system.add(d_equations.data(), d_equations.size(), t - first, cell);
        }

        for (int q = 0; q < d_size; ++q) {
            steps.set(q, conjugate(steps[q]));
            // A prior is divided out again later, which rounding forbids if it is much sharper.
            d_energies[q] = std::max(system.diagonal(q), 1e-9f);
            precisions[q] =
                1 / std::max(priors.variance[d_first_place + q], 3e-3f / (d_energies[q] + 1));
        }
        system.factor(precisions.data(), steps.at(0));
    }

    /// Renews the estimates of the symbols, and each sample's prediction from all others.
    void solve(std::vector<sensor<T>>& sensors, scene<T>& shared, int first, int end)
    {
        symbol_beliefs<T>& symbols = shared.symbols;
        factor(sensors, shared, symbols.priors, first, end);
        system.solve(steps.at(0));

        // Symbols at a cut have lost some of their samples.
        const int edge = shared.span.size() - 1;
        const int whole_first = first > 0 ? edge : 0,
                  whole_end = d_size - (end < shared.times ? edge : 0);
        for (int q = 0, p = d_first_place; q < d_size; ++q, ++p) {
            const float learnt = std::max(1 - system.variance(q) * precisions[q], 1e-6f);
            const float variance = std::max(system.variance(q) / learnt, 1 / d_energies[q]);
            d_means.set(p, symbols.priors.mean[p] + steps[q]);
            d_leverages[p] = learnt / d_energies[q];
            if (q < whole_first || q >= whole_end)
                continue;
            if (const T z = symbols.priors.mean[p] + steps[q] / learnt;
                variance < symbols.unknown && !is_missing(z))
                symbols.estimates.set(p, z, variance);
            else
                symbols.estimates.set(p, 0, symbols.unknown);
        }

        const int sps = sensors[0].branches.size();
        for (size_t s = 0; s < sensors.size(); ++s)
            for (int m = 0; m < sps; ++m)
                leave_one_out(sensors[s], m, first, end, first + whole_first,
                              first + whole_end - edge, &d_weights[(s * sps + m) * window]);
    }

private:
    /// Samples with about the cell's usual weight share one equation. Each other corrects it.
    void add_cell(sensor<T>& own, int m, int time, int unknown, int width, float* weights)
    {
        const int sps = own.branches.size(), c = time / cell;
        branch<T>& samples = own.branches[m];
        for (int i = 0; i < cell; ++i)
            weights[i] = samples.present[time + i] /
                         (own.noise.variances[(time + i) * sps + m] + own.errors[c]);
        const float near = 0.7f * *std::max_element(weights, weights + cell);
        float sum = 0, count = 0;
        for (int i = 0; i < cell; ++i) {
            sum += weights[i] >= near ? weights[i] : 0;
            count += weights[i] >= near;
        }
        if (!(sum > 0))
            return;

        const planar_view<T> row = own.rows.row(c, m);
        const float usual = sum / count;
        d_equations.push_back({row, usual});
        for (int i = 0; i < cell; ++i) {
            if (weights[i] >= near) {
                weights[i] = usual;
            } else {
                const typename banded_system<T>::equation correction{row, weights[i] - usual};
                system.add(&correction, 1, unknown + i, 1);
            }
            d_reversed.set(cell - 1 - i,
                           conjugate(samples.samples[time + i] - samples.prediction[time + i]) *
                               weights[i]);
        }
        // The matched filter, conjugated.
        sums<T>::best().add_filtered(steps.at(unknown), d_reversed.at(0), cell, row - (cell - 1),
                                     (width + 2 * cell - 2) / cell * cell);
    }

    void leave_one_out(sensor<T>& own, int m, int first, int end, int first_whole, int end_whole,
                       const float* weights)
    {
        branch<T>& samples = own.branches[m];
        own.rows.output(m, d_means.at(0), first, end, samples.prediction.at(0));
        // Sharing each symbol's leverage among its samples is exact enough for ordinary ones.
        own.row_powers.output(m, view_of(d_leverages), first, end, view_of(d_spreads));
        for (int t = first_whole; t < end_whole; ++t) {
            if (weights[t] == 0)
                continue;
            const float error = power_of(samples.samples[t] - samples.prediction[t]);
            const float channel = own.errors[t / cell];
            float spread = d_spreads[t], left = 1 - weights[t] * spread;
            if (left < 0.4f || error * weights[t] > 4 * left ||
                weights[t] * (own.noise.background + channel) < 0.6f) {
                spread = system.variance_of(own.rows.row(t / cell, m), t - first);
                left = std::max(1 - weights[t] * spread, 1e-3f);
            }
            own.note_error(m, t, error / (left * left), std::max(spread, 0.0f) / left);
        }
    }

    int d_first_place = 0, d_size = 0;
    std::vector<typename banded_system<T>::equation> d_equations;
    std::vector<float> d_weights;
    std::vector<float> d_energies = std::vector<float>(places), d_leverages = d_energies,
                       d_spreads = d_energies;
    planar<T> d_means{places}, d_reversed{cell};
};

} // namespace gr::adapteq::kernel::iterative
