// SPDX-License-Identifier: GPL-3.0-or-later
#if defined(ADAPTEQ_SUPPRESSOR_MEASURED_WINDOW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_MEASURED_WINDOW_INL_H
#undef ADAPTEQ_SUPPRESSOR_MEASURED_WINDOW_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_MEASURED_WINDOW_INL_H
#endif

#include "kernel/suppressor/planes-inl.h"

#include <numeric>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE {

/// A window of input, with zeros for missing samples, and the signal's power in each cell.
template <class T>
struct measured_window {
    planes<T> input;
    float powers[window];
    bool missing[window] = {};
    bool any_missing = false;

    float levels[num_cells];
    float usual_level = 0; ///< the median of the cells
    bool silent = true;

    measured_window(const T* stream, const evidence& seen)
    {
        read(stream);
        measure_levels(seen);
    }

private:
    void read(const T* stream)
    {
        for (int k = 0; k < window; ++k)
            input.set(k, stream[k]);
        for (int k = 0; k < window; k += lanes) {
            const vector power = samples<T>::at(input, k).power();
            store(power, powers + k);
            if (hn::AllTrue(floats(), hn::Le(power, splat(max_sample_power))))
                continue;
            for (int j = k; j < k + lanes; ++j)
                if (!(powers[j] <= max_sample_power)) {
                    input.set(j, 0);
                    powers[j] = 0;
                    missing[j] = any_missing = true;
                }
        }
    }

    void measure_levels(const evidence& seen)
    {
        // The 12th largest power of 32, scaled to the mean power of a Gaussian signal.
        float cells[num_cells];
        for (int c = 0; c < num_cells; ++c)
            cells[c] = ranked_power(powers + c * cell, 12) * (is_complex<T> ? 1.0f : 1.2f);
        if (seen.total() > 1.5f) {
            // Among impulses, one loud cell is more likely a noise burst than a short packet.
            float before = cells[0];
            for (int c = 1; c + 1 < num_cells; ++c) {
                const float low = std::min(before, cells[c + 1]),
                            high = std::max(before, cells[c + 1]);
                before = cells[c];
                cells[c] = std::min(std::max(before, low), high);
            }
        }
        const float mean = std::accumulate(cells, cells + num_cells, 0.0f) / num_cells;
        // The louder side counts, so that an onset or a step is no impulse.
        for (int c = 0; c < num_cells; ++c)
            levels[c] = std::max(
                {mean, cells[std::max(c - 1, 0)], cells[c], cells[std::min(c + 1, num_cells - 1)]});
        std::nth_element(cells, cells + num_cells / 2, cells + num_cells);
        usual_level = cells[num_cells / 2];
        silent = mean <= silence_power;
    }
};

} // namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
