// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/suppressor/pulse_train.h"

namespace gr::adapteq::kernel::suppressor {

/// What passes between the stream and the repair of one frame, and what outlasts it.
template <class T>
struct workspace {
    T input[window] = {};
    T output[frame] = {};
    uint8_t marks[frame] = {};

    spectrum_model<T> model;
    evidence seen;
    pulse_train<T> pulses;
    shape_votes shapes;

    column<T> columns[max_loud + max_quiet]; ///< scratch, too large for a stack
};

} // namespace gr::adapteq::kernel::suppressor
