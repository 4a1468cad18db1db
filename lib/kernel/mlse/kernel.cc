// SPDX-License-Identifier: GPL-3.0-or-later
// The sequence detector's limits, and its place among the other equalizers.
#include <gnuradio/adapteq/kernel/mlse_kernel.h>

#include "kernel/core/checks.h"
#include "kernel/mlse/detector.h"

namespace gr::adapteq::kernel {
namespace {

constexpr int most_points = 64, least_states = 16, most_states = 4096, most_branch_bits = 14;
/// Coloured noise ties samples together as a longer channel would, and gains from more states.
constexpr int states_for_colour = 64;

template <class T>
trellis_plan plan_for(const mlse_settings<T>& settings)
{
    require(settings.link.sps == 1, "sps", settings.link.sps,
            "1: the sequence detector takes one sample a symbol");
    require_range("the length of constellation", settings.link.constellation.size(), 2,
                  most_points);
    const int bits = alphabet<T>(settings.link.constellation).bits_per_symbol();
    const int fewest = std::ceil(std::log2(least_states) / bits);
    require_range("max_states", settings.max_states, 1 << (fewest * bits), most_states);
    const int most = std::min<int>(std::log2(settings.max_states), most_branch_bits - bits) / bits;

    // With half of the channel or less in the search, a linear equalizer often does better.
    const int length = settings.channel_length, longest = std::max(2 * most, 3);
    require(length >= 1 && length <= longest, "channel_length", length,
            "from 1 to " + std::to_string(longest) + " with this constellation and " +
                "max_states; a longer channel needs rmc_equalizer with feedback taps");
    const size_t training = settings.link.training_sequence.size();
    require(training == 0 || training >= size_t(least_training_per_tap * length),
            "the length of training_sequence", training,
            "at least " + std::to_string(least_training_per_tap * length) + ", 4 for each tap");

    const int white = std::clamp(length - 1, fewest, most);
    const int coloured = std::min<int>(std::log2(states_for_colour) / bits, most);
    return {length, white, std::max(white, coloured)};
}

} // namespace

template <class T>
mlse_kernel<T>::mlse_kernel(const mlse_settings<T>& settings)
    : mlse_kernel(settings, std::make_unique<sequence_detector<T>>(settings.link.constellation,
                                                                   plan_for(settings)))
{
}

template <class T>
mlse_kernel<T>::mlse_kernel(const mlse_settings<T>& settings,
                            std::unique_ptr<sequence_detector<T>> detector)
    : symbol_kernel<T>(settings.link, detector->delay(), 0,
                       {{"symbols"},
                        {"soft_bits", output_port::kind::real, detector->bits_per_symbol()},
                        {"state", output_port::kind::state}}),
      d_detector(std::move(detector))
{
}

template <class T>
mlse_kernel<T>::~mlse_kernel() = default;

template <class T>
std::vector<T> mlse_kernel<T>::channel() const
{
    const std::lock_guard lock(this->d_mutex);
    return d_detector->channel();
}

template <class T>
noise_summary mlse_kernel<T>::noise() const
{
    const std::lock_guard lock(this->d_mutex);
    return d_detector->noise();
}

template <class T>
void mlse_kernel<T>::push(const T* samples, size_t)
{
    d_unread = samples;
}

template <class T>
size_t mlse_kernel<T>::produce(const symbol_span<T>& span, void* const* outputs)
{
    d_detector->set_learning(this->adapts(link_state::training),
                             this->adapts(link_state::tracking));
    d_detector->take(d_unread, span, static_cast<T*>(outputs[0]), static_cast<float*>(outputs[1]),
                     static_cast<link_state*>(outputs[2]));
    d_unread += span.count;
    return span.count;
}

template <class T>
void mlse_kernel<T>::forget()
{
    d_detector->forget();
}

template class mlse_kernel<float>;
template class mlse_kernel<std::complex<float>>;

} // namespace gr::adapteq::kernel
