// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>

#include <cstdint>
#include <memory>
#include <mutex>

namespace gr::adapteq::kernel {

/// Finds impulses and interpolates over them: output k is input k - delay(). Thread-safe.
template <class T>
class ADAPTEQ_API impulse_repairer
{
public:
    impulse_repairer();
    ~impulse_repairer();

    /// `marks`, if given, gets 1 for each repaired output and 0 for each untouched one.
    void process(const T* input, size_t count, T* output, uint8_t* marks = nullptr);

    static int delay();
    /// Starts a new stream: forgets what was learnt, and the samples on their way through.
    void reset();

private:
    struct state;
    std::mutex d_mutex;
    const std::unique_ptr<state> d_state;
};

} // namespace gr::adapteq::kernel
