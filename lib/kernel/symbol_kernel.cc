// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/symbol_kernel.h>

#include "kernel/checks.h"

#include <algorithm>
#include <limits>

namespace gr::adapteq::kernel {
namespace {

uint64_t divide_up(uint64_t samples, int sps) { return (samples + sps - 1) / sps; }

template <class T>
const link_settings<T>& checked(const link_settings<T>& link)
{
    require_range("sps", link.sps, 1, max_sps);
    require_finite("training_sequence", link.training_sequence);
    return link;
}

} // namespace

template <class T>
symbol_kernel<T>::symbol_kernel(const link_settings<T>& link, int delay, int training_lag,
                                std::vector<output_port> ports)
    : d_link(checked(link)), d_delay(delay), d_lag(training_lag), d_ports(std::move(ports)),
      d_reference(d_lag + 2 * max_batch), d_cursors(d_ports.size())
{
    restart_stream();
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
void symbol_kernel<T>::restart_stream()
{
    d_samples_taken = d_next_output = 0;
    d_reference_origin = d_reference_begin = d_reference_end = 0;
    d_started = false;
    d_pending_starts.clear();
    if (d_link.training_start_tag.empty())
        d_pending_starts.push_back(d_lag);
}

template <class T>
void symbol_kernel<T>::reset()
{
    const std::lock_guard lock(d_mutex);
    restart_stream();
    forget();
}

template <class T>
void symbol_kernel<T>::set_adapt(bool adapt)
{
    const std::lock_guard lock(d_mutex);
    d_adapt = adapt;
}

template <class T>
void symbol_kernel<T>::delay_reference(const T* reference, size_t count)
{
    const uint64_t first = d_next_output + d_lag;
    const bool unbroken = d_reference_end > 0 && d_next_output <= d_reference_end;
    if (!unbroken) {
        if (!reference)
            return;
        d_reference_origin = d_next_output;
        d_reference_begin = first;
    } else if (first + count - d_reference_origin > d_reference.size()) {
        const auto unread = d_reference.begin() + (d_next_output - d_reference_origin);
        std::copy(unread, unread + d_lag, d_reference.begin());
        d_reference_origin = d_next_output;
    }

    T* const free = d_reference.data() + (first - d_reference_origin);
    if (reference) {
        std::copy_n(reference, count, free);
        d_reference_end = first + count;
    } else {
        std::fill_n(free, count, T(std::numeric_limits<float>::quiet_NaN()));
    }
}

template <class T>
symbol_span<T> symbol_kernel<T>::next_span(size_t most)
{
    symbol_span<T> span{most, link_state::idle, false, nullptr, 0};
    const auto end_at = [&](uint64_t output) {
        span.count = std::min<uint64_t>(span.count, output - d_next_output);
    };

    while (!d_pending_starts.empty() && d_pending_starts.front() == d_next_output) {
        d_pending_starts.pop_front();
        d_last_start = d_next_output;
        d_started = span.starts = true;
    }
    if (!d_pending_starts.empty())
        end_at(d_pending_starts.front());
    if (d_next_output < d_reference_begin)
        end_at(d_reference_begin);

    const auto& sequence = d_link.training_sequence;
    const uint64_t position = d_next_output - d_last_start;
    if (d_next_output >= d_reference_begin && d_next_output < d_reference_end) {
        end_at(d_reference_end);
        span.state = link_state::training;
        span.starts |= d_next_output == d_reference_begin;
        span.known = d_reference.data() + (d_next_output - d_reference_origin);
        span.known_left = endless;
    } else if (d_started && position < sequence.size()) {
        end_at(d_last_start + sequence.size());
        span.state = link_state::training;
        span.known = sequence.data() + position;
        span.known_left = sequence.size() - position;
    } else if (d_started || (d_reference_end > 0 && d_next_output >= d_reference_end)) {
        span.state = link_state::tracking;
    }
    return span;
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
        d_pending_starts.push_back(divide_up(d_samples_taken + start, sps) + d_lag);
    if (!training_starts.empty())
        std::sort(d_pending_starts.begin(), d_pending_starts.end());
    std::fill(std::copy(outputs.begin(), outputs.end(), d_cursors.begin()), d_cursors.end(),
              nullptr);

    const uint64_t first_output = d_next_output;
    for (size_t done = 0; done < count;) {
        const size_t batch = std::min(count - done, max_batch * sps);
        push(samples + done, batch);
        delay_reference(reference ? reference + done : nullptr, batch);
        done += batch;
        d_samples_taken += batch;

        for (const uint64_t end = divide_up(d_samples_taken, sps); d_next_output < end;) {
            const symbol_span<T> span = next_span(end - d_next_output);
            produce(span, d_cursors.data());
            d_next_output += span.count;
            for (size_t i = 0; i < d_cursors.size(); ++i)
                if (d_cursors[i])
                    d_cursors[i] =
                        static_cast<char*>(d_cursors[i]) + span.count * item_size(d_ports[i]);
        }
    }
    return d_next_output - first_output;
}

template class symbol_kernel<float>;
template class symbol_kernel<std::complex<float>>;

} // namespace gr::adapteq::kernel
