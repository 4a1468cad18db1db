// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/neural_kernel.h>

#include "kernel/adaptive/control.h"
#include "kernel/core/checks.h"
#include "kernel/neural/learner.h"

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
    require_range("the length of constellation",
                  frame_layout<T>(settings.link).largest_alphabet().size(), 2,
                  1 << neural_code::max_bits);
    checked_step(settings.step_size);
    // A mistyped folder should show now, not after hours of training.
    namespace fs = std::filesystem;
    const std::string& path = settings.save_file;
    require(path.empty() ||
                (fs::is_directory(fs::absolute(path).parent_path()) && !fs::is_directory(path)),
            "save_file", path, "a file in a folder that exists");
    return decision_ports(settings.link);
}

} // namespace

template <class T>
neural_kernel<T>::neural_kernel(const neural_settings<T>& settings)
    : controlled_kernel<T>(settings.link, checked_delay(settings), checked_delay(settings),
                           checked_ports(settings)),
      d_settings(settings)
{
    neural_kernel::forget();
    if (settings.weights_file.empty())
        return;
    d_first_weights = std::make_unique<neural_weights<T>>(weights());
    read_weights(*d_first_weights, settings.weights_file);
    set_weights(*d_first_weights);
}

template <class T>
neural_kernel<T>::~neural_kernel() = default;

template <class T>
void neural_kernel<T>::forget()
{
    auto learner = std::make_unique<neural_learner<T>>(d_settings, this->delay(), this->layout());
    d_learner = learner.get();
    this->d_control = std::make_unique<control<T>>(std::move(learner), this->layout());
    d_has_started = false;
    if (d_first_weights)
        set_weights(*d_first_weights);
}

template <class T>
size_t neural_kernel<T>::produce(const symbol_span<T>& span, void* const* outputs)
{
    // Loaded weights need not wait for a tag.
    symbol_span<T> taken = span;
    d_has_started |= span.state != link_state::idle;
    if (!d_has_started && d_learner->network.age > 0)
        taken.state = link_state::tracking;
    const size_t produced = this->drive(taken, this->adapts(taken.state), outputs);
    if (outputs[2])
        std::fill_n(static_cast<link_state*>(outputs[2]), produced, span.state);
    return produced;
}

template <class T>
neural_weights<T> neural_kernel<T>::weights() const
{
    const filter_taps<T>& guide = d_learner->guide();
    std::vector<T> taps;
    for (size_t i = guide.num_forward; i-- > 0;)
        taps.push_back(guide.values[guide.slot(i)]);
    return {d_settings.link.sps,       this->delay(), &d_learner->points, this->d_control->turn(),
            this->d_control->offset(), taps,          d_learner->network};
}

template <class T>
void neural_kernel<T>::set_weights(const neural_weights<T>& weights)
{
    this->d_control->interrupt();
    filter_taps<T>& guide = d_learner->guide();
    for (size_t i = 0; i < guide.num_forward; ++i)
        guide.values.set(guide.slot(i), weights.taps[guide.num_forward - 1 - i]);
    this->d_control->trust_taps(weights.turn, weights.offset);
    d_learner->set_network(weights.network);
}

template <class T>
void neural_kernel<T>::set_step_size(std::optional<float> step_size)
{
    const std::lock_guard lock(this->d_mutex);
    d_learner->step_size = d_settings.step_size = checked_step(step_size);
}

template <class T>
uint64_t neural_kernel<T>::symbols_learnt() const
{
    const std::lock_guard lock(this->d_mutex);
    return d_learner->network.age;
}

template <class T>
void neural_kernel<T>::save_weights(const std::string& path) const
{
    require(!path.empty() || !save_file().empty(), "save_file", "empty", "set if no path is given");
    std::unique_lock lock(this->d_mutex);
    neural_weights<T> snapshot = weights();
    lock.unlock();
    write_weights(std::move(snapshot), path.empty() ? save_file() : path);
}

template <class T>
void neural_kernel<T>::load_weights(const std::string& path)
{
    std::unique_lock lock(this->d_mutex);
    neural_weights<T> snapshot = weights();
    lock.unlock();
    read_weights(snapshot, path);
    lock.lock();
    set_weights(snapshot);
}

template class neural_kernel<float>;
template class neural_kernel<std::complex<float>>;

} // namespace gr::adapteq::kernel
