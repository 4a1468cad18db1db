// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/frame/layout.h"

namespace gr::adapteq::kernel {

/// A place in a frame. It is idle before start() and after the end of a burst.
template <class T>
class frame_cursor
{
public:
    explicit frame_cursor(const frame_layout<T>& layout)
        : d_first(&layout.segments()[0]), d_idle_points(&layout.largest_alphabet())
    {
    }

    void start()
    {
        d_segment = d_first;
        d_position = 0;
    }

    /// What the next symbols are: at most `most` of them, and at least one.
    symbol_span<T> span(size_t most) const
    {
        if (!d_segment)
            return {most, link_state::idle, false, nullptr, 0, d_idle_points};
        const uint64_t left = d_segment->length - d_position;
        const size_t count = std::min<uint64_t>(most, left);
        if (!d_segment->known.empty())
            return {count,
                    link_state::training,
                    false,
                    &d_segment->known[d_position],
                    left + d_segment->known_after,
                    d_segment->points};

        symbol_span<T> data{count, link_state::tracking, false, nullptr, 0, d_segment->points};
        const auto until_it_repeats = [&](const auto& values) {
            const size_t place = values.empty() ? 0 : d_position % values.size();
            data.count = std::min(data.count, values.empty() ? count : values.size() - place);
            return values.empty() ? nullptr : &values[place];
        };
        data.scrambler = until_it_repeats(d_segment->scrambler);
        data.bit_scrambler = until_it_repeats(d_segment->bit_scrambler);
        return data;
    }

    void advance(uint64_t count)
    {
        for (d_position += count; d_segment && d_position >= d_segment->length;) {
            d_position -= d_segment->length;
            d_segment = d_segment->next;
        }
    }

private:
    const typename frame_layout<T>::segment *d_first, *d_segment = nullptr;
    const alphabet<T>* d_idle_points;
    uint64_t d_position = 0;
};

} // namespace gr::adapteq::kernel
