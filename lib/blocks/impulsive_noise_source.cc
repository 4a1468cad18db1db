// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/impulsive_noise_source.h>

#include "kernel/core/samples.h"

#include <gnuradio/io_signature.h>

namespace gr::adapteq {

template <class T>
auto impulsive_noise_source<T>::make(const kernel::noise_settings& settings) -> sptr
{
    return gnuradio::make_block_sptr<impulsive_noise_source>(settings);
}

template <class T>
impulsive_noise_source<T>::impulsive_noise_source(const kernel::noise_settings& settings)
    : sync_block(kernel::is_complex<T> ? "impulsive_noise_source_c" : "impulsive_noise_source_f",
                 io_signature::make(0, 0, 0), io_signature::make(1, 1, sizeof(T))),
      d_generator(settings)
{
}

template <class T>
int impulsive_noise_source<T>::work(int noutput_items, gr_vector_const_void_star&,
                                    gr_vector_void_star& outputs)
{
    d_generator.generate(static_cast<T*>(outputs[0]), noutput_items);
    return noutput_items;
}

template class impulsive_noise_source<float>;
template class impulsive_noise_source<gr_complex>;

} // namespace gr::adapteq
