// SPDX-License-Identifier: GPL-3.0-or-later
// The neural equalizer's work on each symbol, compiled once for each instruction set.
#include "kernel/neural/learner.h"

#include "kernel/adaptive/settings.h"
#include "kernel/core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/neural/learner.cc"
#include <hwy/foreach_target.h>

#include "kernel/neural/perceptron-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

constexpr float impulse_power = 16, max_soft_bit = 50;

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

/// Turns the window, zeroes its impulses and missing samples, and runs the guide on it.
template <class T>
HWY_INLINE guided_window<T> load_window(neural_learner<T>& self, int64_t k, T turn)
{
    filter_taps<T>& guide = self.guide();
    const size_t size = guide.num_forward;
    const planar_view<T> taps = guide.values.at(guide.slot(size - 1));
    const int64_t first = self.stream.newest_sample(k) + 1 - size;
    numbers<T> sum = all(T());
    mask lost = hn::FirstN(tag(), 0), heard = lost;
    for (size_t i = 0; i < size; i += lanes) {
        const numbers<T> x = times(load(self.stream.samples.at(first + i)), all(turn));
        const mask inside = hn::FirstN(tag(), size - i);
        const mask whole = hn::And(hn::Lt(power(x), all(impulse_power)),
                                   is_finite(load(self.stream.powers.at(first + i))));
        const mask kept = hn::And(inside, whole);
        lost = hn::Or(lost, hn::AndNot(whole, inside));
        heard = hn::Or(heard, hn::And(kept, hn::Gt(power(x), all(1e-12f))));
        store(where(kept, x), self.window.at(i));
        sum = plus_product(sum, load(taps + i), where(kept, x));
    }
    for (int part = 0; part < num_parts<T>; ++part)
        for (size_t i = 0; i < size; i += lanes)
            store(load(self.window.at(part * self.window.size() + i).real),
                  &self.network.features[part * size + i]);
    const T estimate = total(sum);
    set_guide_features(self.network, (estimate - self.mean) * (1 / self.deviation));
    return {estimate, !hn::AllFalse(tag(), lost), hn::AllFalse(tag(), heard)};
}

HWY_INLINE void calibrate(perceptron::calibration& fit, const perceptron& net, int word)
{
    const bit_values errors = output_errors(net, word, fit.scale);
    float slope = 0, curvature = 0;
    for (size_t bit = 0; bit < net.bits; ++bit) {
        const float soft = std::clamp(fit.scale * net.logits[bit], -max_soft_bit, max_soft_bit);
        const float size = std::abs(errors[bit]);
        slope += errors[bit] * soft;
        curvature += size * (1 - size) * soft * soft;
    }
    fit.curvature += curvature - fit.curvature / std::min(20 + net.age / 4.0f, 50000.0f);
    fit.scale *= 1 + std::clamp(slope / (fit.curvature + 10), -0.05f, 0.05f);
    fit.scale = std::clamp(fit.scale, 0.01f, 32.0f);
}

template <class T>
HWY_INLINE void train(neural_learner<T>& self, const guided_window<T>& window, T known,
                      float symbols_left)
{
    perceptron& net = self.network;
    const int label = self.points.nearest_index(known);
    if (power_of(known - self.points.points()[label]) > power_of(self.points.min_distance() / 4))
        return;
    calibrate(net.calibrations[window.damaged], net, net.code.word(label));
    // Small steps at first, when the slicer is hard to beat, and as a sequence ends.
    const float age = float(int64_t(net.age));
    float step = std::min(age * 2e-5f, std::max(4.4f / std::sqrt(age), 0.005f));
    step *= std::min(1.0f, 3 * symbols_left / (self.preamble_length + 1));
    step *= self.order == 0 ? 4 : self.order;
    // Far from the guide's estimate lie impulses and false labels.
    step *= std::min(1.0f, power_of(self.deviation / 2) / power_of(known - window.estimate));
    backward(net, 0, net.code.word(label), self.order, self.step_size.value_or(step));
}

/// For a constellation that the network has not learnt: max-log ratios from the guide alone.
template <class T>
void write_guided_bits(const alphabet<T>& points, T estimate, float variance, float* bits)
{
    for (int bit = 0; bit < points.bits_per_symbol(); ++bit) {
        float least[2] = {INFINITY, INFINITY};
        for (int i = 0; i < points.size(); ++i)
            least[points.bit(i, bit)] =
                std::min(least[points.bit(i, bit)], power_of(estimate - points.points()[i]));
        bits[bit] = std::clamp(num_parts<T> * (least[0] - least[1]) / (2 * variance), -max_soft_bit,
                               max_soft_bit);
    }
}

template <class T>
void run_network(neural_learner<T>& self, const task<T>& work)
{
    record<T>& stream = self.stream;
    perceptron& net = self.network;
    const symbol_span<T>& span = work.span;
    const alphabet<T>& points = span.state == link_state::tracking ? *span.points : self.points;
    T* const symbols = work.template port<T>(0);
    float* soft = work.template port<float>(1, net.bits);
    for (size_t i = 0, j = work.offset; i < work.range.count;
         ++i, ++j, soft += soft ? net.bits : 0) {
        const int64_t k = work.range.first + i;
        // A link treats all phases alike, so the network can be shown the window descrambled.
        const T scrambler = span.scrambler ? span.scrambler[j] : T(1);
        const auto window = load_window(self, k, product(stream.turns[k], conjugate(scrambler)));
        int decision;
        if (&points == &self.points) {
            forward(net, 0);
            decision = net.code.likeliest_point(net.logits);
            if (soft)
                net.code.write_soft_bits(net.logits, net.calibrations[window.damaged].scale,
                                         max_soft_bit, soft);
        } else {
            decision = points.nearest_index(window.estimate);
            if (soft)
                write_guided_bits(points, window.estimate, work.error_variance,
                                  std::fill_n(soft, net.bits - points.bits_per_symbol(), 0.0f));
        }
        if (soft && (window.empty || span.state == link_state::idle))
            std::fill_n(soft, net.bits, 0.0f);
        for (size_t bit = 0; soft && span.bit_scrambler && bit < net.bits; ++bit)
            soft[net.bits - 1 - bit] *= span.bit_scrambler[j] >> bit & 1 ? -1 : 1;

        symbols[i] = product(points.points()[decision], scrambler);
        const T estimate = product(window.estimate, scrambler);
        if (span.state == link_state::tracking)
            stream.desired.set(k, symbols[i]);
        stream.forward.set(k, estimate);
        stream.outputs.set(k, estimate);
        stream.errors.set(k, stream.desired[k] - estimate);

        if (work.adapts && work.state == stage::following && stream.is_known(k) && !window.empty) {
            ++net.age;
            if (k >= self.trusted_from)
                train(self, window, stream.desired[k], span.known_left - j);
        }
    }
}
ADAPTEQ_INSTANTIATE(run_network);

/// Teaches a new network to slice the guide's output, whose points are these.
template <class T>
void teach_slicing(perceptron& net, const std::vector<T>& targets, float distance)
{
    // Each unit starts as a soft step at its own place along one axis.
    float reach = 0;
    for (const T target : targets)
        reach = std::max({reach, std::abs(std::real(target)), std::abs(std::imag(target))});
    for (size_t unit = 0; unit < net.units; ++unit) {
        const float place = reach * ((2 * unit + 1.0f) / net.units - 1);
        net.hidden[(net.samples + unit % num_parts<T>)*net.stride + unit] = 4 / distance;
        net.hidden[(net.inputs - 1) * net.stride + unit] = -4 / distance * place;
    }
    const auto spread = [](int lesson, double ratio) { return std::fmod(lesson * ratio, 1) - 0.5; };
    for (int lesson = 0; lesson < 2048 * int(net.bits); ++lesson) {
        const int label = int((spread(lesson, 0.6180339887) + 0.5) * targets.size());
        const T offset = from_parts<T>(spread(lesson, 0.7548776662), spread(lesson, 0.5698402910));
        set_guide_features(net, targets[label] + 0.7f * distance * offset);
        forward(net, net.samples);
        backward(net, net.samples, net.code.word(label), 1, 0.05f);
    }
}
ADAPTEQ_INSTANTIATE(teach_slicing);

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

ADAPTEQ_EXPORT(run_network)
ADAPTEQ_EXPORT(teach_slicing)

template <class T>
neural_learner<T>::neural_learner(const neural_settings<T>& settings, int delay,
                                  const frame_layout<T>& layout)
    : linear_learner<T>(traits_of("smzep"),
                        {size_t(settings.link.sps), size_t(settings.num_taps), 0,
                         size_t(std::min(delay * settings.link.sps, settings.num_taps - 1))}),
      points(layout.largest_alphabet()), mean(points.mean()),
      deviation(std::sqrt(points.power() - power_of(mean))),
      order(settings.loss == "mse" ? 0 : settings.loss_order),
      preamble_length(layout.preamble_length()), step_size(settings.step_size),
      network(num_parts<T> * settings.num_taps, num_parts<T>, settings.hidden_units,
              neural_code(points)),
      window(this->d_taps.forward_size), d_slicer(network)
{
    this->replay_cost = 0.05f;
    // The network sees the window after the gain, so the guide must not take any of that over.
    this->d_energy_leeway = 1;
    std::vector<T> targets;
    for (const T point : points.points())
        targets.push_back((point - mean) / deviation);
    dispatch_teach_slicing<T>()(d_slicer, targets, points.min_distance() / deviation);
    network = d_slicer;
}

template <class T>
void neural_learner<T>::run(const task<T>& work)
{
    if (work.span.starts && work.offset == 0)
        trusted_from = work.range.first + std::min<uint64_t>(32, work.span.known_left / 2);
    if (work.state != stage::fitting) {
        if (std::exchange(d_is_new_link, false))
            network = d_slicer;
        network.age += std::exchange(d_fitted, 0);
    }
    dispatch_run_network<T>()(*this, work);
}

template <class T>
std::optional<fitted<T>> neural_learner<T>::fit(symbol_range symbols, bool must, float nats)
{
    const bool was_new = std::exchange(d_is_new_link, false);
    const std::optional<fitted<T>> found = linear_learner<T>::fit(symbols, must, nats);
    d_is_new_link |= was_new && !found;
    d_fitted = found && found->explains ? symbols.count : d_fitted;
    return found;
}

/// The network still serves if the new taps are nearly a multiple of the former.
template <class T>
T neural_learner<T>::align_with(const planar<T>& former)
{
    T match = 0;
    float former_energy = 0, energy = 0;
    for (size_t i = 0; i < former.size(); ++i) {
        match += product(this->d_taps.values[i], conjugate(former[i]));
        former_energy += power_of(former[i]);
        energy += power_of(this->d_taps.values[i]);
    }
    d_is_new_link = !(power_of(match) > 0.9f * former_energy * energy);
    return d_is_new_link ? T(1) : match / former_energy;
}

template <class T>
void neural_learner<T>::accept_taps()
{
    linear_learner<T>::accept_taps();
    d_is_new_link = true;
}

template class neural_learner<float>;
template class neural_learner<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
