// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/equalizer_bank.h>

#include "kernel/adaptive/bank_state.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/equalizer_bank.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernel/adaptive/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

void run_bank(bank_state& bank, const float* samples, const float* reference, size_t count,
              float* symbols, float* errors)
{
    using namespace adaptive;
    decltype(&run_lanes<lms, 1>) run = nullptr;
    for_each_rule([&](auto rule) {
        using Rule = decltype(rule);
        if constexpr (Rule::has_window) {
            if (bank.settings.rule == rule.name)
                run = bank.window == 2 ? run_lanes<Rule, 2> : run_lanes<Rule, 0>;
        } else if constexpr (!Rule::is_recursive) {
            if (bank.settings.rule == rule.name)
                run = run_lanes<Rule, 1>;
        }
    });

    lane_row outputs[long_block_length];
    for (size_t g = 0; g < bank.groups.size(); ++g) {
        stream_group& group = bank.groups[g];
        const size_t streams = group.num_streams;
        for (size_t done = 0, first = bank.tile_filled; done < count; first = 0) {
            const size_t length = std::min(count - done, long_block_length - first);
            const size_t offset = g * group_width * count + done;
            transpose(samples + offset, count, streams, length,
                      group.samples[bank.reach + first].lane, group_width);
            transpose(reference + offset, count, streams, length,
                      group.reference[bank.delay + first].lane, group_width);
            run(bank, group, first, length, outputs);
            transpose(outputs[first].lane, group_width, length, streams, symbols + offset, count);
            if (errors)
                transpose(group.errors[first].lane, group_width, length, streams, errors + offset,
                          count);
            if (first + length == long_block_length)
                bank.finish_tile(group);
            done += length;
        }
    }
    bank.tile_filled = (bank.tile_filled + count) % long_block_length;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

HWY_EXPORT(run_bank);

bool equalizer_bank::suits(const adaptive_settings<float>& settings)
{
    const rule_traits& rule = traits_of(settings.rule);
    const link_settings<float>& link = settings.link;
    return !rule.is_recursive && settings.step_size && (settings.kernel_size || !rule.has_kernel) &&
           link.sps == 1 && settings.num_feedback_taps == 0 && link.training_sequence.empty() &&
           link.training_start_tag.empty();
}

equalizer_bank::equalizer_bank(const adaptive_settings<float>& settings, size_t num_streams)
{
    require(suits(checked(settings)), "settings", "unsuitable", "as equalizer_bank::suits says");
    require_range("num_streams", num_streams, 1, 1 << 20);
    d_state = std::make_unique<bank_state>(settings, num_streams);
}

equalizer_bank::~equalizer_bank() = default;

size_t equalizer_bank::num_streams() const { return d_state->num_streams; }

void equalizer_bank::process(const float* samples, const float* reference, size_t count,
                             float* symbols, float* errors)
{
    const std::lock_guard lock(d_mutex);
    const denormal_guard guard;
    HWY_DYNAMIC_DISPATCH(run_bank)(*d_state, samples, reference, count, symbols, errors);
    for (size_t i = 0; errors && i < count * num_streams(); ++i)
        errors[i] = std::isfinite(errors[i]) ? errors[i] : 0;
}

std::vector<float> equalizer_bank::taps() const
{
    const std::lock_guard lock(d_mutex);
    std::vector<float> values;
    for (size_t stream = 0; stream < num_streams(); ++stream) {
        const std::vector<lane_row>& rows = d_state->groups[stream / group_width].taps;
        for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
            const float tap = row->lane[stream % group_width];
            values.push_back(std::isfinite(tap) ? tap : 0);
        }
    }
    return values;
}

std::vector<uint64_t> equalizer_bank::divergences() const
{
    const std::lock_guard lock(d_mutex);
    std::vector<uint64_t> counts;
    for (size_t stream = 0; stream < num_streams(); ++stream)
        counts.push_back(d_state->groups[stream / group_width].divergences[stream % group_width]);
    return counts;
}

} // namespace gr::adapteq::kernel
#endif
