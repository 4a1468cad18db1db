// SPDX-License-Identifier: GPL-3.0-or-later
// Cuts the stream into hops, which begin anew at each start of a frame.
#include "kernel/core/checks.h"
#include "kernel/core/history.h"
#include "kernel/frame/layout.h"
#include "kernel/iterative/receiver.h"

namespace gr::adapteq::kernel {

using iterative::hop;

template <class T>
struct iterative_kernel<T>::stream {
    /// How far back from the newest symbol a window may look.
    static constexpr int past = iterative::window + iterative::tail + 1;

    stream(int per_symbol, const alphabet<T>& points)
        : per_symbol(per_symbol),
          symbol_centre(std::accumulate(points.points().begin(), points.points().end(), T()) /
                        float(points.size())),
          symbol_scale(1 / std::sqrt(points.power() - power_of(symbol_centre))),
          samples(past * per_symbol, (iterative_kernel::max_batch + 1) * per_symbol)
    {
        std::fill_n(samples.at(-past * per_symbol), past * per_symbol, T(NAN));
    }

    const int per_symbol;
    /// The receiver sees symbols of mean 0 and power 1; their mean joins the offset.
    const T symbol_centre;
    const float symbol_scale;
    history<T> samples;
    history<iterative::slot<T>> slots{past, 1};
    int64_t samples_taken = 0, outputs = 0;

    link_status status;
    float error = 1;
    std::vector<link_status> lock_changes;

    std::optional<iterative::receiver<T>> link; ///< the latest, which may have ended
    bool is_following = false;
    int place_in_hop = 0; ///< of its latest symbol
    int64_t link_start = 0, hop_start = -iterative::delay, hop_end = 0;
    std::vector<iterative::verdict<T>> verdicts{iterative::delay};
};

template <class T>
iterative_kernel<T>::iterative_kernel(const iterative_settings<T>& settings)
    : symbol_kernel<T>(settings.link, iterative::delay, 0,
                       {{"symbols"},
                        {"variance", output_port::kind::real},
                        {"state", output_port::kind::state}}),
      d_settings(settings)
{
    require_range("sps", settings.link.sps, 1, 4);
    require_range("num_inputs", settings.link.sensors, 1, 16);
    require_range("channel_length", settings.channel_length.value_or(1), 1, iterative::lags);
    require_range("iterations", settings.iterations.value_or(1), 1, 100);
    require_range("the length of constellation", this->layout().largest_alphabet().size(), 2, 256);
    forget();
}

template <class T>
iterative_kernel<T>::~iterative_kernel() = default;

template <class T>
void iterative_kernel<T>::forget()
{
    d_stream = std::make_unique<stream>(d_settings.link.sps * d_settings.link.sensors,
                                        this->layout().largest_alphabet());
}

template <class T>
void iterative_kernel<T>::push(const T* samples, size_t count)
{
    stream& in = *d_stream;
    count *= d_settings.link.sensors;
    in.samples.move_to(in.samples_taken);
    std::copy_n(samples, count, in.samples.at(in.samples_taken));
    in.samples_taken += count;
}

template <class T>
void iterative_kernel<T>::receive_hop(int64_t first)
{
    stream& in = *d_stream;
    const iterative::slot<T>* const slots = in.slots.at(first);
    const auto is_idle = [&](int j) { return slots[j].state == link_state::idle; };
    int end = 1;
    while (end < iterative::delay && !slots[end].starts && is_idle(end) == is_idle(0))
        ++end;
    in.hop_start = first;
    in.hop_end = first + std::min(end, hop);
    std::fill_n(in.verdicts.begin(), in.hop_end - first, iterative::verdict<T>());
    if (slots[0].starts || is_idle(0)) {
        in.is_following = false;
        in.link_start = first;
    }
    if (is_idle(0))
        return;

    int next_start = end;
    while (next_start < iterative::delay && !slots[next_start].starts)
        ++next_start;
    const iterative::outlook<T> seen{in.samples.at(first * in.per_symbol), slots,
                                     int(std::max<int64_t>(in.link_start - first, -in.past)), end,
                                     next_start};
    if (in.is_following) {
        if (in.link->receive(seen, in.verdicts.data()))
            return;
        ++in.status.divergences;
    }
    in.link.emplace(d_settings, in.symbol_scale, in.symbol_centre);
    in.is_following = in.link->receive(seen, in.verdicts.data());
}

template <class T>
link_status iterative_kernel<T>::status_now() const
{
    stream& in = *d_stream;
    link_status status = in.status;
    status.symbol = in.outputs;
    status.error_db = 10 * std::log10(in.error / power_of(in.symbol_scale));
    const iterative::link_measures found =
        in.link ? in.link->measures(in.place_in_hop) : iterative::link_measures();
    status.measures = {{"snr_db", found.snr_db},
                       {"doppler_spread", found.doppler_spread},
                       {"delay_spread", found.delay_spread},
                       {"frequency", found.frequency},
                       {"passes", found.passes}};
    return status;
}

template <class T>
link_status iterative_kernel<T>::status() const
{
    const std::lock_guard lock(this->d_mutex);
    return status_now();
}

template <class T>
std::vector<link_status> iterative_kernel<T>::take_lock_changes()
{
    const std::lock_guard lock(this->d_mutex);
    return std::exchange(d_stream->lock_changes, {});
}

template <class T>
std::vector<T> iterative_kernel<T>::channel() const
{
    const std::lock_guard lock(this->d_mutex);
    stream& in = *d_stream;
    std::vector<T> taps = in.link ? in.link->channel(in.place_in_hop)
                                  : std::vector<T>(iterative::lags * in.per_symbol);
    for (T& tap : taps)
        tap *= in.symbol_scale;
    return taps;
}

template <class T>
size_t iterative_kernel<T>::produce(const symbol_span<T>& span, void* const* outputs)
{
    stream& in = *d_stream;
    const bool teaches = this->adapts(span.state);
    for (size_t i = 0; i < span.count; ++i, ++in.outputs) {
        in.slots.move_to(in.outputs);
        const T* const values = span.state == link_state::training ? span.known : span.scrambler;
        in.slots[in.outputs] = {span.state, span.starts && i == 0, teaches,
                                values ? values[i] : T(1), span.points};

        const int64_t symbol = in.outputs - iterative::delay;
        if (symbol == in.hop_end)
            receive_hop(symbol);
        const iterative::verdict<T>& verdict = in.verdicts[symbol - in.hop_start];
        static_cast<T*>(outputs[0])[i] = verdict.estimate / in.symbol_scale + in.symbol_centre;
        if (outputs[1])
            static_cast<float*>(outputs[1])[i] = verdict.variance / power_of(in.symbol_scale);
        if (outputs[2])
            static_cast<link_state*>(outputs[2])[i] = in.slots[symbol].state;

        if (in.slots[symbol].state != link_state::idle) {
            in.place_in_hop = symbol - in.hop_start;
            in.error += (verdict.error - in.error) / 64;
        }
        if (verdict.locked != std::exchange(in.status.locked, verdict.locked)) {
            if (in.lock_changes.size() == 256)
                in.lock_changes.erase(in.lock_changes.begin());
            in.lock_changes.push_back(status_now());
        }
    }
    return span.count;
}

template class iterative_kernel<float>;
template class iterative_kernel<std::complex<float>>;

} // namespace gr::adapteq::kernel
