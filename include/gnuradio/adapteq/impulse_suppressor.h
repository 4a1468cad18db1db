// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/delaying_block.h>
#include <gnuradio/adapteq/kernel/impulse_repairer.h>

namespace gr::adapteq {

/*!
 * Repairs samples hit by impulses; it belongs ahead of the matched filter.
 *
 * Output k is input k - delay(), and tags follow. An optional byte output marks repaired samples.
 */
template <class T>
class ADAPTEQ_API impulse_suppressor : public delaying_block
{
public:
    using sptr = std::shared_ptr<impulse_suppressor>;
    static sptr make();

    impulse_suppressor();
    int work(int noutput_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override;

private:
    void restart() override { d_repairer.reset(); }

    kernel::impulse_repairer<T> d_repairer;
};

using impulse_suppressor_ff = impulse_suppressor<float>;
using impulse_suppressor_cc = impulse_suppressor<gr_complex>;

} // namespace gr::adapteq
