// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>
#include <gnuradio/sync_decimator.h>

namespace gr::adapteq {

/// A block whose output k stands for input (k - delay()) * decimation(), with tags to match.
class ADAPTEQ_API delaying_block : public gr::sync_decimator
{
public:
    int delay() const { return d_delay; }

protected:
    delaying_block(const std::string& name, io_signature::sptr inputs, io_signature::sptr outputs,
                   int decimation, int delay);

    /// Call from work(): copies the first input's tags to every output, and returns them.
    const std::vector<tag_t>& move_tags(int noutput_items, size_t num_outputs);

private:
    const int d_delay;
    std::vector<tag_t> d_tags;
};

} // namespace gr::adapteq
