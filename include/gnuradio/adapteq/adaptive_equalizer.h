// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>
#include <gnuradio/adapteq/symbol_block.h>

namespace gr::adapteq {

/*!
 * The SMZEP, SMEE, LMS and RMC equalizer blocks; `settings.rule` says which.
 *
 * Every setter is also a command, and the `taps` command is answered on the `status` port.
 */
template <class T>
class ADAPTEQ_API adaptive_equalizer : public symbol_block<T>
{
public:
    using sptr = std::shared_ptr<adaptive_equalizer>;
    static sptr make(const kernel::adaptive_settings<T>& settings = {});
    explicit adaptive_equalizer(const kernel::adaptive_settings<T>& settings);

    std::vector<T> taps() const { return core().taps(); }
    void set_taps(const std::vector<T>& taps)
    {
        this->preset([this, taps] { core().set_taps(taps); });
    }
    void set_step_size(std::optional<double> size) { core().set_step_size(size); }
    void set_tracking_step_size(std::optional<double> size) { core().set_tracking_step_size(size); }
    void set_kernel_size(std::optional<double> size) { core().set_kernel_size(size); }

private:
    kernel::adaptive_equalizer<T>& core() const
    {
        return this->template kernel_as<kernel::adaptive_equalizer<T>>();
    }
};

using adaptive_equalizer_ff = adaptive_equalizer<float>;
using adaptive_equalizer_cc = adaptive_equalizer<gr_complex>;

} // namespace gr::adapteq
