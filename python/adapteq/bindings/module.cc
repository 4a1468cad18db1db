// SPDX-License-Identifier: GPL-3.0-or-later
// The extension module, with the base classes that the other bindings derive from.
#include "binding.h"

#include <gnuradio/adapteq/kernel/simd.h>
#include <gnuradio/adapteq/symbol_block.h>

#include "kernel/core/checks.h"

namespace gr::adapteq::bindings {
namespace {

std::vector<void (*)(py::module_&)>& registered()
{
    static std::vector<void (*)(py::module_&)> binders;
    return binders;
}

template <class T>
py::array allocate(const kernel::output_port& port, size_t symbols)
{
    using kind = kernel::output_port::kind;
    const py::dtype dtype = port.type == kind::sample ? py::dtype::of<T>()
                            : port.type == kind::real ? py::dtype::of<float>()
                                                      : py::dtype::of<uint16_t>();
    std::vector<size_t> shape{symbols};
    if (port.width > 1 || port.name == "taps")
        shape.push_back(port.width);
    return py::array(dtype, shape);
}

template <class T>
py::dict process(kernel::symbol_kernel<T>& self, const array<T>& samples,
                 const std::optional<array<T>>& reference,
                 const std::vector<size_t>& training_starts, const std::vector<std::string>& wanted,
                 const std::optional<py::array>& out)
{
    const size_t count = samples.size() / self.link().sensors;
    if (reference && size_t(reference->size()) != count)
        kernel::require(false, "the length of reference", reference->size(),
                        "that of the samples, " + std::to_string(count));

    const size_t most = (count + self.link().sps - 1) / self.link().sps;
    if (out && !(array<T>::check_(*out) && out->writeable() && size_t(out->size()) >= most))
        throw std::invalid_argument("out must be a writable, contiguous array of the samples' type "
                                    "with room for " +
                                    std::to_string(most) + " symbols");
    py::dict arrays;
    std::vector<void*> buffers;
    for (const auto& port : self.ports()) {
        buffers.push_back(nullptr);
        if (buffers.size() == 1 || std::count(wanted.begin(), wanted.end(), port.name)) {
            py::array buffer = out && buffers.size() == 1 ? *out : allocate<T>(port, most);
            buffers.back() = buffer.mutable_data();
            arrays[port.name.c_str()] = buffer;
        }
    }

    size_t produced;
    {
        const py::gil_scoped_release unlocked;
        produced = self.process(samples.data(), count, buffers,
                                reference ? reference->data() : nullptr, training_starts);
    }
    if (produced < most || out)
        for (const auto& [name, buffer] : arrays)
            arrays[name] = buffer[py::slice(0, produced, 1)];
    return arrays;
}

/// The usual call without its checks and conversions, which would double the cost of a short one.
template <class T>
py::object process_if_plain(kernel::symbol_kernel<T>& self, py::handle samples,
                            py::handle reference)
{
    const auto is_plain = [](py::handle values) {
        return array<T>::check_(values) && py::reinterpret_borrow<py::array>(values).ndim() == 1;
    };
    if (!is_plain(samples) || !(reference.is_none() || is_plain(reference)))
        return py::none();
    const auto input = py::reinterpret_borrow<array<T>>(samples);
    const auto known = py::reinterpret_borrow<array<T>>(reference.is_none() ? samples : reference);
    const size_t count = input.shape(0), sps = self.link().sps;
    if (count % sps != 0 || self.link().sensors > 1 || known.shape(0) != input.shape(0))
        return py::none();

    return filled<T>(count / sps, [&](T* symbols) {
        self.process(input.data(), count, {symbols}, reference.is_none() ? nullptr : known.data());
    });
}

template <class Class>
Class def_shared(Class bound)
{
    using equalizer = typename Class::type;
    const auto status = [](const equalizer& self) {
        py::dict fields;
        self.status().for_each_field(
            [&](const char* name, const auto& value) { fields[name] = value; });
        return fields;
    };
    return bound
        .def("status", status, "The outputs so far, the lock, the running error in dB and more.")
        .def("reset", &equalizer::reset,
             "Forget the stream and all that was learnt. Settings stay.")
        .def("set_adapt", &equalizer::set_adapt, "adapt"_a,
             "Switch adaptation on or off from the next output.");
}

template <class T>
void bind_symbol_bases(py::module_& module)
{
    using block = symbol_block<T>;
    def_shared(py::class_<block, delaying_block, std::shared_ptr<block>>(
        module, typed_name<T>("symbol_block").c_str(), "What all equalizer blocks share."));

    using base = kernel::symbol_kernel<T>;
    const auto output_names = [](const base& self) {
        std::vector<std::string> names;
        for (const auto& port : self.ports())
            names.push_back(port.name);
        return names;
    };
    def_shared(
        py::class_<base, std::shared_ptr<base>>(kernels(), typed_name<T>("symbol_kernel").c_str()))
        .def("process", &process<T>, "samples"_a, "reference"_a, "training_starts"_a, "outputs"_a,
             "out"_a = py::none())
        .def("process_if_plain", &process_if_plain<T>)
        .def("output_names", output_names, "The outputs, in the order of the block's ports.")
        .def(
            "sps", [](const base& self) { return self.link().sps; }, "Samples a symbol.")
        .def("delay", &base::delay, "Output k estimates symbol k - delay().");
}

} // namespace

py::module_ kernels()
{
    return py::reinterpret_borrow<py::module_>(PyImport_AddModule("gnuradio.adapteq._kernels"));
}

registration::registration(void (*bind)(py::module_&)) { registered().push_back(bind); }

PYBIND11_MODULE(_native, module)
{
    // Their classes are bases of ours.
    py::module_::import("gnuradio.gr");
    py::module_::import("gnuradio.digital");

    module.def("_kernels", []() -> py::object { return kernels(); });
    module.def("simd_targets", &kernel::simd_targets,
               "The instruction sets that this build and this CPU share, best first.");
    module.def("use_simd_target", &kernel::use_simd_target, "name"_a = "",
               "Make every kernel use one of simd_targets(), or the best if the name is empty.");

    py::class_<delaying_block, sync_decimator, sync_block, gr::block, basic_block,
               std::shared_ptr<delaying_block>>(module, "delaying_block",
                                                "A block that moves tags with its delay.")
        .def("delay", &delaying_block::delay, "The delay, in output items.");
    bind_symbol_bases<float>(module);
    bind_symbol_bases<complex>(module);

    for (const auto bind : registered())
        bind(module);
}

} // namespace gr::adapteq::bindings
