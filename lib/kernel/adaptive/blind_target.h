// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/alphabet.h"

namespace gr::adapteq::kernel {

/*!
 * The blind error of a constellation, scaled to act like a distance.
 *
 * With u = frame * y, each part p of u has the error p * (linear - cubic * p^2 - cross * q^2),
 * where q is the other part. That is the multi-modulus error, or for a constellation that has
 * no preferred axes the constant-modulus error.
 */
template <class T>
struct blind_target {
    struct axis {
        float linear, cubic;
    };

    explicit blind_target(const alphabet<T>& symbols)
    {
        const auto mean = [&](auto function) {
            std::complex<double> sum = 0;
            for (const T point : symbols.points())
                sum += function(std::complex<double>(point * frame));
            return sum / double(symbols.size());
        };
        const double power = symbols.power();
        if constexpr (is_complex<T>) {
            const auto second = mean([](auto s) { return s * s; });
            const auto fourth = mean([](auto s) { return s * s * s * s; });
            if (std::abs(second) > 0.5 * power) {
                frame = std::polar(1.0, -std::arg(second) / 2);
            } else if (std::abs(fourth) > 0.3 * power * power) {
                frame = std::polar(1.0, -std::arg(-fourth) / 4);
            } else {
                cross = power / (2 * mean([](auto s) { return std::pow(std::norm(s), 2); }).real());
                real = imag = {0.5f, cross};
                return;
            }
        }
        const auto fit = [&](auto part) -> axis {
            const double second = mean([&](auto s) { return std::pow(part(s), 2); }).real();
            const double fourth = mean([&](auto s) { return std::pow(part(s), 4); }).real();
            return second > 1e-3 * power ? axis{0.5f, float(second / (2 * fourth))} : axis{-1, 0};
        };
        real = fit([](auto s) { return s.real(); });
        imag = fit([](auto s) { return s.imag(); });
    }

    bool sees_phase() const { return cross == 0; }

    T frame = 1;
    axis real{}, imag{};
    float cross = 0;
};

} // namespace gr::adapteq::kernel
