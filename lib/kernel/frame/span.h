// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/symbol_kernel.h>

#include "kernel/dsp/alphabet.h"

namespace gr::adapteq::kernel {

/// What is left of a reference, or of data that last until the next start.
inline constexpr uint64_t endless = UINT64_MAX;

/// Consecutive symbols of one kind: known (training), data (tracking) or outside any frame (idle).
template <class T>
struct symbol_span {
    size_t count;
    link_state state;
    bool starts;         ///< a frame or a reference begins with this span
    const T* known;      ///< while training: `count` symbols, any of which may be missing
    uint64_t known_left; ///< while training: symbols from here to the next that is not known
    const alphabet<T>* points = nullptr; ///< of these data, or else of the next
    const T* scrambler = nullptr;        ///< null, or `count` values
    const int* bit_scrambler = nullptr;  ///< likewise
};

} // namespace gr::adapteq::kernel
