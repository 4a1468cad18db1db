// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/controlled_kernel.h>

namespace gr::adapteq::kernel {

template <class T>
struct mlse_settings {
    link_settings<T> link; ///< sps must be 1
    int channel_length = 3;
    /// Taps that do not fit into so many states act on each survivor's own decisions.
    int max_states = 256;
};

/// What the detector has learnt of the noise. Powers are in the units of the input.
struct noise_summary {
    float background_power = 0;   ///< of the part that cannot be predicted; 0 before training
    float degrees_of_freedom = 0; ///< of the Student-t background, infinite if Gaussian
    float impulse_rate = 0;
    float burst_length = 1;  ///< the mean length of a run of impulses
    int predictor_order = 0; ///< 0 for white noise
    bool level_varies = false;
};

template <class T>
class sequence_detector;

/*!
 * A sequence detector that learns the channel and the noise.
 *
 * Its ports are "symbols", "soft_bits" and "state". Training symbols come out as they were given.
 */
template <class T>
class ADAPTEQ_API mlse_kernel : public controlled_kernel<T>
{
public:
    explicit mlse_kernel(const mlse_settings<T>& settings = {});

    /// The channel's taps, earliest first; zeros before training.
    std::vector<T> channel() const;
    noise_summary noise() const;

private:
    size_t produce(const symbol_span<T>& span, void* const* outputs) override;
    void forget() override;

    const mlse_settings<T> d_settings;
    sequence_detector<T>* d_detector = nullptr; ///< the control owns it
};

} // namespace gr::adapteq::kernel
