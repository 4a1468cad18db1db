// SPDX-License-Identifier: GPL-3.0-or-later
// How every block reads start tags, length tags and the end of its input.
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

namespace gr::adapteq {

/// No tag has the key that an empty name gives.
inline pmt::pmt_t key_of(const std::string& name)
{
    return name.empty() ? pmt::PMT_EOF : pmt::mp(name);
}

/// A correlator also fires on the echoes of a preamble, and gives each tag its strength.
inline bool is_echo(const tag_t& tag, const tag_t& last_start, uint64_t sps)
{
    constexpr uint64_t longest_echo = 8; // symbols
    return pmt::is_real(tag.value) && pmt::is_real(last_start.value) &&
           tag.offset - last_start.offset <= longest_echo * sps &&
           pmt::to_double(tag.value) < pmt::to_double(last_start.value);
}

/// 0 for a tag that gives no length.
inline uint64_t length_in(const tag_t& tag, const pmt::pmt_t& length_key)
{
    if (!pmt::eq(tag.key, length_key))
        return 0;
    const int64_t length = pmt::is_integer(tag.value)  ? pmt::to_long(tag.value)
                           : pmt::is_uint64(tag.value) ? pmt::to_uint64(tag.value)
                                                       : 0;
    return std::max<int64_t>(length, 0);
}

/// Whether some input will never hold `wanted` items.
inline bool input_has_ended(const gr::block& block, size_t wanted = 1)
{
    for (int port = 0; port < block.detail()->ninputs(); ++port) {
        buffer_reader& input = *block.detail()->input(port);
        const gr::thread::scoped_lock lock(*input.mutex());
        if (input.done() && size_t(input.items_available()) < wanted)
            return true;
    }
    return false;
}

} // namespace gr::adapteq
