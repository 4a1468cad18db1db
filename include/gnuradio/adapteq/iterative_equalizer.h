// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/iterative_kernel.h>
#include <gnuradio/adapteq/symbol_block.h>

namespace gr::adapteq {

/*!
 * An equalizer for fading, long and impulsive channels.
 *
 * In: the samples of each sensor. Out: symbols; optional error variances; optional state.
 */
template <class T>
class ADAPTEQ_API iterative_equalizer : public symbol_block<T>
{
public:
    using sptr = std::shared_ptr<iterative_equalizer>;

    static sptr make(const kernel::iterative_settings<T>& settings = {});
    explicit iterative_equalizer(const kernel::iterative_settings<T>& settings);

    std::vector<T> channel() const { return equalizer().channel(); }
    const kernel::link_settings<T>& link() const { return equalizer().link(); }

    bool check_topology(int, int) override { return true; }

private:
    size_t process(size_t count, const gr_vector_const_void_star& inputs,
                   const gr_vector_void_star& outputs) override;

    kernel::iterative_kernel<T>& equalizer() const
    {
        return this->template kernel_as<kernel::iterative_kernel<T>>();
    }

    std::vector<T> d_interleaved;
};

using iterative_equalizer_ff = iterative_equalizer<float>;
using iterative_equalizer_cc = iterative_equalizer<gr_complex>;

} // namespace gr::adapteq
