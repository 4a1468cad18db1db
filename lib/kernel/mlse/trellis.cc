// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/mlse/trellis.h"

#include <cmath>

namespace gr::adapteq::kernel {
namespace {

int bits_for(size_t count) { return std::ceil(std::log2(count)); }

} // namespace

template <class T>
trellis<T>::trellis(int num_points, int most_state_symbols, int rows) : d_num_points(num_points)
{
    const int bits = d_data.symbol_bits = bits_for(num_points);
    d_data.points.resize(1 << bits);
    d_data.row_mask = (1 << bits_for(rows)) - 1;
    d_data.chosen_origin.resize((d_data.row_mask + 1) << (bits * most_state_symbols));
    d_data.branch_cost.resize(d_data.chosen_origin.size() << bits);
    d_soft_bits.resize(rows * bits);
}

template <class T>
void trellis<T>::restart(int state_symbols, int channel_length, const noise_model<T>& noise)
{
    trellis_data<T>& data = d_data;
    d_state_symbols = state_symbols;
    const int states = data.num_states = 1 << (data.symbol_bits * state_symbols);
    data.origin.resize(states << data.symbol_bits);
    for (size_t branch = 0; branch < data.origin.size(); ++branch)
        data.origin[branch] = branch >> data.symbol_bits;
    data.mean.resize(num_parts<T> * data.origin.size());

    data.noise = noise;
    data.predictor.restart(noise.predictor.size(), states);
    data.predictor.set_taps(noise.predictor.data(), noise.predictor.size());
    data.feedback.restart(std::max(channel_length - state_symbols - 1, 0), states);

    data.survivors.assign(field::count * states, 0);
    std::fill_n(data.values(field::inverse_level), states, 1 / noise.lowest_level());
    data.next_survivors = data.survivors;
    for (auto* scratch : {&d_regret, &d_earlier_regret, &d_winner})
        scratch->resize(states);
}

template <class T>
float trellis<T>::remove_least_cost()
{
    float* cost = d_data.values(field::cost);
    float least = cost[0];
    for (int state = 1; state < d_data.num_states; ++state)
        least = std::min(least, cost[state]);
    for (const int row : {field::cost, field::entry_cost})
        for (int state = 0; state < d_data.num_states; ++state)
            d_data.values(row)[state] -= least;
    return least;
}

template <class T>
float trellis<T>::advance(const T* samples, int count)
{
    advance_trellis(d_data, samples, count);
    return remove_least_cost();
}

template <class T>
void trellis<T>::trace(int count, uint8_t* __restrict symbols) const
{
    const float* cost = d_data.survivors.data();
    int state = std::find(cost, cost + d_data.num_states - 1, 0.0f) - cost;
    for (int back = 1; back <= count; ++back) {
        symbols[count - back] = state & ((1 << d_data.symbol_bits) - 1);
        const unsigned row = (d_data.row - back) & d_data.row_mask;
        state = (d_data.chosen_origin.data() + row * d_data.num_states)[state];
    }
}

template <class T>
const float* trellis<T>::soft_bits(int count, int wanted)
{
    const int states = d_data.num_states, width = d_data.symbol_bits, fan = 1 << width;
    // A state's regret is how much more than the best path the best one through it costs.
    std::copy_n(d_data.values(field::cost), states, d_regret.begin());
    for (int step = count - 1; step >= 0; --step) {
        if (step < wanted) {
            for (int symbol = 0; symbol < d_num_points; ++symbol) {
                float least = forbidden_cost;
                for (int state = symbol; state < states; state += fan)
                    least = std::min(least, d_regret[state]);
                d_winner[symbol] = least;
            }
            for (int bit = 0; bit < width; ++bit) {
                float least[2] = {max_soft_bit, max_soft_bit};
                for (int symbol = 0; symbol < d_num_points; ++symbol) {
                    float& slot = least[symbol >> (width - 1 - bit) & 1];
                    slot = std::min(slot, d_winner[symbol]);
                }
                d_soft_bits[step * width + bit] = least[0] - least[1];
            }
        }

        const unsigned row = (d_data.row - (count - step)) & d_data.row_mask;
        const float* cost = d_data.branch_cost.data() + size_t(row) * states * fan;
        std::copy_n(cost, states, d_winner.begin());
        for (int j = 1; j < fan; ++j)
            for (int state = 0; state < states; ++state)
                d_winner[state] = std::min(d_winner[state], cost[j * states + state]);
        for (int origin = 0; origin < states; ++origin) {
            const int branch = origin * fan, state = branch & (states - 1);
            float least = forbidden_cost;
            for (int i = 0; i < fan; ++i)
                least =
                    std::min(least, cost[branch + i] - d_winner[state + i] + d_regret[state + i]);
            d_earlier_regret[origin] = least;
        }
        d_regret.swap(d_earlier_regret);
    }
    return d_soft_bits.data();
}

template class trellis<float>;
template class trellis<std::complex<float>>;

} // namespace gr::adapteq::kernel
