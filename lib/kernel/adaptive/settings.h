// SPDX-License-Identifier: GPL-3.0-or-later
// The checks and the defaults of adaptive_settings.
#pragma once

#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>

#include "kernel/adaptive/engine.h"
#include "kernel/core/checks.h"

namespace gr::adapteq::kernel {

inline constexpr int max_recursive_taps = 1024;

inline const rule_traits& traits_of(const std::string& rule)
{
    std::string names = "one of";
    for (const rule_traits& traits : adaptive_rules()) {
        if (traits.name == rule)
            return traits;
        names += " " + traits.name;
    }
    throw std::invalid_argument("rule is " + rule + ", but must be " + names);
}

template <class T>
int delay_of(const adaptive_settings<T>& settings)
{
    return settings.delay.value_or((settings.num_taps - 1) / (2 * settings.link.sps));
}

template <class T>
int window_of(const adaptive_settings<T>& settings)
{
    return settings.window.value_or(traits_of(settings.rule).has_window ? 2 : 1);
}

/// The step that the user gave for this state, if any.
template <class T>
std::optional<double> given_step(const adaptive_settings<T>& settings, link_state state)
{
    if (state == link_state::training)
        return settings.step_size;
    if (settings.tracking_step_size || !settings.step_size)
        return settings.tracking_step_size;
    return *settings.step_size / 10;
}

template <class T>
void check_taps(const std::string& name, const std::vector<T>& taps,
                const adaptive_settings<T>& settings)
{
    const size_t expected = settings.num_taps + settings.num_feedback_taps;
    require(taps.size() == expected, "the length of " + name, taps.size(),
            "num_taps + num_feedback_taps, " + std::to_string(expected));
    require_finite(name, taps);
}

template <class T>
void check_rates(const adaptive_settings<T>& settings)
{
    const rule_traits& rule = traits_of(settings.rule);
    const double largest_step = rule.is_recursive ? 0.2 : 1e12;
    if (settings.step_size)
        require_range("step_size", *settings.step_size, 0.0, largest_step);
    if (settings.tracking_step_size)
        require_range("tracking_step_size", *settings.tracking_step_size, 0.0, largest_step);
    if (settings.kernel_size) {
        const double size = *settings.kernel_size;
        require(rule.has_kernel, "kernel_size", size, "left out for " + rule.name);
        if (!(rule.is_recursive && size == INFINITY))
            require_range("kernel_size", size, 1e-6, 1e6);
    }
}

template <class T>
const adaptive_settings<T>& checked(const adaptive_settings<T>& settings)
{
    const rule_traits& rule = traits_of(settings.rule);
    const int most_taps = rule.is_recursive ? max_recursive_taps : max_taps;
    require_range("num_taps", settings.num_taps, 1, most_taps);
    require_range("num_feedback_taps", settings.num_feedback_taps, 0, most_taps);
    require_range("sps", settings.link.sps, 1, max_sps);
    require_range("delay", delay_of(settings), 0, 2 * max_taps);
    if (settings.window) {
        require(rule.has_window, "window", *settings.window, "left out for " + rule.name);
        require_range("window", *settings.window, 2, max_window);
    }
    require(is_complex<T> || !settings.track_carrier.value_or(false), "track_carrier", "True",
            "left out for real samples");
    if (!settings.initial_taps.empty())
        check_taps("initial_taps", settings.initial_taps, settings);
    check_rates(settings);
    return settings;
}

} // namespace gr::adapteq::kernel
