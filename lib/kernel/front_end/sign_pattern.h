// SPDX-License-Identifier: GPL-3.0-or-later
// A sequence's signs as look-up tables, for sign_correlator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gr::adapteq::kernel {

/// Four signs make a code: those of four real symbols, or of I and Q of two complex ones.
inline constexpr int signs_per_code = 4;

struct sign_pattern {
    /// What each code adds to the correlation, when found `offset` samples after the start.
    struct step {
        alignas(16) int8_t real[1 << signs_per_code];
        alignas(16) int8_t imag[1 << signs_per_code];
        size_t offset;
    };

    /// Each is correlated coherently. The first `screened` are tried at every offset.
    std::vector<std::vector<step>> segments;
    size_t screened;
    uint32_t screen_threshold, threshold;
    size_t sps, span;
};

} // namespace gr::adapteq::kernel
