// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/frame/layout.h"

#include "kernel/core/checks.h"

#include <algorithm>

namespace gr::adapteq::kernel {
namespace {

/// A span ends where a scrambler repeats, so a short one is written out several times.
template <class Value>
std::vector<Value> repeated(const std::vector<Value>& values, uint64_t segment_length)
{
    std::vector<Value> result = values;
    while (!values.empty() && result.size() < std::min<uint64_t>(segment_length, 256))
        result.insert(result.end(), values.begin(), values.end());
    return result;
}

} // namespace

template <class T>
frame_layout<T>::frame_layout(const link_settings<T>& link)
{
    require_range("sps", link.sps, 1, max_sps);
    if (!link.frame) {
        if (!link.training_sequence.empty())
            add(known_segment<T>{link.training_sequence}, "training_sequence");
        add(data_segment<T>{{}, link.constellation}, "");
        link_segments({});
        return;
    }

    const frame<T>& given = *link.frame;
    require(link.training_sequence.empty(), "training_sequence", "given", "left out with a frame");
    require_range("the number of segments in frame", given.segments.size(), size_t(1),
                  max_segments);
    for (size_t i = 0; i < given.segments.size(); ++i) {
        require(i == 0 || d_segments.back().length != endless,
                "the length of segment " + std::to_string(i - 1), "None",
                "a number, since more segments follow");
        std::visit([&](const auto& part) { add(part, "segment " + std::to_string(i)); },
                   given.segments[i]);
    }
    if (given.repeat_from) {
        require_range("repeat_from", *given.repeat_from, 0, int(d_segments.size()) - 1);
        require(d_segments.back().length != endless, "repeat_from", *given.repeat_from,
                "None, since the last segment has no length");
    }
    if (d_alphabets.empty())
        d_alphabets.emplace_back(link.constellation);
    link_segments(given.repeat_from);
}

template <class T>
void frame_layout<T>::add(const known_segment<T>& known, const std::string& name)
{
    require(!known.symbols.empty(), name, "empty", "at least one known symbol");
    require_finite(name, known.symbols);
    d_segments.push_back({known.symbols.size(), known.symbols});
}

template <class T>
void frame_layout<T>::add(const data_segment<T>& data, const std::string& name)
{
    if (data.length)
        require(*data.length > 0, "the length of " + name, *data.length, "at least 1, or None");
    const auto same = std::find_if(d_alphabets.begin(), d_alphabets.end(), [&](const auto& other) {
        return other.points() == data.constellation;
    });
    const alphabet<T>& points =
        same != d_alphabets.end() ? *same : d_alphabets.emplace_back(data.constellation);

    for (const T value : data.scrambler)
        if (!(std::abs(power_of(value) - 1) < 2e-3f))
            require(false, "an item of the scrambler of " + name, value, "of magnitude 1");
    for (const int value : data.bit_scrambler) {
        require(points.size() == 1 << points.bits_per_symbol(), "the number of points in " + name,
                points.size(), "a power of two with a bit_scrambler");
        require_range("an item of the bit_scrambler of " + name, value, 0, points.size() - 1);
    }
    const uint64_t length = data.length ? *data.length : endless;
    d_segments.push_back({length,
                          {},
                          0,
                          &points,
                          repeated(data.scrambler, length),
                          repeated(data.bit_scrambler, length)});
}

template <class T>
void frame_layout<T>::link_segments(std::optional<int> repeat_from)
{
    const auto is_known = [](const segment& part) { return !part.known.empty(); };
    const bool ends_known =
        repeat_from && std::all_of(d_segments.begin() + *repeat_from, d_segments.end(), is_known);
    // The second pass carries what the first has found round the loop.
    for (int pass = 0; pass < 2; ++pass) {
        const segment* next = repeat_from ? &d_segments[*repeat_from] : nullptr;
        for (auto part = d_segments.rbegin(); part != d_segments.rend(); next = &*part++) {
            part->next = next;
            if (part->known.empty())
                continue;
            part->points = next && next->points ? next->points : &largest_alphabet();
            part->known_after = next ? next->known.size() + next->known_after : 0;
            if (ends_known && part == d_segments.rbegin())
                part->known_after = endless / 2;
        }
    }
}

template <class T>
const alphabet<T>& frame_layout<T>::largest_alphabet() const
{
    return *std::max_element(d_alphabets.begin(), d_alphabets.end(),
                             [](const auto& a, const auto& b) { return a.size() < b.size(); });
}

template <class T>
uint64_t frame_layout<T>::preamble_length() const
{
    return d_segments[0].known.size() + d_segments[0].known_after;
}

template <class T>
bool frame_layout<T>::is_scrambled() const
{
    return std::any_of(d_segments.begin(), d_segments.end(),
                       [](const segment& part) { return !part.scrambler.empty(); });
}

template <class T>
uint64_t frame_layout<T>::shortest_midamble() const
{
    uint64_t shortest = endless;
    for (const segment& part : d_segments)
        if (part.known.empty() && part.next && !part.next->known.empty())
            shortest = std::min(shortest, part.next->length + part.next->known_after);
    return shortest;
}

template class frame_layout<float>;
template class frame_layout<std::complex<float>>;

} // namespace gr::adapteq::kernel
