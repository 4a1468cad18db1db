// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/delaying_block.h>
#include <gnuradio/adapteq/kernel/symbol_kernel.h>

#include <functional>
#include <map>

namespace gr::adapteq {

/*!
 * Runs a symbol kernel in a flowgraph: ports and messages.
 *
 * A command is a pair (name . value), a dictionary with one such entry, or a bare name. The
 * `status` port carries a dictionary at each gain or loss of lock, and as the stream goes on.
 */
template <class T>
class ADAPTEQ_API symbol_block : public delaying_block
{
public:
    void set_adapt(bool adapt);
    void reset();
    kernel::link_status status() const { return as_written(d_kernel->status()); }

    bool check_topology(int ninputs, int noutputs) override;
    int work(int noutput_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override;

protected:
    /// The name gets _ff or _cc. The second input, if connected, is the reference.
    symbol_block(const std::string& name, std::shared_ptr<kernel::symbol_kernel<T>> kernel);

    /// Runs the kernel for work(), and returns its outputs. A block with other inputs overrides it.
    virtual size_t process(size_t count, const gr_vector_const_void_star& inputs,
                           const gr_vector_void_star& outputs);

    /// Runs an action that replaces what was learnt, and again if the next run resets the kernel.
    void preset(std::function<void()> action);

    /// An exception from the action is logged as a refusal.
    void add_command(const std::string& name, std::function<void(const pmt::pmt_t&)> action);
    void publish(const pmt::pmt_t& dictionary) { message_port_pub(d_status_port, dictionary); }

    template <class Kernel>
    Kernel& kernel_as() const
    {
        return static_cast<Kernel&>(*d_kernel);
    }

private:
    void restart() override;
    void handle_command(pmt::pmt_t message);
    void report(const kernel::link_status& status);
    kernel::link_status as_written(kernel::link_status status) const;

    const std::shared_ptr<kernel::symbol_kernel<T>> d_kernel;
    const pmt::pmt_t d_status_port = pmt::mp("status");
    uint64_t d_unreported = 0;
    std::mutex d_restart_mutex;
    bool d_adapts = true;
    std::function<void()> d_preset; ///< empty once work() has run since
    std::map<std::string, std::function<void(const pmt::pmt_t&)>> d_commands;
};

} // namespace gr::adapteq
