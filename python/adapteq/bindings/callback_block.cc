// SPDX-License-Identifier: GPL-3.0-or-later
// A delaying_block whose work is done in Python, which cannot see the end of a stream by itself.
#include "binding.h"

#include <gnuradio/adapteq/delaying_block.h>
#include <gnuradio/io_signature.h>

namespace gr::adapteq::bindings {
namespace {

using sizes = std::vector<int>;

class callback_block : public delaying_block
{
public:
    callback_block(const std::string& name, const sizes& inputs, const sizes& outputs,
                   int decimation, int delay, const std::string& start_tag, py::object worker)
        : delaying_block(name, io_signature::makev(inputs.size(), inputs.size(), inputs),
                         io_signature::makev(outputs.size(), outputs.size(), outputs), decimation,
                         delay, start_tag),
          d_worker(std::move(worker))
    {
    }

    ~callback_block() override
    {
        const py::gil_scoped_acquire locked;
        d_worker = {};
    }

    int work(int noutput_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override
    {
        const py::gil_scoped_acquire locked;
        d_worker.attr("work")(views_of(inputs, *input_signature(), noutput_items * decimation()),
                              views_of(outputs, *output_signature(), noutput_items), starts());
        return noutput_items;
    }

private:
    template <class Buffers>
    static py::list views_of(const Buffers& buffers, const io_signature& signature, size_t count)
    {
        py::list views;
        for (size_t port = 0; port < buffers.size(); ++port)
            views.append(py::memoryview::from_memory(
                buffers[port], py::ssize_t(count * signature.sizeof_stream_item(port))));
        return views;
    }

    void restart() override
    {
        const py::gil_scoped_acquire locked;
        d_worker.attr("restart")();
    }

    py::object d_worker;
};

const registration blocks([](py::module_& module) {
    py::reinterpret_borrow<py::class_<delaying_block>>(module.attr("delaying_block"))
        .def("set_length_tag", &delaying_block::set_length_tag, "key"_a,
             "Name the tags that give the lengths of packets; at first packet_len. Empty is none.");

    py::class_<callback_block, delaying_block, std::shared_ptr<callback_block>>(
        module, "callback_block",
        "Calls worker.work(inputs, outputs, starts) and worker.restart().")
        .def(py::init(&gnuradio::make_block_sptr<callback_block, const std::string&, const sizes&,
                                                 const sizes&, const int&, const int&,
                                                 const std::string&, const py::object&>),
             "name"_a, "input_sizes"_a, "output_sizes"_a, "decimation"_a, "delay"_a, "start_tag"_a,
             "worker"_a);
});

} // namespace
} // namespace gr::adapteq::bindings
