// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/mlse_kernel.h>
#include <gnuradio/adapteq/symbol_block.h>

namespace gr::adapteq {

/*!
 * A sequence detector that learns the channel and the noise.
 *
 * In: one sample a symbol. Out: decided symbols; optional soft bits; optional state.
 */
template <class T>
class ADAPTEQ_API mlse_equalizer : public symbol_block<T>
{
public:
    using sptr = std::shared_ptr<mlse_equalizer>;

    static sptr make(const kernel::mlse_settings<T>& settings = {});
    explicit mlse_equalizer(const kernel::mlse_settings<T>& settings);

    std::vector<T> channel() const { return detector().channel(); }
    kernel::noise_summary noise() const { return detector().noise(); }

private:
    const kernel::mlse_kernel<T>& detector() const
    {
        return this->template kernel_as<kernel::mlse_kernel<T>>();
    }
};

using mlse_equalizer_ff = mlse_equalizer<float>;
using mlse_equalizer_cc = mlse_equalizer<gr_complex>;

} // namespace gr::adapteq
