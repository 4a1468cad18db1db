// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <boost/align/aligned_allocator.hpp>

#include <vector>

namespace gr::adapteq::kernel {

/// Starts on a cache line: vector loads that straddle two are slow.
template <class Item>
using aligned_vector = std::vector<Item, boost::alignment::aligned_allocator<Item, 64>>;

} // namespace gr::adapteq::kernel
