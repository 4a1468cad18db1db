// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/simd.h>

#include "kernel/core/checks.h"

#include <hwy/targets.h>

namespace gr::adapteq::kernel {
namespace {

const std::vector<int64_t>& available_targets()
{
    // Read once, because Highway reports only the chosen target afterwards.
    static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
    return targets;
}

} // namespace

std::vector<std::string> simd_targets()
{
    std::vector<std::string> names;
    for (const int64_t target : available_targets())
        names.emplace_back(hwy::TargetName(target));
    return names;
}

void use_simd_target(const std::string& name)
{
    int64_t chosen = 0;
    std::string allowed = "empty or one of";
    for (const int64_t target : available_targets()) {
        allowed += std::string(" ") + hwy::TargetName(target);
        if (name == hwy::TargetName(target))
            chosen = target;
    }
    require(chosen != 0 || name.empty(), "name", name, allowed);
    hwy::SetSupportedTargetsForTest(chosen);
}

} // namespace gr::adapteq::kernel
