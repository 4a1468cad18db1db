// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>

namespace gr::adapteq::kernel {

struct bank_state;

/// A published rule on many real streams at once, one to a vector lane, each with a reference.
class ADAPTEQ_API equalizer_bank
{
public:
    /// A gradient rule with given sizes, one sample a symbol, and no feedback, sequence or tag.
    static bool suits(const adaptive_settings<float>& settings);

    equalizer_bank(const adaptive_settings<float>& settings, size_t num_streams);
    ~equalizer_bank();

    size_t num_streams() const;

    /// Each array holds `count` items of every stream in turn. `errors` may be null.
    void process(const float* samples, const float* reference, size_t count, float* symbols,
                 float* errors);

    /// Those of every stream in turn.
    std::vector<float> taps() const;
    /// How often each stream's taps have been reset.
    std::vector<uint64_t> divergences() const;

private:
    mutable std::mutex d_mutex;
    std::unique_ptr<bank_state> d_state;
};

} // namespace gr::adapteq::kernel
