// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/level.h"

#include <vector>

namespace gr::adapteq::kernel {

/*!
 * The input power, steady enough to scale a frozen network by.
 *
 * It averages over about 16,000 symbols, and starts again when the level has clearly changed.
 * Silent and missing samples do not count.
 */
class steady_level
{
public:
    explicit steady_level(int sps) : d_sps(sps), d_powers(block_symbols * sps) {}

    /// Zero until a signal has been seen.
    float power() const { return d_provisional > 0 ? d_provisional : d_settled; }

    /// A new burst may begin here, so its first few samples may overrule the average.
    void expect_change()
    {
        d_count = 0;
        d_next_look = 1;
        d_change_expected = true;
    }

    void assume(float power)
    {
        d_recent.restart(&power, 1);
        d_settled = power;
        d_provisional = 0;
        d_blocks = longest_average / 2;
        expect_change();
    }

    /// Returns whether power() may have changed.
    bool push(float power)
    {
        if (!(power > silence_power && power <= max_sample_power))
            return false;
        d_powers[d_count++] = power;
        if (d_count < d_next_look)
            return false;
        if (d_count < d_powers.size())
            look_early();
        else
            end_block();
        return true;
    }

private:
    static constexpr int block_symbols = 128;
    static constexpr float longest_average = 128;

    bool differs(float power, float ratio) const
    {
        return power > ratio * d_settled || power * ratio < d_settled;
    }

    /// The fewer the samples, the more their power may stray by chance.
    bool jumped(float power) const { return differs(power, 1.3f + 32.0f * d_sps / d_count); }

    void look_early()
    {
        input_level fresh;
        fresh.restart(d_powers.data(), d_count);
        d_provisional = jumped(fresh.power()) ? fresh.power() : 0;
        d_next_look = std::min(2 * d_count, d_powers.size());
    }

    void end_block()
    {
        float mean = 0;
        for (const float power : d_powers)
            mean += std::min(power, d_recent.ceiling());
        mean /= d_powers.size();

        const bool jump = d_settled == 0 || jumped(mean);
        if (!jump) {
            d_recent.observe(mean);
            d_blocks = std::min(d_blocks + 1, longest_average);
            if (differs(d_recent.power(), 1.12f))
                d_blocks = std::min(d_blocks, 4.0f);
            d_settled += (mean - d_settled) / d_blocks;
        } else if (d_change_expected) {
            d_recent.restart(d_powers.data(), d_count);
            d_settled = d_recent.power();
            d_blocks = 1;
        }
        // One odd block may be a burst of noise; a second one is a new level.
        d_change_expected = jump;
        d_provisional = 0;
        d_count = 0;
    }

    size_t d_sps;
    std::vector<float> d_powers;
    size_t d_count = 0, d_next_look = 1;
    bool d_change_expected = true;
    input_level d_recent;
    float d_settled = 0, d_provisional = 0, d_blocks = 0;
};

} // namespace gr::adapteq::kernel
