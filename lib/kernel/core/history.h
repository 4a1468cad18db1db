// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/planar.h"

#include <cstdint>

namespace gr::adapteq::kernel {

/*!
 * The recent items of a stream, contiguous, and addressed by their number in the stream.
 *
 * After move_to(k), items k - past to k + future can be reached. Those from k on are yet to be
 * written, and those before the stream's start are zero.
 */
template <class Item, int Planes = 1>
class history
{
public:
    history(size_t past, size_t future)
        : d_past(past), d_future(future), d_plane(whole_vectors(2 * past + 2 * future)),
          d_first(-d_past), d_items(Planes * d_plane)
    {
    }

    Item* at(int64_t k) { return d_items.data() + (k - d_first); }
    const Item* at(int64_t k) const { return d_items.data() + (k - d_first); }
    Item& operator[](int64_t k) { return *at(k); }
    Item operator[](int64_t k) const { return *at(k); }

    /// `written` items from k on are kept too.
    void move_to(int64_t k, size_t written = 0)
    {
        if (k + d_future <= d_first + d_plane)
            return;
        for (int plane = 0; plane < Planes; ++plane)
            std::copy_n(at(k - d_past) + plane * d_plane, d_past + written,
                        &d_items[plane * d_plane]);
        d_first = k - d_past;
    }

protected:
    int64_t d_past, d_future, d_plane, d_first;
    aligned_vector<Item> d_items;
};

/// The same for samples, with their real and imaginary parts apart.
template <class T>
class planar_history : history<float, num_parts<T>>
{
    using base = history<float, num_parts<T>>;

public:
    using base::base;
    using base::move_to;

    planar_view<T> at(int64_t k) { return {base::at(k), size_t(this->d_plane)}; }
    T operator[](int64_t k) const { return const_cast<planar_history*>(this)->at(k)[0]; }
    void set(int64_t k, T value) { at(k).set(0, value); }
};

} // namespace gr::adapteq::kernel
