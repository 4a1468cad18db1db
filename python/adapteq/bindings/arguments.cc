// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include "kernel/core/checks.h"

#include <gnuradio/digital/constellation.h>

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
    const auto numbers = array<complex>::ensure(values);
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

namespace {

template <class T>
std::vector<T> points_of(const py::object& constellation)
{
    if (constellation.is_none())
        return kernel::default_constellation<T>();
    const py::module_ constellations = py::module_::import("gnuradio.adapteq.constellations");
    return values_of<T>("constellation", constellations.attr("points_of")(constellation));
}

std::optional<int> optional_count(const std::string& name, const py::object& value)
{
    if (value.is_none())
        return {};
    kernel::require(PyNumber_Check(value.ptr()), name, std::string(py::repr(value)).substr(0, 60),
                    "a whole number or None");
    return whole_number(name, double(py::float_(value)));
}

template <class T>
kernel::frame<T> frame_from(const py::object& given)
{
    if (!py::hasattr(given, "segments"))
        kernel::require(false, "frame", std::string(py::repr(given)).substr(0, 60),
                        "an adapteq.Frame");
    kernel::frame<T> frame{
        {}, optional_count("repeat_from", given.attr("repeat_from")), py::str(given.attr("name"))};
    for (const py::handle part : given.attr("segments")) {
        const std::string name = "segment " + std::to_string(frame.segments.size());
        if (py::hasattr(part, "symbols")) {
            frame.segments.push_back(
                kernel::known_segment<T>{values_of<T>(name, part.attr("symbols"))});
            continue;
        }
        kernel::data_segment<T> data{
            optional_count("the length of " + name, part.attr("length")),
            points_of<T>(part.attr("constellation")),
            values_of<T>("the scrambler of " + name, part.attr("scrambler"))};
        const std::string bits = "the bit_scrambler of " + name;
        for (const float value : values_of<float>(bits, part.attr("bit_scrambler")))
            data.bit_scrambler.push_back(whole_number("an item of " + bits, double(value)));
        frame.segments.push_back(std::move(data));
    }
    return frame;
}

/// GNU Radio keeps the factor for derived classes only.
struct normalised_constellation : digital::constellation {
    static float factor(const digital::constellation& of)
    {
        return of.*&normalised_constellation::d_scalefactor;
    }
};

const registration frames([](py::module_& module) {
    module.def("_normalising_factor", &normalised_constellation::factor, "constellation"_a,
               "What the object multiplied the points by that it was made from.");
    module.def(
        "check_frame",
        [](const py::object& frame) {
            kernel::check(link_from<complex>(1, py::none(), py::none(), "", true, frame));
        },
        "frame"_a, "Raise ValueError for a frame that no equalizer would accept.");
});

} // namespace

template <class T>
kernel::link_settings<T>
link_from(double sps, const py::object& constellation, const py::object& training_sequence,
          const std::string& training_start_tag, bool adapt_after_training, const py::object& frame)
{
    kernel::require(frame.is_none() || constellation.is_none(), "constellation", "given",
                    "left out with a frame");
    const py::object as_sent = py::module_::import("gnuradio.adapteq.frames").attr("as_sent");
    const py::array typed = to_array(values_of<T>("training_sequence", training_sequence));
    return {whole_number("sps", sps),
            points_of<T>(constellation),
            values_of<T>("training_sequence", as_sent(typed, py::make_tuple(constellation))),
            training_start_tag,
            adapt_after_training,
            frame.is_none() ? std::nullopt : std::optional(frame_from<T>(frame))};
}

template std::vector<float> values_of(const std::string&, const py::object&);
template std::vector<complex> values_of(const std::string&, const py::object&);
template kernel::link_settings<float> link_from(double, const py::object&, const py::object&,
                                                const std::string&, bool, const py::object&);
template kernel::link_settings<complex> link_from(double, const py::object&, const py::object&,
                                                  const std::string&, bool, const py::object&);

} // namespace gr::adapteq::bindings
