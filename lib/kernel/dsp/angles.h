// SPDX-License-Identifier: GPL-3.0-or-later
// A locked carrier needs only small angles, for which a short series beats the library.
#pragma once

#include "kernel/core/samples.h"

namespace gr::adapteq::kernel {

inline constexpr float small_angle = 0.125f;

template <class T>
T phasor(float angle)
{
    if (std::abs(angle) > small_angle)
        return from_parts<T>(std::cos(angle), std::sin(angle));
    const float square = angle * angle;
    return from_parts<T>(1 - square * (1 / 2.0f - square * (1 / 24.0f)),
                         angle - angle * square * (1 / 6.0f - square * (1 / 120.0f)));
}

template <class T>
float angle_of(T value)
{
    if (!(std::abs(std::imag(value)) < small_angle * std::real(value)))
        return std::arg(value);
    const float tangent = std::imag(value) / std::real(value), square = tangent * tangent;
    return tangent - tangent * square * (1 / 3.0f - square * (1 / 5.0f));
}

} // namespace gr::adapteq::kernel
