// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>

#include <memory>
#include <mutex>
#include <vector>

namespace gr::adapteq::kernel {

/// y[k] = sum of taps[i] * x[k - i], starting from rest. Missing samples count as 0. Thread-safe.
template <class T>
class ADAPTEQ_API channel_filter
{
public:
    explicit channel_filter(const std::vector<T>& taps);
    ~channel_filter();

    void process(const T* input, size_t count, T* output);

    std::vector<T> taps() const;
    /// Takes effect at the next output. The length may change; past samples are kept.
    void set_taps(const std::vector<T>& taps);
    /// Forgets past samples.
    void reset();

private:
    mutable std::mutex d_mutex;
    std::vector<T> d_taps;
    bool d_real_taps = true;
    struct state;
    const std::unique_ptr<state> d_state;
};

} // namespace gr::adapteq::kernel
