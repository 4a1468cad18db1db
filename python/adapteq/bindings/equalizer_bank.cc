// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/adapteq/kernel/equalizer_bank.h>

namespace gr::adapteq::bindings {
namespace {

void bind_bank(py::module_& module)
{
    using bank = kernel::equalizer_bank;
    py::class_<bank>(module, "equalizer_bank", "Many streams, one to a vector lane; see Equalizer.")
        .def(py::init([](const kernel::adaptive_equalizer<float>& model, size_t num_streams) {
                 return std::make_unique<bank>(model.settings(), num_streams);
             }),
             "model"_a, "num_streams"_a)
        .def_static(
            "suits",
            [](const kernel::adaptive_equalizer<float>& model) {
                return bank::suits(model.settings());
            },
            "model"_a, "Whether a bank can run copies of this equalizer.")
        .def(
            "process",
            [](bank& self, const array<float>& samples, const array<float>& reference,
               bool with_errors, const std::optional<py::array>& out) {
                const size_t count = samples.size() / self.num_streams();
                if (samples.ndim() != 2 || size_t(samples.shape(0)) != self.num_streams() ||
                    reference.size() != samples.size())
                    throw std::invalid_argument("samples and reference need one row a stream");
                array<float> symbols = out ? array<float>(checked_out<float>(*out, samples.size()))
                                           : array<float>({self.num_streams(), count});
                array<float> errors({self.num_streams(), with_errors ? count : 0});
                float* const error_data = with_errors ? errors.mutable_data() : nullptr;
                float* const symbol_data = symbols.mutable_data();
                {
                    const py::gil_scoped_release unlocked;
                    self.process(samples.data(), reference.data(), count, symbol_data, error_data);
                }
                return py::make_tuple(symbols, errors);
            },
            "samples"_a, "reference"_a, "with_errors"_a, "out"_a,
            "Return the symbols and the errors.")
        .def(
            "taps", [](const bank& self) { return to_array(self.taps()); },
            "The taps of each stream in turn.")
        .def("divergences", &bank::divergences, "How often each stream's taps have been reset.");
}

const registration banks(bind_bank);

} // namespace
} // namespace gr::adapteq::bindings
