// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/symbol_block.h>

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

} // namespace

template <class T>
symbol_block<T>::symbol_block(const std::string& name,
                              std::shared_ptr<kernel::symbol_kernel<T>> kernel)
    : delaying_block(name + (kernel::is_complex<T> ? "_cc" : "_ff"),
                     io_signature::make(1, 2, sizeof(T)), output_signature_of(*kernel),
                     kernel->link().sps, kernel->delay()),
      d_kernel(kernel), d_training_key(pmt::intern(kernel->link().training_start_tag))
{
    message_port_register_out(d_status_port);
    message_port_register_in(pmt::mp("command"));
    set_msg_handler(pmt::mp("command"),
                    [this](const pmt::pmt_t& message) { handle_command(message); });
    add_command("reset", [this](const pmt::pmt_t&) { reset(); });
    add_command("set_adapt", [this](const pmt::pmt_t& value) {
        // GNU Radio's Qt buttons send whole numbers, and pmt::to_bool refuses those.
        set_adapt(pmt::is_integer(value) ? pmt::to_long(value) != 0 : pmt::to_bool(value));
    });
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
        const std::string name = pmt::is_symbol(key) ? pmt::symbol_to_string(key) : "not a name";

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

/// A correlator also fires on the echoes of a preamble, and gives each tag its strength.
template <class T>
bool symbol_block<T>::is_echo(const tag_t& tag) const
{
    constexpr uint64_t longest_echo = 8;
    return pmt::is_real(tag.value) && pmt::is_real(d_last_start.value) &&
           tag.offset - d_last_start.offset <= longest_echo * decimation() &&
           pmt::to_double(tag.value) < pmt::to_double(d_last_start.value);
}

template <class T>
int symbol_block<T>::work(int noutput_items, gr_vector_const_void_star& inputs,
                          gr_vector_void_star& outputs)
{
    d_training_starts.clear();
    for (const tag_t& tag : move_tags(noutput_items, outputs.size())) {
        const bool is_named = !d_kernel->link().training_start_tag.empty();
        if (is_named && pmt::eq(tag.key, d_training_key) && !is_echo(tag)) {
            d_training_starts.push_back(tag.offset - nitems_read(0));
            d_last_start = tag;
        }
    }

    const auto* reference = inputs.size() > 1 ? static_cast<const T*>(inputs[1]) : nullptr;
    const size_t produced =
        d_kernel->process(static_cast<const T*>(inputs[0]), size_t(noutput_items) * decimation(),
                          outputs, reference, d_training_starts);

    d_unreported += produced;
    for (const kernel::link_status& change : d_kernel->take_lock_changes())
        report(change);
    if (d_unreported >= symbols_between_reports)
        report(status());
    return produced;
}

template class symbol_block<float>;
template class symbol_block<gr_complex>;

} // namespace gr::adapteq
