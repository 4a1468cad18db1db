// SPDX-License-Identifier: GPL-3.0-or-later
#if defined(ADAPTEQ_SUPPRESSOR_OWN_PULSES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_SUPPRESSOR_OWN_PULSES_INL_H
#undef ADAPTEQ_SUPPRESSOR_OWN_PULSES_INL_H
#else
#define ADAPTEQ_SUPPRESSOR_OWN_PULSES_INL_H
#endif

#include "kernel/suppressor/measured_window-inl.h"

#include <utility>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression {

/// Raises the level where loud samples are pulses of the signal. The prototype gives the reasons.
template <class T>
class own_pulses
{
public:
    /// Returns whether it changed the window's levels.
    bool raise_levels(measured_window<T>& w, const T* precision)
    {
        int count = 0;
        for (int i = 0, end = 0; i < w.num_loud; ++i) {
            if (w.loud[i] < end || w.missing[w.loud[i]])
                continue;
            const pulse found = d_wide[count] = measure(w, w.loud[i], end, precision);
            if (in_frame(found.onset))
                vote(found);
            count += found.is_wide;
            end = found.end;
        }
        const bool trusted = d_doubt < max_trusted_doubt;
        d_height = trusted ? height_fade * d_height : 0;
        d_doubt *= doubt_fade;
        d_last_onset -= frame;

        bool raised = false;
        const auto raise = [&](int begin, int end, float height) {
            for (int c = begin / cell; c * cell < end; ++c) {
                raised |= height / crest > w.levels[c];
                w.levels[c] = std::max(w.levels[c], height / crest);
            }
        };
        for (const pulse* p = d_wide; p < d_wide + count; ++p)
            raise(p->begin, p->end, trusted ? p->height : p->sure_height);
        raise(0, window, d_height);
        return raised;
    }

private:
    static constexpr int skirt = 4, memory = 8, long_gap = 200;
    static constexpr float skirt_power = 2, lone_share = 0.96f, crest = 3, body_crest = 8,
                           regular = 2, surely_regular = 6;
    static constexpr float own_vote = -3, max_trusted_doubt = 5, max_doubt = 24;
    static constexpr float doubt_fade = 0.995f, height_fade = 0.99f;

    struct pulse {
        int begin, end, onset;
        float height;
        bool is_wide = true, is_regular = false;
        int num_peaks = 0;
        float sure_height = 0;
    };

    /// The pulse around loud sample k, which begins at `first` or later.
    pulse measure(const measured_window<T>& w, int k, int first, const T* precision) const
    {
        const float *powers = w.powers.at(0).real, limit = skirt * skirt_power * w.unit_at(k);
        const auto sum = [&](int from, int count) {
            return std::accumulate(powers + from, powers + from + count, 0.0f);
        };
        pulse p{k, k + 1, k, powers[k]};
        while (p.begin > first && sum(p.begin - skirt, skirt) > limit)
            --p.begin;
        while (sum(p.end, skirt) > limit)
            ++p.end;
        p.onset = std::max_element(powers + p.begin, powers + p.end) - powers;
        p.height = powers[p.onset];
        if (p.height > lone_share * sum(p.begin, p.end - p.begin)) {
            p.is_wide = d_doubt < max_doubt / 2 &&
                        power_of(first_lane(residual(precision, w.input.at(p.onset))) /
                                 std::real(precision[0])) < p.height / 2;
            return p;
        }
        for (int j = p.end - 1; j >= p.begin; --j) {
            p.onset = powers[j] > p.height / 2 ? j : p.onset;
            p.num_peaks += (powers[j] > p.height / 4) & (powers[j - 1] <= p.height / 4);
        }
        p.is_regular = regularity(w, p, p.height) > regular;
        if (const int length = p.end - p.begin; length > surely_regular) {
            float sorted[window];
            std::nth_element(sorted, sorted + length / 2,
                             std::copy_n(powers + p.begin, length, sorted));
            const float body = std::min(p.height, body_crest * sorted[length / 2]);
            p.sure_height = regularity(w, p, body) > surely_regular ? body : 0;
        }
        return p;
    }

    /// Of the pulse's samples up to a power of `ceiling`.
    static float regularity(const measured_window<T>& w, const pulse& p, float ceiling)
    {
        const float scale = 1 / std::sqrt(ceiling + silence_power);
        float energy = 0, squares = 0;
        T lags[2] = {}, before[2] = {};
        for (int j = p.begin; j < p.end; ++j) {
            const T value = w.powers[j] <= ceiling ? scale * w.input[j] : 0;
            energy += power_of(value);
            squares += power_of(power_of(value));
            for (const int i : {0, 1})
                lags[i] += product(value, conjugate(before[i]));
            before[1] = std::exchange(before[0], value);
        }
        const float flat =
            squares * (p.end - p.begin) < 1.2f * energy * energy ? energy * energy / 2 : 0;
        return std::max({power_of(lags[0]), power_of(lags[1]), flat}) / (squares + silence_power);
    }

    void vote(const pulse& p)
    {
        const bool is_own = p.is_wide && (recurs(p) || p.is_regular);
        d_doubt += is_own ? own_vote : std::max(1, p.num_peaks - 1);
        d_doubt = std::clamp(d_doubt, -max_doubt, max_doubt);
        d_height = is_own ? std::max(d_height, p.height) : d_height;
    }

    /// Remembers the pulse, too.
    bool recurs(const pulse& p)
    {
        const auto alike = [&](int i, float ratio) {
            return p.height < ratio * d_heights[i] && d_heights[i] < ratio * p.height;
        };
        const int64_t gap = p.onset - std::exchange(d_last_onset, p.onset);
        bool found = alike(d_newest, 1.1f);
        for (int i = 0; i < memory; ++i)
            found |=
                gap > long_gap ? std::abs(gap - d_gaps[i]) <= 1 : gap == d_gaps[i] && alike(i, 2);
        d_newest = (d_newest + 1) % memory;
        d_gaps[d_newest] = gap;
        d_heights[d_newest] = p.height;
        return found;
    }

    float d_doubt = 0;  ///< votes for noise, less those for a pulsed signal
    float d_height = 0; ///< the fading peak power of the signal's pulses
    int64_t d_last_onset = 0, d_gaps[memory] = {};
    float d_heights[memory] = {};
    int d_newest = 0;
    pulse d_wide[window];
};

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::suppression
HWY_AFTER_NAMESPACE();

#endif
