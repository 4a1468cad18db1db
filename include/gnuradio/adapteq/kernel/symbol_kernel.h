// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>
#include <gnuradio/adapteq/kernel/frame.h>

#include <complex>
#include <cstdint>
#include <memory>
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
    /// In place of the constellation and the training sequence.
    std::optional<kernel::frame<T>> frame{};
    /// A sample then has a value from each in turn. Only the iterative equalizer takes several.
    int sensors = 1;
};

/// Throws std::invalid_argument for what no equalizer would accept.
template <class T>
ADAPTEQ_API void check(const link_settings<T>& link);

/// The values are those of GNU Radio's own equalizers.
enum class link_state : uint16_t { idle = 0, training = 1, tracking = 2 };

struct link_status {
    uint64_t symbol = 0; ///< outputs so far
    bool locked = false;
    float error_db = 0; ///< running mean of |error|^2, each limited to the decision radius
    uint64_t divergences = 0;
    /// What only some equalizers know, by name.
    std::vector<std::pair<const char*, float>> measures{};
    std::string state{};             ///< idle, fitting, following, searching or manual
    float frequency = 0;             ///< the carrier's offset, in cycles a symbol
    std::complex<float> dc_offset{}; ///< that is taken out of the samples

    /// Calls visit(name, value). The Python dictionary and the status message are made from this.
    template <class Visit>
    void for_each_field(Visit visit) const
    {
        visit("symbol", symbol);
        visit("locked", locked);
        visit("error_db", error_db);
        visit("divergences", divergences);
        for (const auto& [name, value] : measures)
            visit(name, value);
        if (state.empty())
            return;
        visit("state", state);
        visit("frequency", frequency);
        visit("dc_offset", dc_offset);
    }
};

/// One output stream, with `width` values a symbol.
struct output_port {
    enum class kind { sample, real, state }; ///< T, float and uint16_t
    std::string name;
    kind type = kind::sample;
    int width = 1;
};

template <class T>
struct symbol_span;
template <class T>
class frame_layout;
template <class T>
class schedule;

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

    virtual ~symbol_kernel();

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

    /// A kernel that does not judge its lock only counts its outputs.
    virtual link_status status() const;
    /// The status at each gain or loss of lock since the last call; at most the latest 256.
    virtual std::vector<link_status> take_lock_changes() { return {}; }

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
    /// Writes up to span.count items to each buffer that is not null, and returns how many.
    virtual size_t produce(const symbol_span<T>& span, void* const* outputs) = 0;
    virtual void forget() = 0;

    const frame_layout<T>& layout() const;
    /// The latest start was false: the frame that it interrupted goes on from the next span.
    void ignore_start();

    bool adapts(link_state state) const
    {
        return d_adapt && state != link_state::idle &&
               (state == link_state::training || d_link.adapt_after_training);
    }

    /// Held during push(), produce() and forget(). Setters take it too.
    mutable std::mutex d_mutex;

private:
    const link_settings<T> d_link;
    const int d_delay;
    const std::vector<output_port> d_ports;
    const std::unique_ptr<schedule<T>> d_schedule;
    bool d_adapt = true;
    uint64_t d_samples_taken = 0;
    std::vector<void*> d_cursors;
};

} // namespace gr::adapteq::kernel
