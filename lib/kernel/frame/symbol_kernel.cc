// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/symbol_kernel.h>

#include "kernel/core/checks.h"
#include "kernel/frame/schedule.h"

namespace gr::adapteq::kernel {
namespace {

uint64_t divide_up(uint64_t samples, int sps) { return (samples + sps - 1) / sps; }

} // namespace

template <class T>
symbol_kernel<T>::symbol_kernel(const link_settings<T>& link, int delay, int training_lag,
                                std::vector<output_port> ports)
    : d_link(link), d_delay(delay), d_ports(std::move(ports)),
      d_schedule(std::make_unique<schedule<T>>(link, training_lag)), d_cursors(d_ports.size())
{
}

template <class T>
symbol_kernel<T>::~symbol_kernel() = default;

template <class T>
const frame_layout<T>& symbol_kernel<T>::layout() const
{
    return d_schedule->layout;
}

template <class T>
void symbol_kernel<T>::ignore_start()
{
    d_schedule->ignore_start();
}

template <class T>
size_t symbol_kernel<T>::item_size(const output_port& port)
{
    switch (port.type) {
    case output_port::kind::real:
        return port.width * sizeof(float);
    case output_port::kind::state:
        return port.width * sizeof(link_state);
    default:
        return port.width * sizeof(T);
    }
}

template <class T>
void symbol_kernel<T>::reset()
{
    const std::lock_guard lock(d_mutex);
    d_samples_taken = 0;
    d_schedule->restart();
    forget();
}

template <class T>
void symbol_kernel<T>::set_adapt(bool adapt)
{
    const std::lock_guard lock(d_mutex);
    d_adapt = adapt;
}

template <class T>
link_status symbol_kernel<T>::status() const
{
    const std::lock_guard lock(d_mutex);
    return {d_schedule->output()};
}

template <class T>
size_t symbol_kernel<T>::process(const T* samples, size_t count, const std::vector<void*>& outputs,
                                 const T* reference, const std::vector<size_t>& training_starts)
{
    const int sps = d_link.sps;
    if (reference && sps != 1)
        require(false, "sps", sps, "1 with a reference; use training_sequence");
    if (outputs.empty() || !outputs[0] || outputs.size() > d_ports.size())
        require(false, "outputs", "not usable", "a buffer for symbols, then at most one a port");
    for (const size_t start : training_starts) {
        require(!d_link.training_start_tag.empty(), "training_start_tag", "empty",
                "set when training_starts are given");
        require(start < count, "an item of training_starts", start, "an index into the samples");
    }

    const std::lock_guard lock(d_mutex);
    const denormal_guard guard;
    for (const size_t start : training_starts)
        d_schedule->add_start(divide_up(d_samples_taken + start, sps));
    std::fill(std::copy(outputs.begin(), outputs.end(), d_cursors.begin()), d_cursors.end(),
              nullptr);

    const uint64_t first_output = d_schedule->output();
    for (size_t done = 0; done < count;) {
        const size_t batch = std::min(count - done, max_batch * sps);
        push(samples + done * d_link.sensors, batch);
        d_schedule->add_reference(reference ? reference + done : nullptr, batch);
        done += batch;
        d_samples_taken += batch;

        for (const uint64_t end = divide_up(d_samples_taken, sps); d_schedule->output() < end;) {
            const symbol_span<T> span = d_schedule->next(end - d_schedule->output());
            const size_t produced = produce(span, d_cursors.data());
            d_schedule->advance(produced);
            for (size_t i = 0; i < d_cursors.size(); ++i)
                if (d_cursors[i])
                    d_cursors[i] =
                        static_cast<char*>(d_cursors[i]) + produced * item_size(d_ports[i]);
        }
    }
    return d_schedule->output() - first_output;
}

template <class T>
void check(const link_settings<T>& link)
{
    const frame_layout<T> checked(link);
}

template void check(const link_settings<float>&);
template void check(const link_settings<std::complex<float>>&);
template class symbol_kernel<float>;
template class symbol_kernel<std::complex<float>>;

} // namespace gr::adapteq::kernel
