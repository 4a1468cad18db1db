// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/samples.h"

#include <optional>
#include <vector>

namespace gr::adapteq::kernel {

/// Evenly spaced levels: first, first + spacing, ..., first + last_index * spacing.
struct grid_axis {
    float first = 0;
    float spacing = 1;
    float last_index = 0;
};

/// PAM, QAM, BPSK and QPSK fill a grid, and are sliced by rounding each part.
struct grid {
    grid_axis real, imag;
};

/// A checked constellation. A point's bits are its index, most significant first.
template <class T>
class alphabet
{
public:
    static constexpr int max_points = 4096;

    explicit alphabet(const std::vector<T>& points);

    const std::vector<T>& points() const { return d_points; }
    int size() const { return int(d_points.size()); }
    float power() const { return d_power; }
    T mean() const { return d_mean; }
    float min_distance() const { return d_min_distance; }
    /// True for PSK, false for PAM and QAM.
    bool has_one_amplitude() const { return d_has_one_amplitude; }
    const std::optional<grid>& as_grid() const { return d_grid; }

    int bits_per_symbol() const { return 32 - __builtin_clz(size() - 1); }
    bool bit(int index, int position) const
    {
        return (index >> (bits_per_symbol() - 1 - position)) & 1;
    }

    int nearest_index(T value) const
    {
        int nearest = 0;
        for (int i = 1; i < size(); ++i)
            if (power_of(value - d_points[i]) < power_of(value - d_points[nearest]))
                nearest = i;
        return nearest;
    }

private:
    std::vector<T> d_points;
    T d_mean = 0;
    float d_power = 0;
    float d_min_distance = 0;
    bool d_has_one_amplitude = false;
    std::optional<grid> d_grid;
};

} // namespace gr::adapteq::kernel
