// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <utility>

namespace gr::adapteq {

/// Tells the start() of a later run from the first one, and from that of unlock().
class run_watcher
{
public:
    /// Call from start(). Each run gets new buffers, and unlock() keeps the old ones.
    bool runs_again(const gr::block& block)
    {
        const bool has_new_buffers = d_buffers.lock() != block.detail();
        d_buffers = block.detail();
        return std::exchange(d_has_run, true) && has_new_buffers;
    }

private:
    std::weak_ptr<block_detail> d_buffers;
    bool d_has_run = false;
};

} // namespace gr::adapteq
