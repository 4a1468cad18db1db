// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>

#include <complex>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

namespace gr::adapteq::kernel {

/// BPSK for real samples, unit-power QPSK for complex ones.
template <class T>
std::vector<T> default_constellation()
{
    constexpr float level = 0.70710678f;
    if constexpr (std::is_floating_point_v<T>)
        return {-1, 1};
    else
        return {{-level, -level}, {level, -level}, {-level, level}, {level, level}};
}

/// What every equalizer is told about the link.
template <class T>
struct link_settings {
    int sps = 1;
    std::vector<T> constellation = default_constellation<T>();
    std::vector<T> training_sequence;
    /// If not empty, training waits for the starts that are passed to process().
    std::string training_start_tag;
    bool adapt_after_training = true;
};

/// The values are those of GNU Radio's own equalizers.
enum class link_state : uint16_t { idle = 0, training = 1, tracking = 2 };

/// One output stream, with `width` values a symbol.
struct output_port {
    enum class kind { sample, real, state }; ///< T, float and uint16_t
    std::string name;
    kind type = kind::sample;
    int width = 1;
};

/// What is left of a reference.
inline constexpr uint64_t endless = UINT64_MAX;

/// Consecutive outputs that share a state.
template <class T>
struct symbol_span {
    size_t count;
    link_state state;
    bool starts;    ///< a training sequence, a reference or a tagged burst begins with this span
    const T* known; ///< while training: `count` symbols, any of which may be missing
    uint64_t known_left; ///< while training: symbols from here to the sequence's end
};

/*!
 * The timing that all equalizers share: T is float or std::complex<float>.
 *
 * Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().
 * A training start at sample t is symbol ceil(t / sps). All methods are thread-safe.
 */
template <class T>
class ADAPTEQ_API symbol_kernel
{
public:
    /// The most outputs that one push() prepares.
    static constexpr size_t max_batch = 1024;

    virtual ~symbol_kernel() = default;

    /*!
     * Consumes `count` samples and returns the number of outputs, at most ceil(count / sps).
     *
     * \param outputs buffers in the order of ports(); those after the first may be null or absent
     * \param reference null, or with sps 1 the symbol that belongs to each sample
     * \param training_starts indices into `samples`
     */
    size_t process(const T* samples, size_t count, const std::vector<void*>& outputs,
                   const T* reference = nullptr, const std::vector<size_t>& training_starts = {});

    /// Forgets the stream and all that was learnt. Settings stay.
    void reset();
    void set_adapt(bool adapt);

    int delay() const { return d_delay; }
    const link_settings<T>& link() const { return d_link; }
    const std::vector<output_port>& ports() const { return d_ports; }
    static size_t item_size(const output_port& port);

protected:
    /// Known symbol j is handed to produce() with output j + training_lag.
    symbol_kernel(const link_settings<T>& link, int delay, int training_lag,
                  std::vector<output_port> ports);

    /// Takes raw samples; produce() then gets the outputs that they complete.
    virtual void push(const T* samples, size_t count) = 0;
    /// Writes span.count items to each buffer that is not null.
    virtual void produce(const symbol_span<T>& span, void* const* outputs) = 0;
    virtual void forget() = 0;

    bool adapts(link_state state) const
    {
        return d_adapt && state != link_state::idle &&
               (state == link_state::training || d_link.adapt_after_training);
    }

    /// Held during push(), produce() and forget(). Setters take it too.
    mutable std::mutex d_mutex;

private:
    void restart_stream();
    void delay_reference(const T* reference, size_t count);
    symbol_span<T> next_span(size_t most);

    const link_settings<T> d_link;
    const int d_delay;
    const size_t d_lag;
    const std::vector<output_port> d_ports;
    bool d_adapt = true;

    uint64_t d_samples_taken = 0;
    uint64_t d_next_output = 0;
    std::deque<uint64_t> d_pending_starts;
    bool d_started = false;
    uint64_t d_last_start = 0;

    // Outputs from d_reference_begin to d_reference_end train on d_reference,
    // whose first item belongs to output d_reference_origin.
    std::vector<T> d_reference;
    uint64_t d_reference_origin = 0, d_reference_begin = 0, d_reference_end = 0;
    std::vector<void*> d_cursors;
};

} // namespace gr::adapteq::kernel
