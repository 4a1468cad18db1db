// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

namespace gr::adapteq::kernel {

struct sign_pattern;

struct sign_peaks {
    std::vector<size_t> offsets;
    /// The next call's samples must begin here, since later offsets are undecided.
    size_t settled = 0;
};

/*!
 * Proposes where a known sequence starts, from the signs of the samples alone.
 *
 * Signs know nothing of level, and an impulse spoils only one of them. The powers of the
 * correlations over segments of 64 symbols are added, which tolerates a carrier offset.
 * The threshold is low, so that the caller must confirm each peak.
 */
template <class T>
class ADAPTEQ_API sign_correlator
{
public:
    sign_correlator(const std::vector<T>& sequence, int sps);

    /// The samples that one offset needs.
    size_t span() const;

    /*!
     * Returns the offsets below `count` that score best within about one sequence's length.
     *
     * \param samples count + span() - 1 of them
     * \param is_last whether the stream ends here, which settles every offset
     */
    sign_peaks find_peaks(const T* samples, size_t count, bool is_last) const;

private:
    std::shared_ptr<const sign_pattern> d_pattern;
};

} // namespace gr::adapteq::kernel
