// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/frame/span.h"

#include <deque>

namespace gr::adapteq::kernel {

/// A checked frame. A training sequence and a constellation make one of two segments.
template <class T>
class frame_layout
{
public:
    static constexpr size_t max_segments = 65536;

    struct segment {
        uint64_t length = 0;
        std::vector<T> known{};              ///< empty for data
        uint64_t known_after = 0;            ///< known symbols that follow without a break
        const alphabet<T>* points = nullptr; ///< of these data, or else of the next
        std::vector<T> scrambler{};
        std::vector<int> bit_scrambler{};
        const segment* next = nullptr; ///< null where the burst ends
    };

    explicit frame_layout(const link_settings<T>& link);
    frame_layout(const frame_layout&) = delete;

    const std::vector<segment>& segments() const { return d_segments; }
    /// Each different constellation of the data once; at least one.
    const std::deque<alphabet<T>>& alphabets() const { return d_alphabets; }
    /// The one with the most points.
    const alphabet<T>& largest_alphabet() const;
    bool is_scrambled() const;
    /// The fewest known symbols in a row that follow data, or `endless` if none do.
    uint64_t shortest_midamble() const;
    bool has_known() const { return preamble_length() > 0 || shortest_midamble() < endless; }
    /// The known symbols with which the frame begins.
    uint64_t preamble_length() const;

private:
    void add(const known_segment<T>& known, const std::string& name);
    void add(const data_segment<T>& data, const std::string& name);
    void link_segments(std::optional<int> repeat_from);

    std::vector<segment> d_segments;
    std::deque<alphabet<T>> d_alphabets;
};

/// The ports of an equalizer that decides: symbols, their soft bits, and the state.
template <class T>
std::vector<output_port> decision_ports(const link_settings<T>& link)
{
    const int bits = frame_layout<T>(link).largest_alphabet().bits_per_symbol();
    return {{"symbols"},
            {"soft_bits", output_port::kind::real, bits},
            {"state", output_port::kind::state}};
}

} // namespace gr::adapteq::kernel
