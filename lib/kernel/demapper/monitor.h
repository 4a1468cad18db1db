// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/demapper/batch.h"

#include <map>

namespace gr::adapteq::kernel {

/// Whether the symbols still follow the model, another level, or no constellation at all.
template <class T>
class demapper_monitor
{
public:
    enum class verdict { steady, changed, lost };

    /// The level was fitted anew.
    void restart()
    {
        d_usual.clear();
        d_noisier = d_calmer = 0;
    }

    /// A burst begins.
    void start()
    {
        d_is_contradicted = d_is_lost = d_after_data = false;
        d_phasors = d_num_known = 0;
        d_noisier = d_calmer = new_burst;
    }

    /// Whether the latest known symbols came out as something else.
    bool is_contradicted() const { return d_is_contradicted; }

    /// Compares a batch's known symbols; a long run of them is judged whole.
    void hear(const demapper_batch<T>& batch)
    {
        std::complex<float> phasors;
        size_t count = 0;
        for (size_t i = 0; batch.num_data < batch.count && i < batch.count; ++i) {
            const T match = product(batch.symbols[i], conjugate(batch.known[i]));
            if (power_of(match) > 0 && !is_missing(batch.symbols[i])) {
                phasors += match * (1 / std::sqrt(power_of(match)));
                ++count;
            }
        }
        if (count > 0) {
            if (d_after_data && d_num_known >= fewest)
                d_phasors = d_num_known = 0;
            d_phasors += phasors;
            d_num_known += count;
            if (d_num_known >= fewest) {
                d_is_contradicted = d_phasors.real() < least_agreement * d_num_known ||
                                    std::abs(std::arg(d_phasors)) > most_turn;
                d_is_lost &= d_is_contradicted;
            }
        }
        d_after_data = batch.num_data == batch.count || is_missing(batch.known[batch.count - 1]);
    }

    /// Takes the batch's calm share, and a function that works out its contrast.
    template <class Contrast>
    verdict judge(const demapper_batch<T>& batch, float calm_now, Contrast contrast_now)
    {
        if (batch.count < fewest)
            return d_is_lost ? verdict::lost : verdict::steady;
        auto& [batches, calm, contrast] = d_usual[batch.points];
        const float surprise =
            batches > 0 ? (calm_now - calm) * std::sqrt(float(batch.count) / batch_size) : 0;
        // A run of zeros in on-off keying has no contrast, but is as calm as ever.
        d_is_lost &= surprise <= 0;
        if (d_is_lost)
            return verdict::lost;
        const float root = std::sqrt(float(batch.num_data));
        if (surprise < -calm_slack &&
            contrast_now() < std::min(no_contrast, contrast * root - contrast_drop)) {
            d_is_lost = true;
            d_evidence = 0;
            return verdict::lost;
        }
        d_calmer = std::max(d_calmer + surprise - calm_slack, 0.0f);
        d_noisier = std::max(d_noisier - surprise - calm_slack, 0.0f);
        if (std::max(d_calmer, d_noisier) > calm_change)
            return verdict::changed;
        if (batch.num_data >= fewest) {
            batches += 1;
            calm += (calm_now - calm) / batches;
            if (batches <= contrast_batches)
                contrast += (contrast_now() / root - contrast) / batches;
        }
        return verdict::steady;
    }

    /// While the signal is lost, takes the contrast of a batch at its best gain.
    bool is_found(float contrast)
    {
        d_evidence = std::max(d_evidence + contrast - contrast_slack, 0.0f);
        d_is_lost = d_evidence < contrast_found;
        return !d_is_lost;
    }

private:
    /// Fewer symbols than this are not judged.
    static constexpr size_t fewest = 32;
    /// Known symbols agree if their mean phasor against what was sent is this long, and so near 0.
    static constexpr float least_agreement = 0.25f, most_turn = 0.6f;
    /// The calm share may stray by the first amount in a batch. A change is the second beyond that,
    /// added up over batches. A new burst starts with the third.
    static constexpr float calm_slack = 0.1f, calm_change = 0.45f, new_burst = 0.4f;
    /// In deviations: a contrast below the first, and the second below the usual one, is a loss.
    static constexpr float no_contrast = 2.5f, contrast_drop = 4.5f;
    /// The signal is back when contrasts beyond the first add up to the second.
    static constexpr float contrast_slack = 1.5f, contrast_found = 3;

    /// The usual contrast is that of the first so many batches.
    static constexpr float contrast_batches = 8;

    struct usual_fit {
        float batches = 0, calm = 0;
        float contrast = 0; ///< of one symbol
    };

    std::map<const labels<T>*, usual_fit> d_usual;
    float d_noisier = 0, d_calmer = 0, d_evidence = 0;
    bool d_is_lost = false, d_is_contradicted = false, d_after_data = false;
    std::complex<double> d_phasors;
    uint64_t d_num_known = 0;
};

} // namespace gr::adapteq::kernel
