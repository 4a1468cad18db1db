// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/delaying_block.h>
#include <gnuradio/adapteq/kernel/symbol_kernel.h>

#include <functional>
#include <map>

namespace gr::adapteq {

/*!
 * Runs a symbol kernel in a flowgraph: ports, training tags and messages.
 *
 * A command is a pair (name . value), a dictionary with one such entry, or a bare name. The
 * `status` port carries a dictionary at each gain or loss of lock, and as the stream goes on.
 */
template <class T>
class ADAPTEQ_API symbol_block : public delaying_block
{
public:
    void set_adapt(bool adapt) { d_kernel->set_adapt(adapt); }
    void reset() { d_kernel->reset(); }
    kernel::link_status status() const { return d_kernel->status(); }

    bool check_topology(int ninputs, int noutputs) override;
    int work(int noutput_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override;

protected:
    /// The name gets _ff or _cc.
    symbol_block(const std::string& name, std::shared_ptr<kernel::symbol_kernel<T>> kernel);

    /// An exception from the action is logged as a refusal.
    void add_command(const std::string& name, std::function<void(const pmt::pmt_t&)> action);
    void publish(const pmt::pmt_t& dictionary) { message_port_pub(d_status_port, dictionary); }

    template <class Kernel>
    Kernel& kernel_as() const
    {
        return static_cast<Kernel&>(*d_kernel);
    }

private:
    void handle_command(pmt::pmt_t message);
    void report(const kernel::link_status& status);
    bool is_echo(const tag_t& tag) const;

    const std::shared_ptr<kernel::symbol_kernel<T>> d_kernel;
    const pmt::pmt_t d_training_key;
    const pmt::pmt_t d_status_port = pmt::mp("status");
    uint64_t d_unreported = 0;
    tag_t d_last_start;
    std::vector<size_t> d_training_starts;
    std::map<std::string, std::function<void(const pmt::pmt_t&)>> d_commands;
};

} // namespace gr::adapteq
