// SPDX-License-Identifier: GPL-3.0-or-later
// The sequence detector's limits, and its place among the other equalizers.
#include <gnuradio/adapteq/kernel/mlse_kernel.h>

#include "kernel/adaptive/control.h"
#include "kernel/core/checks.h"
#include "kernel/mlse/detector.h"

namespace gr::adapteq::kernel {
namespace {

constexpr int least_training_per_tap = 4;
constexpr int most_points = 64, least_states = 16, most_states = 4096, most_branch_bits = 14;
/// Coloured noise ties samples together as a longer channel would, and gains from more states.
constexpr int states_for_colour = 64;

template <class T>
trellis_plan plan_for(const mlse_settings<T>& settings)
{
    require(settings.link.sps == 1, "sps", settings.link.sps,
            "1: the sequence detector takes one sample a symbol");
    const frame_layout<T> layout(settings.link);
    require_range("the length of constellation", layout.largest_alphabet().size(), 2, most_points);
    const int bits = layout.largest_alphabet().bits_per_symbol();
    const int fewest = std::ceil(std::log2(least_states) / bits);
    require_range("max_states", settings.max_states, 1 << (fewest * bits), most_states);
    const int most = std::min<int>(std::log2(settings.max_states), most_branch_bits - bits) / bits;

    // With half of the channel or less in the search, a linear equalizer often does better.
    const int length = settings.channel_length, longest = std::max(2 * most, 3);
    require(length >= 1 && length <= longest, "channel_length", length,
            "from 1 to " + std::to_string(longest) + " with this constellation and " +
                "max_states; a longer channel needs rmc_equalizer with feedback taps");
    const size_t training = layout.preamble_length();
    require(training == 0 || training >= size_t(least_training_per_tap * length),
            settings.link.frame ? "the length of the frame's preamble"
                                : "the length of training_sequence",
            training,
            "at least " + std::to_string(least_training_per_tap * length) + ", 4 for each tap");

    const int white = std::clamp(length - 1, fewest, most);
    const int coloured = std::min<int>(std::log2(states_for_colour) / bits, most);
    return {length, white, std::max(white, coloured)};
}

} // namespace

template <class T>
mlse_kernel<T>::mlse_kernel(const mlse_settings<T>& settings)
    : controlled_kernel<T>(settings.link, plan_for(settings).delay(), plan_for(settings).most_lag(),
                           decision_ports(settings.link)),
      d_settings(settings)
{
    mlse_kernel::forget();
}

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
size_t mlse_kernel<T>::produce(const symbol_span<T>& span, void* const* outputs)
{
    d_detector->learns_from_known = this->adapts(link_state::training);
    d_detector->learns_from_data = this->adapts(link_state::tracking);
    return this->drive(span, span.state != link_state::idle, outputs);
}

template <class T>
void mlse_kernel<T>::forget()
{
    auto detector = std::make_unique<sequence_detector<T>>(this->layout().largest_alphabet(),
                                                           plan_for(d_settings));
    d_detector = detector.get();
    this->d_control = std::make_unique<control<T>>(std::move(detector), this->layout());
}

template class mlse_kernel<float>;
template class mlse_kernel<std::complex<float>>;

} // namespace gr::adapteq::kernel
