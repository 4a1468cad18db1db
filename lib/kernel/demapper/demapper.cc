// SPDX-License-Identifier: GPL-3.0-or-later
// The demapper's way through the frame: it gathers batches, and keeps their data's bits.
#include <gnuradio/adapteq/kernel/demapper_kernel.h>

#include "kernel/core/checks.h"
#include "kernel/demapper/weigher.h"
#include "kernel/frame/cursor.h"

#include <cstring>

namespace gr::adapteq::kernel {
namespace {

/// find_start() compares so many known symbols at each lag up to the delay of any usual equalizer.
constexpr size_t fewest_sought = 16, most_sought = 1024, longest_lead_in = 1280;

} // namespace

template <class T>
struct demapper_kernel<T>::state {
    /// Data symbols of the batch.
    struct run {
        size_t first, count;
        const int* bit_scrambler;
    };

    explicit state(const link_settings<T>& link) : layout(link)
    {
        for (const alphabet<T>& points : layout.alphabets())
            labelled.emplace(&points, points);
        runs.reserve(batch_size);
        if (link.training_start_tag.empty())
            cursor.start();
    }

    void take(const symbol_span<T>& span, const T* symbols, const float* variance)
    {
        const size_t first = batch.count;
        batch.points = &labelled.at(span.points);
        batch.has_variance = variance;
        std::copy_n(symbols, span.count, batch.symbols + first);
        for (size_t i = 0; span.scrambler && i < span.count; ++i)
            batch.symbols[first + i] = product(symbols[i], conjugate(span.scrambler[i]));
        if (variance)
            std::copy_n(variance, span.count, batch.variance + first);
        if (span.known) {
            if (batch.num_data == batch.count)
                std::fill_n(batch.known, batch_size, T(NAN));
            std::copy_n(span.known, span.count, batch.known + first);
        } else {
            runs.push_back({first, span.count, span.bit_scrambler});
            batch.num_data += span.count;
        }
        batch.count += span.count;
    }

    size_t flush(float* bits)
    {
        if (batch.count == 0)
            return 0;
        const denormal_guard guard;
        weigher.weigh(batch, bits);
        const size_t width = batch.points->num_bits;
        float* kept = bits;
        for (const auto& [first, count, flips] : runs) {
            if (kept != bits + first * width)
                std::memmove(kept, bits + first * width, count * width * sizeof(float));
            for (size_t i = 0; flips && i < count; ++i)
                for (size_t b = 0; b < width; ++b)
                    kept[i * width + b] *= 1 - 2 * (flips[i] >> (width - 1 - b) & 1);
            kept += count * width;
        }
        runs.clear();
        batch.count = batch.num_data = 0;
        return kept - bits;
    }

    const frame_layout<T> layout;
    frame_cursor<T> cursor{layout};
    std::map<const alphabet<T>*, labels<T>> labelled;
    demapper_batch<T> batch{};
    std::vector<run> runs;
    batch_weigher<T> weigher;
};

template <class T>
demapper_kernel<T>::demapper_kernel(const link_settings<T>& link) : d_link(link)
{
    require(link.sps == 1, "sps", link.sps, "1: the demapper takes symbols");
    reset();
}

template <class T>
demapper_kernel<T>::~demapper_kernel() = default;

template <class T>
void demapper_kernel<T>::reset()
{
    d_state = std::make_unique<state>(d_link);
}

template <class T>
size_t demapper_kernel<T>::process(const T* symbols, const float* variance, size_t count,
                                   float* bits)
{
    state& now = *d_state;
    size_t written = count > 0 && now.batch.has_variance != bool(variance) ? now.flush(bits) : 0;
    for (size_t done = 0; done < count;) {
        const auto span = now.cursor.span(std::min(count - done, batch_size - now.batch.count));
        if (span.state == link_state::idle)
            break;
        now.take(span, symbols + done, variance ? variance + done : nullptr);
        now.cursor.advance(span.count);
        done += span.count;
        const auto next = now.cursor.span(1);
        if (now.batch.count == batch_size || next.state == link_state::idle ||
            next.points != span.points)
            written += now.flush(bits + written);
    }
    return written;
}

template <class T>
size_t demapper_kernel<T>::select(const float* port, size_t width, size_t count, float* bits)
{
    const size_t widest = d_state->layout.largest_alphabet().bits_per_symbol();
    require(width == widest, "the width of soft_bits", width, std::to_string(widest));
    float* kept = bits + flush(bits);
    for (size_t done = 0; done < count;) {
        const symbol_span<T> span = d_state->cursor.span(count - done);
        const size_t used = span.state == link_state::tracking ? span.points->bits_per_symbol() : 0;
        for (const size_t end = done + span.count; done < end; ++done)
            kept = std::copy_n(port + (done + 1) * width - used, used, kept);
        d_state->cursor.advance(span.count);
    }
    return kept - bits;
}

template <class T>
size_t demapper_kernel<T>::start(float* bits)
{
    const size_t written = flush(bits);
    d_state->cursor.start();
    d_state->weigher.start();
    return written;
}

template <class T>
size_t demapper_kernel<T>::flush(float* bits)
{
    return d_state->flush(bits);
}

template <class T>
size_t demapper_kernel<T>::most_bits(size_t num_symbols) const
{
    return (num_symbols + batch_size + max_lanes) *
           d_state->layout.largest_alphabet().bits_per_symbol();
}

template <class T>
size_t demapper_kernel<T>::bits_due() const
{
    const demapper_batch<T>& batch = d_state->batch;
    return batch.count > 0 ? batch.num_data * batch.points->num_bits : 0;
}

template <class T>
uint64_t demapper_kernel<T>::burst_length() const
{
    const auto& segments = d_state->layout.segments();
    if (segments.back().next || segments.back().length == endless)
        return 0;
    uint64_t length = 0;
    for (const auto& segment : segments)
        length += segment.length;
    return length;
}

template <class T>
size_t demapper_kernel<T>::search_length() const
{
    const size_t known = std::min<uint64_t>(d_state->layout.preamble_length(), most_sought);
    return known < fewest_sought ? 0 : known + longest_lead_in;
}

template <class T>
size_t demapper_kernel<T>::find_start(const T* symbols, size_t count) const
{
    count = std::min(count, search_length());
    if (count == 0)
        return 0;
    // Phases alone are compared, so that neither the level nor an impulse counts.
    const auto phasor = [](T value) {
        return is_missing(value) || power_of(value) == 0 ? T() : value / std::abs(value);
    };
    const size_t length = search_length() - longest_lead_in;
    std::vector<T> known, received(search_length());
    for (const auto* part = &d_state->layout.segments()[0]; known.size() < length;
         part = part->next)
        for (size_t i = 0; i < part->known.size() && known.size() < length; ++i)
            known.push_back(conjugate(phasor(part->known[i])));
    std::transform(symbols, symbols + count, received.begin(), phasor);

    std::vector<float> matches(longest_lead_in + 1);
    for (size_t lag = 0; lag < matches.size(); ++lag)
        for (size_t i = 0; i < length; ++i)
            matches[lag] += std::real(product(received[lag + i], known[i]));
    // A preamble may come again, and is cleaner then: take the first peak that is clear of noise.
    const float noise = 4.5f * std::sqrt(float(length) / num_parts<T>);
    const float highest = *std::max_element(matches.begin(), matches.end());
    const float least = std::max(highest / 2, std::min(noise, 0.8f * length));
    const auto first =
        std::find_if(matches.begin(), matches.end(), [=](float match) { return match >= least; });
    if (first == matches.end())
        return 0;
    return std::max_element(first, first + std::min<size_t>(length, matches.end() - first)) -
           matches.begin();
}

template class demapper_kernel<float>;
template class demapper_kernel<std::complex<float>>;

} // namespace gr::adapteq::kernel
