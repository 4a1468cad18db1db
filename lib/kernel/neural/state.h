// SPDX-License-Identifier: GPL-3.0-or-later
// All that the neural equalizer learns. python/adapteq/prototype/neural.py explains the method.
#pragma once

#include <gnuradio/adapteq/kernel/neural_kernel.h>

#include "kernel/frame/span.h"
#include "kernel/core/aligned.h"
#include "kernel/neural/code.h"
#include "kernel/neural/gain.h"
#include "kernel/dsp/recursive_least_squares.h"

#include <array>

namespace gr::adapteq::kernel {

using aligned_floats = aligned_vector<float>;

/// One tanh layer and one sigmoid a bit. Padding units have no weights and never get any.
struct perceptron {
    static constexpr int padding = 32;
    static size_t padded(size_t count) { return (count + padding - 1) / padding * padding; }

    perceptron(size_t num_samples, size_t num_parts, size_t num_units, size_t num_bits)
        : samples(num_samples), inputs(samples + num_parts + 1), units(num_units),
          stride(padded(units)), bits(num_bits), hidden(inputs * stride), output(bits * stride),
          features(inputs + padding), activations(stride)
    {
    }

    /// The inputs are `samples` parts of samples, the parts of the guide's output, and 1.
    size_t samples, inputs, units, stride, bits;
    aligned_floats hidden; ///< a row for each input
    aligned_floats output; ///< a row for each bit
    neural_code::bit_values output_bias{}, logits{};
    aligned_floats features, activations;
};

/// Fits the factor that turns logits into log-likelihood ratios, by Newton steps.
struct calibration {
    float scale;
    float curvature = 0;

    [[gnu::always_inline]] void update(float slope, float new_curvature, float memory)
    {
        curvature += new_curvature - curvature / memory;
        scale *= 1 + std::clamp(slope / (curvature + 10), -0.05f, 0.05f);
        scale = std::clamp(scale, 0.01f, 32.0f);
    }
};

template <class T>
struct neural_state {
    /// The guide's error is clipped to this power; its targets have power 1.
    static constexpr float max_error_power = 0.25f;
    /// The mean of that error starts here, and rises only if the guide finds no signal.
    static constexpr float first_error_power = 0.15f;

    neural_state(const neural_settings<T>& settings, int symbol_delay);

    bool eye_is_open() const { return recent_error < open_eye_error; }

    /// Over the first few symbols, the mean error can dip by chance.
    bool found_signal() const
    {
        return training_error < first_error_power - (age < 128 ? 0.02f : 0);
    }

    /// The link is another one: what was learnt would be in the way.
    void start_over()
    {
        network = slicer;
        calibrations = first_calibrations;
        recent_error = usual_error = training_error = first_error_power;
        age = 0;
        gain.forget_amplitude();
        least_squares.restart(100);
    }

    int taps, sps, delay;
    float training_length;
    int order; ///< of nCE, or 0 for MSE
    alphabet<T> constellation;
    neural_code code;
    std::vector<T> targets; ///< the points, moved and scaled to mean 0 and power 1
    float target_distance, open_eye_error;

    neural_gain<T> gain;
    /// The guide is a linear equalizer: the parts of its taps, oldest sample first.
    std::array<aligned_floats, 2> guide, window;
    T guide_bias = 0;
    recursive_least_squares<T> least_squares;
    perceptron slicer, network;
    /// For whole windows, and for those that lost a sample.
    static constexpr std::array<calibration, 2> first_calibrations{{{1}, {0.25f}}};
    std::array<calibration, 2> calibrations;

    uint64_t age = 0; ///< training symbols since the link was new
    /// The guide's mean error: now, at its best, and when it last trained.
    float recent_error, usual_error, training_error;
};

/// The samples of one span. The first output's newest sample is at index 0.
struct neural_input {
    const float* parts[2];
    bool adapts;
    std::optional<float> step_size;
};

template <class T>
void run_network(neural_state<T>& state, const neural_input& input, const symbol_span<T>& span,
                 void* const* outputs);

/// Teaches a new network to slice the guide's output.
template <class T>
void teach_slicing(neural_state<T>& state);

template <class T>
void write_weights(neural_state<T> state, const std::string& path);

/// Returns `state` with what it has learnt replaced by the file's contents.
template <class T>
neural_state<T> read_weights(neural_state<T> state, const std::string& path);

} // namespace gr::adapteq::kernel
