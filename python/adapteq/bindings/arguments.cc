// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include "kernel/checks.h"

#include <climits>

namespace gr::adapteq::bindings {

int whole_number(const std::string& name, double value)
{
    kernel::require(value == std::floor(value) && std::abs(value) <= INT_MAX, name, value,
                    "a whole number below 2^31");
    return int(value);
}

std::optional<int> whole_number(const std::string& name, std::optional<double> value)
{
    return value ? std::optional(whole_number(name, *value)) : std::nullopt;
}

template <class T>
std::vector<T> values_of(const std::string& name, const py::object& values)
{
    if (values.is_none())
        return {};
    const auto numbers =
        array<complex>::ensure(py::hasattr(values, "points") ? values.attr("points")() : values);
    if (!numbers || numbers.ndim() != 1)
        kernel::require(false, name, std::string(py::repr(values)).substr(0, 60),
                        "a flat sequence of numbers");

    std::vector<T> converted;
    converted.reserve(numbers.size());
    for (const complex* number = numbers.data(); number < numbers.data() + numbers.size();
         ++number) {
        // Real constellations built from exp(j pi k) carry rounding in their imaginary parts.
        if (!kernel::is_complex<T> && std::abs(number->imag()) > 1e-6f * std::abs(number->real()))
            kernel::require(false, "an item of " + name, *number, "real for real samples");
        converted.push_back(kernel::from_parts<T>(number->real(), number->imag()));
    }
    return converted;
}

template <class T>
kernel::link_settings<T> link_from(double sps, const py::object& constellation,
                                   const py::object& training_sequence,
                                   const std::string& training_start_tag, bool adapt_after_training)
{
    return {whole_number("sps", sps),
            constellation.is_none() ? kernel::default_constellation<T>()
                                    : values_of<T>("constellation", constellation),
            values_of<T>("training_sequence", training_sequence), training_start_tag,
            adapt_after_training};
}

template std::vector<float> values_of(const std::string&, const py::object&);
template std::vector<complex> values_of(const std::string&, const py::object&);
template kernel::link_settings<float> link_from(double, const py::object&, const py::object&,
                                                const std::string&, bool);
template kernel::link_settings<complex> link_from(double, const py::object&, const py::object&,
                                                  const std::string&, bool);

} // namespace gr::adapteq::bindings
