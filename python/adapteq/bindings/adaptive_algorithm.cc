// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/adapteq/adaptive_algorithm.h>

namespace gr::adapteq::bindings {
namespace {

using maybe = std::optional<double>;

void bind_algorithms(py::module_& module)
{
    py::class_<adaptive_algorithm, digital::adaptive_algorithm,
               std::shared_ptr<adaptive_algorithm>>(
        module, "adaptive_algorithm", "One of our rules for GNU Radio's own equalizers.");
    for (const kernel::rule_traits& rule : kernel::adaptive_rules())
        if (rule.has_kernel && !rule.is_recursive)
            module.def(
                ("adaptive_algorithm_" + rule.name).c_str(),
                [rule](digital::constellation_sptr constellation, maybe step_size,
                       maybe kernel_size) {
                    return adaptive_algorithm::make(rule.name, constellation, step_size,
                                                    kernel_size);
                },
                "constellation"_a = py::none(), "step_size"_a = py::none(),
                "kernel_size"_a = py::none(),
                "The rule for digital.linear_equalizer and digital.decision_feedback_equalizer.\n"
                "constellation is a digital.constellation (None is unit-power QPSK). Sizes that\n"
                "are left out tune themselves.");
}

const registration algorithms(bind_algorithms);

} // namespace
} // namespace gr::adapteq::bindings
