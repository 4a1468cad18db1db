// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/symbol_block.h>

#include "blocks/messages.h"
#include "kernel/core/checks.h"

#include <gnuradio/io_signature.h>

namespace gr::adapteq {
namespace {

constexpr uint64_t symbols_between_reports = 4096;

template <class Value>
pmt::pmt_t to_pmt(const Value& value)
{
    if constexpr (std::is_same_v<Value, bool>)
        return pmt::from_bool(value);
    else if constexpr (std::is_floating_point_v<Value>)
        return pmt::from_double(value);
    else
        return pmt::mp(value);
}

template <class T>
io_signature::sptr output_signature_of(const kernel::symbol_kernel<T>& kernel)
{
    std::vector<int> sizes;
    for (const auto& port : kernel.ports())
        sizes.push_back(kernel.item_size(port));
    return io_signature::makev(1, sizes.size(), sizes);
}

template <class T>
bool has_known_symbols(const kernel::link_settings<T>& link)
{
    const auto is_known = [](const auto& segment) {
        return std::holds_alternative<kernel::known_segment<T>>(segment);
    };
    return link.frame
               ? std::any_of(link.frame->segments.begin(), link.frame->segments.end(), is_known)
               : !link.training_sequence.empty();
}

} // namespace

template <class T>
symbol_block<T>::symbol_block(const std::string& name,
                              std::shared_ptr<kernel::symbol_kernel<T>> kernel)
    : delaying_block(name + (kernel::is_complex<T> ? "_cc" : "_ff"),
                     io_signature::make(1, 2, sizeof(T)), output_signature_of(*kernel),
                     kernel->link().sps, kernel->delay(), kernel->link().training_start_tag),
      d_kernel(kernel)
{
    message_port_register_out(d_status_port);
    message_port_register_in(pmt::mp("command"));
    set_msg_handler(pmt::mp("command"),
                    [this](const pmt::pmt_t& message) { handle_command(message); });
    add_command("reset", [this](const pmt::pmt_t&) { reset(); });
    add_command("set_adapt",
                [this](const pmt::pmt_t& value) { set_adapt(messages::flag_from(value)); });
}

template <class T>
void symbol_block<T>::set_adapt(bool adapt)
{
    const std::lock_guard lock(d_restart_mutex);
    d_kernel->set_adapt(d_adapts = adapt);
}

template <class T>
void symbol_block<T>::reset()
{
    const std::lock_guard lock(d_restart_mutex);
    d_kernel->reset();
    d_preset = {};
    d_num_withheld = 0;
}

template <class T>
void symbol_block<T>::preset(std::function<void()> action)
{
    const std::lock_guard lock(d_restart_mutex);
    action();
    d_preset = std::move(action);
}

/// What the new run could not learn again is kept.
template <class T>
void symbol_block<T>::restart()
{
    const std::lock_guard lock(d_restart_mutex);
    if (!d_adapts || !has_known_symbols(d_kernel->link()))
        return;
    d_kernel->reset();
    d_num_withheld = d_unreported = 0;
    try {
        if (d_preset)
            d_preset();
    } catch (const std::exception& failure) {
        d_logger->error("what was set between the runs is lost: {}", failure.what());
    }
}

template <class T>
void symbol_block<T>::add_command(const std::string& name,
                                  std::function<void(const pmt::pmt_t&)> action)
{
    d_commands[name] = std::move(action);
}

template <class T>
void symbol_block<T>::handle_command(pmt::pmt_t message)
{
    try {
        if (pmt::is_pair(message) && pmt::is_pair(pmt::car(message))) {
            kernel::require(pmt::is_null(pmt::cdr(message)), "the dictionary", "longer",
                            "of one entry");
            message = pmt::car(message);
        }
        const bool has_value = pmt::is_pair(message);
        const pmt::pmt_t key = has_value ? pmt::car(message) : message;
        const std::string name = messages::describe(key);

        std::string known = "one of";
        for (const auto& command : d_commands)
            known += " " + command.first;
        kernel::require(d_commands.count(name) == 1, "the command", name, known);
        d_commands.at(name)(has_value ? pmt::cdr(message) : pmt::PMT_NIL);
    } catch (const std::exception& refusal) {
        d_logger->warn("command refused: {:.300}", refusal.what());
    }
}

template <class T>
kernel::link_status symbol_block<T>::as_written(kernel::link_status status) const
{
    status.symbol -= std::min<uint64_t>(status.symbol, d_num_withheld);
    return status;
}

template <class T>
void symbol_block<T>::report(const kernel::link_status& status)
{
    d_unreported = 0;
    if (pmt::is_null(message_subscribers(d_status_port)))
        return;
    pmt::pmt_t fields = pmt::make_dict();
    status.for_each_field([&](const char* name, const auto& value) {
        fields = pmt::dict_add(fields, pmt::mp(name), to_pmt(value));
    });
    publish(fields);
}

template <class T>
bool symbol_block<T>::check_topology(int ninputs, int)
{
    kernel::require(ninputs == 1 || decimation() == 1, "sps", decimation(),
                    "1 while the reference port is connected; use training_sequence");
    return true;
}

template <class T>
size_t symbol_block<T>::process(size_t count, const gr_vector_const_void_star& inputs,
                                const gr_vector_void_star& outputs)
{
    const auto* reference = inputs.size() > 1 ? static_cast<const T*>(inputs[1]) : nullptr;
    return d_kernel->process(static_cast<const T*>(inputs[0]), count, outputs, reference, starts());
}

template <class T>
int symbol_block<T>::work(int noutput_items, gr_vector_const_void_star& inputs,
                          gr_vector_void_star& outputs)
{
    {
        const std::lock_guard lock(d_restart_mutex);
        d_preset = {};
    }
    const size_t produced = process(size_t(noutput_items) * decimation(), inputs, outputs);

    d_unreported += produced;
    for (const kernel::link_status& change : d_kernel->take_lock_changes())
        report(as_written(change));
    if (d_unreported >= symbols_between_reports)
        report(status());
    return produced;
}

template class symbol_block<float>;
template class symbol_block<gr_complex>;

} // namespace gr::adapteq
