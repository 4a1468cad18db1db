// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/mlse/noise_model.h"

#include <array>

namespace gr::adapteq::kernel {

/// One short filter for each survivor, in transposed form: item 0 is its next output.
template <class T>
struct survivor_filters {
    static constexpr int lanes = 8;

    int length = 0; ///< a multiple of `lanes`
    std::array<aligned_vector<float>, num_parts<T>> taps;
    aligned_vector<float> sums, next_sums; ///< [survivor][part][length, then zeros]

    int stride() const { return length + lanes; }
    void set_taps(const T* values, int count);
    void clear(int survivors);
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
    std::vector<T> points; ///< a power of two of them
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
    trellis(const std::vector<T>& points, int most_state_symbols, int rows);

    int num_states() const { return d_data.num_states; }

    /// Starts from no knowledge of the symbols.
    void restart(int state_symbols, const std::vector<T>& channel, const noise_model<T>& noise);
    void set_channel(const std::vector<T>& channel);
    void keep_branch_costs() { d_data.keeps_branch_costs = true; }

    /// Returns the cost that the samples added to the best path.
    float advance(const T* samples, int count);
    /// For a known symbol, and a sample that no impulse has hit.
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
    aligned_vector<float> d_regret, d_earlier_regret, d_winner, d_soft_bits;
};

} // namespace gr::adapteq::kernel
