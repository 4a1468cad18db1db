// SPDX-License-Identifier: GPL-3.0-or-later
// For every rule: RULE_equalizer_ff and _cc, and the kernels behind Equalizer("RULE").
#include "binding.h"

#include <gnuradio/adapteq/adaptive_equalizer.h>

namespace gr::adapteq::bindings {
namespace {

using maybe = std::optional<double>;

constexpr const char* arguments_doc = R"(An adaptive equalizer with the rule in its name.

Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
It trains on a reference, else on training_sequence, else it starts blind.

num_taps: forward taps, one a sample; 1 to 4096 (1024 for rmc).
sps: samples a symbol; 1 to 64.
constellation: points or a digital.constellation; None is [-1, 1] or unit-power QPSK.
training_sequence: the symbols with which the stream, or each tagged burst, begins.
training_start_tag: the key of the tags that start training; empty for the first sample.
delay: in symbols; None centres the taps.
step_size, kernel_size: those of the published rule; None tunes them from the signal.
adapt_after_training: whether to go on learning from decisions.
initial_taps: newest sample first, then the feedback taps; None for zeros.
tracking_step_size: the step on decisions; None is a tenth of step_size.
num_feedback_taps: taps on past decisions.
track_carrier: for complex samples; None is on unless step_size is given.
window: the errors in each update of smzep and smee; None is 2, and at most 64.
frame: a Frame, in place of constellation and training_sequence.)";

template <class T, class Class>
void def_controls(Class& target)
{
    using self = typename Class::type;
    target
        .def(
            "taps", [](const self& equalizer) { return to_array(equalizer.taps()); },
            "The taps for the next output: newest sample first, then the feedback taps.")
        .def(
            "set_taps",
            [](self& equalizer, const py::object& taps) {
                equalizer.set_taps(values_of<T>("taps", taps));
            },
            "taps"_a, "Replace the taps with as many others.")
        .def("set_step_size", &self::set_step_size, "step_size"_a, "None tunes it.")
        .def("set_tracking_step_size", &self::set_tracking_step_size, "tracking_step_size"_a,
             "None is a tenth of step_size.")
        .def("set_kernel_size", &self::set_kernel_size, "kernel_size"_a, "None tunes it.");
}

/// Defines `name` as a function from the arguments to make(settings).
template <class T, class Make>
void def_factory(py::module_ module, const std::string& name, const kernel::rule_traits& rule,
                 Make make)
{
    using object = const py::object&;
    const auto with_kernel =
        [rule, make](double num_taps, double sps, object constellation, object sequence,
                     const std::string& tag, maybe delay, maybe step_size, maybe kernel_size,
                     bool adapt, object initial_taps, maybe tracking_step_size,
                     double num_feedback_taps, std::optional<bool> track_carrier, maybe window,
                     object frame) {
            return make(kernel::adaptive_settings<T>{
                rule.name, link_from<T>(sps, constellation, sequence, tag, adapt, frame),
                whole_number("num_taps", num_taps), whole_number("delay", delay), step_size,
                kernel_size, values_of<T>("initial_taps", initial_taps), tracking_step_size,
                whole_number("num_feedback_taps", num_feedback_taps), track_carrier,
                whole_number("window", window)});
        };
    const auto without_kernel =
        [with_kernel](double num_taps, double sps, object constellation, object sequence,
                      const std::string& tag, maybe delay, maybe step_size, bool adapt,
                      object initial_taps, maybe tracking_step_size, double num_feedback_taps,
                      std::optional<bool> track_carrier, maybe window, object frame) {
            return with_kernel(num_taps, sps, constellation, sequence, tag, delay, step_size, {},
                               adapt, initial_taps, tracking_step_size, num_feedback_taps,
                               track_carrier, window, frame);
        };
    const auto define = [&](const auto& function, const auto&... kernel_size) {
        const py::none none;
        module.def(typed_name<T>(rule.name + name).c_str(), function, "num_taps"_a = 11,
                   "sps"_a = 1, "constellation"_a = none, "training_sequence"_a = py::tuple(),
                   "training_start_tag"_a = "", "delay"_a = none, "step_size"_a = none,
                   kernel_size..., "adapt_after_training"_a = true, "initial_taps"_a = none,
                   "tracking_step_size"_a = none, "num_feedback_taps"_a = 0,
                   "track_carrier"_a = none, "window"_a = none, "frame"_a = none, arguments_doc);
    };
    if (rule.has_kernel)
        define(with_kernel, "kernel_size"_a = py::none());
    else
        define(without_kernel);
}

template <class T>
void bind(py::module_& module)
{
    using block = adaptive_equalizer<T>;
    using core = kernel::adaptive_equalizer<T>;
    py::class_<block, symbol_block<T>, std::shared_ptr<block>> block_class(
        module, typed_name<T>("adaptive_equalizer").c_str(),
        "The block that smzep_equalizer, smee_equalizer, lms_equalizer and rmc_equalizer make.");
    py::class_<core, kernel::symbol_kernel<T>, std::shared_ptr<core>> kernel_class(
        kernels(), typed_name<T>("adaptive_kernel").c_str());
    def_controls<T>(block_class);
    def_controls<T>(kernel_class);

    for (const kernel::rule_traits& rule : kernel::adaptive_rules()) {
        def_factory<T>(module, "_equalizer", rule, &block::make);
        def_factory<T>(kernels(), "_kernel", rule,
                       [](const auto& settings) { return std::make_shared<core>(settings); });
    }
}

const registration real(bind<float>), complex_valued(bind<complex>);

} // namespace
} // namespace gr::adapteq::bindings
