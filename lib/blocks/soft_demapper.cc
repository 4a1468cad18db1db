// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/soft_demapper.h>

#include "blocks/stream_rules.h"
#include "kernel/core/checks.h"

#include <gnuradio/io_signature.h>

#include <map>

namespace gr::adapteq {
namespace {

/// A packet is held until it ends, so this many symbols bound the memory.
constexpr uint64_t longest_packet = 1 << 20;
/// Tags wait for the next bit. While none comes, only so many are kept.
constexpr size_t most_tags_at_a_bit = 1024;
/// Symbols at a time, so that their bits stay in the cache.
constexpr size_t piece = 1024;
/// The default buffer holds the bits of so few symbols that scheduling would take half of the time.
constexpr size_t symbols_in_buffer = 16384;
/// gr-fec multiplies by 48 and clips to a byte, which this puts at 10.6 nats.
constexpr float fec_scale = 0.25f;

bool is_float(bit_form form) { return form == bit_form::nats || form == bit_form::fec; }

void convert(bit_form form, const float* bits, size_t count, void* output)
{
    auto* const floats = static_cast<float*>(output);
    auto* const bytes = static_cast<int8_t*>(output);
    switch (form) {
    case bit_form::nats:
        if (bits != floats)
            std::copy_n(bits, count, floats);
        break;
    case bit_form::fec:
        std::transform(bits, bits + count, floats, [](float bit) { return bit * fec_scale; });
        break;
    case bit_form::signed_bytes:
        std::transform(bits, bits + count, bytes, [](float bit) {
            return std::clamp(int(8 * bit + std::copysign(0.5f, bit)), -127, 127);
        });
        break;
    case bit_form::hard:
        std::transform(bits, bits + count, bytes, [](float bit) { return bit > 0; });
    }
}

} // namespace

/// The state of one run. Symbols and bits are counted from its start.
template <class T>
struct soft_demapper<T>::stream {
    uint64_t num_taken = 0;
    std::optional<uint64_t> lead_in;
    size_t wanted = 1; ///< the symbols that must be at hand before work can go on
    tag_t last_start{};

    std::vector<float> bits; ///< item 0 is bit `first`
    uint64_t first = 0, num_sent = 0, num_made = 0;
    std::multimap<uint64_t, tag_t> due_tags; ///< by their bits

    uint64_t packet_end = 0;       ///< in symbols; 0 while no packet is open
    uint64_t packet_first_bit = 0; ///< which is held until the packet ends

    uint64_t num_ready() const { return (packet_end ? packet_first_bit : num_made) - num_sent; }

    /// Where `most` more bits can be written.
    float* room(size_t most)
    {
        if (num_sent > first)
            std::copy(bits.data() + (num_sent - first), bits.data() + (num_made - first),
                      bits.data());
        first = num_sent;
        if (bits.size() < num_made - first + most)
            bits.resize(num_made - first + most);
        return bits.data() + (num_made - first);
    }
};

template <class T>
typename soft_demapper<T>::sptr soft_demapper<T>::make(const soft_demapper_settings<T>& settings)
{
    return gnuradio::make_block_sptr<soft_demapper>(settings);
}

template <class T>
soft_demapper<T>::soft_demapper(const soft_demapper_settings<T>& settings)
    : block(std::string("soft_demapper_") + (kernel::is_complex<T> ? "c" : "f") +
                (is_float(settings.form) ? "f" : "b"),
            io_signature::makev(1, 2, {sizeof(T), sizeof(float)}),
            io_signature::make(1, 1, is_float(settings.form) ? sizeof(float) : 1)),
      d_settings(settings), d_start_key(key_of(settings.link.training_start_tag)),
      d_length_key(key_of(settings.length_tag)), d_kernel(settings.link),
      d_burst_length(d_kernel.burst_length() <= longest_packet ? d_kernel.burst_length() : 0)
{
    kernel::require(settings.delay.value_or(0) >= 0, "delay", settings.delay.value_or(0),
                    "0 or more, or None");
    set_tag_propagation_policy(TPP_CUSTOM);
    set_min_output_buffer(0, d_kernel.most_bits(symbols_in_buffer));
}

template <class T>
soft_demapper<T>::~soft_demapper() = default;

template <class T>
bool soft_demapper<T>::start()
{
    if (d_runs.runs_again(*this) || !d_stream) {
        d_kernel.reset();
        d_stream = std::make_unique<stream>();
    }
    return true;
}

/// The scheduler ends a block that asks for items that will never come.
template <class T>
void soft_demapper<T>::forecast(int, gr_vector_int& required)
{
    const bool needs_input =
        d_stream->num_ready() == 0 && !input_has_ended(*this, d_stream->wanted);
    std::fill(required.begin(), required.end(), needs_input ? d_stream->wanted : 0);
}

template <class T>
int soft_demapper<T>::general_work(int noutput_items, gr_vector_int& available,
                                   gr_vector_const_void_star& inputs, gr_vector_void_star& outputs)
{
    stream& now = *d_stream;
    const auto* symbols = static_cast<const T*>(inputs[0]);
    const auto* variance = inputs.size() > 1 ? static_cast<const float*>(inputs[1]) : nullptr;
    const size_t count = *std::min_element(available.begin(), available.end());
    if (count == 0 && input_has_ended(*this)) {
        end_packet();
        return now.num_ready() > 0 ? int(send(outputs[0], 0, noutput_items)) : int(WORK_DONE);
    }

    get_tags_in_window(d_tags, 0, 0, count);
    for (tag_t& tag : d_tags)
        tag.offset += now.num_taken - nitems_read(0);
    std::stable_sort(d_tags.begin(), d_tags.end(), [&](const tag_t& a, const tag_t& b) {
        return std::pair(a.offset, !length_in(a, d_length_key)) <
               std::pair(b.offset, !length_in(b, d_length_key));
    });
    if (!now.lead_in && !find_lead_in(symbols, count))
        return 0;

    size_t taken = 0, sent = send(outputs[0], 0, noutput_items);
    for (auto tag = d_tags.begin(); taken < count && sent < size_t(noutput_items);) {
        if (now.num_taken == *now.lead_in && d_settings.link.training_start_tag.empty())
            begin_frame();
        for (; tag != d_tags.end() && tag->offset == now.num_taken; ++tag)
            read_tag(*tag);
        size_t step = std::min(count - taken, piece);
        for (const uint64_t event :
             {tag == d_tags.end() ? 0 : tag->offset, now.packet_end, *now.lead_in})
            if (event > now.num_taken)
                step = std::min<uint64_t>(step, event - now.num_taken);

        const size_t most = d_kernel.most_bits(step);
        const bool goes_straight_out = is_float(d_settings.form) && now.packet_end == 0 &&
                                       now.num_made == now.num_sent && most <= noutput_items - sent;
        float* const bits =
            goes_straight_out ? static_cast<float*>(outputs[0]) + sent : now.room(most);
        if (now.num_taken >= *now.lead_in)
            now.num_made += d_kernel.process(symbols + taken, variance ? variance + taken : nullptr,
                                             step, bits);
        if (goes_straight_out) {
            sent += send(outputs[0], sent, most, bits);
            now.first = now.num_sent;
        }
        taken += step;
        now.num_taken += step;
        if (now.num_taken == now.packet_end)
            end_packet();
        sent += send(outputs[0], sent, noutput_items - sent);
    }
    consume_each(taken);
    return sent;
}

/// An equalizer's output begins delay() symbols before the frame, unless it is a tagged stream.
template <class T>
bool soft_demapper<T>::find_lead_in(const T* symbols, size_t count)
{
    stream& now = *d_stream;
    const bool is_packet =
        !d_tags.empty() && d_tags[0].offset == 0 && length_in(d_tags[0], d_length_key);
    if (!d_settings.link.training_start_tag.empty() || (is_packet && !d_settings.delay)) {
        now.lead_in = 0;
    } else if (d_settings.delay) {
        now.lead_in = *d_settings.delay;
    } else if (count > 0) {
        now.wanted = std::max<size_t>(d_kernel.search_length(), 1);
        for (int port = 0; port < detail()->ninputs(); ++port)
            now.wanted = std::min<size_t>(
                now.wanted, detail()->input(port)->max_possible_items_available() * 3 / 4);
        if (count >= now.wanted || input_has_ended(*this, count + 1)) {
            now.lead_in = d_kernel.find_start(symbols, std::min(count, now.wanted));
            now.wanted = 1;
        }
    }
    return now.lead_in.has_value();
}

template <class T>
void soft_demapper<T>::read_tag(const tag_t& tag)
{
    stream& now = *d_stream;
    const uint64_t length = length_in(tag, d_length_key);
    if (d_burst_length == 0 && length > 0 && length <= longest_packet)
        begin_packet(length);
    if (pmt::eq(tag.key, d_start_key) && !is_echo(tag, now.last_start, 1)) {
        now.last_start = tag;
        begin_frame();
    }
    if (pmt::eq(tag.key, d_length_key))
        return;
    const uint64_t bit = now.num_made + d_kernel.bits_due();
    if (now.due_tags.size() >= most_tags_at_a_bit && now.due_tags.count(bit) >= most_tags_at_a_bit)
        now.due_tags.erase(now.due_tags.lower_bound(bit));
    now.due_tags.emplace(bit, tag);
}

template <class T>
void soft_demapper<T>::begin_frame()
{
    d_stream->num_made += d_kernel.start(d_stream->room(d_kernel.most_bits(0)));
    if (d_burst_length > 0)
        begin_packet(d_burst_length);
}

template <class T>
void soft_demapper<T>::begin_packet(uint64_t num_symbols)
{
    end_packet();
    d_stream->packet_end = d_stream->num_taken + num_symbols;
    d_stream->packet_first_bit = d_stream->num_made;
}

/// Makes the bits of all symbols so far ready, whether a packet is open or not.
template <class T>
void soft_demapper<T>::end_packet()
{
    stream& now = *d_stream;
    now.num_made += d_kernel.flush(now.room(d_kernel.most_bits(0)));
    const uint64_t length =
        std::exchange(now.packet_end, 0) ? now.num_made - now.packet_first_bit : 0;
    if (length > 0 && !d_settings.length_tag.empty()) {
        tag_t tag;
        tag.key = d_length_key;
        tag.value = pmt::from_long(length);
        now.due_tags.emplace(now.packet_first_bit, tag);
    }
}

/// Writes ready bits from item `first` of the output on, and returns how many. They are
/// at `bits`, or else in the stream's store.
template <class T>
size_t soft_demapper<T>::send(void* output, size_t first, size_t room, const float* bits)
{
    stream& now = *d_stream;
    const size_t count = std::min<uint64_t>(now.num_ready(), room);
    convert(d_settings.form, bits ? bits : now.bits.data() + (now.num_sent - now.first), count,
            static_cast<char*>(output) + first * (is_float(d_settings.form) ? sizeof(float) : 1));
    auto& tags = now.due_tags;
    for (; !tags.empty() && tags.begin()->first < now.num_sent + count; tags.erase(tags.begin())) {
        auto& [bit, tag] = *tags.begin();
        tag.offset = nitems_written(0) + first + (bit - now.num_sent);
        add_item_tag(0, tag);
    }
    now.num_sent += count;
    return count;
}

template class soft_demapper<float>;
template class soft_demapper<gr_complex>;

} // namespace gr::adapteq
