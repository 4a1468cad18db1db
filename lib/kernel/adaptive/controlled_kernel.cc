// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/controlled_kernel.h>

#include "kernel/adaptive/control.h"

namespace gr::adapteq::kernel {

template <class T>
controlled_kernel<T>::controlled_kernel(const link_settings<T>& link, int delay, int training_lag,
                                        std::vector<output_port> ports)
    : symbol_kernel<T>(link, delay, training_lag, std::move(ports))
{
}

template <class T>
controlled_kernel<T>::~controlled_kernel() = default;

template <class T>
void controlled_kernel<T>::push(const T* samples, size_t count)
{
    d_control->push(samples, count);
}

template <class T>
size_t controlled_kernel<T>::drive(const symbol_span<T>& span, bool adapts, void* const* outputs)
{
    const size_t produced = d_control->produce(span, adapts, outputs);
    if (d_control->take_false_start())
        this->ignore_start();
    return produced;
}

template <class T>
link_status controlled_kernel<T>::status() const
{
    const std::lock_guard lock(this->d_mutex);
    return d_control->status();
}

template <class T>
std::vector<link_status> controlled_kernel<T>::take_lock_changes()
{
    const std::lock_guard lock(this->d_mutex);
    return d_control->take_lock_changes();
}

template class controlled_kernel<float>;
template class controlled_kernel<std::complex<float>>;

} // namespace gr::adapteq::kernel
