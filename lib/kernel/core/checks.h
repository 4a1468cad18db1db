// SPDX-License-Identifier: GPL-3.0-or-later
// Argument checks. Each error names the argument, its value and what is allowed.
#pragma once

#include "kernel/core/samples.h"

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace gr::adapteq::kernel {

inline constexpr int max_taps = 4096;
inline constexpr int max_sps = 64;

template <class Value>
void require(bool holds, const std::string& name, const Value& value, const std::string& allowed)
{
    if (holds)
        return;
    std::ostringstream message;
    message << name << " is " << value << ", but must be " << allowed;
    throw std::invalid_argument(message.str());
}

template <class Value, class Bound>
void require_range(const std::string& name, Value value, Bound lowest, Bound highest)
{
    if (value >= Value(lowest) && value <= Value(highest))
        return;
    std::ostringstream allowed;
    allowed << "from " << lowest << " to " << highest;
    require(false, name, value, allowed.str());
}

template <class T>
void require_finite(const std::string& name, const std::vector<T>& values)
{
    for (size_t i = 0; i < values.size(); ++i)
        if (is_missing(values[i]))
            require(false, name + "[" + std::to_string(i) + "]", values[i],
                    "finite and at most 1e12 in magnitude");
}

} // namespace gr::adapteq::kernel
