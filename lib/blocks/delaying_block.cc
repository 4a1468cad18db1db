// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/delaying_block.h>

#include "blocks/input_queue.h"
#include "blocks/packet_tracker.h"
#include "blocks/stream_rules.h"

#include <cstring>
#include <deque>

namespace gr::adapteq {
namespace {

uint64_t divide_up(uint64_t items, uint64_t step) { return (items + step - 1) / step; }

} // namespace

/// The state of one run. It counts for itself, since unlock() clears the scheduler's counts.
struct delaying_block::stream {
    input_queue queue;
    packet_tracker packets{};
    pmt::pmt_t length_key{};
    tag_t last_start{};
    std::deque<tag_t> due_tags{}; ///< with the offsets of their outputs
    gr_vector_const_void_star queued_inputs{};

    uint64_t num_taken = 0;   ///< input items
    uint64_t num_padded = 0;  ///< items that flushes added to complete a symbol
    uint64_t num_written = 0; ///< outputs that went downstream
    uint64_t lead_in = 0;     ///< outputs ahead of that of the first input
    uint64_t to_withhold = 0; ///< the next outputs of work(), which stand for no new input
    bool is_flushed = true;

    /// The output that stands for an input item.
    uint64_t output_of(uint64_t item, uint64_t step) const
    {
        return lead_in + divide_up(item + num_padded, step);
    }

    /// The items that the last symbol lacks.
    uint64_t shortfall(uint64_t step) const
    {
        return (step - (num_taken + num_padded) % step) % step;
    }
};

delaying_block::delaying_block(const std::string& name, io_signature::sptr inputs,
                               io_signature::sptr outputs, int decimation, int delay,
                               const std::optional<std::string>& start_tag)
    : sync_decimator(name, inputs, outputs, decimation), d_delay(delay),
      d_start_key(start_tag ? std::optional(key_of(*start_tag)) : std::nullopt)
{
    set_tag_propagation_policy(TPP_CUSTOM);
    set_fixed_rate(false);
}

delaying_block::~delaying_block() = default;

void delaying_block::set_length_tag(const std::string& key)
{
    const std::lock_guard lock(d_key_mutex);
    d_length_key = key_of(key);
}

bool delaying_block::start()
{
    const bool runs_again = d_runs.runs_again(*this);
    if (runs_again)
        restart();
    // unlock() empties the buffers, so the blocks downstream expect a new packet.
    if (runs_again || !d_stream || (d_stream->packets.has_seen_any() && nitems_read(0) == 0))
        d_stream.reset(new stream{{*input_signature(), size_t(detail()->ninputs())}});
    return true;
}

/// The scheduler ends a block that asks for items that will never come.
void delaying_block::forecast(int, gr_vector_int& required)
{
    const bool needs_input = d_stream->queue.unread() < decimation() && !input_has_ended(*this);
    std::fill(required.begin(), required.end(), needs_input);
}

int delaying_block::general_work(int noutput_items, gr_vector_int& available,
                                 gr_vector_const_void_star& inputs, gr_vector_void_star& outputs)
{
    stream& now = *d_stream;
    const size_t step = decimation(), room = noutput_items * step;
    const size_t offered =
        std::min<size_t>(*std::min_element(available.begin(), available.end()), room);

    if (now.queue.unread() < step && offered > 0) {
        read_tags(offered);
        if (now.is_flushed)
            resume();
    }
    if (now.queue.unread() < step && offered > 0) {
        const bool keeps_context = !d_start_key && now.packets.stands_alone_at(now.num_taken);
        if (now.packets.left(now.num_taken) == 0)
            now.queue.drop_read(keeps_context ? d_delay : 0);
        const size_t count = take_tags(offered);
        const bool is_kept = now.packets.left(now.num_taken) > 0;
        now.num_taken += count;
        if (!is_kept && now.queue.unread() == 0 && count % step == 0) {
            const int written = run(count, inputs, outputs);
            consume_each(count);
            return written;
        }
        now.queue.append(inputs, count, d_starts);
        consume_each(count);
        if (now.packets.stands_alone_at(now.num_taken))
            flush();
    } else if (now.queue.unread() < step && input_has_ended(*this)) {
        if (now.is_flushed || !flush())
            return WORK_DONE;
    }

    const size_t count = std::min(now.queue.unread() / step * step, room);
    now.queue.read(count, now.queued_inputs, d_starts);
    return count > 0 ? run(count, now.queued_inputs, outputs) : 0;
}

/// Gives the tags offsets that count from the start of the run, and puts length tags first.
void delaying_block::read_tags(size_t count)
{
    stream& now = *d_stream;
    {
        const std::lock_guard lock(d_key_mutex);
        now.length_key = d_length_key;
    }
    get_tags_in_window(d_tags, 0, 0, count);
    for (tag_t& tag : d_tags)
        tag.offset += now.num_taken - nitems_read(0);
    std::stable_sort(d_tags.begin(), d_tags.end(), [&](const tag_t& a, const tag_t& b) {
        return std::pair(a.offset, !length_in(a, now.length_key)) <
               std::pair(b.offset, !length_in(b, now.length_key));
    });
}

bool delaying_block::starts_frame(const tag_t& tag) const
{
    return d_start_key && pmt::eq(tag.key, *d_start_key) &&
           !is_echo(tag, d_stream->last_start, decimation());
}

/// Input comes, at the start of the run or after a flush.
void delaying_block::resume()
{
    stream& now = *d_stream;
    bool starts_packet = false, has_start = false;
    for (auto tag = d_tags.begin(); tag != d_tags.end() && tag->offset == now.num_taken; ++tag) {
        starts_packet |= length_in(*tag, now.length_key) > 0;
        has_start |= starts_frame(*tag);
    }

    now.is_flushed = false;
    // A tagged stream must begin with its first packet.
    (now.num_taken == 0 && !starts_packet ? now.lead_in : now.to_withhold) += d_delay;
    if (!has_start && now.packets.stands_alone_at(now.num_taken)) {
        // The link may go on after all. Running the packet again, from its own start, gives a
        // kernel back its history, its carrier phase and its place in the frame.
        now.queue.rewind(d_start_key ? SIZE_MAX : d_delay);
        now.to_withhold += divide_up(now.queue.unread(), decimation());
    } else {
        now.num_padded += now.shortfall(decimation());
    }
}

/// Takes the tags of up to `count` items, and returns how many: a packet to flush comes alone.
size_t delaying_block::take_tags(size_t count)
{
    stream& now = *d_stream;
    const uint64_t first = now.num_taken, step = decimation();
    const auto end = [&] {
        const uint64_t left = now.packets.left(first);
        return first + (left > 0 ? std::min<uint64_t>(count, left) : count);
    };

    d_starts.clear();
    for (tag_t& tag : d_tags) {
        if (tag.offset >= end())
            break;
        const uint64_t output = now.output_of(tag.offset, step),
                       length = length_in(tag, now.length_key);
        if (length > 0 && tag.offset > first && now.packets.may_stand_alone(tag.offset, length))
            return tag.offset - first;
        if (length > 0)
            now.packets.begin(tag.offset, length);
        if (length > 0 && !d_start_key)
            now.packets.add_start(tag.offset);
        if (starts_frame(tag)) {
            d_starts.push_back(tag.offset - first);
            now.packets.add_start(tag.offset);
            now.last_start = tag;
        }

        if (length > 0 && step > 1) {
            const uint64_t symbols = now.output_of(tag.offset + length, step) - output;
            if (symbols == 0)
                continue;
            tag.value = pmt::from_long(symbols);
        }
        tag.offset = output;
        now.due_tags.push_back(std::move(tag));
    }
    return end() - first;
}

/// Queues the items that push out all that was taken, and returns whether there are any.
bool delaying_block::flush()
{
    stream& now = *d_stream;
    const uint64_t step = decimation(), count = now.shortfall(step) + d_delay * step;
    constexpr uint8_t byte_of_nan = 0xff;
    now.queue.pad(count, d_start_key ? byte_of_nan : 0);
    // A tag between the last symbol and the end, such as tx_eob, would belong to the next one.
    const uint64_t last = now.output_of(now.num_taken, step) - 1;
    for (tag_t& tag : now.due_tags)
        tag.offset = std::min(tag.offset, last);
    return now.is_flushed = count > 0;
}

int delaying_block::run(size_t count, gr_vector_const_void_star& inputs,
                        gr_vector_void_star& outputs)
{
    stream& now = *d_stream;
    const uint64_t made = count / decimation(), withheld = std::min(made, now.to_withhold);
    const uint64_t written = made - withheld;
    now.to_withhold -= withheld;
    d_num_withheld += withheld;
    work(made, inputs, outputs);

    for (size_t port = 0; withheld > 0 && port < outputs.size(); ++port) {
        const size_t size = output_signature()->sizeof_stream_item(port);
        std::memmove(outputs[port], static_cast<char*>(outputs[port]) + withheld * size,
                     written * size);
    }
    for (; !now.due_tags.empty() && now.due_tags[0].offset < now.num_written + written;
         now.due_tags.pop_front()) {
        tag_t& tag = now.due_tags[0];
        tag.offset += nitems_written(0) - now.num_written;
        for (size_t port = 0; port < outputs.size(); ++port)
            add_item_tag(port, tag);
    }
    now.num_written += written;
    return written;
}

} // namespace gr::adapteq
