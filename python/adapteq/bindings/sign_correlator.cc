// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/adapteq/kernel/sign_correlator.h>

#include "kernel/core/checks.h"

namespace gr::adapteq::bindings {
namespace {

template <class T>
void bind_correlator(py::module_& module, const char* name)
{
    using correlator = kernel::sign_correlator<T>;
    py::class_<correlator>(module, name, "Proposes where a sequence starts, from signs alone.")
        .def(py::init([](const py::object& sequence, int sps) {
                 return correlator(values_of<T>("sequence", sequence), sps);
             }),
             "sequence"_a, "sps"_a)
        .def(
            "find_peaks",
            [](const correlator& self, const array<T>& samples, size_t count, bool is_last) {
                const size_t size = samples.size();
                kernel::require(count <= size && self.span() <= size - count + 1, "count", count,
                                "so small that the whole sequence fits after each offset");
                const py::gil_scoped_release unlocked;
                const kernel::sign_peaks peaks = self.find_peaks(samples.data(), count, is_last);
                return std::make_pair(peaks.offsets, peaks.settled);
            },
            "samples"_a, "count"_a, "is_last"_a,
            "Return the peaks among the first count offsets, and where the next call must begin.");
}

const registration registered([](py::module_& module) {
    bind_correlator<float>(module, "_sign_correlator_f");
    bind_correlator<complex>(module, "_sign_correlator_c");
});

} // namespace
} // namespace gr::adapteq::bindings
