// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/adapteq/iterative_equalizer.h>

namespace gr::adapteq::bindings {
namespace {

const char* const constructor_doc = R"(An equalizer for fading, long and impulsive channels.

Output k is an unbiased estimate of symbol k - delay(); the second output is its error variance.

frame: a Frame, which says which symbols are known.
sps: samples a symbol, 1 to 4, from before or behind a matched filter.
channel_length: the most symbols that the response may span; None finds it.
num_inputs: sensors, which are combined coherently; up to 16.
iterations: passes over each stretch of symbols; None stops when a pass gains nothing.
constellation, training_sequence: in place of a frame.
training_start_tag: a frame starts at each such tag; if empty, at the first sample.
adapt_after_training: whether the channel is also learnt from the data.)";

template <class T>
kernel::iterative_settings<T>
settings_from(const py::object& frame, double sps, std::optional<double> channel_length,
              double num_inputs, std::optional<double> iterations, const py::object& constellation,
              const py::object& training_sequence, const std::string& training_start_tag,
              bool adapt_after_training)
{
    kernel::link_settings<T> link = link_from<T>(sps, constellation, training_sequence,
                                                 training_start_tag, adapt_after_training, frame);
    link.sensors = whole_number("num_inputs", num_inputs);
    return {link, whole_number("channel_length", channel_length),
            whole_number("iterations", iterations)};
}

template <class Class>
void def_channel(Class& bound)
{
    const auto channel = [](const typename Class::type& self) {
        const py::array taps = to_array(self.channel());
        const int sensors = self.link().sensors;
        return sensors > 1 ? taps.attr("reshape")(sensors, -1).cast<py::array>() : taps;
    };
    bound.def("channel", channel,
              "The response at the latest output, with a row for each of several sensors.\n\n"
              "It has sps taps a symbol, and runs from 63 symbols early to 256 late.");
}

template <class T>
void bind_iterative(py::module_& module)
{
    using block_type = iterative_equalizer<T>;
    using kernel_type = kernel::iterative_kernel<T>;
    py::class_<block_type, symbol_block<T>, std::shared_ptr<block_type>> block(
        module, typed_name<T>("iterative_equalizer").c_str(),
        "An iterative equalizer. Out: symbols; optional error variances; optional state.");
    py::class_<kernel_type, kernel::symbol_kernel<T>, std::shared_ptr<kernel_type>> kernel(
        kernels(), typed_name<T>("iterative_kernel").c_str());

    def_constructors(block, kernel, &settings_from<T>, "frame"_a = py::none(), "sps"_a = 1,
                     "channel_length"_a = py::none(), "num_inputs"_a = 1,
                     "iterations"_a = py::none(), "constellation"_a = py::none(),
                     "training_sequence"_a = py::none(), "training_start_tag"_a = "",
                     "adapt_after_training"_a = true, constructor_doc);
    def_channel(block);
    def_channel(kernel);
}

const registration real_equalizer(&bind_iterative<float>),
    complex_equalizer(&bind_iterative<complex>);

} // namespace
} // namespace gr::adapteq::bindings
