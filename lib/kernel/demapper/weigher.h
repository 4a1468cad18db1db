// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/demapper/loops.h"
#include "kernel/demapper/monitor.h"

#include <memory>

namespace gr::adapteq::kernel {

/// Gives each batch its soft bits, and learns from it.
template <class T>
class batch_weigher
{
public:
    void start() { d_monitor.start(); }

    /// Writes the bits of all symbols, the known ones included, up to a whole vector.
    void weigh(demapper_batch<T>& batch, float* bits)
    {
        d_loops = &demapper_loops<T>::best();
        if (batch.has_variance) {
            d_loops->measure(batch, 1);
            return d_loops->weigh_by_variance(batch, bits);
        }
        d_monitor.hear(batch);
        if (d_monitor.is_contradicted() || !find_level(batch)) {
            std::fill_n(bits, batch.count * batch.points->num_bits, 0.0f);
            return;
        }

        d_loops->find_contexts(batch, d_model.variance());
        if (batch.num_data > 0) {
            density_table& table = d_tables[batch.points];
            if (table.version != d_model.version())
                d_loops->tabulate(d_model, batch.points->symbols, table);
            d_loops->weigh_by_table(batch, table, d_model.variance(), bits);
        }
        const size_t stride =
            std::min(1 + d_model.level_learnt() / learnt_a_stride, longest_stride);
        d_loops->observe(batch, d_batches++ % stride, stride, d_model);
        if (d_model.is_due())
            d_model.update(least_variance(batch));
    }

private:
    using verdict = typename demapper_monitor<T>::verdict;

    /// The model learns from every n-th symbol; n grows by 1 for so many learnt, up to a limit.
    static constexpr double learnt_a_stride = 256, longest_stride = 64;
    /// Enough symbols tell the gain by their power, unless another gain has a clear contrast and a
    /// clear lead: on PSK, almost any gain has a good contrast.
    static constexpr float clear_contrast = 3, clear_lead = 1, enough_for_power = 64;
    /// Passes over the batch that fit a new level.
    static constexpr int settling_passes = 6;

    static float least_variance(const demapper_batch<T>& batch)
    {
        return demapper_noise::least_variance(batch.points->symbols.min_distance());
    }

    /// The mean of those values that are at most `limit` times that mean, and at most `bound`.
    static float trimmed_mean(const float* values, size_t count, float limit, float bound)
    {
        float mean = 0;
        for (int pass = 0; pass < 5; ++pass, bound = std::min(bound, limit * mean)) {
            float sum = 0, kept = 0;
            for (size_t i = 0; i < count; ++i) {
                sum += values[i] <= bound ? values[i] : 0;
                kept += values[i] <= bound;
            }
            mean = sum / std::max(kept, 1.0f);
        }
        return mean;
    }

    /// The gain at which the batch has the power of what was sent; 0 if it is silent.
    static float gain_by_power(const demapper_batch<T>& batch)
    {
        float powers[batch_size], expected = batch.num_data * batch.points->symbols.power();
        for (size_t i = 0; i < batch.count; ++i) {
            powers[i] = power_of(batch.symbols[i]);
            if (batch.num_data < batch.count && !is_missing(batch.known[i]))
                expected += power_of(batch.known[i]);
        }
        // No usual constellation has a point of 3.5 times its mean power.
        const float power = trimmed_mean(powers, batch.count, 3.5f, max_sample_power);
        return power > silence_power && expected > silence_power
                   ? std::sqrt(power) / std::sqrt(expected / batch.count)
                   : 0;
    }

    verdict judge(demapper_batch<T>& batch)
    {
        return d_monitor.judge(batch, d_loops->calm(batch, d_model.variance()),
                               [&] { return d_loops->contrast(batch); });
    }

    /// Measures the batch at the right gain, or returns false if it has none.
    bool find_level(demapper_batch<T>& batch)
    {
        d_loops->measure(batch, d_model.gain());
        const verdict found = d_has_level ? judge(batch) : verdict::changed;
        if (found == verdict::steady)
            return true;

        const float gains[] = {d_model.gain(), 1, gain_by_power(batch)};
        if (gains[2] == 0)
            return false;
        float contrasts[3];
        for (int i = 0; i < 3; ++i) {
            d_loops->measure(batch, gains[i]);
            contrasts[i] = d_loops->contrast(batch);
        }
        const float* best = std::max_element(contrasts, contrasts + 3);
        if (found == verdict::lost && !d_monitor.is_found(*best))
            return false;
        const bool is_clear = *best >= std::max(clear_contrast, contrasts[2] + clear_lead) ||
                              batch.count < enough_for_power;
        settle(batch, gains[is_clear ? best - contrasts : 2]);
        return true;
    }

    void settle(demapper_batch<T>& batch, float gain)
    {
        d_loops->measure(batch, gain);
        // Decisions hide part of the noise, and the fit comes down faster than it goes up.
        const float error = trimmed_mean(batch.errors, batch.count, 5, power_of(batch.remote) / 4);
        d_model.set_level(gain, std::max(2.5f * error, least_variance(batch)));
        for (int pass = 0; pass < settling_passes; ++pass) {
            d_loops->find_contexts(batch, d_model.variance());
            d_loops->observe(batch, 0, 1, d_model);
            d_model.update_level(least_variance(batch));
            d_model.set_level(d_model.gain(), d_model.variance());
            d_loops->measure(batch, d_model.gain());
        }
        d_has_level = true;
        d_monitor.restart();
        judge(batch);
    }

    const demapper_loops<T>* d_loops = nullptr;
    demapper_noise d_model;
    demapper_monitor<T> d_monitor;
    std::map<const labels<T>*, density_table> d_tables;
    bool d_has_level = false;
    uint64_t d_batches = 0;
};

} // namespace gr::adapteq::kernel
