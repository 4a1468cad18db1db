// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/impulse_suppressor.h>

#include "kernel/core/samples.h"

#include <gnuradio/io_signature.h>

namespace gr::adapteq {

template <class T>
auto impulse_suppressor<T>::make() -> sptr
{
    return gnuradio::make_block_sptr<impulse_suppressor>();
}

template <class T>
impulse_suppressor<T>::impulse_suppressor()
    : delaying_block(kernel::is_complex<T> ? "impulse_suppressor_cc" : "impulse_suppressor_ff",
                     io_signature::make(1, 1, sizeof(T)),
                     io_signature::makev(1, 2, {sizeof(T), sizeof(uint8_t)}), 1,
                     kernel::impulse_repairer<T>::delay())
{
}

template <class T>
int impulse_suppressor<T>::work(int noutput_items, gr_vector_const_void_star& inputs,
                                gr_vector_void_star& outputs)
{
    d_repairer.process(static_cast<const T*>(inputs[0]), noutput_items, static_cast<T*>(outputs[0]),
                       outputs.size() > 1 ? static_cast<uint8_t*>(outputs[1]) : nullptr);
    return noutput_items;
}

template class impulse_suppressor<float>;
template class impulse_suppressor<gr_complex>;

} // namespace gr::adapteq
