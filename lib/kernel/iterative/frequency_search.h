// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/iterative/sensor.h"

namespace gr::adapteq::kernel::iterative {

/// The carrier at which the known symbols from `first` to `end` correlate best, at any lag.
template <class T>
carrier<T> find_carrier(std::vector<sensor<T>>& sensors, scene<T>& shared, int first, int end,
                        int until)
{
    if constexpr (!is_complex<T>) {
        return carrier<T>();
    } else {
        // In radians a symbol. Small offsets are likelier, which decides for a short preamble.
        constexpr double most = 2 * M_PI / 64, typical = 2 * M_PI / 400;
        const double step = M_PI / 2 / std::max(end - first, 4 * cell);
        const int half = std::ceil(most / step), cells = until / cell;
        std::vector<double> scores(2 * half + 1);
        for (int i = -half; i <= half; ++i)
            scores[i + half] = -2 * std::log1p(power_of(i * step / typical));

        const sums<T>& loops = sums<T>::best();
        planar<T> parts(cells * lags), total(lags);
        std::vector<T> by_cell(cells);
        std::vector<float> precisions(lags);
        for (sensor<T>& own : sensors)
            for (branch<T>& samples : own.branches) {
                for (int offset = 0; offset < lags; ++offset) {
                    loops.weighted(samples.weights.data(), samples.samples.at(0),
                                   shared.symbols.regressors.mean.at(offset), until, cell,
                                   by_cell.data());
                    for (int c = 0; c < cells; ++c)
                        parts.set(c * lags + offset, by_cell[c]);
                    precisions[offset] =
                        1e-6f + sums<float>::best().inner(
                                    view_of(samples.weights),
                                    view_of(shared.symbols.regressor_powers, offset), until);
                }
                for (int i = -half; i <= half; ++i) {
                    total.clear();
                    const T onward = T(std::polar(1.0, -i * step * cell));
                    T turn = 1;
                    for (int c = 0; c < cells; ++c, turn = product(turn, onward))
                        loops.add_scaled(total.at(0), turn, parts.at(c * lags), lags);
                    // Only lags that stand out of the noise count.
                    for (int offset = 0; offset < lags; ++offset)
                        scores[i + half] +=
                            std::max(power_of(total[offset]) / precisions[offset] - 5, 0.0f);
                }
            }
        const int best = std::max_element(scores.begin(), scores.end()) - scores.begin();
        return carrier<T>((best - half) * step, power_of(std::min(step, typical / 2)),
                          (first + end) / 2);
    }
}

} // namespace gr::adapteq::kernel::iterative
