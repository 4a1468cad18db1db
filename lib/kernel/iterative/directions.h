// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/dsp/sums.h"

#include <cmath>
#include <vector>

namespace gr::adapteq::kernel::iterative {

/*!
 * The directions in which a response varies: the leading eigenvectors of its covariance.
 *
 * Each column is a sighting, scaled so that its noise has a variance of 1 in every tap.
 */
template <class T>
struct scatter {
    static constexpr size_t most_directions = 16;

    std::vector<planar<T>> columns;
    float sightings = 0; ///< how many went into the columns
    float precision = 0; ///< the sum of theirs

    /// What an eigenvalue must exceed not to be noise (Marchenko and Pastur).
    float noise_edge(int taps) const
    {
        return 1.1f * power_of(std::sqrt(sightings) + std::sqrt(float(taps)));
    }

    /// Leaves orthogonal columns, strongest first: those above the noise, and `spares` more.
    void condense(int first, int end, int spares)
    {
        const sums<T>& loops = sums<T>::best();
        const float edge = noise_edge(end - first);
        first -= first % max_lanes;
        const size_t count = whole_vectors(end - first);
        const auto inner = [&](planar<T>& a, planar<T>& b) {
            return loops.inner(a.at(first), b.at(first), count);
        };
        const auto energy = [&](planar<T>& a) { return std::real(inner(a, a)); };

        std::vector<planar<T>> found;
        std::vector<T> shares(columns.size());
        while (found.size() < std::min(most_directions, columns.size())) {
            // The power method, from the strongest column; that is often the last answer.
            std::vector<float> energies(columns.size());
            std::transform(columns.begin(), columns.end(), energies.begin(), energy);
            planar<T> axis =
                columns[std::max_element(energies.begin(), energies.end()) - energies.begin()];
            float eigenvalue = 0, length = 0;
            for (int step = 0;; ++step) {
                if (length = std::sqrt(energy(axis)); !(length > 1e-6f))
                    break;
                eigenvalue = 0;
                for (size_t i = 0; i < columns.size(); ++i)
                    eigenvalue += power_of(shares[i] = inner(columns[i], axis) / length);
                if (step == 3)
                    break;
                axis.clear();
                for (size_t i = 0; i < columns.size(); ++i)
                    loops.add_scaled(axis.at(first), conjugate(shares[i]) / std::sqrt(eigenvalue),
                                     columns[i].at(first), count);
            }
            if (!(length > 1e-6f) || (eigenvalue < edge && spares-- == 0))
                break;
            for (size_t i = 0; i < columns.size(); ++i)
                loops.add_scaled(columns[i].at(first), -shares[i] / length, axis.at(first), count);
            found.emplace_back(axis.size());
            loops.add_scaled(found.back().at(first), std::sqrt(eigenvalue) / length, axis.at(first),
                             count);
        }
        columns = std::move(found);
    }
};

} // namespace gr::adapteq::kernel::iterative
