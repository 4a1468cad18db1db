// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/alphabet.h"
#include "kernel/dsp/angles.h"

#include <algorithm>

namespace gr::adapteq::kernel {

/*!
 * How to judge errors against a constellation.
 *
 * A symbol's *misfit* is its error's squared share of the way to a wrong decision, at most 1,
 * over what chance would give. So its mean is 0 on a perfect link, and about 1 on noise.
 * For PSK the error is taken along and across the point: else a spinning ring would seem to fit.
 */
template <class T>
struct gauge {
    explicit gauge(const alphabet<T>& symbols)
        : points(&symbols), radius(symbols.min_distance() / 2),
          is_polar(is_complex<T> && symbols.has_one_amplitude())
    {
        T square = 0;
        for (const T point : symbols.points()) {
            peak = std::max(peak, std::abs(point));
            modulus += power_of(power_of(point)) / (symbols.power() * symbols.size());
            fourth += point * point * point * point / float(symbols.size());
            square += point * point / float(symbols.size());
        }
        is_line = std::abs(square) > 0.9f * symbols.power();
        for (const int order : {2, 3, 4, 6, 8, 16, 32})
            if ((is_complex<T> || order == 2) && has_symmetry(2 * M_PI / order))
                sector = 2 * M_PI / order;

        real_weight = imag_weight = 1 / (radius * radius);
        if (is_polar) {
            const float half = std::asin(std::min(radius / peak, 1.0f));
            chance = (0.5f - std::sin(2 * half) / (4 * half)) * power_of(peak / radius);
            chance = std::max(chance, 1 / 3.0f);
            real_weight = 1 / power_of(symbols.power());
            imag_weight /= symbols.power();
        }
    }

    const alphabet<T>* points;
    float radius, peak = 0;
    float modulus = 0;       ///< the mean fourth power over the mean power
    T fourth = 0;            ///< the mean of the points' fourth powers
    float sector = 2 * M_PI; ///< the least turn that maps the points onto themselves
    bool is_polar, is_line;
    float real_weight, imag_weight;
    float chance = is_complex<T> ? 0.45f : 1 / 3.0f;

    bool has_corners() const { return std::abs(fourth) > 0.3f * power_of(points->power()); }
    bool is_centred() const { return std::abs(points->mean()) < 0.1f * radius; }

private:
    bool has_symmetry(float angle) const
    {
        const std::vector<T>& all = points->points();
        for (size_t i = 0; i < all.size(); i += 1 + all.size() / 64) {
            const T turned = all[i] * phasor<T>(angle);
            if (std::abs(turned - all[points->nearest_index(turned)]) > 0.1f * radius)
                return false;
        }
        return true;
    }
};

} // namespace gr::adapteq::kernel
