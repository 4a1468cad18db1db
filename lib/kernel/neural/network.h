// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/aligned.h"
#include "kernel/neural/code.h"

namespace gr::adapteq::kernel {

/// One tanh layer and one sigmoid a bit. Padding units have no weights and never get any.
struct perceptron {
    static constexpr int padding = 32;

    perceptron(size_t num_samples, size_t num_parts, size_t num_units, neural_code labels)
        : samples(num_samples), inputs(samples + num_parts + 1), units(num_units),
          stride((units + padding - 1) / padding * padding), bits(labels.bits()),
          code(std::move(labels)), hidden(inputs * stride), output(bits * stride),
          features(inputs + padding), activations(stride)
    {
    }

    /// The inputs are `samples` parts of samples, the parts of the guide's output, and 1.
    size_t samples, inputs, units, stride, bits;
    neural_code code;
    aligned_vector<float> hidden; ///< a row for each input
    aligned_vector<float> output; ///< a row for each bit
    neural_code::bit_values output_bias{}, logits{};
    aligned_vector<float> features, activations;

    /// The factor that turns logits into log-likelihood ratios, fitted by Newton steps.
    struct calibration {
        float scale, curvature;
    };
    /// For whole windows, and for those that lost a sample.
    std::array<calibration, 2> calibrations{{{1, 0}, {0.25f, 0}}};
    uint64_t age = 0; ///< training symbols since the link was new
};

} // namespace gr::adapteq::kernel
