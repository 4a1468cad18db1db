// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/alphabet.h"

#include <algorithm>
#include <array>

namespace gr::adapteq::kernel {

/*!
 * The bits that the network learns for each point.
 *
 * On a grid they are a Gray code along each axis, whatever the order of the points: other
 * labels can take far more hidden units. Elsewhere they are the point's index.
 */
class neural_code
{
public:
    static constexpr int max_bits = 8;
    using bit_values = std::array<float, max_bits>;

    /// `places` are the points' indices in the list that the network was trained with.
    template <class T>
    explicit neural_code(const alphabet<T>& points, std::vector<int> places = {})
        : d_bits(points.bits_per_symbol()), d_points(size_t(1) << d_bits, unused),
          d_places(std::move(places))
    {
        for (int i = d_places.size(); i < points.size(); ++i)
            d_places.push_back(i);
        const auto& grid = points.as_grid();
        const bool is_gray = grid && width(grid->real) + width(grid->imag) == d_bits;
        for (int i = 0; i < points.size(); ++i) {
            const T point = points.points()[i];
            d_words.push_back(!is_gray ? d_places[i]
                                       : gray(grid->imag, std::imag(point)) << width(grid->real) |
                                             gray(grid->real, std::real(point)));
            d_points[d_words[i]] = i;
        }
    }

    template <class T>
    std::vector<T> in_order(const alphabet<T>& points) const
    {
        std::vector<T> list(points.size());
        for (int i = 0; i < points.size(); ++i)
            list[d_places[i]] = points.points()[i];
        return list;
    }

    int bits() const { return d_bits; }
    int word(int point) const { return d_words[point]; }

    int likeliest_point(const bit_values& logits) const
    {
        int word = 0;
        for (int bit = 0; bit < d_bits; ++bit)
            word = word << 1 | (logits[bit] > 0);
        if (d_points[word] != unused)
            return d_points[word];
        const auto score = scores(logits);
        return d_points[*std::max_element(d_words.begin(), d_words.end(),
                                          [&](int a, int b) { return score[a] < score[b]; })];
    }

    /// Writes the max-log ratio of each bit of the point's index, times `scale`, within `limit`.
    void write_soft_bits(const bit_values& logits, float scale, float limit, float* out) const
    {
        const auto score = scores(logits);
        for (int bit = 0; bit < d_bits; ++bit) {
            float best[2] = {-HUGE_VALF, -HUGE_VALF};
            for (size_t point = 0; point < d_words.size(); ++point) {
                float& side = best[point >> (d_bits - 1 - bit) & 1];
                side = std::max(side, score[d_words[point]]);
            }
            out[bit] = std::clamp(scale * (best[1] - best[0]), -limit, limit);
        }
    }

private:
    static constexpr int unused = -1;

    static int width(const grid_axis& axis)
    {
        return int(std::ceil(std::log2(axis.last_index + 1)));
    }

    static int gray(const grid_axis& axis, float value)
    {
        const int level = int(std::lround((value - axis.first) / axis.spacing));
        return level ^ level >> 1;
    }

    /// The log-probability of every word, up to a constant.
    std::array<float, 1 << max_bits> scores(const bit_values& logits) const
    {
        std::array<float, 1 << max_bits> score;
        score[0] = 0;
        for (int bit = d_bits - 1, done = 1; bit >= 0; --bit, done *= 2)
            for (int word = 0; word < done; ++word)
                score[done + word] = score[word] + logits[bit];
        return score;
    }

    int d_bits;
    std::vector<int> d_points, d_places, d_words;
};

} // namespace gr::adapteq::kernel
