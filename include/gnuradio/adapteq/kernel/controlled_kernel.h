// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/symbol_kernel.h>

namespace gr::adapteq::kernel {

template <class T>
class control;

/// A kernel whose lock, level, DC offset and carrier are in the hands of the shared control.
template <class T>
class ADAPTEQ_API controlled_kernel : public symbol_kernel<T>
{
public:
    ~controlled_kernel() override;

    link_status status() const override;
    std::vector<link_status> take_lock_changes() override;

protected:
    controlled_kernel(const link_settings<T>& link, int delay, int training_lag,
                      std::vector<output_port> ports);

    /// Does the work of produce().
    size_t drive(const symbol_span<T>& span, bool adapts, void* const* outputs);

    /// A subclass makes it anew in forget().
    std::unique_ptr<control<T>> d_control;

private:
    void push(const T* samples, size_t count) override;
};

} // namespace gr::adapteq::kernel
