// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/history.h"
#include "kernel/frame/cursor.h"

#include <set>

namespace gr::adapteq::kernel {

/// What each output may know: from the frame and its starts, or from a reference, which overrides.
template <class T>
class schedule
{
public:
    /// Symbol j belongs to output j + lag.
    schedule(const link_settings<T>& link, int lag)
        : layout(link), d_waits_for_tags(!link.training_start_tag.empty()), d_lag(lag)
    {
        restart();
    }

    const frame_layout<T> layout;

    void restart()
    {
        d_output = d_reference_begin = d_reference_end = 0;
        d_reference = {d_lag, symbol_kernel<T>::max_batch};
        d_cursor = d_interrupted = frame_cursor(layout);
        d_starts.clear();
        // With nothing known there is nothing to wait for.
        if (!d_waits_for_tags || !layout.has_known())
            add_start(0);
    }

    uint64_t output() const { return d_output; }
    void add_start(uint64_t symbol) { d_starts.insert(symbol + d_lag); }
    void ignore_start() { d_cursor = d_interrupted; }

    /// Takes the reference, or null, for the symbols from output() on; at most a batch.
    void add_reference(const T* symbols, size_t count)
    {
        const uint64_t first = d_output + d_lag;
        if (d_reference_end == 0 || d_output > d_reference_end) {
            if (!symbols)
                return;
            d_reference = {d_lag, symbol_kernel<T>::max_batch};
            d_reference_begin = first;
        }
        d_reference.move_to(first - d_reference_begin);
        T* const free = d_reference.at(first - d_reference_begin);
        if (symbols) {
            std::copy_n(symbols, count, free);
            d_reference_end = first + count;
        } else {
            std::fill_n(free, count, T(NAN));
        }
    }

    /// The next outputs: at most `most`, and at least one.
    symbol_span<T> next(size_t most)
    {
        const bool starts = !d_starts.empty() && *d_starts.begin() == d_output;
        if (starts) {
            d_starts.erase(d_starts.begin());
            d_interrupted = d_cursor;
            d_cursor.start();
        }
        for (const uint64_t event :
             {d_starts.empty() ? 0 : *d_starts.begin(), d_reference_begin, d_reference_end})
            if (event > d_output)
                most = std::min<uint64_t>(most, event - d_output);

        symbol_span<T> span = d_cursor.span(most);
        span.starts = starts;
        if (d_output >= d_reference_begin && d_output < d_reference_end)
            return {span.count,
                    link_state::training,
                    starts || d_output == d_reference_begin,
                    d_reference.at(d_output - d_reference_begin),
                    endless,
                    span.points};
        if (span.state == link_state::idle && d_reference_end > 0 && d_output >= d_reference_end)
            span.state = link_state::tracking;
        return span;
    }

    void advance(size_t count)
    {
        d_output += count;
        d_cursor.advance(count);
        d_interrupted.advance(count);
    }

private:
    const bool d_waits_for_tags;
    const size_t d_lag;
    uint64_t d_output;
    std::set<uint64_t> d_starts;
    frame_cursor<T> d_cursor{layout}, d_interrupted{layout};

    /// Item 0 belongs to output d_reference_begin.
    history<T> d_reference{0, 0};
    uint64_t d_reference_begin, d_reference_end;
};

} // namespace gr::adapteq::kernel
