// SPDX-License-Identifier: GPL-3.0-or-later
// The noise source and the channel.
#include "binding.h"

#include <gnuradio/adapteq/fir_channel.h>
#include <gnuradio/adapteq/impulsive_noise_source.h>

#include "kernel/core/checks.h"

namespace gr::adapteq::bindings {
namespace {

using kernel::noise_settings;

template <class Block>
using sync_block_class =
    py::class_<Block, sync_block, gr::block, basic_block, std::shared_ptr<Block>>;

uint64_t seed_from(const py::object& seed)
{
    const bool whole = PyNumber_Check(seed.ptr()) && !PyComplex_Check(seed.ptr()) &&
                       seed >= py::int_(0) && seed <= py::int_(UINT64_MAX) &&
                       seed.equal(py::int_(seed));
    kernel::require(whole, "seed", std::string(py::repr(seed)),
                    "a whole number from 0 to 2^64 - 1");
    return py::int_(seed).cast<uint64_t>();
}

noise_settings gather_noise(double impulse_rate, double impulse_variance,
                            double background_variance, const py::object& seed, double burst_length,
                            const std::string& model, double alpha, double scale)
{
    return {impulse_rate,
            impulse_variance,
            background_variance,
            seed_from(seed),
            burst_length,
            model,
            alpha,
            scale};
}

/// `generator_of` leads from the bound class to its noise_generator.
template <class Class, class Accessor>
void def_noise_controls(Class& bound, Accessor generator_of)
{
    using owner = typename Class::type;
    const std::pair<const char*, double noise_settings::*> numbers[] = {
        {"impulse_rate", &noise_settings::impulse_rate},
        {"impulse_variance", &noise_settings::impulse_variance},
        {"background_variance", &noise_settings::background_variance},
        {"burst_length", &noise_settings::burst_length},
        {"alpha", &noise_settings::alpha},
        {"scale", &noise_settings::scale}};
    for (const auto& number : numbers) {
        bound.def(
            number.first, [=](owner& self) { return generator_of(self).settings().*number.second; },
            "The setting's present value.");
        bound.def(("set_" + std::string(number.first)).c_str(),
                  [=](owner& self, double value) { generator_of(self).set(number.second, value); },
                  py::arg(number.first), "Change the setting from the next sample.");
    }
    bound.def(
        "reset", [=](owner& self) { generator_of(self).reset(); }, "Start the same noise again.");
}

template <class T>
py::array_t<T> generate(kernel::noise_generator<T>& self, double count)
{
    const int size = whole_number("count", count);
    kernel::require(size >= 0, "count", size, "0 or more");
    return filled<T>(size, [&](T* output) { self.generate(output, size); });
}

template <class T>
void bind_noise(py::module_& module)
{
    using source = impulsive_noise_source<T>;
    using generator = kernel::noise_generator<T>;
    const std::string suffix = kernel::is_complex<T> ? "_c" : "_f";
    sync_block_class<source> block(
        module, ("impulsive_noise_source" + suffix).c_str(),
        "Impulses over a Gaussian background. `model` is 'bernoulli_gaussian', 'middleton_a' or\n"
        "'alpha_stable'; the last takes `alpha` and `scale` in place of the rate and variance.");
    py::class_<generator, std::shared_ptr<generator>> core(kernels(),
                                                           ("noise_generator" + suffix).c_str());

    const noise_settings usual;
    def_constructors(block, core, &gather_noise, "impulse_rate"_a = usual.impulse_rate,
                     "impulse_variance"_a = usual.impulse_variance,
                     "background_variance"_a = usual.background_variance, "seed"_a = usual.seed,
                     "burst_length"_a = usual.burst_length, "model"_a = usual.model,
                     "alpha"_a = usual.alpha, "scale"_a = usual.scale);
    def_noise_controls(block, [](source& self) -> generator& { return self.generator(); });
    def_noise_controls(core, [](generator& self) -> generator& { return self; });
    core.def("generate", &generate<T>, "count"_a, "Return the next samples.");
}

template <class T>
std::vector<T> gather_taps(const py::object& taps)
{
    return values_of<T>("taps", taps);
}

template <class T, class Class>
void def_channel_controls(Class& bound)
{
    using owner = typename Class::type;
    bound.def(
        "taps", [](const owner& self) { return to_array(self.taps()); },
        "The taps, newest sample first.");
    bound.def(
        "set_taps",
        [](owner& self, const py::object& taps) { self.set_taps(gather_taps<T>(taps)); }, "taps"_a,
        "Change the taps, or their number, from the next output.");
    bound.def("reset", &owner::reset, "Forget past samples.");
}

template <class T>
py::array_t<T> filter(kernel::channel_filter<T>& self, const array<T>& samples)
{
    return filled<T>(samples.size(),
                     [&](T* output) { self.process(samples.data(), samples.size(), output); });
}

template <class T>
void bind_channel(py::module_& module)
{
    using channel_filter = kernel::channel_filter<T>;
    sync_block_class<fir_channel<T>> block(
        module, typed_name<T>("fir_channel").c_str(),
        "A multipath channel: as many samples out as in, and tags stay where they are.");
    py::class_<channel_filter, std::shared_ptr<channel_filter>> core(
        kernels(), typed_name<T>("channel_filter").c_str());
    def_constructors(block, core, &gather_taps<T>, "taps"_a = py::make_tuple(0.26, 0.93, 0.26));
    def_channel_controls<T>(block);
    def_channel_controls<T>(core);
    core.def("process", &filter<T>, "samples"_a, "Return the next outputs.");
}

const registration impairments([](py::module_& module) {
    bind_noise<float>(module);
    bind_noise<complex>(module);
    bind_channel<float>(module);
    bind_channel<complex>(module);
});

} // namespace
} // namespace gr::adapteq::bindings
