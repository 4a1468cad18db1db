// SPDX-License-Identifier: GPL-3.0-or-later
// Arrays with real and imaginary parts apart, so that vector code needs no shuffles.
#pragma once

#include "kernel/samples.h"

#include <algorithm>
#include <vector>

namespace gr::adapteq::kernel {

template <class T>
struct planar_view {
    float* real;
    size_t plane; ///< from a real part to its imaginary part

    planar_view operator+(size_t offset) const { return {real + offset, plane}; }
    planar_view operator-(size_t offset) const { return {real - offset, plane}; }

    T operator[](size_t i) const
    {
        return from_parts<T>(real[i], real[(num_parts<T> - 1) * plane + i]);
    }

    void set(size_t i, T value) const
    {
        real[i] = std::real(value);
        if constexpr (is_complex<T>)
            real[plane + i] = value.imag();
    }
};

/// Its size is rounded up to a multiple of eight.
template <class T>
class planar
{
public:
    explicit planar(size_t size) : d_size((size + 7) / 8 * 8), d_groups(num_parts<T> * d_size / 8)
    {
    }

    size_t size() const { return d_size; }
    planar_view<T> at(size_t i) { return {reinterpret_cast<float*>(d_groups.data()) + i, d_size}; }
    T operator[](size_t i) const { return const_cast<planar*>(this)->at(0)[i]; }
    void set(size_t i, T value) { at(0).set(i, value); }
    void clear() { std::fill(d_groups.begin(), d_groups.end(), group()); }

    /// Moves items `first` to `end` to the front.
    void keep(size_t first, size_t end)
    {
        for (int part = 0; part < num_parts<T>; ++part) {
            float* const plane = at(part * d_size).real;
            std::copy(plane + first, plane + end, plane);
        }
    }

private:
    /// Taps that straddle cache lines are slow to read back after an update.
    struct alignas(32) group {
        float values[8];
    };

    size_t d_size;
    std::vector<group> d_groups;
};

} // namespace gr::adapteq::kernel
