// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/adaptive/divergence.h"
#include "kernel/adaptive/workspace.h"

#include <utility>

namespace gr::adapteq::kernel {

/// Streams that run together: several vectors, so that one works while another waits.
inline constexpr size_t group_width = 4 * max_lanes;

/// One value for each stream of a group.
struct alignas(64) lane_row {
    float lane[group_width] = {};
};

struct stream_group {
    size_t num_streams = 0;
    std::vector<lane_row> taps;          ///< oldest sample first
    std::vector<lane_row> samples;       ///< those that the taps and the window reach, then a tile
    std::vector<lane_row> reference;     ///< the delay, then a tile; NaN where missing
    std::vector<lane_row> past_errors;   ///< newest first
    size_t spoilt_for[group_width] = {}; ///< symbols until no missing sample is in the delay line
    lane_row errors[long_block_length];
    lane_row sane_energy;
    uint64_t divergences[group_width] = {};
};

/// Streams are worked on in tiles of long_block_length symbols, counted from their start.
struct bank_state {
    bank_state(const adaptive_settings<float>& given, size_t streams)
        : settings(given), num_streams(streams), num_taps(given.num_taps), window(window_of(given)),
          delay(delay_of(given)), symbol_power(alphabet<float>(given.link.constellation).power()),
          groups((streams + group_width - 1) / group_width)
    {
        for (stream_group& group : groups) {
            group.num_streams = std::min(group_width, streams);
            streams -= group.num_streams;
            group.taps.resize(num_taps);
            group.samples.resize(reach + long_block_length + 1);
            group.reference.resize(delay + long_block_length);
            group.past_errors.resize(window);
            for (size_t lane = 0; lane < group_width; ++lane) {
                for (size_t k = 0; k < delay; ++k)
                    group.reference[k].lane[lane] = NAN;
                restart(group, lane);
            }
        }
    }

    void restart(stream_group& group, size_t lane) const
    {
        const std::vector<float>& initial = settings.initial_taps;
        for (size_t i = 0; i < num_taps; ++i)
            group.taps[i].lane[lane] = initial.empty() ? 0 : initial[num_taps - 1 - i];
        for (lane_row& errors : group.past_errors)
            errors.lane[lane] = 0;
    }

    void finish_tile(stream_group& group)
    {
        float energy[group_width] = {};
        for (const lane_row& taps : group.taps)
            for (size_t lane = 0; lane < group_width; ++lane)
                energy[lane] += taps.lane[lane] * taps.lane[lane];
        for (size_t lane = 0; lane < group.num_streams; ++lane) {
            float& sane_energy = group.sane_energy.lane[lane];
            if (power_of(group.errors[long_block_length - 1].lane[lane]) <= symbol_power &&
                std::isfinite(energy[lane]))
                sane_energy = energy[lane];
            if (energy[lane] <= divergent_growth * sane_energy || !mostly_wild(group, lane))
                continue;
            restart(group, lane);
            ++group.divergences[lane];
            if (!std::exchange(has_diverged, true))
                log_to_standard_error(divergence_report);
        }
        std::copy_n(group.samples.begin() + long_block_length, reach, group.samples.begin());
        std::copy_n(group.reference.begin() + long_block_length, delay, group.reference.begin());
    }

    bool mostly_wild(const stream_group& group, size_t lane) const
    {
        size_t wild = 0;
        for (size_t k = 0; k < long_block_length; ++k) {
            const float known = group.reference[k].lane[lane];
            wild +=
                is_wild(group.errors[k].lane[lane], is_missing(known) ? 0 : known, symbol_power);
        }
        return 2 * wild > long_block_length;
    }

    const adaptive_settings<float> settings;
    const size_t num_streams, num_taps, window, delay;
    const size_t reach = num_taps + window - 1;
    const float symbol_power;
    std::vector<stream_group> groups;
    size_t tile_filled = 0;
    bool has_diverged = false;
};

} // namespace gr::adapteq::kernel
