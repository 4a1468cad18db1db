// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "kernel/core/planar.h"

namespace gr::adapteq::kernel::suppressor {

/// A frame is repaired inside a window with a margin on either side. Levels are taken by the cell.
inline constexpr int frame = 256, margin = 64, cell = 32;
inline constexpr int window = frame + 2 * margin, num_cells = window / cell;

constexpr bool in_frame(int k) { return k >= margin && k < margin + frame; }

/// Real Gaussian samples have longer tails: this many times the power is about as rare.
template <class T>
inline constexpr float tail_factor = is_complex<T> ? 1 : 1.85f;

/// A window's samples, between zeros for filters to run over.
template <class T>
class padded
{
public:
    planar_view<T> at(int k) const { return {const_cast<float*>(d_parts) + cell + k, plane}; }
    T operator[](int k) const { return at(k)[0]; }
    void set(int k, T value) { at(k).set(0, value); }

private:
    static constexpr int plane = window + 2 * cell;
    alignas(32) float d_parts[num_parts<T> * plane] = {};
};

} // namespace gr::adapteq::kernel::suppressor
