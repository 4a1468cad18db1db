// SPDX-License-Identifier: GPL-3.0-or-later
// The neural equalizer's work on each symbol, compiled once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/neural/run.cc"
#include <hwy/foreach_target.h>

#include "kernel/neural/perceptron-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {
namespace {

constexpr float impulse_power = 16;
constexpr float max_soft_bit = 50;

template <class T>
struct guided_window {
    T estimate;
    bool damaged, empty;
};

template <class T>
HWY_INLINE void set_guide_features(perceptron& net, T estimate)
{
    net.features[net.samples] = std::real(estimate);
    if constexpr (is_complex<T>)
        net.features[net.samples + 1] = std::imag(estimate);
    net.features[net.inputs - 1] = 1;
}

/// Scales the window, zeroes its impulses and missing samples, and runs the guide on it.
template <class T>
HWY_INLINE guided_window<T> load_window(neural_state<T>& state, const float* real,
                                        const float* imag)
{
    const unit_tag d;
    const size_t taps = state.taps, lanes = hn::Lanes(d);
    const T gain = state.gain.value();
    const auto gain_re = hn::Set(d, std::real(gain)), gain_im = hn::Set(d, std::imag(gain));
    auto sum_re = hn::Zero(d), sum_im = sum_re;
    auto lost = hn::FirstN(d, 0), heard = lost;
    for (size_t i = 0; i < taps; i += lanes) {
        auto re = hn::Mul(gain_re, hn::LoadU(d, real + i)), im = hn::Zero(d);
        auto power = hn::Mul(re, re);
        if constexpr (is_complex<T>) {
            const auto raw_im = hn::LoadU(d, imag + i);
            re = hn::NegMulAdd(gain_im, raw_im, re);
            im = hn::MulAdd(gain_im, hn::LoadU(d, real + i), hn::Mul(gain_re, raw_im));
            power = hn::MulAdd(re, re, hn::Mul(im, im));
        }
        const auto inside = hn::FirstN(d, taps - i);
        const auto kept = hn::And(inside, hn::Lt(power, hn::Set(d, impulse_power)));
        lost = hn::Or(lost, hn::AndNot(kept, inside));
        heard = hn::Or(heard, hn::And(kept, hn::Gt(power, hn::Set(d, 1e-12f))));

        re = hn::IfThenElseZero(kept, re);
        hn::StoreU(re, d, &state.window[0][i]);
        const auto tap_re = hn::LoadU(d, &state.guide[0][i]);
        sum_re = hn::MulAdd(tap_re, re, sum_re);
        if constexpr (is_complex<T>) {
            im = hn::IfThenElseZero(kept, im);
            hn::StoreU(im, d, &state.window[1][i]);
            const auto tap_im = hn::LoadU(d, &state.guide[1][i]);
            sum_re = hn::NegMulAdd(tap_im, im, sum_re);
            sum_im = hn::MulAdd(tap_re, im, hn::MulAdd(tap_im, re, sum_im));
        }
    }
    for (int part = 0; part < num_parts<T>; ++part)
        for (size_t i = 0; i < taps; i += lanes)
            hn::StoreU(hn::LoadU(d, &state.window[part][i]), d,
                       &state.network.features[part * taps + i]);
    const T estimate = from_parts<T>(total(sum_re), total(sum_im)) + state.guide_bias;
    set_guide_features(state.network, estimate);
    return {estimate, !hn::AllFalse(d, lost), hn::AllFalse(d, heard)};
}

template <class T>
HWY_INLINE void move_guide(neural_state<T>& state, T error, float step)
{
    const unit_tag d;
    const T change = error * (step / (state.taps + 1));
    const auto change_re = hn::Set(d, std::real(change)), change_im = hn::Set(d, std::imag(change));
    state.guide_bias += change;
    for (size_t i = 0; i < size_t(state.taps); i += hn::Lanes(d)) {
        const auto re = hn::LoadU(d, &state.window[0][i]);
        auto tap_re = hn::MulAdd(change_re, re, hn::LoadU(d, &state.guide[0][i]));
        if constexpr (is_complex<T>) {
            const auto im = hn::LoadU(d, &state.window[1][i]);
            const auto tap_im = hn::MulAdd(change_im, re, hn::LoadU(d, &state.guide[1][i]));
            hn::StoreU(hn::NegMulAdd(change_re, im, tap_im), d, &state.guide[1][i]);
            tap_re = hn::MulAdd(change_im, im, tap_re);
        }
        hn::StoreU(tap_re, d, &state.guide[0][i]);
    }
}

/// Least squares converges within a few windows, but costs too much to keep running.
template <class T>
void fit_guide(neural_state<T>& state, T error, float weight)
{
    auto& fit = state.least_squares;
    for (int i = 0; i < state.taps; ++i)
        fit.set_regressor(i, from_parts<T>(state.window[0][i], state.window[1][i]));
    fit.set_regressor(state.taps, 1);
    fit.update(weight, 1 - 1.0 / (128 + 8 * state.taps));
    for (int i = 0; i < state.taps; ++i) {
        const T change = fit.gain(i) * error;
        state.guide[0][i] += std::real(change);
        state.guide[1][i] += std::imag(change);
    }
    state.guide_bias += fit.gain(state.taps) * error;
}

/// Adds the guide's error to its running mean, and returns the factor that clips it.
template <class T>
HWY_INLINE float weigh_error(neural_state<T>& state, T error)
{
    const float power = power_of(error), limit = state.max_error_power;
    state.recent_error += (std::min(power, limit) - state.recent_error) / 128;
    return power > limit ? std::sqrt(limit / power) : 1;
}

template <class T>
HWY_INLINE void follow_gain(neural_state<T>& state, T estimate, T clipped_error)
{
    const T scaled_part = estimate - state.guide_bias;
    state.gain.follow(scaled_part, scaled_part + clipped_error, state.eye_is_open());
}

HWY_INLINE void calibrate(calibration& fit, const perceptron& net, int word, float age)
{
    const bit_values errors = output_errors(net, word, fit.scale);
    float slope = 0, curvature = 0;
    for (size_t bit = 0; bit < net.bits; ++bit) {
        const float soft = std::clamp(fit.scale * net.logits[bit], -max_soft_bit, max_soft_bit);
        const float size = std::abs(errors[bit]);
        slope += errors[bit] * soft;
        curvature += size * (1 - size) * soft * soft;
    }
    fit.update(slope, curvature, std::min(20 + age / 4, 50000.0f));
}

template <class T>
HWY_INLINE void train(neural_state<T>& state, const guided_window<T>& window, int label,
                      float symbols_left, std::optional<float> step_size)
{
    if (state.gain.aligning()) {
        const T bias = state.guide_bias;
        if (!state.gain.align(window.estimate - bias, state.targets[label] - bias))
            state.start_over();
        return;
    }
    const T error = state.targets[label] - window.estimate;
    const float weight = weigh_error(state, error), recent = state.recent_error;
    state.training_error = recent;
    state.usual_error = std::min(recent, state.usual_error + (recent - state.usual_error) / 4096);

    const float age = float(int64_t(state.age++)), taps = state.taps;
    if (age < 512 + 8 * taps)
        fit_guide(state, error, weight);
    else
        move_guide(state, weight * error, std::max(2 * taps / age, 0.001f));
    if (age < 3 * taps)
        return;
    if (age > 4 * taps + 32 && recent > std::min(3 * state.usual_error + 0.05f, 0.2f)) {
        state.start_over();
        return;
    }

    follow_gain(state, window.estimate, weight * error);
    const int word = state.code.word(label);
    calibrate(state.calibrations[window.damaged], state.network, word, age);
    // Small steps at first, when the slicer is hard to beat, and as a sequence ends.
    float step = std::min(age * 2e-5f, std::max(4.4f / std::sqrt(age), 0.005f));
    step *= std::min(1.0f, 3 * symbols_left / (state.training_length + 1));
    step *= state.order == 0 ? 4 : state.order;
    step *= weight * weight; // far from the guide's estimate lie impulses and false labels
    backward(state.network, 0, word, state.order, step_size.value_or(step));
}

template <class T>
HWY_INLINE void track(neural_state<T>& state, T estimate, int decision)
{
    T error = state.targets[decision] - estimate;
    error *= weigh_error(state, error);
    if (state.eye_is_open())
        move_guide(state, error, 0.002f);
    follow_gain(state, estimate, error);
}

template <class T>
void run(neural_state<T>& state, const neural_input& input, const symbol_span<T>& span,
         void* const* outputs)
{
    auto* const symbols = static_cast<T*>(outputs[0]);
    auto* const soft_bits = static_cast<float*>(outputs[1]);
    perceptron& net = state.network;
    for (size_t k = 0; k < span.count; ++k) {
        const float* const real = input.parts[0] + k * state.sps;
        const float* const imag = input.parts[num_parts<T> - 1] + k * state.sps;
        if (input.adapts) {
            for (int i = 1 - state.sps; i <= 0; ++i)
                state.gain.take_sample(power_of(from_parts<T>(real[i], imag[i])));
            state.gain.next_symbol();
        }
        const auto window = load_window(state, real + 1 - state.taps, imag + 1 - state.taps);
        forward(net, 0);

        const int decision = state.code.likeliest_point(net.logits);
        symbols[k] = state.constellation.points()[decision];
        const float scale = window.empty ? 0 : state.calibrations[window.damaged].scale;
        if (soft_bits)
            state.code.write_soft_bits(net.logits, scale, max_soft_bit, soft_bits + k * net.bits);

        if (!input.adapts || window.empty)
            continue;
        if (span.state != link_state::training)
            track(state, window.estimate, decision);
        else if (!is_missing(span.known[k]))
            train(state, window, state.constellation.nearest_index(span.known[k]),
                  span.known_left - k, input.step_size);
    }
}

template <class T>
void teach(neural_state<T>& state)
{
    perceptron& net = state.slicer;
    const auto spread = [](int lesson, double ratio) { return std::fmod(lesson * ratio, 1) - 0.5; };
    const int num_points = state.constellation.size();
    for (int lesson = 0; lesson < 2048 * int(net.bits); ++lesson) {
        const int label = int((spread(lesson, 0.6180339887) + 0.5) * num_points);
        const T offset = from_parts<T>(spread(lesson, 0.7548776662), spread(lesson, 0.5698402910));
        set_guide_features(net, state.targets[label] + 0.7f * state.target_distance * offset);
        forward(net, net.samples);
        backward(net, net.samples, state.code.word(label), 1, 0.05f);
    }
}

} // namespace

void run_neural_real(neural_state<float>& state, const neural_input& input,
                     const symbol_span<float>& span, void* const* outputs)
{
    run(state, input, span, outputs);
}

void run_neural_complex(neural_state<std::complex<float>>& state, const neural_input& input,
                        const symbol_span<std::complex<float>>& span, void* const* outputs)
{
    run(state, input, span, outputs);
}

void teach_real(neural_state<float>& state) { teach(state); }
void teach_complex(neural_state<std::complex<float>>& state) { teach(state); }

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

HWY_EXPORT(run_neural_real);
HWY_EXPORT(run_neural_complex);
HWY_EXPORT(teach_real);
HWY_EXPORT(teach_complex);

template <class T>
void run_network(neural_state<T>& state, const neural_input& input, const symbol_span<T>& span,
                 void* const* outputs)
{
    if constexpr (is_complex<T>)
        HWY_DYNAMIC_DISPATCH(run_neural_complex)(state, input, span, outputs);
    else
        HWY_DYNAMIC_DISPATCH(run_neural_real)(state, input, span, outputs);
}

template <class T>
void teach_slicing(neural_state<T>& state)
{
    if constexpr (is_complex<T>)
        HWY_DYNAMIC_DISPATCH(teach_complex)(state);
    else
        HWY_DYNAMIC_DISPATCH(teach_real)(state);
}

template void run_network(neural_state<float>&, const neural_input&, const symbol_span<float>&,
                          void* const*);
template void run_network(neural_state<std::complex<float>>&, const neural_input&,
                          const symbol_span<std::complex<float>>&, void* const*);
template void teach_slicing(neural_state<float>&);
template void teach_slicing(neural_state<std::complex<float>>&);

} // namespace gr::adapteq::kernel
#endif
