// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>

#include "kernel/adaptive/supervisor.h"

namespace gr::adapteq::kernel {
namespace {

template <class T>
std::vector<output_port> checked_ports(const adaptive_settings<T>& settings)
{
    using kind = output_port::kind;
    return {{"symbols"},
            {"error"},
            {"taps", kind::sample, checked(settings).num_taps + settings.num_feedback_taps},
            {"state", kind::state}};
}

} // namespace

template <class T>
adaptive_equalizer<T>::adaptive_equalizer(const adaptive_settings<T>& settings)
    : symbol_kernel<T>(settings.link, delay_of(checked(settings)), delay_of(checked(settings)),
                       checked_ports(settings)),
      d_settings(settings), d_log(log_to_standard_error),
      d_supervisor(std::make_unique<supervisor<T>>(d_settings))
{
}

template <class T>
adaptive_equalizer<T>::~adaptive_equalizer() = default;

template <class T>
void adaptive_equalizer<T>::push(const T* samples, size_t count)
{
    d_supervisor->push(samples, count);
}

template <class T>
size_t adaptive_equalizer<T>::produce(const symbol_span<T>& span, void* const* outputs)
{
    d_supervisor->produce(span, this->adapts(span.state), outputs);
    if (!d_divergence_reported && d_supervisor->lock.divergences() > 0) {
        d_divergence_reported = true;
        d_log(divergence_report);
    }
    return span.count;
}

template <class T>
void adaptive_equalizer<T>::forget()
{
    d_supervisor = std::make_unique<supervisor<T>>(d_settings);
}

template <class T>
std::vector<T> adaptive_equalizer<T>::taps() const
{
    const std::lock_guard lock(this->d_mutex);
    std::vector<T> values(d_settings.num_taps + d_settings.num_feedback_taps);
    d_supervisor->filter.read_taps(values.data());
    return values;
}

template <class T>
void adaptive_equalizer<T>::set_taps(const std::vector<T>& taps)
{
    const std::lock_guard lock(this->d_mutex);
    check_taps("taps", taps, d_settings);
    d_supervisor->set_taps(taps);
}

template <class T>
void adaptive_equalizer<T>::retune(std::optional<double> adaptive_settings<T>::*field,
                                   std::optional<double> value)
{
    const std::lock_guard lock(this->d_mutex);
    if (d_settings.*field == value)
        return;
    adaptive_settings<T> proposal;
    proposal.rule = d_settings.rule;
    proposal.*field = value;
    check_rates(proposal);
    d_supervisor->interrupt();
    d_settings.*field = value;
}

template <class T>
void adaptive_equalizer<T>::set_step_size(std::optional<double> step_size)
{
    retune(&adaptive_settings<T>::step_size, step_size);
}

template <class T>
void adaptive_equalizer<T>::set_tracking_step_size(std::optional<double> tracking_step_size)
{
    retune(&adaptive_settings<T>::tracking_step_size, tracking_step_size);
}

template <class T>
void adaptive_equalizer<T>::set_kernel_size(std::optional<double> kernel_size)
{
    retune(&adaptive_settings<T>::kernel_size, kernel_size);
}

template <class T>
adaptive_settings<T> adaptive_equalizer<T>::settings() const
{
    const std::lock_guard lock(this->d_mutex);
    return d_settings;
}

template <class T>
link_status adaptive_equalizer<T>::status() const
{
    const std::lock_guard lock(this->d_mutex);
    return d_supervisor->lock.status();
}

template <class T>
std::vector<link_status> adaptive_equalizer<T>::take_lock_changes()
{
    const std::lock_guard lock(this->d_mutex);
    return d_supervisor->lock.take_changes();
}

template <class T>
void adaptive_equalizer<T>::set_log(std::function<void(const std::string&)> log)
{
    const std::lock_guard lock(this->d_mutex);
    d_log = std::move(log);
}

template class adaptive_equalizer<float>;
template class adaptive_equalizer<std::complex<float>>;

} // namespace gr::adapteq::kernel
