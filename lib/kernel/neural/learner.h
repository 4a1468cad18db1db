// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/neural_kernel.h>

#include "kernel/adaptive/linear_learner.h"
#include "kernel/frame/layout.h"
#include "kernel/neural/network.h"

namespace gr::adapteq::kernel {

/// All that the neural equalizer has learnt, and its shape.
template <class T>
struct neural_weights {
    int sps, delay;
    const alphabet<T>* points;
    T turn, offset;      ///< the window is turn * (samples - offset)
    std::vector<T> taps; ///< the guide's, oldest sample first
    perceptron network;
};

/// A linear equalizer, the guide, with a perceptron that decides from its window and its output.
template <class T>
class neural_learner : public linear_learner<T>
{
public:
    neural_learner(const neural_settings<T>& settings, int delay, const frame_layout<T>& layout);

    const alphabet<T>& points;
    /// The network sees the guide's output less the points' mean, over their deviation.
    T mean = 0;
    float deviation = 0;
    const int order; ///< of nCE, or 0 for MSE
    const float preamble_length;
    std::optional<float> step_size;

    perceptron network;
    planar<T> window;
    int64_t trusted_from = 0; ///< known symbols before this one may follow a false start

    filter_taps<T>& guide() { return this->d_taps; }
    void run(const task<T>& work) override;
    std::optional<fitted<T>> fit(symbol_range symbols, bool must, float nats) override;
    void accept_taps() override;
    void set_network(const perceptron& given)
    {
        network = given;
        d_is_new_link = false;
        d_fitted = 0;
        this->settle();
    }

private:
    T align_with(const planar<T>& former) override;

    perceptron d_slicer; ///< what the network starts as
    bool d_is_new_link = false;
    size_t d_fitted = 0; ///< symbols that the last fit has taught
};

template <class T>
void write_weights(neural_weights<T> weights, const std::string& path);

/// Replaces what has been learnt. The shape must agree.
template <class T>
void read_weights(neural_weights<T>& weights, const std::string& path);

} // namespace gr::adapteq::kernel
