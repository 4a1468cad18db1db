// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/planar.h"
#include "kernel/mlse/noise_model.h"

namespace gr::adapteq::kernel {

/// One short filter for each survivor, in transposed form: item 0 is its next output.
template <class T>
struct survivor_filters {
    planar<T> taps;
    aligned_vector<float> sums, next_sums; ///< [survivor][part][length, then zeros]

    int length() const { return taps.size(); }
    int stride() const { return length() + max_lanes; }

    void set_taps(const T* values, int count)
    {
        for (int i = 0; i < count; ++i)
            taps.set(i, values[i]);
    }
    void restart(int count, int survivors)
    {
        taps = planar<T>(count);
        sums.assign(survivors * num_parts<T> * stride(), 0);
        next_sums = sums;
    }
};

/// What each survivor knows of the next sample: rows of one item a state.
namespace field {
constexpr int cost = 0;
// The rest serves noise with memory, and channels longer than the states.
constexpr int entry_cost = 1;   ///< cost, with what a background sample adds at least
constexpr int impulse_cost = 2; ///< what an impulse adds beyond that
constexpr int inverse_level = 3;
constexpr int expected = 4;   ///< predicted noise and fed-back taps; real, then imaginary
constexpr int innovation = 6; ///< of the last sample, likewise
constexpr int count = 8;
} // namespace field

/// The arrays of the search, in the form that the vector code reads.
template <class T>
struct trellis_data {
    int symbol_bits = 0, num_states = 0;
    std::vector<T> points; ///< for each digit of the symbol that leaves the states
    noise_model<T> noise;

    // Branch j into state n is item j * num_states + n. Its digits, lowest first, are the
    // symbols from the newest to the oldest.
    aligned_vector<int32_t> origin;
    aligned_vector<float> mean; ///< all real parts, then all imaginary ones

    aligned_vector<float> survivors, next_survivors;
    survivor_filters<T> predictor, feedback;

    // Rings with one row a step.
    unsigned row = 0, row_mask = 0;
    aligned_vector<int32_t> chosen_origin;
    aligned_vector<float> branch_cost;
    bool keeps_branch_costs = false;

    float* values(int field) { return &survivors[field * num_states]; }
};

/// Adds, compares and selects for each sample. A NaN fits every branch.
template <class T>
void advance_trellis(trellis_data<T>& data, const T* samples, int count);

/*!
 * A Viterbi search in which each survivor carries its own view of the noise.
 *
 * A state holds the newest symbols. Channel taps beyond them act on the survivor's own past.
 */
template <class T>
class trellis
{
public:
    static constexpr float max_soft_bit = 30;

    /// Decisions can be traced `rows` steps back.
    trellis(int num_points, int most_state_symbols, int rows);

    int state_symbols() const { return d_state_symbols; }

    /// Starts from no knowledge of the symbols.
    void restart(int state_symbols, int channel_length, const noise_model<T>& noise);

    /// Sets the signal of each branch. point(back, digit) is a symbol so many steps before the
    /// next.
    template <class Point>
    void set_signal(const std::vector<T>& channel, Point point)
    {
        const int length = channel.size(), in_branch = std::min(length, d_state_symbols + 1);
        const int fan = d_data.points.size(), branches = d_data.origin.size();
        float* const mean = d_data.mean.data();
        mean[0] = mean[(num_parts<T> - 1) * branches] = 0;
        for (int i = 0, filled = 1; i <= d_state_symbols; ++i, filled *= fan)
            for (int digit = fan - 1; digit >= 0; --digit) {
                d_data.points[digit] = point(i, digit);
                const T term = i < length ? product(channel[i], d_data.points[digit]) : T();
                for (int lower = 0; lower < filled; ++lower) {
                    mean[digit * filled + lower] = mean[lower] + std::real(term);
                    if constexpr (is_complex<T>)
                        mean[branches + digit * filled + lower] =
                            mean[branches + lower] + term.imag();
                }
            }
        d_data.feedback.set_taps(channel.data() + in_branch, length - in_branch);
    }
    void keep_branch_costs() { d_data.keeps_branch_costs = true; }

    /// Returns the cost that the samples added to the best path.
    float advance(const T* samples, int count);
    /// No impulse has hit the next sample.
    void rule_out_impulse()
    {
        std::fill_n(d_data.values(field::impulse_cost), d_data.num_states, forbidden_cost);
    }

    /// Writes the best path's digits for the last `count` steps.
    void trace(int count, uint8_t* symbols) const;
    /// Returns the max-log likelihood ratios of the first `wanted` of the last `count` steps.
    const float* soft_bits(int count, int wanted);

private:
    float remove_least_cost();

    int d_num_points;
    int d_state_symbols = 0;
    trellis_data<T> d_data;
    aligned_vector<float> d_regret, d_earlier_regret, d_winner, d_soft_bits;
};

} // namespace gr::adapteq::kernel
