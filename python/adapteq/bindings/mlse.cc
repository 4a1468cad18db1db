// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/adapteq/mlse_equalizer.h>

namespace gr::adapteq::bindings {
namespace {

const char* const constructor_doc = R"(A sequence detector that learns the channel and the noise.

It takes one sample a symbol. Output k is the decision on symbol k - delay().

channel_length: the taps of the channel; where they lie is found from the training.
constellation: points, or a digital.constellation. A point's bits are its index.
training_sequence: known symbols, at least 4 for each tap. They come out as given.
training_start_tag: training starts at each such tag; if empty, at the first sample.
adapt_after_training: whether the channel and the noise are followed after the training.
max_states: the most survivors; a longer channel feeds its last taps back.
frame: a Frame, in place of constellation and training_sequence.)";

template <class T>
kernel::mlse_settings<T>
settings_from(double channel_length, const py::object& constellation,
              const py::object& training_sequence, const std::string& training_start_tag,
              bool adapt_after_training, double max_states, double sps, const py::object& frame)
{
    return {link_from<T>(sps, constellation, training_sequence, training_start_tag,
                         adapt_after_training, frame),
            whole_number("channel_length", channel_length), whole_number("max_states", max_states)};
}

template <class Class>
void def_queries(Class& bound)
{
    using type = typename Class::type;
    bound.def(
        "channel", [](const type& self) { return to_array(self.channel()); },
        "The channel's taps, earliest first; zeros before training.");
    bound.def(
        "noise",
        [](const type& self) {
            const kernel::noise_summary noise = self.noise();
            return py::dict(
                "background_power"_a = noise.background_power,
                "degrees_of_freedom"_a = noise.degrees_of_freedom,
                "impulse_rate"_a = noise.impulse_rate, "burst_length"_a = noise.burst_length,
                "predictor_order"_a = noise.predictor_order, "level_varies"_a = noise.level_varies);
        },
        "What has been learnt of the noise.");
}

template <class T>
void bind_mlse(py::module_& module)
{
    using block_type = mlse_equalizer<T>;
    using kernel_type = kernel::mlse_kernel<T>;
    py::class_<block_type, symbol_block<T>, std::shared_ptr<block_type>> block(
        module, typed_name<T>("mlse_equalizer").c_str(),
        "A sequence detector. Out: symbols; optional soft bits; optional state.");
    py::class_<kernel_type, kernel::symbol_kernel<T>, std::shared_ptr<kernel_type>> kernel(
        kernels(), typed_name<T>("mlse_kernel").c_str());

    const kernel::mlse_settings<T> defaults;
    def_constructors(block, kernel, &settings_from<T>, "channel_length"_a = defaults.channel_length,
                     "constellation"_a = py::none(), "training_sequence"_a = py::none(),
                     "training_start_tag"_a = "", "adapt_after_training"_a = true,
                     "max_states"_a = defaults.max_states, "sps"_a = 1, "frame"_a = py::none(),
                     constructor_doc);
    def_queries(block);
    def_queries(kernel);
}

const registration real_detector(&bind_mlse<float>), complex_detector(&bind_mlse<complex>);

} // namespace
} // namespace gr::adapteq::bindings
