// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/sums.h"
#include "kernel/iterative/window.h"

namespace gr::adapteq::kernel::iterative {

/*!
 * A sensor's samples form `sps` branches, each at one sample a symbol.
 *
 * A response is an array in which tap_index() runs backwards in time.
 */
inline int tap_index(int offset, int branch, int sps) { return offset * sps + sps - 1 - branch; }

/// Responses as the vector loops take them: a row for each branch, between zeros.
template <class T>
class response_rows
{
public:
    void reset(int count, int sps, reach span)
    {
        d_sps = sps;
        d_span = span;
        d_pitch = whole_vectors(span.size()) + gap;
        if (const size_t needed = count * sps * d_pitch + gap; d_items.size() < needed)
            d_items = planar<T>(needed);
        d_items.clear();
    }

    planar_view<T> row(int i, int branch = 0)
    {
        return d_items.at(gap + (i * d_sps + branch) * d_pitch);
    }
    /// The items from one response to the next.
    size_t stride() const { return d_sps * d_pitch; }

    void set(int i, const planar<T>& response)
    {
        for (int m = 0; m < d_sps; ++m)
            for (int offset = d_span.first; offset < d_span.end; ++offset)
                row(i, m).set(offset - d_span.first, response[tap_index(offset, m, d_sps)]);
    }

    void copy(int from, int to)
    {
        for (int part = 0; part < num_parts<T>; ++part) {
            const size_t plane = part * d_items.size();
            std::copy_n(row(from).real + plane, stride(), row(to).real + plane);
        }
    }

    /// Adds what response i makes of `symbols` to a branch.
    void add_output(int i, int branch, planar_view<T> symbols, int times, planar_view<T> out)
    {
        sums<T>::best().add_filtered(out, row(i, branch), d_span.size(), symbols + d_span.first,
                                     times);
    }

    /// The same where each cell has its own response, but in place of what `out` held.
    void output(int branch, planar_view<T> symbols, int first, int end, planar_view<T> out)
    {
        for (int part = 0; part < num_parts<T>; ++part)
            std::fill_n(out.real + part * out.plane + first, end - first, 0.0f);
        const auto add_filtered = sums<T>::best().add_filtered;
        for (int t = first; t < end; t += cell)
            add_filtered(out + t, row(t / cell, branch), d_span.size(), symbols + t + d_span.first,
                         cell);
    }

private:
    static constexpr int gap = 2 * cell;

    int d_sps = 1, d_pitch = 0;
    reach d_span;
    planar<T> d_items;
};

/// One branch over the window.
template <class T>
struct branch {
    planar<T> whitened{window};
    /// Without the offset and the carrier; 0 where missing.
    planar<T> samples{window};
    planar<T> prediction{window}, residual{window};
    /// Of the residual: 1 / (the noise + what is not known of the symbols).
    std::vector<float> weights = std::vector<float>(window);
    /// The same, but small where the symbols repeat, and so hide the response's shape.
    std::vector<float> shape_weights = weights;
    std::vector<float> unexplained = weights; ///< what is not known of the symbols
    std::vector<float> present = std::vector<float>(window);
};

} // namespace gr::adapteq::kernel::iterative
