// SPDX-License-Identifier: GPL-3.0-or-later
// Taps have diverged when most errors of a block are wild and the taps have grown greatly.
// A loud stretch of input gives wild errors too, but leaves the taps as they were.
#pragma once

#include "kernel/core/samples.h"

#include <algorithm>
#include <iostream>
#include <string>

namespace gr::adapteq::kernel {

/// Of the taps' energy.
inline constexpr double divergent_growth = 100;

template <class T>
bool is_wild(T error, T desired, float symbol_power)
{
    return !(power_of(error) <= 1e3f * std::max(power_of(desired), symbol_power));
}

inline constexpr const char* divergence_report =
    "the taps diverged and were reset. The step is probably too large for this input level: lower "
    "step_size, or leave it out. Further resets are only counted, in status().";

inline void log_to_standard_error(const std::string& text)
{
    std::cerr << "adapteq: " << text << std::endl;
}

} // namespace gr::adapteq::kernel
