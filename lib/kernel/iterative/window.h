// SPDX-License-Identifier: GPL-3.0-or-later
// The sizes of the sliding window, all in symbols.
#pragma once

#include "kernel/core/planar.h"

#include <vector>

namespace gr::adapteq::kernel::iterative {

/// The response is constant in a cell, which errs by -44 dB at a Doppler spread of 1/2400.
inline constexpr int cell = 16;
/// A group is long enough to show the whole response, and short enough that it fades little.
inline constexpr int group = 64;
/// Each window gives out `hop` symbols. It looks further, to the next probe of any HF waveform.
inline constexpr int hop = 512, lookahead = 512, lookback = 448;
inline constexpr int delay = hop + lookahead, window = lookback + delay;

/// The response lies from `lead` symbols before its symbol to `tail` after it.
inline constexpr int lead = 63, tail = 256, lags = lead + 1 + tail;
/// Symbol j of the window has the place j + tail, so time t sees the places t to t + lags - 1.
inline constexpr int places = window + lags + 2 * cell;

/// Data are decided, and judged, in runs of places.
inline constexpr int run = 2 * cell, runs = places / run;

constexpr int whole_groups(int times) { return (times + group - 1) / group * group; }

/// The offsets from a time to the places that it sees: later offsets are shorter lags.
struct reach {
    int first = 0, end = lags;
    int size() const { return end - first; }
};

/// Drops the first `count` items, and brings in `fresh` ones at the end.
template <class Item>
void slide(std::vector<Item>& items, size_t count, const Item& fresh = {})
{
    std::fill(std::copy(items.begin() + count, items.end(), items.begin()), items.end(), fresh);
}

/// Any array of floats as the vector loops take it.
inline planar_view<float> view_of(const std::vector<float>& values, size_t first = 0)
{
    return {const_cast<float*>(values.data()) + first, 0};
}

/// Double precision, for the small recursions.
template <class T>
using wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;

} // namespace gr::adapteq::kernel::iterative
