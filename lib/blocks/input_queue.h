// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/io_signature.h>
#include <gnuradio/types.h>

#include <algorithm>

namespace gr::adapteq {

/// Items of all inputs, and the frame starts among them, on their way to work().
class input_queue
{
public:
    input_queue(const io_signature& signature, size_t num_inputs) : d_ports(num_inputs)
    {
        for (size_t i = 0; i < num_inputs; ++i)
            d_ports[i].item_size = signature.sizeof_stream_item(i);
    }

    size_t unread() const { return d_size - d_read; }

    /// `starts` are ascending indices into the items.
    void append(const gr_vector_const_void_star& inputs, size_t count,
                const std::vector<size_t>& starts)
    {
        for (const size_t start : starts)
            d_starts.push_back(d_size + start);
        for (size_t i = 0; i < d_ports.size(); ++i) {
            auto& [item_size, bytes] = d_ports[i];
            const auto* first = static_cast<const uint8_t*>(inputs[i]);
            bytes.insert(bytes.end(), first, first + count * item_size);
        }
        d_size += count;
    }

    /// Every byte of the items is `byte`.
    void pad(size_t count, uint8_t byte)
    {
        resize(d_size + count, byte);
        d_padding = count;
    }

    /// Points at the next `count` items, which stay valid until the queue grows or shrinks.
    void read(size_t count, gr_vector_const_void_star& inputs, std::vector<size_t>& starts)
    {
        inputs.clear();
        for (const port& input : d_ports)
            inputs.push_back(input.bytes.data() + d_read * input.item_size);
        starts.clear();
        for (auto start = first_start_from(d_read);
             start != d_starts.end() && *start < d_read + count;)
            starts.push_back(*start++ - d_read);
        d_read += count;
    }

    /// Drops the items that were read, but for the last `kept`.
    void drop_read(size_t kept)
    {
        const size_t count = d_read - std::min(d_read, kept);
        for (auto& [item_size, bytes] : d_ports)
            bytes.erase(bytes.begin(), bytes.begin() + count * item_size);
        d_starts.erase(d_starts.begin(), first_start_from(count));
        for (size_t& start : d_starts)
            start -= count;
        d_size -= count;
        d_read -= count;
    }

    /// Takes the last padding back, and makes up to `most` items before it unread again.
    void rewind(size_t most)
    {
        resize(d_size - d_padding, 0);
        d_read = d_size - std::min(d_size, most);
    }

private:
    struct port {
        size_t item_size;
        std::vector<uint8_t> bytes;
    };

    void resize(size_t size, uint8_t byte)
    {
        for (auto& [item_size, bytes] : d_ports)
            bytes.resize(size * item_size, byte);
        d_size = size;
    }

    std::vector<size_t>::iterator first_start_from(size_t item)
    {
        return std::lower_bound(d_starts.begin(), d_starts.end(), item);
    }

    std::vector<port> d_ports;
    std::vector<size_t> d_starts;
    size_t d_size = 0, d_read = 0, d_padding = 0;
};

} // namespace gr::adapteq
