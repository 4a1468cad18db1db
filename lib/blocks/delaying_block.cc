// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/delaying_block.h>

namespace gr::adapteq {

delaying_block::delaying_block(const std::string& name, io_signature::sptr inputs,
                               io_signature::sptr outputs, int decimation, int delay)
    : sync_decimator(name, inputs, outputs, decimation), d_delay(delay)
{
    set_tag_propagation_policy(TPP_CUSTOM);
}

const std::vector<tag_t>& delaying_block::move_tags(int noutput_items, size_t num_outputs)
{
    const uint64_t step = decimation();
    get_tags_in_window(d_tags, 0, 0, noutput_items * step);
    for (tag_t tag : d_tags) {
        tag.offset = (tag.offset + step - 1) / step + d_delay;
        for (size_t port = 0; port < num_outputs; ++port)
            add_item_tag(port, tag);
    }
    return d_tags;
}

} // namespace gr::adapteq
