// SPDX-License-Identifier: GPL-3.0-or-later
// What all bindings share: registration, and arguments as Python users write them.
#pragma once

#include <gnuradio/adapteq/kernel/symbol_kernel.h>

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

namespace gr::adapteq::bindings {
namespace py = pybind11;
using namespace py::literals;

using complex = std::complex<float>;

template <class T>
using array = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// Define one at namespace scope, and the module calls `bind` after it has bound the base classes.
struct registration {
    explicit registration(void (*bind)(py::module_&));
};

/// The scope of the kernels. Only the array API calls them, so they get no public name or stub.
py::module_ kernels();

/// "name_ff" or "name_cc".
template <class T>
std::string typed_name(const std::string& name)
{
    return name + (std::is_floating_point_v<T> ? "_ff" : "_cc");
}

/// Counts arrive as doubles, so that 1e9 or 2.5 gives a ValueError that names the argument.
int whole_number(const std::string& name, double value);
std::optional<int> whole_number(const std::string& name, std::optional<double> value);

/// Converts a sequence, an array or None (empty).
template <class T>
std::vector<T> values_of(const std::string& name, const py::object& values);

/// A constellation of None is the sample type's default.
template <class T>
kernel::link_settings<T> link_from(double sps, const py::object& constellation,
                                   const py::object& training_sequence,
                                   const std::string& training_start_tag, bool adapt_after_training,
                                   const py::object& frame);

template <class T>
py::array_t<T> to_array(const std::vector<T>& values)
{
    return py::array_t<T>(values.size(), values.data());
}

/// Returns `size` new items, which `fill` writes while other threads may run.
template <class T, class Fill>
py::array_t<T> filled(size_t size, Fill fill)
{
    py::array_t<T> items(size);
    T* const first = items.mutable_data();
    {
        const py::gil_scoped_release unlocked;
        fill(first);
    }
    return items;
}

/// Gives a block and its kernel the same constructor; `gather` turns arguments into settings.
template <class BlockClass, class KernelClass, class Settings, class... Arguments, class... Extra>
void def_constructors(BlockClass& block, KernelClass& kernel, Settings (*gather)(Arguments...),
                      const Extra&... extra)
{
    block.def(py::init([gather](Arguments... arguments) {
                  return BlockClass::type::make(gather(arguments...));
              }),
              extra...);
    kernel.def(py::init([gather](Arguments... arguments) {
                   return std::make_shared<typename KernelClass::type>(gather(arguments...));
               }),
               extra...);
}

} // namespace gr::adapteq::bindings
