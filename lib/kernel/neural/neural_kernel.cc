// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/neural_kernel.h>

#include "kernel/core/checks.h"
#include "kernel/neural/state.h"

#include <filesystem>

namespace gr::adapteq::kernel {
namespace {

constexpr int max_hidden_units = 1024;
constexpr int max_network_taps = 512;
constexpr int max_loss_order = 8;

std::optional<float> checked_step(std::optional<float> step)
{
    if (step)
        require(*step > 0 && *step <= 1, "step_size", *step, "above 0 and at most 1");
    return step;
}

template <class T>
int checked_delay(const neural_settings<T>& settings)
{
    require_range("num_taps", settings.num_taps, 1, max_network_taps);
    require_range("sps", settings.link.sps, 1, max_sps);
    const int delay = settings.delay.value_or((settings.num_taps - 1) / (2 * settings.link.sps));
    require_range("delay", delay, 0, 2 * max_network_taps);
    return delay;
}

template <class T>
std::vector<output_port> checked_ports(const neural_settings<T>& settings)
{
    require_range("hidden_units", settings.hidden_units, 1, max_hidden_units);
    require(settings.loss == "nce" || settings.loss == "mse", "loss", settings.loss, "nce or mse");
    require_range("loss_order", settings.loss_order, 1, max_loss_order);
    require_range("the length of constellation", settings.link.constellation.size(), 2,
                  1 << neural_code::max_bits);
    const int bits = alphabet<T>(settings.link.constellation).bits_per_symbol();
    return {{"symbols", output_port::kind::sample, 1},
            {"soft_bits", output_port::kind::real, bits},
            {"state", output_port::kind::state, 1}};
}

/// A mistyped folder should show now, not after hours of training.
const std::string& checked_save_file(const std::string& path)
{
    namespace fs = std::filesystem;
    require(path.empty() ||
                (fs::is_directory(fs::absolute(path).parent_path()) && !fs::is_directory(path)),
            "save_file", path, "a file in a folder that exists");
    return path;
}

/// Each unit starts as a soft step at its own place along one axis of the guide's output.
template <class T>
void spread_units(neural_state<T>& state)
{
    float reach = 0;
    for (const T target : state.targets)
        reach = std::max({reach, std::abs(std::real(target)), std::abs(std::imag(target))});
    perceptron& net = state.slicer;
    const float slope = 4 / state.target_distance;
    for (size_t unit = 0; unit < net.units; ++unit) {
        const float place = reach * ((2 * unit + 1.0f) / net.units - 1);
        net.hidden[(net.samples + unit % num_parts<T>)*net.stride + unit] = slope;
        net.hidden[(net.inputs - 1) * net.stride + unit] = -slope * place;
    }
}

} // namespace

template <class T>
neural_state<T>::neural_state(const neural_settings<T>& settings, int symbol_delay)
    : taps(settings.num_taps), sps(settings.link.sps), delay(symbol_delay),
      training_length(settings.link.training_sequence.size()),
      order(settings.loss == "mse" ? 0 : settings.loss_order),
      constellation(settings.link.constellation), code(constellation),
      targets(constellation.points()), gain(sps), least_squares(taps + 1),
      slicer(num_parts<T> * taps, num_parts<T>, settings.hidden_units,
             constellation.bits_per_symbol()),
      network(slicer)
{
    T mean = 0;
    for (const T point : targets)
        mean += point / float(targets.size());
    float variance = 0;
    for (const T point : targets)
        variance += power_of(point - mean) / targets.size();
    for (T& point : targets)
        point = (point - mean) / std::sqrt(variance);
    target_distance = constellation.min_distance() / std::sqrt(variance);
    open_eye_error = std::min(num_parts<T> * power_of(0.19f * target_distance), 0.1f);

    guide[0] = guide[1] = window[0] = window[1] = aligned_floats(perceptron::padded(taps));
    guide[0][std::max(taps - 1 - delay * sps, 0)] = 1;
    spread_units(*this);
    teach_slicing(*this);
    start_over();
}

template <class T>
neural_kernel<T>::neural_kernel(const neural_settings<T>& settings)
    : symbol_kernel<T>(settings.link, checked_delay(settings), checked_delay(settings),
                       checked_ports(settings)),
      d_save_file(checked_save_file(settings.save_file)),
      d_step_size(checked_step(settings.step_size)), d_kept(settings.num_taps + settings.link.sps)
{
    d_state = std::make_unique<neural_state<T>>(settings, this->delay());
    d_initial_state = std::make_unique<neural_state<T>>(*d_state);
    d_checkpoint = std::make_unique<neural_state<T>>(*d_state);
    if (!settings.weights_file.empty())
        load_weights(settings.weights_file);
    *d_initial_state = *d_state;
    for (int part = 0; part < num_parts<T>; ++part)
        d_history[part].resize(2 * d_kept + this->max_batch * settings.link.sps +
                               perceptron::padding);
    neural_kernel::forget();
}

template <class T>
neural_kernel<T>::~neural_kernel() = default;

template <class T>
void neural_kernel<T>::forget()
{
    *d_state = *d_checkpoint = *d_initial_state;
    for (auto& part : d_history)
        std::fill(part.begin(), part.end(), 0.0f);
    d_filled = d_newest = d_kept;
}

template <class T>
void neural_kernel<T>::push(const T* samples, size_t count)
{
    if (d_filled + count + perceptron::padding > d_history[0].size()) {
        const size_t dropped = d_filled - d_kept;
        for (int part = 0; part < num_parts<T>; ++part)
            std::copy_n(d_history[part].begin() + dropped, d_kept, d_history[part].begin());
        d_filled -= dropped;
        d_newest -= dropped;
    }
    for (size_t i = 0; i < count; ++i, ++d_filled) {
        d_history[0][d_filled] = std::real(samples[i]);
        if constexpr (is_complex<T>)
            d_history[1][d_filled] = std::imag(samples[i]);
    }
}

template <class T>
size_t neural_kernel<T>::produce(const symbol_span<T>& span, void* const* outputs)
{
    neural_state<T>& state = *d_state;
    const bool training = span.state == link_state::training;
    // Loaded weights need not wait for a tag.
    const bool adapts =
        this->adapts(training || state.age == 0 ? span.state : link_state::tracking);
    if (span.starts && adapts) {
        if (training && trained_on_noise())
            state = *d_checkpoint;
        else if (training)
            *d_checkpoint = state;
        const bool aligns = training && state.age > 0;
        state.gain.start(aligns ? std::min<uint64_t>(24, span.known_left / 2) : 0,
                         state.eye_is_open());
        if (training)
            state.recent_error = state.usual_error;
    }

    const float* const imag = is_complex<T> ? d_history[1].data() + d_newest : nullptr;
    run_network(state, {{d_history[0].data() + d_newest, imag}, adapts, d_step_size}, span,
                outputs);
    d_newest += span.count * state.sps;
    if (outputs[2])
        std::fill_n(static_cast<link_state*>(outputs[2]), span.count, span.state);
    return span.count;
}

template <class T>
bool neural_kernel<T>::trained_on_noise() const
{
    return d_state->age < d_checkpoint->age && !d_state->found_signal();
}

template <class T>
void neural_kernel<T>::set_step_size(std::optional<float> step_size)
{
    const std::lock_guard lock(this->d_mutex);
    d_step_size = checked_step(step_size);
}

template <class T>
uint64_t neural_kernel<T>::symbols_learnt() const
{
    const std::lock_guard lock(this->d_mutex);
    return (trained_on_noise() ? d_checkpoint : d_state)->age;
}

template <class T>
void neural_kernel<T>::save_weights(const std::string& path) const
{
    require(!path.empty() || !d_save_file.empty(), "save_file", "empty", "set if no path is given");
    std::unique_lock lock(this->d_mutex);
    neural_state<T> snapshot = *(trained_on_noise() ? d_checkpoint : d_state);
    lock.unlock();
    write_weights(std::move(snapshot), path.empty() ? d_save_file : path);
}

template <class T>
void neural_kernel<T>::load_weights(const std::string& path)
{
    std::unique_lock lock(this->d_mutex);
    neural_state<T> snapshot = *d_state;
    lock.unlock();
    snapshot = read_weights(std::move(snapshot), path);
    lock.lock();
    *d_state = *d_checkpoint = snapshot;
}

template class neural_kernel<float>;
template class neural_kernel<std::complex<float>>;

} // namespace gr::adapteq::kernel
