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

/// Returns the bits of `count` symbols, which `take(first, count, bits)` hands to the kernel.
template <class T, class Take>
py::object run(kernel::demapper_kernel<T>& self, size_t count, const std::vector<size_t>& starts,
               bool flushes, Take take)
{
    kernel::require(std::is_sorted(starts.begin(), starts.end()) &&
                        (starts.empty() || starts.back() < count),
                    "training_starts", "out of range", "ascending indices into the symbols");
    size_t written = 0;
    auto bits = filled<float>(self.most_bits(count), [&](float* output) {
        size_t done = 0;
        for (const size_t start : starts) {
            written += take(done, start - done, output + written);
            written += self.start(output + written);
            done = start;
        }
        written += take(done, count - done, output + written);
        written += flushes ? self.flush(output + written) : 0;
    });
    if (written < size_t(bits.size()) / 2)
        bits.resize({written}, false);
    return bits[py::slice(0, written, 1)];
}

template <class T>
py::object process(kernel::demapper_kernel<T>& self, const array<T>& symbols,
                   const std::optional<array<float>>& variance, const std::vector<size_t>& starts,
                   bool flushes)
{
    kernel::require(!variance || variance->size() == symbols.size(), "variance",
                    "of another length", "as long as symbols");
    return run(self, symbols.size(), starts, flushes, [&](size_t first, size_t count, float* bits) {
        return self.process(symbols.data() + first, variance ? variance->data() + first : nullptr,
                            count, bits);
    });
}

template <class T>
py::object select(kernel::demapper_kernel<T>& self, const array<float>& port,
                  const std::vector<size_t>& starts)
{
    const size_t width = port.ndim() > 1 ? port.shape(1) : 1;
    return run(self, port.shape(0), starts, false, [&](size_t first, size_t count, float* bits) {
        return self.select(port.data() + first * width, width, count, bits);
    });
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
        .def("select", &select<T>)
        .def("reset", &core::reset);
}

const registration real(bind_demapper<float>), complex_valued(bind_demapper<complex>);

} // namespace
} // namespace gr::adapteq::bindings
