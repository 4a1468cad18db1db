// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/channel_filter.h>
#include <gnuradio/adapteq/run_watcher.h>
#include <gnuradio/sync_block.h>

namespace gr::adapteq {

/// A multipath channel: as many samples out as in, and tags stay where they are.
template <class T>
class ADAPTEQ_API fir_channel : public gr::sync_block
{
public:
    using sptr = std::shared_ptr<fir_channel>;
    static sptr make(const std::vector<T>& taps = {0.26f, 0.93f, 0.26f});

    std::vector<T> taps() const { return d_filter.taps(); }
    void set_taps(const std::vector<T>& taps) { d_filter.set_taps(taps); }
    void reset() { d_filter.reset(); }

    explicit fir_channel(const std::vector<T>& taps);
    bool start() override;
    int work(int noutput_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override;

private:
    kernel::channel_filter<T> d_filter;
    run_watcher d_runs;
};

using fir_channel_ff = fir_channel<float>;
using fir_channel_cc = fir_channel<gr_complex>;

} // namespace gr::adapteq
