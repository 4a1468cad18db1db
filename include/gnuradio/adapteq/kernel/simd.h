// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>

#include <string>
#include <vector>

namespace gr::adapteq::kernel {

/// The instruction sets that this build and this CPU share, best first.
ADAPTEQ_API std::vector<std::string> simd_targets();

/// Makes every kernel use one of simd_targets(), or the best if the name is empty.
/// For tests and benchmarks: call it while no kernel runs.
ADAPTEQ_API void use_simd_target(const std::string& name);

} // namespace gr::adapteq::kernel
