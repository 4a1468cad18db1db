// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/demapper_kernel.h>
#include <gnuradio/adapteq/run_watcher.h>
#include <gnuradio/block.h>

namespace gr::adapteq {

/// All are positive for 1. The first two are floats, and the others bytes.
enum class bit_form {
    nats,         ///< ln P(1) / P(0)
    fec,          ///< scaled for gr-fec's decoders
    signed_bytes, ///< in eighths of a nat
    hard          ///< 0 or 1
};

template <class T>
struct soft_demapper_settings {
    kernel::link_settings<T> link;
    bit_form form = bit_form::nats;
    /// The key of the tags that give the lengths of packets, in and out; empty for none.
    std::string length_tag = "packet_len";
    /// Without a start tag, the symbols ahead of the frame; none finds the preamble.
    std::optional<int> delay{};
};

/*!
 * The soft bits of a frame's data; see kernel::demapper_kernel.
 *
 * In: symbols; optional variance. Tags move to the next bit. A frame that ends, or a packet of a
 * tagged stream, comes out at once and whole, with a length tag.
 */
template <class T>
class ADAPTEQ_API soft_demapper : public gr::block
{
public:
    using sptr = std::shared_ptr<soft_demapper>;
    static sptr make(const soft_demapper_settings<T>& settings = {});
    explicit soft_demapper(const soft_demapper_settings<T>& settings);
    ~soft_demapper() override;

    bool start() override;
    void forecast(int noutput_items, gr_vector_int& required) override;
    int general_work(int noutput_items, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override;

private:
    struct stream;

    bool find_lead_in(const T* symbols, size_t count);
    void read_tag(const tag_t& tag);
    void begin_frame();
    void begin_packet(uint64_t num_symbols);
    void end_packet();
    size_t send(void* output, size_t first, size_t room, const float* bits = nullptr);

    const soft_demapper_settings<T> d_settings;
    const pmt::pmt_t d_start_key, d_length_key;
    kernel::demapper_kernel<T> d_kernel;
    const uint64_t d_burst_length; ///< of a frame that makes a packet; else 0
    run_watcher d_runs;
    std::unique_ptr<stream> d_stream;
    std::vector<tag_t> d_tags;
};

} // namespace gr::adapteq
