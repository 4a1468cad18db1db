// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/symbol_kernel.h>

namespace gr::adapteq::kernel {

template <class T>
struct iterative_settings {
    link_settings<T> link;
    /// The most symbols that the response may span; none: as many as it is found to.
    std::optional<int> channel_length{};
    /// The passes over each stretch of symbols; none: until a pass gains nothing.
    std::optional<int> iterations{};
};

/*!
 * Learns the time-varying channel and the noise, and solves for the symbols, in turn.
 *
 * Its ports are "symbols", "variance" and "state".
 */
template <class T>
class ADAPTEQ_API iterative_kernel : public symbol_kernel<T>
{
public:
    explicit iterative_kernel(const iterative_settings<T>& settings = {});
    ~iterative_kernel() override;

    /// channel() begins so many symbols before the frame's timing, and is so many long.
    static constexpr int channel_lead = 63, channel_symbols = 320;

    /// Each sensor's response in turn, at the latest output: `sps` taps a symbol, earliest first.
    std::vector<T> channel() const;
    /// Its measures are snr_db, doppler_spread, delay_spread, frequency and passes.
    link_status status() const override;
    std::vector<link_status> take_lock_changes() override;

private:
    struct stream;

    void push(const T* samples, size_t count) override;
    size_t produce(const symbol_span<T>& span, void* const* outputs) override;
    void forget() override;
    link_status status_now() const;
    void receive_hop(int64_t first);

    const iterative_settings<T> d_settings;
    std::unique_ptr<stream> d_stream;
};

} // namespace gr::adapteq::kernel
