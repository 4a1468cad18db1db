// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

namespace gr::adapteq {

/*!
 * Tells the packets that stand alone, and may be flushed, from the pieces of a continuous link.
 *
 * A packet stands alone if it has a frame start of its own, and so had the one directly before
 * it. Length tags that have outlived a modulator leave gaps, and so fail the test.
 */
class packet_tracker
{
public:
    /// In items. A packet is kept until the next begins, so this bounds the memory.
    static constexpr uint64_t longest = 1 << 20;

    bool may_stand_alone(uint64_t offset, uint64_t length) const
    {
        return offset == d_end && d_has_start && length <= longest;
    }

    void begin(uint64_t offset, uint64_t length)
    {
        if (offset == d_begin && offset + length == d_end)
            return; // a block that merges two streams passes the tags of both
        d_may_stand_alone = may_stand_alone(offset, length);
        d_begin = offset;
        d_end = offset + length;
        d_has_start = false;
    }

    bool has_seen_any() const { return d_end > 0; }
    void add_start(uint64_t offset) { d_has_start |= offset < d_end; }

    /// The items from `offset` to the end of a packet that may stand alone; else 0.
    uint64_t left(uint64_t offset) const
    {
        return d_may_stand_alone && offset < d_end ? d_end - offset : 0;
    }

    bool stands_alone_at(uint64_t offset) const
    {
        return d_may_stand_alone && d_has_start && offset == d_end;
    }

private:
    uint64_t d_begin = 0, d_end = 0;
    bool d_has_start = true; ///< so that the first packet can stand alone
    bool d_may_stand_alone = false;
};

} // namespace gr::adapteq
