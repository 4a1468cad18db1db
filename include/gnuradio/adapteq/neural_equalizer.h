// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/neural_kernel.h>
#include <gnuradio/adapteq/symbol_block.h>

namespace gr::adapteq {

/*!
 * A neural equalizer for nonlinear channels; see kernel::neural_kernel.
 *
 * With a save_file, it writes its weights there when the flowgraph stops and on the command
 * `save_weights`.
 */
template <class T>
class ADAPTEQ_API neural_equalizer : public symbol_block<T>
{
public:
    using sptr = std::shared_ptr<neural_equalizer>;
    static sptr make(const kernel::neural_settings<T>& settings = {});

    void set_step_size(std::optional<float> step_size) { network().set_step_size(step_size); }
    uint64_t symbols_learnt() const { return network().symbols_learnt(); }
    void save_weights(const std::string& path = "") const { network().save_weights(path); }
    void load_weights(const std::string& path)
    {
        this->preset([this, path] { network().load_weights(path); });
    }

protected:
    using symbol_block<T>::symbol_block;

    kernel::neural_kernel<T>& network() const
    {
        return this->template kernel_as<kernel::neural_kernel<T>>();
    }
};

using neural_equalizer_ff = neural_equalizer<float>;
using neural_equalizer_cc = neural_equalizer<gr_complex>;

} // namespace gr::adapteq
