// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/fading_channel.h>

#include <gnuradio/io_signature.h>

namespace gr::adapteq {

fading_channel_cc::sptr fading_channel_cc::make(const kernel::fading_settings& settings)
{
    return gnuradio::make_block_sptr<fading_channel_cc>(settings);
}

fading_channel_cc::fading_channel_cc(const kernel::fading_settings& settings)
    : sync_block("fading_channel_cc", io_signature::make(1, 1, sizeof(gr_complex)),
                 io_signature::make(1, 1, sizeof(gr_complex))),
      d_filter(settings)
{
}

bool fading_channel_cc::start()
{
    if (d_runs.runs_again(*this))
        reset();
    return true;
}

int fading_channel_cc::work(int noutput_items, gr_vector_const_void_star& inputs,
                            gr_vector_void_star& outputs)
{
    d_filter.process(static_cast<const gr_complex*>(inputs[0]), noutput_items,
                     static_cast<gr_complex*>(outputs[0]));
    return noutput_items;
}

} // namespace gr::adapteq
