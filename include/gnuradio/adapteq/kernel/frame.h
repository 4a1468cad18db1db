// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace gr::adapteq::kernel {

/// Symbols that the receiver knows, as they are sent. They need not be constellation points.
template <class T>
struct known_segment {
    std::vector<T> symbols;
};

/// Symbols to be decided. Each scrambler starts again with the segment, and repeats within it.
template <class T>
struct data_segment {
    std::optional<int64_t> length;    ///< none: until the next start
    std::vector<T> constellation;     ///< a point's bits are its index, most significant first
    std::vector<T> scrambler{};       ///< the k-th value, of magnitude 1, multiplies the point
    std::vector<int> bit_scrambler{}; ///< the k-th value is XORed with its index
};

/// What follows a training start.
template <class T>
struct frame {
    std::vector<std::variant<known_segment<T>, data_segment<T>>> segments;
    /// The segment that follows the last one; none ends the burst there.
    std::optional<int> repeat_from{};
    std::string name{};
};

} // namespace gr::adapteq::kernel
