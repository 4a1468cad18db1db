// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/fir_channel.h>

#include "kernel/core/samples.h"

#include <gnuradio/io_signature.h>

namespace gr::adapteq {

template <class T>
auto fir_channel<T>::make(const std::vector<T>& taps) -> sptr
{
    return gnuradio::make_block_sptr<fir_channel>(taps);
}

template <class T>
fir_channel<T>::fir_channel(const std::vector<T>& taps)
    : sync_block(kernel::is_complex<T> ? "fir_channel_cc" : "fir_channel_ff",
                 io_signature::make(1, 1, sizeof(T)), io_signature::make(1, 1, sizeof(T))),
      d_filter(taps)
{
}

template <class T>
bool fir_channel<T>::start()
{
    if (d_runs.runs_again(*this))
        reset();
    return true;
}

template <class T>
int fir_channel<T>::work(int noutput_items, gr_vector_const_void_star& inputs,
                         gr_vector_void_star& outputs)
{
    d_filter.process(static_cast<const T*>(inputs[0]), noutput_items, static_cast<T*>(outputs[0]));
    return noutput_items;
}

template class fir_channel<float>;
template class fir_channel<gr_complex>;

} // namespace gr::adapteq
