// SPDX-License-Identifier: GPL-3.0-or-later
// The filter's last good taps, and how it tells that the present ones have gone bad.
#pragma once

#include "kernel/adaptive/adaptive_filter.h"
#include "kernel/adaptive/divergence.h"

namespace gr::adapteq::kernel {

template <class T>
double energy_of(const planar<T>& taps)
{
    double energy = 0;
    for (size_t i = 0; i < taps.size(); ++i)
        energy += std::norm(std::complex<double>(taps[i]));
    return energy;
}

template <class T>
bool adaptive_filter<T>::has_taps() const
{
    const double energy = energy_of(data.taps);
    return energy > 0 && energy < INFINITY;
}

template <class T>
bool adaptive_filter<T>::has_diverged(symbol_range block) const
{
    size_t wild = 0;
    for (size_t k = block.first; k < block.end(); ++k)
        wild += is_wild(data.errors[k], data.desired[k], data.points.power());
    const double sane_energy = d_saved.symbol ? energy_of(d_saved.taps) : 0;
    return 2 * wild > block.count && !(energy_of(data.taps) <= divergent_growth * sane_energy);
}

template <class T>
void adaptive_filter<T>::save(uint64_t symbol)
{
    d_saved.taps = data.taps;
    arithmetic->add_pending(d_saved.taps, data.position);
    d_saved.carrier = carrier;
    d_saved.symbol = symbol;
}

template <class T>
void adaptive_filter<T>::load_saved_taps(uint64_t symbol)
{
    data.taps = d_saved.taps;
    const double elapsed = int64_t(symbol - *d_saved.symbol);
    if (tracks_carrier())
        turn_forward_taps(data.taps, std::fmod(d_saved.carrier.frequency() * elapsed, 2 * M_PI));
}

template <class T>
bool adaptive_filter<T>::restore(uint64_t symbol)
{
    if (!d_saved.symbol)
        return false;
    write_taps({});
    load_saved_taps(symbol);
    carrier = d_saved.carrier;
    return true;
}

template <class T>
block_statistics adaptive_filter<T>::try_saved(symbol_range block, uint64_t symbol)
{
    if (!d_saved.symbol)
        return {};
    d_spare_taps = data.taps;
    load_saved_taps(symbol - block.count / 2);
    arithmetic->filter(block, true);
    data.taps = d_spare_taps;
    return arithmetic->measure(block, 0);
}

} // namespace gr::adapteq::kernel
