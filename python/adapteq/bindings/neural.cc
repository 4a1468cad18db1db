// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/adapteq/neural_equalizer.h>

#include <system_error>

namespace gr::adapteq::bindings {
namespace {

/// Takes a str, a pathlib.Path or None (empty).
std::string path_of(const py::object& path)
{
    if (path.is_none())
        return "";
    return py::module_::import("os").attr("fsencode")(path).cast<std::string>();
}

template <class T>
kernel::neural_settings<T>
gather(double num_taps, double hidden_units, double loss_order, const py::object& constellation,
       const py::object& training_sequence, const std::string& training_start_tag,
       std::optional<double> delay, double sps, const std::string& loss,
       std::optional<float> step_size, bool adapt_after_training, const py::object& weights_file,
       const py::object& save_file, const py::object& frame)
{
    return {link_from<T>(sps, constellation, training_sequence, training_start_tag,
                         adapt_after_training, frame),
            whole_number("num_taps", num_taps),
            whole_number("hidden_units", hidden_units),
            loss,
            whole_number("loss_order", loss_order),
            whole_number("delay", delay),
            step_size,
            path_of(weights_file),
            path_of(save_file)};
}

template <class Class>
void def_methods(Class& bound)
{
    using type = typename Class::type;
    bound
        .def("set_step_size", &type::set_step_size, "step_size"_a,
             "Set the network's step size; None lets it fall as training goes on.")
        .def("symbols_learnt", &type::symbols_learnt,
             "The training symbols learnt from since the link was new.")
        .def(
            "save_weights",
            [](const type& self, const py::object& path) {
                try {
                    self.save_weights(path_of(path));
                } catch (const std::system_error& failure) {
                    PyErr_SetObject(PyExc_OSError,
                                    py::make_tuple(failure.code().value(), failure.what()).ptr());
                    throw py::error_already_set();
                }
            },
            "path"_a = py::none(), "Write the weights as JSON, by default to save_file.")
        .def(
            "load_weights",
            [](type& self, const py::object& path) { self.load_weights(path_of(path)); }, "path"_a,
            "Read the weights of an equalizer with the same shape, delay and constellation.");
}

template <class T>
void bind_neural(py::module_& module)
{
    using block_type = neural_equalizer<T>;
    using kernel_type = kernel::neural_kernel<T>;
    py::class_<block_type, symbol_block<T>, std::shared_ptr<block_type>> block(
        module, typed_name<T>("neural_equalizer").c_str(),
        "An online multilayer perceptron for nonlinear channels.\n\n"
        "In: samples; optional reference symbols. "
        "Out: decided symbols; optional soft bits, ln P(1) / P(0); optional state.");
    py::class_<kernel_type, kernel::symbol_kernel<T>, std::shared_ptr<kernel_type>> kernel(
        kernels(), typed_name<T>("neural_kernel").c_str());
    def_constructors(block, kernel, &gather<T>, "num_taps"_a = 11, "hidden_units"_a = 32,
                     "loss_order"_a = 1, "constellation"_a = py::none(),
                     "training_sequence"_a = py::none(), "training_start_tag"_a = "",
                     "delay"_a = py::none(), "sps"_a = 1, "loss"_a = "nce",
                     "step_size"_a = py::none(), "adapt_after_training"_a = true,
                     "weights_file"_a = "", "save_file"_a = "", "frame"_a = py::none());
    def_methods(block);
    def_methods(kernel);
}

const registration real(bind_neural<float>), complex_valued(bind_neural<complex>);

} // namespace
} // namespace gr::adapteq::bindings
