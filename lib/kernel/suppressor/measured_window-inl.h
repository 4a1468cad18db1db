// SPDX-License-Identifier: GPL-3.0-or-later
#if defined(ADAPTEQ_SUPPRESSOR_MEASURED_WINDOW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_MEASURED_WINDOW_INL_H
#undef ADAPTEQ_SUPPRESSOR_MEASURED_WINDOW_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_MEASURED_WINDOW_INL_H
#endif

#include "kernel/suppressor/filters-inl.h"

#include <numeric>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression {

/// A window of input, with zeros for missing samples, and the signal's power in each cell.
template <class T>
struct measured_window {
    padded<T> input;
    padded<float> powers;
    bool missing[window], any_missing;
    float levels[num_cells];
    float usual_level;          ///< the median of the cells
    int loud[window], num_loud; ///< with the missing samples

    float level_at(int k) const { return levels[k / cell]; }
    float unit_at(int k) const { return level_at(k) * tail_factor<T>; }

    void read(const T* stream)
    {
        std::fill_n(missing, window, any_missing = false);
        for (int k = 0; k < window; k += lanes) {
            const auto values = load_values(stream + k);
            const mask present = hn::Le(power(values), all(max_sample_power));
            store(where(present, values), input.at(k));
            store(where(present, power(values)), powers.at(k));
            if (!hn::AllTrue(tag(), present))
                for (int j = k; j < k + int(lanes); ++j)
                    any_missing |= missing[j] = stream[j] != input[j];
        }
    }

    /// Returns false in silence.
    bool measure_levels(bool among_impulses)
    {
        // The 12th largest power of 32, scaled to the mean power of a Gaussian signal.
        float cells[num_cells];
        for (int c = 0; c < num_cells; ++c)
            cells[c] = ranked_power(c * cell, 12) * (is_complex<T> ? 1.0f : 1.2f);
        // A median of three keeps a noise burst that fills one cell from passing for the level.
        float before = cells[0];
        for (int c = 1; among_impulses && c + 1 < num_cells; ++c) {
            const float low = std::min(before, cells[c + 1]), high = std::max(before, cells[c + 1]);
            before = cells[c];
            cells[c] = std::min(std::max(before, low), high);
        }
        const float mean = std::accumulate(cells, cells + num_cells, 0.0f) / num_cells;
        // The louder side counts, so that an onset or a step is no impulse.
        for (int c = 0; c < num_cells; ++c)
            levels[c] = std::max(
                {mean, cells[std::max(c - 1, 0)], cells[c], cells[std::min(c + 1, num_cells - 1)]});
        std::nth_element(cells, cells + num_cells / 2, cells + num_cells);
        usual_level = cells[num_cells / 2];
        return mean > silence_power;
    }

    void find_loud(float threshold)
    {
        int count = 0;
        for (int k = 0; k < window; k += lanes) {
            const float limit = threshold * unit_at(k);
            if (any_missing || !hn::AllFalse(tag(), hn::Gt(load(powers.at(k)), all(limit))))
                for (int j = k; j < k + int(lanes); ++j) {
                    loud[count] = j;
                    count += (powers[j] > limit) | missing[j];
                }
        }
        num_loud = count;
    }

private:
    /// The `rank`-th largest of a cell's powers: the largest that so many reach. Free of branches.
    float ranked_power(int first, int rank) const
    {
        const hn::RebindToSigned<tag> integers;
        reals largest = all(0.0f);
        for (int k = first; k < first + cell; k += lanes) {
            const reals candidates = load(powers.at(k));
            auto lacking = hn::Set(integers, rank);
            for (int other = 0; other < cell; ++other) {
                const mask reaches = hn::Ge(all(powers[first + other]), candidates);
                lacking = hn::Add(lacking, hn::BitCast(integers, hn::VecFromMask(tag(), reaches)));
            }
            const mask too_high = hn::RebindMask(tag(), hn::Gt(lacking, hn::Zero(integers)));
            largest = hn::Max(largest, hn::IfThenZeroElse(too_high, candidates));
        }
        return highest(largest);
    }
};

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression
HWY_AFTER_NAMESPACE();

#endif
