// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/suppressor/window.h"

#include <cmath>

namespace gr::adapteq::kernel::suppressor {

/// Fading sums of what the last frames' repairs met.
struct evidence {
    static constexpr float fade = 0.95f, max_frame_change = 8;

    float alone = 0, crowded = 0;     ///< loud impulses in quiet surroundings, and amid more noise
    float power_drop = 0, change = 0; ///< what repairs of quiet impulses did, relative to the level
    float estimate_power = 0;         ///< of the loud impulses' replacements, relative to the level

    evidence faded() const
    {
        return {fade * alone, fade * crowded, fade * power_drop, fade * change,
                fade * estimate_power};
    }

    /// Where a burst ends, the model fails for a frame. That must not outvote many others.
    void add_audit(float frame_drop, float frame_change)
    {
        const float weight = max_frame_change / std::max(frame_change, max_frame_change);
        power_drop += weight * frame_drop;
        change += weight * frame_change;
    }

    float total() const { return alone + crowded; }

    /// How many times its expected power makes an impulse. The rarer they are, the more proof each
    /// needs; at the top a Gaussian signal passes less than once in 1e6 samples.
    float threshold() const
    {
        return std::min(4.5f - std::log(std::max(alone * (1 - fade) / frame, 1e-9f)), 14.0f);
    }

    /// Estimates that are louder than the signal come from noisy neighbours, and are scaled down.
    float shrinkage() const
    {
        const float plausible = 1.2f * total() + 6;
        return plausible / std::max(plausible, estimate_power);
    }

    /// Repairing a part of a coloured noise burst does harm, so many must stand alone.
    bool favours_search() const { return alone > std::max(0.3f, 0.7f * crowded); }

    /// Removing added noise lowers the power by as much as it changes the signal. Smoothing an
    /// edge that belongs to the signal, as between OFDM symbols, does not.
    bool trusts_search() const { return power_drop + 0.2f * alone > 0.55f * change; }
};

} // namespace gr::adapteq::kernel::suppressor
