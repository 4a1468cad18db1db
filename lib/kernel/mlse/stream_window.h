// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/symbol_kernel.h>

#include <algorithm>

namespace gr::adapteq::kernel {

/// The recent part of the stream, indexed by the number of the symbol.
template <class T>
class stream_window
{
public:
    /// How far back and ahead of the last call to move_to() items can be reached.
    static constexpr int64_t past = 1280, future = symbol_kernel<T>::max_batch;

    explicit stream_window(int bits) : d_bits(bits), d_soft(capacity * bits) {}

    T* raw(int64_t k) { return &d_raw[k - d_first]; }
    /// Aligned with the channel's first tap, without gain and carrier; NaN if missing.
    T* steady(int64_t k) { return &d_steady[k - d_first]; }
    T* symbol(int64_t k) { return &d_symbols[k - d_first]; }
    uint8_t* index(int64_t k) { return &d_indices[k - d_first]; }
    link_state* state(int64_t k) { return &d_states[k - d_first]; }
    float* soft(int64_t k) { return &d_soft[(k - d_first) * d_bits]; }

    void move_to(int64_t k)
    {
        if (k + future < d_first + capacity)
            return;
        const int64_t dropped = k - past - d_first;
        const auto slide = [=](auto& items) {
            const int width = items.size() / capacity;
            std::copy_n(items.begin() + dropped * width, past * width, items.begin());
        };
        slide(d_raw), slide(d_steady), slide(d_symbols), slide(d_indices), slide(d_states);
        slide(d_soft);
        d_first += dropped;
    }

private:
    static constexpr int64_t capacity = 8192;
    int d_bits;
    int64_t d_first = -past;
    std::vector<T> d_raw = std::vector<T>(capacity), d_steady = d_raw, d_symbols = d_raw;
    std::vector<uint8_t> d_indices = std::vector<uint8_t>(capacity);
    std::vector<link_state> d_states = std::vector<link_state>(capacity);
    std::vector<float> d_soft;
};

} // namespace gr::adapteq::kernel
