// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/dsp/alphabet.h"

#include "kernel/core/checks.h"

#include <algorithm>
#include <limits>

namespace gr::adapteq::kernel {
namespace {

std::optional<grid_axis> fit_axis(std::vector<float> levels, float tolerance)
{
    std::sort(levels.begin(), levels.end());
    const auto same = [=](float a, float b) { return std::abs(a - b) <= tolerance; };
    levels.erase(std::unique(levels.begin(), levels.end(), same), levels.end());

    grid_axis axis{levels.front(), 1, float(levels.size() - 1)};
    if (levels.size() > 1)
        axis.spacing = (levels.back() - levels.front()) / axis.last_index;
    for (size_t i = 0; i < levels.size(); ++i)
        if (!same(levels[i], axis.first + i * axis.spacing))
            return {};
    return axis;
}

template <class T>
std::optional<grid> fit_grid(const std::vector<T>& points, float tolerance)
{
    std::vector<float> real_parts, imag_parts;
    for (const T point : points) {
        real_parts.push_back(std::real(point));
        imag_parts.push_back(std::imag(point));
    }
    const auto real = fit_axis(real_parts, tolerance);
    const auto imag = fit_axis(imag_parts, tolerance);
    if (real && imag && (real->last_index + 1) * (imag->last_index + 1) == points.size())
        return grid{*real, *imag};
    return {};
}

} // namespace

template <class T>
alphabet<T>::alphabet(const std::vector<T>& points)
{
    require_range("the length of constellation", points.size(), 2, max_points);
    require_finite("constellation", points);
    d_points = points;

    float closest = std::numeric_limits<float>::max();
    for (size_t i = 0; i < points.size(); ++i) {
        d_mean += points[i] / float(points.size());
        d_power += power_of(points[i]) / points.size();
        for (size_t j = 0; j < i; ++j)
            closest = std::min(closest, power_of(points[i] - points[j]));
    }
    d_has_one_amplitude = std::all_of(points.begin(), points.end(), [&](T point) {
        return std::abs(power_of(point) - d_power) < 0.01f * d_power;
    });
    d_min_distance = std::sqrt(closest);
    require_range("the least distance between points of constellation", d_min_distance, 1e-6, 1e6);
    d_grid = fit_grid(points, 1e-5f * d_min_distance);
}

template class alphabet<float>;
template class alphabet<std::complex<float>>;

} // namespace gr::adapteq::kernel
