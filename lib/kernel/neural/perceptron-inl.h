// SPDX-License-Identifier: GPL-3.0-or-later
// The perceptron's forward and backward passes, with hidden units across the vector lanes.
#if defined(ADAPTEQ_PERCEPTRON_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_PERCEPTRON_INL_H
#undef ADAPTEQ_PERCEPTRON_INL_H
#else
#define ADAPTEQ_PERCEPTRON_INL_H
#endif

#include "kernel/core/numbers-inl.h"
#include "kernel/neural/network.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

// Four vectors at a time hide the latency of each sum.
static_assert(4 * max_lanes == perceptron::padding);
using bit_values = neural_code::bit_values;

HWY_INLINE reals sigmoid(reals x)
{
    const auto one = all(1.0f);
    const auto exponent = hn::Min(hn::Mul(x, all(-1.44269504f)), all(60.0f));
    return hn::Div(one, hn::Add(one, times_exp2(tag(), one, exponent)));
}

/// Exactly 0 at 0, which keeps the padding units silent.
HWY_INLINE reals tanh(reals x)
{
    const auto one = all(1.0f);
    const auto decay = times_exp2(tag(), one, hn::Mul(hn::Abs(x), all(-2.88539008f)));
    const auto size = hn::Div(hn::ZeroIfNegative(hn::Sub(one, decay)), hn::Add(one, decay));
    return hn::CopySignToAbs(size, x);
}

/// Computes the logits from the features, leaving out those before `first_input`.
HWY_INLINE void forward(perceptron& net, size_t first_input)
{
    const size_t stride = net.stride;
    const float* const features = net.features.data();
    float* const activations = net.activations.data();
    for (size_t unit = 0; unit < net.units; unit += 4 * lanes) {
        auto a = all(0.0f), b = a, c = a, e = a;
        const float* row = net.hidden.data() + first_input * stride + unit;
        for (size_t i = first_input; i < net.inputs; ++i, row += stride) {
            const auto feature = all(features[i]);
            a = hn::MulAdd(feature, load(row), a);
            b = hn::MulAdd(feature, load(row + lanes), b);
            c = hn::MulAdd(feature, load(row + 2 * lanes), c);
            e = hn::MulAdd(feature, load(row + 3 * lanes), e);
        }
        store(tanh(a), activations + unit);
        store(tanh(b), activations + unit + lanes);
        store(tanh(c), activations + unit + 2 * lanes);
        store(tanh(e), activations + unit + 3 * lanes);
    }
    for (size_t bit = 0; bit < net.bits; ++bit) {
        const float* const row = net.output.data() + bit * stride;
        auto sum = all(0.0f);
        for (size_t unit = 0; unit < net.units; unit += lanes)
            sum = hn::MulAdd(load(row + unit), load(activations + unit), sum);
        net.logits[bit] = total(sum) + net.output_bias[bit];
    }
}

/// Returns t - sigmoid(scale * logit) for each bit t of `word`.
HWY_INLINE bit_values output_errors(const perceptron& net, int word, float scale)
{
    bit_values errors{};
    for (size_t bit = 0; bit < net.bits; bit += lanes) {
        const auto logits = hn::Mul(load(&net.logits[bit]), all(scale));
        store(sigmoid(logits), &errors[bit]);
    }
    for (size_t bit = 0; bit < net.bits; ++bit)
        errors[bit] = float(word >> (net.bits - 1 - bit) & 1) - errors[bit];
    return errors;
}

/// The output delta for t - y = `error`: of nCE, or of MSE if the order is 0.
HWY_INLINE float output_delta(float error, int order)
{
    const float size = std::abs(error);
    if (order == 0)
        return error * size * (1 - size);
    for (int i = 1; i < order; ++i)
        error *= size;
    return error;
}

/// One step of gradient descent on the features of the last forward().
HWY_INLINE void backward(perceptron& net, size_t first_input, int word, int order, float step)
{
    const size_t stride = net.stride, bits = net.bits;
    const size_t inputs = net.inputs, samples = net.samples;
    // Wide layers take smaller steps, so that the logits move as far as in a narrow one.
    const float output_share = std::min(1.0f, 32.0f / net.units);
    const float sample_share = std::min(1.0f, 5.5f * (inputs - samples - 1) / samples);

    bit_values deltas = output_errors(net, word, 1);
    for (size_t bit = 0; bit < bits; ++bit) {
        deltas[bit] = step * output_delta(deltas[bit], order);
        net.output_bias[bit] += output_share * deltas[bit];
    }
    const float* const features = net.features.data();
    float* const output = net.output.data();
    float* const hidden = net.hidden.data();
    const float* const activations = net.activations.data();
    const auto add = [&](float* weights, reals x, reals y)
                         HWY_ATTR { store(hn::MulAdd(x, y, load(weights)), weights); };
    const auto unit_delta = [&](size_t unit) HWY_ATTR __attribute__((always_inline))
    {
        const auto activation = load(activations + unit);
        auto sum = all(0.0f);
        for (size_t bit = 0; bit < bits; ++bit) {
            float* const weights = output + bit * stride + unit;
            sum = hn::MulAdd(all(deltas[bit]), load(weights), sum);
            add(weights, all(output_share * deltas[bit]), activation);
        }
        return hn::Mul(sum, hn::NegMulAdd(activation, activation, all(1.0f)));
    };

    for (size_t unit = 0; unit < net.units; unit += 4 * lanes) {
        const auto a = unit_delta(unit), b = unit_delta(unit + lanes);
        const auto c = unit_delta(unit + 2 * lanes), e = unit_delta(unit + 3 * lanes);
        float* row = hidden + first_input * stride + unit;
        for (size_t i = first_input; i < inputs; ++i, row += stride) {
            const auto feature = all(features[i] * (i < samples ? sample_share : 1));
            add(row, feature, a);
            add(row + lanes, feature, b);
            add(row + 2 * lanes, feature, c);
            add(row + 3 * lanes, feature, e);
        }
    }
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
