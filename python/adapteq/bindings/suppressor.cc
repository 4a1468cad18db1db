// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/adapteq/impulse_suppressor.h>

namespace gr::adapteq::bindings {
namespace {

template <class T>
py::tuple repair(kernel::impulse_repairer<T>& self, const array<T>& samples)
{
    py::array_t<bool> marks(samples.size());
    auto* mark_bytes = reinterpret_cast<uint8_t*>(marks.mutable_data());
    const auto repaired = filled<T>(samples.size(), [&](T* output) {
        self.process(samples.data(), samples.size(), output, mark_bytes);
    });
    return py::make_tuple(repaired, marks);
}

template <class T>
void bind_suppressor(py::module_& module)
{
    using block = impulse_suppressor<T>;
    py::class_<block, delaying_block, std::shared_ptr<block>>(
        module, typed_name<T>("impulse_suppressor").c_str(),
        "Repairs samples hit by impulses; it belongs ahead of the matched filter.\n"
        "Output k is input k - delay(). An optional byte output marks repaired samples.")
        .def(py::init(&block::make));

    using repairer = kernel::impulse_repairer<T>;
    py::class_<repairer>(kernels(), typed_name<T>("impulse_repairer").c_str())
        .def(py::init())
        .def("process", &repair<T>, "samples"_a, "Return the next outputs and their marks.")
        .def_static("delay", &repairer::delay, "Output k is input k - delay().")
        .def("reset", &repairer::reset, "Start a new stream.");
}

const registration real(bind_suppressor<float>), complex_valued(bind_suppressor<complex>);

} // namespace
} // namespace gr::adapteq::bindings
