// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/mlse_noise_model.h"

#include <array>

namespace gr::adapteq::kernel {

/// One short filter for each survivor, in transposed form: item 0 is its next output.
template <class T>
struct survivor_filters {
    static constexpr int lanes = 8;

    int length = 0; ///< a multiple of `lanes`
    std::array<std::vector<float>, num_parts<T>> taps;
    std::vector<float> sums, next_sums; ///< [survivor][part][length, then zeros]

    int stride() const { return length + lanes; }
    void set_taps(const T* values, int count);
    void clear(int survivors);
};

/// What each survivor knows of the next sample. Every array has one item a state.
struct survivors {
    std::vector<float> cost;
    // The rest serves noise with memory, and channels longer than the states.
    std::vector<float> entry_cost;   ///< cost, with what a background sample adds at least
    std::vector<float> impulse_cost; ///< what an impulse adds beyond that
    std::vector<float> level, inverse_level;
    std::array<std::vector<float>, 2> expected; ///< predicted noise and fed-back taps
};

/// The arrays of the search, in the form that the vector code reads.
template <class T>
struct trellis_data {
    int symbol_bits = 0, num_states = 0;
    std::vector<T> points; ///< a power of two of them
    noise_model<T> noise;

    // Branch j into state n is item j * num_states + n. Its digits, lowest first, are the
    // symbols from the newest to the oldest.
    std::vector<int32_t> origin;
    std::array<std::vector<float>, num_parts<T>> mean;

    survivors now, next;
    survivor_filters<T> predictor, feedback;
    std::array<std::vector<float>, 2> innovation;

    // Rings with one row a step.
    unsigned row = 0, row_mask = 0;
    std::vector<int32_t> chosen_origin;
    std::vector<float> branch_cost;
    bool keeps_branch_costs = false;

    bool has_memory() const { return noise.has_memory() || feedback.length > 0; }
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
    trellis(const std::vector<T>& points, int most_state_symbols, int rows);

    int num_states() const { return d_data.num_states; }

    /// Starts from no knowledge of the symbols.
    void restart(int state_symbols, const std::vector<T>& channel, const noise_model<T>& noise);
    void set_channel(const std::vector<T>& channel);
    void keep_branch_costs() { d_data.keeps_branch_costs = true; }

    /// Returns the cost that the samples added to the best path.
    float advance(const T* samples, int count);
    void advance_known(T sample, int symbol);

    /// Writes the best path's symbols for the last `count` steps.
    void trace(int count, uint8_t* symbols) const;
    /// Returns the max-log likelihood ratios of the first `wanted` of the last `count` steps.
    const float* soft_bits(int count, int wanted);

private:
    float remove_least_cost();
    /// Digits beyond the constellation stand for its first point.
    int symbol_of(int state) const
    {
        const int digit = state & ((1 << d_data.symbol_bits) - 1);
        return digit < d_num_points ? digit : 0;
    }

    int d_num_points;
    int d_state_symbols = 0;
    trellis_data<T> d_data;
    std::vector<float> d_regret, d_earlier_regret, d_winner, d_soft_bits;
};

} // namespace gr::adapteq::kernel
