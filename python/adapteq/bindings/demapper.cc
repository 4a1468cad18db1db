// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/adapteq/soft_demapper.h>

#include "kernel/core/checks.h"

namespace gr::adapteq::bindings {
namespace {

const char* const block_doc = R"(Soft bits of a frame's data, from equalized symbols.

In: symbols; optional variance of each. Without it, the level and the noise are learnt.
frame, constellation, training_sequence, training_start_tag: as the equalizer has them.
form: for floats 'nats' or 'fec' (scaled for gr-fec); for bytes 'signed' or 'hard'.
length_tag: the key of the tags that give the lengths of packets, in and out.
delay: without a start tag, the symbols ahead of the frame; None finds the preamble.)";

template <class T>
py::object process(kernel::demapper_kernel<T>& self, const array<T>& symbols,
                   const std::optional<array<float>>& variance, const std::vector<size_t>& starts,
                   bool flushes)
{
    const size_t count = symbols.size();
    kernel::require(!variance || size_t(variance->size()) == count, "variance", "of another length",
                    "as long as symbols");
    kernel::require(std::is_sorted(starts.begin(), starts.end()) &&
                        (starts.empty() || starts.back() < count),
                    "training_starts", "out of range", "ascending indices into symbols");
    size_t written = 0;
    auto bits = filled<float>(self.most_bits(count), [&](float* output) {
        for (size_t i = 0, done = 0; i <= starts.size(); ++i) {
            const size_t end = i < starts.size() ? starts[i] : count;
            written +=
                self.process(symbols.data() + done, variance ? variance->data() + done : nullptr,
                             end - done, output + written);
            done = end;
            written += i < starts.size() ? self.start(output + written)
                       : flushes         ? self.flush(output + written)
                                         : 0;
        }
    });
    if (written < size_t(bits.size()) / 2)
        bits.resize({written}, false);
    return bits[py::slice(0, written, 1)];
}

template <class T>
void def_block(py::module_& module, const std::string& output, const char* first_name,
               bit_form first, const char* second_name, bit_form second)
{
    using object = const py::object&;
    const auto make = [=](object frame, object constellation, object sequence,
                          const std::string& tag, const std::string& form,
                          const std::string& length_tag, std::optional<double> delay) {
        kernel::require(form == first_name || form == second_name, "form", form,
                        std::string(first_name) + " or " + second_name);
        return soft_demapper<T>::make({link_from<T>(1, constellation, sequence, tag, true, frame),
                                       form == first_name ? first : second, length_tag,
                                       whole_number("delay", delay)});
    };
    const py::none none;
    module.def(
        (std::string("soft_demapper_") + (kernel::is_complex<T> ? "c" : "f") + output).c_str(),
        make, "frame"_a = none, "constellation"_a = none, "training_sequence"_a = none,
        "training_start_tag"_a = "", "form"_a = first_name, "length_tag"_a = "packet_len",
        "delay"_a = none, block_doc);
}

template <class T>
void bind_demapper(py::module_& module)
{
    py::class_<soft_demapper<T>, gr::block, basic_block, std::shared_ptr<soft_demapper<T>>>(
        module, kernel::is_complex<T> ? "soft_demapper_c" : "soft_demapper_f",
        "The block that the soft_demapper functions make.");
    def_block<T>(module, "f", "nats", bit_form::nats, "fec", bit_form::fec);
    def_block<T>(module, "b", "signed", bit_form::signed_bytes, "hard", bit_form::hard);

    using core = kernel::demapper_kernel<T>;
    using object = const py::object&;
    py::class_<core>(kernels(), typed_name<T>("demapper").c_str())
        .def(py::init(
            [](object frame, object constellation, object sequence, const std::string& tag) {
                return std::make_unique<core>(
                    link_from<T>(1, constellation, sequence, tag, true, frame));
            }))
        .def("process", &process<T>)
        .def("reset", &core::reset)
        .def("bits_per_symbol", [](const core& self, size_t count) {
            return filled<uint8_t>(count, [&](uint8_t* out) { self.bits_per_symbol(count, out); });
        });
}

const registration real(bind_demapper<float>), complex_valued(bind_demapper<complex>);

} // namespace
} // namespace gr::adapteq::bindings
