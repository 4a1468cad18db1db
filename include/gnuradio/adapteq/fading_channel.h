// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/fading_filter.h>
#include <gnuradio/adapteq/run_watcher.h>
#include <gnuradio/sync_block.h>

namespace gr::adapteq {

/// Watterson's fading channel: as many samples out as in, and tags stay where they are.
class ADAPTEQ_API fading_channel_cc : public gr::sync_block
{
public:
    using sptr = std::shared_ptr<fading_channel_cc>;
    static sptr make(const kernel::fading_settings& settings = {});

    int delay() const { return d_filter.delay(); }
    void reset() { d_filter.reset(); }

    explicit fading_channel_cc(const kernel::fading_settings& settings);
    bool start() override;
    int work(int noutput_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override;

private:
    kernel::fading_filter d_filter;
    run_watcher d_runs;
};

} // namespace gr::adapteq
