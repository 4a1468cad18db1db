// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>

#include "kernel/adaptive/control.h"
#include "kernel/adaptive/rule_learner.h"

#include <iostream>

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
    : controlled_kernel<T>(settings.link, delay_of(checked(settings)), delay_of(checked(settings)),
                           checked_ports(settings)),
      d_settings(settings),
      d_log([](const std::string& text) { std::cerr << "adapteq: " << text << std::endl; })
{
    adaptive_equalizer::forget();
}

template <class T>
size_t adaptive_equalizer<T>::produce(const symbol_span<T>& span, void* const* outputs)
{
    const size_t produced = this->drive(span, this->adapts(span.state), outputs);
    if (!d_divergence_reported && this->d_control->divergences() > 0) {
        d_divergence_reported = true;
        d_log(divergence_report);
    }
    return produced;
}

template <class T>
void adaptive_equalizer<T>::forget()
{
    const int centre = std::min(this->delay() * d_settings.link.sps, d_settings.num_taps - 1);
    auto filter = std::make_unique<rule_learner<T>>(d_settings, centre);
    d_filter = filter.get();
    this->d_control = std::make_unique<control<T>>(std::move(filter), this->layout());
    if (!d_settings.initial_taps.empty())
        this->d_control->trust_taps();
}

template <class T>
std::vector<T> adaptive_equalizer<T>::taps() const
{
    const std::lock_guard lock(this->d_mutex);
    std::vector<T> values(d_settings.num_taps + d_settings.num_feedback_taps);
    d_filter->read_taps(d_filter->stream.position, this->d_control->turn(), values.data());
    return values;
}

template <class T>
void adaptive_equalizer<T>::set_taps(const std::vector<T>& taps)
{
    const std::lock_guard lock(this->d_mutex);
    check_taps("taps", taps, d_settings);
    this->d_control->interrupt();
    d_filter->write_taps(taps);
    this->d_control->trust_taps();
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
    this->d_control->interrupt();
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
void adaptive_equalizer<T>::set_log(std::function<void(const std::string&)> log)
{
    const std::lock_guard lock(this->d_mutex);
    d_log = std::move(log);
}

template class adaptive_equalizer<float>;
template class adaptive_equalizer<std::complex<float>>;

} // namespace gr::adapteq::kernel
