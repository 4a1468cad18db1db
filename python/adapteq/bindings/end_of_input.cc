// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

namespace gr::adapteq::bindings {
namespace {

/// GNU Radio does not tell a Python block this, and its stop() comes too late to send messages.
std::optional<int> items_left(const std::shared_ptr<gr::block>& block, int port)
{
    buffer_reader& input = *block->detail()->input(port);
    const gr::thread::scoped_lock lock(*input.mutex());
    return input.done() ? std::optional(input.items_available()) : std::nullopt;
}

const registration end_of_input([](py::module_&) {
    kernels().def("items_left", &items_left, "The items of an input that has ended, or None.");
});

} // namespace
} // namespace gr::adapteq::bindings
