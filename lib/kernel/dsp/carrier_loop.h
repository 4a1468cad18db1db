// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>

namespace gr::adapteq::kernel {

/*!
 * A second-order carrier loop that is corrected once per block of about 16 symbols.
 *
 * Its gains start as those of a straight-line fit to the phase, and fall to a floor.
 * The caller keeps the phase, usually inside its taps.
 */
class carrier_loop
{
public:
    /// In radians a symbol.
    float frequency() const { return d_frequency; }

    void shift_frequency(float change)
    {
        d_frequency = std::clamp(d_frequency + change, -limit, limit);
    }
    void restart() { *this = {}; }

    /// Raises the gains again, for a loop that has fallen behind.
    void widen() { d_blocks = std::min(d_blocks, 3.0f); }

    /// Noisy decisions need a slower loop, or it slips. `error_share` is the median |error|^2
    /// over the squared decision radius.
    void suit_noise(float error_share)
    {
        d_settled_blocks = std::clamp(100 * error_share, fastest, 64.0f);
    }

    /*!
     * Returns the phase to add, beyond frequency() * symbols as it was before the call.
     *
     * \param phase_error the mean over the block, in radians
     * \param trust the share of the block's symbols that were usable
     */
    float correct(float phase_error, int symbols, float trust = 1)
    {
        d_blocks = std::min(d_blocks + trust, d_settled_blocks);
        const float fit = trust / (d_blocks * (d_blocks + 1));
        shift_frequency(6 * fit * phase_error / symbols);
        return 2 * (2 * d_blocks - 1) * fit * phase_error;
    }

private:
    static constexpr float fastest = 10;
    static constexpr float limit = 0.1f;
    float d_settled_blocks = fastest;
    float d_blocks = 2;
    float d_frequency = 0;
};

} // namespace gr::adapteq::kernel
