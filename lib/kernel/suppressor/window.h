// SPDX-License-Identifier: GPL-3.0-or-later
// The suppressor's data, which is the same for every instruction set.
#pragma once

#include "kernel/suppressor/spectrum_model.h"

#include <cstdint>

namespace gr::adapteq::kernel::suppressor {

/// A frame is repaired inside a window with a margin on either side. Levels are taken by the cell.
inline constexpr int frame = 256, margin = 64, cell = 32;
inline constexpr int window = frame + 2 * margin, num_cells = window / cell;
inline constexpr int max_loud = 128, max_quiet = 32;

/// A window with its real and imaginary parts apart, and zeros for filters to run over.
template <class T>
struct planes {
    static constexpr int padding = 32;
    float parts[num_parts<T>][padding + window + padding] = {};

    float* real() { return parts[0] + padding; }
    float* imag() { return parts[num_parts<T> - 1] + padding; }
    const float* real() const { return parts[0] + padding; }
    const float* imag() const { return parts[num_parts<T> - 1] + padding; }

    T operator[](int k) const { return from_parts<T>(real()[k], imag()[k]); }
    void set(int k, T value)
    {
        imag()[k] = std::imag(value);
        real()[k] = std::real(value); // last, because real samples have one plane
    }
};

/// One distrusted sample's column of a Cholesky factor, valid from `begin` to `end`.
template <class T>
struct column {
    int position, begin, end;
    float inverse_pivot;
    T gain;
    planes<T> values;
};

/// Fading sums of what the last frames held.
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
    float rate() const { return alone * (1 - fade) / frame; }

    bool impulses_are_rare() const { return total() < 8; }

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

/// Fading counts of the peaks too strong to be signal: those shaped like a sinc, and the others.
struct shape_votes {
    float spread = 0, other = 0;
    float recency = 0; ///< 1 at a sinc, fading by the frame

    void add(bool is_sinc)
    {
        spread = 0.9f * spread + is_sinc;
        other = 0.9f * other + !is_sinc;
        recency = is_sinc ? 1 : recency;
    }

    /// It takes four, which leaves time to recognize a train of the signal's own pulses.
    bool favour_spread() const { return spread > std::max(3.2f, other) && recency > 0.1f; }
};

} // namespace gr::adapteq::kernel::suppressor
