// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/dsp/robust_fit.h"

#include "kernel/dsp/angles.h"
#include "kernel/dsp/robust_scale.h"

namespace gr::adapteq::kernel {

namespace {

/// Passes go on for as long as they shed impulses, and then one more.
constexpr int most_passes = 12, frequency_passes = 2;
/// The first pass's ridge, in rows: enough to tame the band that a matched filter leaves empty.
constexpr float first_ridge = 0.1f;
/// The least prior variance of a tap, as a share of the taps' mean power.
constexpr float least_prior = 0.05f;
/// The evidence that a carrier offset and a DC offset must bring, in nats.
constexpr float frequency_nats = 3, constant_nats = 6;
/// The kernel hides part of the power of Gaussian errors.
template <class T>
constexpr float hidden_power = is_complex<T> ? 1.15f : 1.35f;

} // namespace

template <class T>
void robust_fit<T>::turn(planar_view<T> values, size_t stride, float angle)
{
    const T step = phasor<T>(angle);
    T factor = 0;
    for (size_t k = 0; k < d_rows.size(); ++k) {
        const bool follows = k % 64 != 0 && d_rows[k].time == d_rows[k - 1].time + 1;
        factor = follows ? product(factor, step) : phasor<T>(angle * d_rows[k].time);
        values.set(k * stride, product(values[k * stride], factor));
    }
}

/// Returns the change of frequency with which the steady columns explain most.
template <class T>
float robust_fit<T>::search_frequency(bool widely)
{
    double energy = 0;
    for (size_t k = 0; k < d_rows.size(); ++k)
        energy += matrix.weights[k] * power_of(matrix.targets[k]);
    const float spare = std::max(information - d_steady, information / 4);
    const auto nats = [&](float change) {
        matrix.errors = matrix.targets;
        turn(matrix.errors.at(0), 1, change);
        matrix.project(matrix.errors, d_projection);
        const double left = energy - equations.explained(d_projection, d_steady);
        // To a chirp an offset looks like a delay, so of equal peaks the nearest must win.
        return float(-spare * std::log(std::max(left / energy, 1e-5))) -
               std::abs(frequency + change) * frequency_nats / max_frequency;
    };

    float spacing = 1.5f / (d_rows.back().time - d_rows.front().time + 1);
    float best = 0, most = nats(0);
    const auto consider = [&](float change) {
        const float value = nats(change);
        if (value > most && std::abs(frequency + change) <= max_frequency)
            most = value, best = change;
    };
    const float at_rest = frequency == 0 ? most : nats(-frequency);
    for (int i = 1; widely && i * spacing <= max_frequency; ++i)
        consider(i * spacing), consider(-i * spacing);
    for (int halving = 0; halving < 3; ++halving) {
        const float centre = best;
        spacing /= widely || halving > 0 ? 2 : 16;
        consider(centre + spacing), consider(centre - spacing);
    }
    return most > at_rest + frequency_nats ? best : -frequency;
}

template <class T>
void robust_fit<T>::set_priors()
{
    float mean = 0;
    for (size_t i = 0; i < matrix.columns(); ++i)
        mean += (i != d_constant) * power_of(taps[i]) * equations.diagonal(i) / matrix.columns();
    for (size_t i = 0; i < matrix.columns(); ++i) {
        const float prior = power_of(taps[i]) + least_prior * mean / equations.diagonal(i);
        if (i != d_constant && prior > 0)
            equations.ridge[i] = error / prior;
    }
}

template <class T>
void robust_fit<T>::test_constant()
{
    d_projection.clear();
    d_projection.set(d_constant, 1);
    const float variance = error * equations.explained(d_projection, matrix.columns());
    if (!(num_parts<T> * power_of(taps[d_constant]) > 2 * constant_nats * variance))
        equations.ridge[d_constant] = INFINITY;
}

template <class T>
void robust_fit<T>::weigh_errors(bool with_novelty)
{
    matrix.find_errors(taps);
    float freedom = 0;
    for (size_t i = 0; i < matrix.columns(); ++i)
        freedom += equations.diagonal(i) / (equations.diagonal(i) + equations.ridge[i] + 1e-30f);
    // A fit flatters its own rows, and does worse than the best taps on others.
    const float used = std::min(freedom / information, 0.8f);
    optimism = (1 + used) / (1 - used);

    // The scale comes from the rows that matter, if there are enough.
    std::vector<float> powers;
    for (const bool takes_all : {false, true})
        for (size_t k = 0, had = powers.size(); had < 16 && k < d_rows.size(); ++k)
            if (takes_all != (d_rows[k].novelty == 1 && d_rows[k].trust == 1))
                powers.push_back(power_of(matrix.errors[k]));
    const float least = 1e-7f * d_guessing_error;
    matrix.weigh_errors(2.5f * std::sqrt(quantile(powers, 0.5f) * std::sqrt(optimism) + least));

    float sum = 0;
    for (size_t k = 0; k < d_rows.size(); ++k) {
        matrix.weights[k] *= d_rows[k].trust * (with_novelty ? d_rows[k].novelty : 1);
        sum += matrix.weights[k] * power_of(matrix.errors[k]);
    }
    weigh_targets();
    error = hidden_power<T> * optimism * sum / information + least;
}

template <class T>
void robust_fit<T>::weigh_targets()
{
    T sum = 0;
    float energy = information = 0;
    for (size_t k = 0; k < d_rows.size(); ++k) {
        information += matrix.weights[k];
        sum += matrix.weights[k] * matrix.targets[k];
        energy += matrix.weights[k] * power_of(matrix.targets[k]);
    }
    d_guessing_error = hidden_power<T> *
                       std::max(energy - power_of(sum) / information, 1e-3f * energy) / information;
}

template <class T>
bool robust_fit<T>::solve(bool finds_frequency)
{
    const size_t stride = whole_vectors(matrix.columns());
    const size_t clean =
        std::count_if(d_rows.begin(), d_rows.end(), [](auto& row) { return row.trust == 1; });
    for (size_t k = 0; k < d_rows.size(); ++k) {
        matrix.weights[k] = d_rows[k].trust;
        // A long line is hardly ever clean.
        if (clean < 2 * matrix.columns() && d_rows[k].trust > 0)
            matrix.weights[k] = d_rows[k].trust = 1;
    }
    weigh_targets();
    if (!(d_guessing_error > 0))
        return false;

    for (int pass = 0, last = most_passes; pass <= last; ++pass) {
        const auto prepare = [&] {
            equations.clear();
            equations.add(matrix);
            for (size_t i = 0; pass == 0 && i < matrix.columns(); ++i)
                equations.ridge[i] = first_ridge * equations.diagonal(i) / information;
            if (pass > 0)
                set_priors();
            equations.factor();
        };
        prepare();
        if (finds_frequency && pass < frequency_passes) {
            const float change = search_frequency(pass == 0);
            frequency += change;
            turn(matrix.targets.at(0), 1, change);
            for (size_t i = d_steady; i < matrix.columns(); ++i)
                turn(matrix.row(0) + i, stride, change);
            if (change != 0 && d_steady < matrix.columns())
                prepare();
        }
        matrix.project(matrix.targets, taps);
        equations.solve(taps);
        const float former_error = error;
        weigh_errors(pass + 1 >= frequency_passes);
        if (pass >= frequency_passes && pass < last &&
            (error > 0.9f * former_error || pass + 1 == last)) {
            last = pass + 1;
            if (!needs_constant)
                test_constant();
        }
    }
    return std::isfinite(error);
}

template class robust_fit<float>;
template class robust_fit<std::complex<float>>;

} // namespace gr::adapteq::kernel
