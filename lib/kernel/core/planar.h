// SPDX-License-Identifier: GPL-3.0-or-later
// Arrays with real and imaginary parts apart, so that vector code needs no shuffles.
#pragma once

#include "kernel/core/aligned.h"
#include "kernel/core/samples.h"

#include <algorithm>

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

/// Its size is rounded up to whole vectors, and a vector may be read from any item on.
template <class T>
class planar
{
public:
    explicit planar(size_t size = 0)
        : d_size(whole_vectors(size)), d_values(num_parts<T> * d_size + max_lanes)
    {
    }

    size_t size() const { return d_size; }
    planar_view<T> at(size_t i) { return {d_values.data() + i, d_size}; }
    T operator[](size_t i) const { return const_cast<planar*>(this)->at(0)[i]; }
    void set(size_t i, T value) { at(0).set(i, value); }
    void clear() { std::fill(d_values.begin(), d_values.end(), 0.0f); }

    void scale(float factor)
    {
        for (float& value : d_values)
            value *= factor;
    }

    /// Moves items `first` to `end` to the front.
    void keep(size_t first, size_t end)
    {
        for (int part = 0; part < num_parts<T>; ++part) {
            float* const plane = at(part * d_size).real;
            std::copy(plane + first, plane + end, plane);
        }
    }

private:
    size_t d_size;
    aligned_vector<float> d_values;
};

} // namespace gr::adapteq::kernel
