// SPDX-License-Identifier: GPL-3.0-or-later
// The perceptron's forward and backward passes, with hidden units across the vector lanes.
#if defined(ADAPTEQ_PERCEPTRON_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_PERCEPTRON_INL_H
#undef ADAPTEQ_PERCEPTRON_INL_H
#else
#define ADAPTEQ_PERCEPTRON_INL_H
#endif

#include "kernel/core/exp-inl.h"
#include "kernel/neural/state.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

// Four vectors at a time hide the latency of each sum, and must fit the padding.
using unit_tag = hn::CappedTag<float, perceptron::padding / 4>;
using unit_vector = hn::Vec<unit_tag>;
using bit_values = neural_code::bit_values;

HWY_INLINE unit_vector sigmoid(unit_vector x)
{
    const unit_tag d;
    const auto one = hn::Set(d, 1.0f);
    const auto exponent = hn::Min(hn::Mul(x, hn::Set(d, -1.44269504f)), hn::Set(d, 60.0f));
    return hn::Div(one, hn::Add(one, times_exp2(d, one, exponent)));
}

/// Exactly 0 at 0, which keeps the padding units silent.
HWY_INLINE unit_vector tanh(unit_vector x)
{
    const unit_tag d;
    const auto one = hn::Set(d, 1.0f);
    const auto decay = times_exp2(d, one, hn::Mul(hn::Abs(x), hn::Set(d, -2.88539008f)));
    const auto size = hn::Div(hn::ZeroIfNegative(hn::Sub(one, decay)), hn::Add(one, decay));
    return hn::CopySignToAbs(size, x);
}

HWY_INLINE float total(unit_vector v) { return hn::GetLane(hn::SumOfLanes(unit_tag(), v)); }

/// Computes the logits from the features, leaving out those before `first_input`.
HWY_INLINE void forward(perceptron& net, size_t first_input)
{
    const unit_tag d;
    const size_t lanes = hn::Lanes(d), stride = net.stride;
    const float* const features = net.features.data();
    float* const activations = net.activations.data();
    for (size_t unit = 0; unit < net.units; unit += 4 * lanes) {
        auto a = hn::Zero(d), b = a, c = a, e = a;
        const float* row = net.hidden.data() + first_input * stride + unit;
        for (size_t i = first_input; i < net.inputs; ++i, row += stride) {
            const auto feature = hn::Set(d, features[i]);
            a = hn::MulAdd(feature, hn::LoadU(d, row), a);
            b = hn::MulAdd(feature, hn::LoadU(d, row + lanes), b);
            c = hn::MulAdd(feature, hn::LoadU(d, row + 2 * lanes), c);
            e = hn::MulAdd(feature, hn::LoadU(d, row + 3 * lanes), e);
        }
        hn::StoreU(tanh(a), d, activations + unit);
        hn::StoreU(tanh(b), d, activations + unit + lanes);
        hn::StoreU(tanh(c), d, activations + unit + 2 * lanes);
        hn::StoreU(tanh(e), d, activations + unit + 3 * lanes);
    }
    for (size_t bit = 0; bit < net.bits; ++bit) {
        const float* const row = net.output.data() + bit * stride;
        auto sum = hn::Zero(d);
        for (size_t unit = 0; unit < net.units; unit += lanes)
            sum = hn::MulAdd(hn::LoadU(d, row + unit), hn::LoadU(d, activations + unit), sum);
        net.logits[bit] = total(sum) + net.output_bias[bit];
    }
}

/// Returns t - sigmoid(scale * logit) for each bit t of `word`.
HWY_INLINE bit_values output_errors(const perceptron& net, int word, float scale)
{
    const unit_tag d;
    bit_values errors{};
    for (size_t bit = 0; bit < net.bits; bit += hn::Lanes(d)) {
        const auto logits = hn::Mul(hn::LoadU(d, &net.logits[bit]), hn::Set(d, scale));
        hn::StoreU(sigmoid(logits), d, &errors[bit]);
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
    const unit_tag d;
    const size_t lanes = hn::Lanes(d), stride = net.stride, bits = net.bits;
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
    const auto add = [&](float* weights, unit_vector x, unit_vector y) HWY_ATTR {
        hn::StoreU(hn::MulAdd(x, y, hn::LoadU(d, weights)), d, weights);
    };
    const auto unit_delta = [&](size_t unit) HWY_ATTR __attribute__((always_inline))
    {
        const auto activation = hn::LoadU(d, activations + unit);
        auto sum = hn::Zero(d);
        for (size_t bit = 0; bit < bits; ++bit) {
            float* const weights = output + bit * stride + unit;
            sum = hn::MulAdd(hn::Set(d, deltas[bit]), hn::LoadU(d, weights), sum);
            add(weights, hn::Set(d, output_share * deltas[bit]), activation);
        }
        return hn::Mul(sum, hn::NegMulAdd(activation, activation, hn::Set(d, 1.0f)));
    };

    for (size_t unit = 0; unit < net.units; unit += 4 * lanes) {
        const auto a = unit_delta(unit), b = unit_delta(unit + lanes);
        const auto c = unit_delta(unit + 2 * lanes), e = unit_delta(unit + 3 * lanes);
        float* row = hidden + first_input * stride + unit;
        for (size_t i = first_input; i < inputs; ++i, row += stride) {
            const auto feature = hn::Set(d, features[i] * (i < samples ? sample_share : 1));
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
