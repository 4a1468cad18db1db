// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/alphabet.h"

#include <array>

namespace gr::adapteq::kernel {

/// A constellation as the demapper's loops search it.
template <class T>
struct labels {
    static constexpr int most_bits = 12;

    explicit labels(const alphabet<T>& given)
        : symbols(given), num_bits(given.bits_per_symbol()), points(given.points())
    {
        // Repeating a point would give it two labels, so the list is filled with remote ones.
        points.resize(size_t(1) << num_bits, T(1e15f));
        for (const T point : points)
            powers.push_back(power_of(point));
        for (int bit = 0; bit < num_bits; ++bit)
            all_bits.push_back(bit);
        if constexpr (is_complex<T>) {
            has_axis_bits = split_bits();
            if (const auto& layout = given.as_grid(); layout && !has_axis_bits)
                levels = {levels_of(layout->real), levels_of(layout->imag)};
        }
    }

    const alphabet<T>& symbols;
    int num_bits;
    std::vector<T> points; ///< a power of two
    std::vector<float> powers;
    std::vector<int> all_bits;

    /// Whether each bit moves only the real or only the imaginary part, as on Gray-coded QAM.
    bool has_axis_bits = false;
    /// If so, each part's bits, most significant first.
    std::array<std::vector<int>, 2> axis_bits;
    /// Each part's values, in the order of its bits if it has any. Empty if the points are no grid.
    std::array<std::vector<float>, 2> levels;

private:
    static float part(T point, int axis) { return axis == 0 ? std::real(point) : std::imag(point); }

    static std::vector<float> levels_of(const grid_axis& axis)
    {
        std::vector<float> values;
        for (int i = 0; i <= axis.last_index; ++i)
            values.push_back(axis.first + i * axis.spacing);
        return values;
    }

    bool keeps_part(int mask, int axis) const
    {
        for (size_t i = 0; i < points.size(); ++i)
            if (std::abs(part(points[i] - points[i ^ mask], axis)) > 1e-4f * symbols.min_distance())
                return false;
        return true;
    }

    bool split_bits()
    {
        if (int(points.size()) != symbols.size())
            return false;
        std::array<std::vector<int>, 2> indices{{{0}, {0}}};
        for (int bit = num_bits - 1; bit >= 0; --bit) {
            const int mask = 1 << (num_bits - 1 - bit), axis = keeps_part(mask, 1) ? 0 : 1;
            if (!keeps_part(mask, 1 - axis))
                return false;
            axis_bits[axis].insert(axis_bits[axis].begin(), bit);
            for (size_t i = 0, count = indices[axis].size(); i < count; ++i)
                indices[axis].push_back(indices[axis][i] | mask);
        }
        for (const int axis : {0, 1})
            for (const int index : indices[axis])
                levels[axis].push_back(part(points[index], axis));
        return true;
    }
};

} // namespace gr::adapteq::kernel
