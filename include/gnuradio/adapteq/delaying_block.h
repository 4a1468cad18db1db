// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>
#include <gnuradio/adapteq/run_watcher.h>
#include <gnuradio/sync_decimator.h>

#include <atomic>
#include <mutex>
#include <optional>

namespace gr::adapteq {

/*!
 * A block whose work() makes output k from input (k - delay()) * decimation().
 *
 * A subclass writes work() as for any sync_decimator. This class moves the first input's tags, and
 * pushes the last outputs out at the end of the stream or of a packet: with NaN on every input, or
 * with zeros if the block knows no frames. docs/flowgraphs.md has the rules.
 */
class ADAPTEQ_API delaying_block : public gr::sync_decimator
{
public:
    ~delaying_block() override;

    int delay() const { return d_delay; }
    /// The key of the tags that give the lengths of packets; if empty, there are no packets.
    void set_length_tag(const std::string& key);

    bool start() override;
    void forecast(int noutput_items, gr_vector_int& required) final;
    int general_work(int noutput_items, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) final;

protected:
    /// `start_tag` is the key of the tags that start a frame; none if the block knows no frames.
    delaying_block(const std::string& name, io_signature::sptr inputs, io_signature::sptr outputs,
                   int decimation, int delay, const std::optional<std::string>& start_tag = {});

    /// In work(): the indices of the input items at which a frame starts.
    const std::vector<size_t>& starts() const { return d_starts; }
    /// The flowgraph was stopped, and runs again on a new stream.
    virtual void restart() {}

    /// The outputs of work() that did not go downstream. A subclass may clear the count.
    std::atomic<uint64_t> d_num_withheld = 0;

private:
    struct stream;

    void read_tags(size_t count);
    bool starts_frame(const tag_t& tag) const;
    void resume();
    size_t take_tags(size_t count);
    bool flush();
    int run(size_t count, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs);

    const int d_delay;
    const std::optional<pmt::pmt_t> d_start_key;
    std::mutex d_key_mutex;
    pmt::pmt_t d_length_key = pmt::mp("packet_len");
    run_watcher d_runs;
    std::unique_ptr<stream> d_stream;
    std::vector<tag_t> d_tags;
    std::vector<size_t> d_starts;
};

} // namespace gr::adapteq
