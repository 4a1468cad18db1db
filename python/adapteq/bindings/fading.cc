// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/adapteq/fading_channel.h>

#include "kernel/core/checks.h"

namespace gr::adapteq::bindings {
namespace {

const char* const constructor_doc = R"(Watterson's channel: paths that fade independently.

sample_rate: in hertz.
delays: of the paths, in seconds; None is [0, 2e-3].
gains_db: their mean powers, which are scaled to add up to 1; None makes them equal.
doppler_spread: twice the sigma of the Gaussian spectrum, in hertz; None is 1.
seed: the same seed gives the same fading.
preset: a channel of ITU-R F.1487, such as "poor", in place of the paths and the spread.)";

kernel::fading_settings settings_from(double sample_rate,
                                      const std::optional<std::vector<double>>& delays,
                                      const std::optional<std::vector<double>>& gains_db,
                                      std::optional<double> doppler_spread, double seed,
                                      const std::optional<std::string>& preset)
{
    kernel::require(seed >= 0 && seed <= 0x1p53 && seed == std::floor(seed), "seed", seed,
                    "a whole number from 0 to 2**53");
    kernel::fading_settings settings;
    settings.sample_rate = sample_rate;
    settings.delays = delays.value_or(settings.delays);
    settings.gains_db = gains_db.value_or(std::vector<double>(settings.delays.size()));
    settings.doppler_spread = doppler_spread.value_or(settings.doppler_spread);
    settings.seed = seed;
    if (preset) {
        kernel::require(!delays && !gains_db && !doppler_spread, "preset", *preset,
                        "None when delays, gains_db or doppler_spread is given");
        settings.use_preset(*preset);
    }
    return settings;
}

template <class Class>
void def_controls(Class& bound)
{
    bound.def("delay", &Class::type::delay, "The samples, 0 to 7, by which all paths are late.");
    bound.def("reset", &Class::type::reset, "Forget past samples, and start the fading again.");
}

const registration fading([](py::module_& module) {
    py::class_<fading_channel_cc, sync_block, gr::block, basic_block,
               std::shared_ptr<fading_channel_cc>>
        block(module, "fading_channel_cc", "Watterson's fading channel.");
    py::class_<kernel::fading_filter, std::shared_ptr<kernel::fading_filter>> core(
        kernels(), "fading_filter_cc");
    def_constructors(block, core, &settings_from, "sample_rate"_a, "delays"_a = py::none(),
                     "gains_db"_a = py::none(), "doppler_spread"_a = py::none(), "seed"_a = 0,
                     "preset"_a = py::none(), constructor_doc);
    def_controls(block);
    def_controls(core);
    core.def("process", [](kernel::fading_filter& self, const array<complex>& samples) {
        return filled<complex>(samples.size(), [&](complex* output) {
            self.process(samples.data(), samples.size(), output);
        });
    });
});

} // namespace
} // namespace gr::adapteq::bindings
