// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/symbol_kernel.h>

namespace gr::adapteq::kernel {

/*!
 * Turns equalized symbols into the soft bits of a frame's data: descrambled, in nats, positive
 * for 1, and most significant first. T is float or std::complex<float>.
 *
 * Symbols are judged in batches of up to 256, so bits come out late until flush(). Methods that
 * write bits return their number, and need room for most_bits(). One thread may call at a time.
 */
template <class T>
class ADAPTEQ_API demapper_kernel
{
public:
    /// With a training_start_tag, nothing comes out before start(). sps must be 1.
    explicit demapper_kernel(const link_settings<T>& link);
    ~demapper_kernel();

    /// `variance` is null, or the mean squared error of each symbol, which is then unbiased.
    size_t process(const T* symbols, const float* variance, size_t count, float* bits);
    /// In place of process(): keeps the data's bits from an equalizer's own port of soft bits,
    /// which has `width` values a symbol and a smaller constellation's bits in the last places.
    size_t select(const float* port, size_t width, size_t count, float* bits);
    /// The next symbol is the frame's first.
    size_t start(float* bits);
    size_t flush(float* bits);
    /// Forgets the stream and all that was learnt.
    void reset();

    size_t most_bits(size_t num_symbols) const;
    /// The bits of the symbols that were taken and are not yet judged.
    size_t bits_due() const;
    /// The symbols of a frame that ends; else 0.
    uint64_t burst_length() const;

    /// How many symbols find_start() wants to see; 0 if the frame has no preamble to find.
    size_t search_length() const;
    /// Where the preamble lies among the first symbols of a stream; 0 if nowhere.
    size_t find_start(const T* symbols, size_t count) const;

private:
    struct state;

    const link_settings<T> d_link;
    std::unique_ptr<state> d_state;
};

} // namespace gr::adapteq::kernel
