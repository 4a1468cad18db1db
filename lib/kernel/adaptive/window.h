// SPDX-License-Identifier: GPL-3.0-or-later
// Questions about the latest symbols that are asked too seldom to need vectors.
#pragma once

#include "kernel/adaptive/record.h"
#include "kernel/dsp/level.h"
#include "kernel/dsp/tracker.h"

namespace gr::adapteq::kernel {

/// Least squares takes a sample above this many times the input power as zero.
inline constexpr float blanking_ratio = 6;

/// The powers of the samples that came in for these symbols, and are not missing.
template <class T>
std::vector<float> present_powers(const record<T>& stream, symbol_range window)
{
    const float* const powers = stream.powers.at(stream.fresh_sample(window.first));
    std::vector<float> present(powers, powers + window.count * stream.sps);
    present.erase(std::remove(present.begin(), present.end(), INFINITY), present.end());
    return present;
}

/// The input power, and the power above which a sample is an impulse. Known symbols tell how
/// peaky the signal itself is.
template <class T>
std::pair<float, float> level_for_fit(const record<T>& stream, symbol_range window)
{
    float sum = 0, peak = 0, count = 0;
    for (int64_t k = window.first; k < window.end(); ++k)
        if (stream.is_known(k))
            sum += stream.known[k], peak = std::max(peak, stream.known[k]), ++count;
    if (sum == 0)
        return {0, 0};
    const float crest = std::max(peak * count / sum / 2, 1.0f);
    input_level level, at_end;
    level.restart(present_powers(stream, window), 1 - 0.25f / crest);
    // A channel may pass a 0101 far more weakly than the sync word behind it.
    at_end.restart(present_powers(stream, stream.latest(std::min<size_t>(window.count, 32))));
    const float peaks = at_end.power() > 2 * level.power() ? at_end.power() : level.power();
    return {level.power(), blanking_ratio * crest * peaks};
}

/// The mean of the samples without their impulses, if its power is above that many variances.
template <class T>
T clear_mean(const record<T>& stream, symbol_range window, float variances)
{
    input_level level;
    level.restart(present_powers(stream, window));
    T sum = 0;
    float energy = 0, count = 0;
    for (int64_t n = stream.fresh_sample(window.first); n < stream.fresh_sample(window.end()); ++n)
        if (stream.powers[n] <= blanking_ratio * level.power())
            sum += stream.samples[n], energy += stream.powers[n], ++count;
    const T mean = sum / std::max(count, 1.0f);
    return power_of(mean) * count > variances * (energy - power_of(mean) * count) ? mean : T();
}

/// Whether the desired symbols all lie near one line through the origin, as BPSK does.
template <class T>
bool lie_on_a_line(const record<T>& stream, symbol_range window)
{
    T squares = 0;
    float energy = 0;
    for (int64_t k = window.first; k < window.end(); ++k) {
        squares += product(stream.desired[k], stream.desired[k]);
        energy += power_of(stream.desired[k]);
    }
    return std::abs(squares) > 0.8f * energy;
}

/// The phase that the outputs lack, from their fourth powers. On QAM this still works when the
/// decisions are guesses.
template <class T>
reading phase_from_corners(const record<T>& stream, symbol_range block, float gain)
{
    const gauge<T>& judge = *stream.judge;
    float sum = 0, squares = 0, count = 0;
    for (int64_t k = block.first; k < block.end(); ++k) {
        const T y = stream.scrambler ? product(stream.outputs[k], conjugate((*stream.scrambler)[k]))
                                     : stream.outputs[k];
        const T square = product(y, y);
        if (stream.usable[k] == 0 || stream.is_known(k) ||
            power_of(y) > power_of(1.5f * judge.peak))
            continue;
        const float lead = std::imag(product(judge.fourth, conjugate(product(square, square))));
        sum += lead, squares += lead * lead, ++count;
    }
    const float slope = 4 * count * power_of(judge.fourth) * power_of(power_of(gain)) + 1e-30f;
    const float variance = squares / slope / slope;
    return {sum / slope, count > 4 ? std::max(variance, 0.2f / count) : 1e3f};
}

/// Whether the outputs are clean symbols that are not the known ones, at any phase or nearby time.
template <class T>
bool carries_other_symbols(const record<T>& stream, symbol_range window)
{
    constexpr int reach = 8;
    const gauge<T>& judge = *stream.judge;
    const int count = window.count;
    std::vector<T> decisions;
    int clean = 0;
    for (int64_t k = window.first; k < window.end(); ++k) {
        const T point = judge.points->points()[judge.points->nearest_index(stream.outputs[k])];
        clean += std::abs(stream.outputs[k] - point) < 0.2f * num_parts<T> * judge.radius;
        decisions.push_back(point - judge.points->mean());
    }
    for (int shift = -reach; shift <= reach; ++shift) {
        T match = 0;
        float decided_energy = 0, known_energy = 0;
        for (int k = std::max(0, -shift); k < std::min(count, count - shift); ++k) {
            const T known = stream.desired[window.first + k + shift] - judge.points->mean();
            match += product(decisions[k], conjugate(known));
            decided_energy += power_of(decisions[k]);
            known_energy += power_of(known);
        }
        if (power_of(match) >= (is_complex<T> ? 0.3f : 0.4f) * decided_energy * known_energy)
            return false;
    }
    return clean >= count * 5 / 8;
}

} // namespace gr::adapteq::kernel
