// SPDX-License-Identifier: GPL-3.0-or-later
// The stream: blocks, changes of state and the outputs.
#include "kernel/adaptive/supervisor.h"

#include "kernel/adaptive/supervisor_tracking.h"
#include "kernel/adaptive/supervisor_training.h"

namespace gr::adapteq::kernel {

template <class T>
supervisor<T>::supervisor(const adaptive_settings<T>& settings)
    : filter(settings), lock(filter.data.points.min_distance(), is_complex<T>),
      centre_tap(std::min(delay_of(settings) * settings.link.sps, settings.num_taps - 1)),
      d_settings(settings), d_origin(origin::blank)
{
    if (!settings.initial_taps.empty())
        set_taps(settings.initial_taps);
}

template <class T>
void supervisor<T>::push(const T* samples, size_t count)
{
    workspace<T>& data = filter.data;
    data.compact();
    filter.arithmetic->split(samples, count, data.samples.at(data.sample_position),
                             data.sample_powers.at(data.sample_position).real);
    data.sample_position += count;
}

template <class T>
void supervisor<T>::produce(const symbol_span<T>& span, bool adapts, void* const* outputs)
{
    T* const symbols = static_cast<T*>(outputs[0]);
    T* const errors = static_cast<T*>(outputs[1]);
    T* const taps = static_cast<T*>(outputs[2]);
    link_state* const states = static_cast<link_state*>(outputs[3]);
    workspace<T>& data = filter.data;
    d_false_start &= !span.starts && span.state == link_state::training;

    for (size_t done = 0; done < span.count;) {
        const bool starts = span.starts && done == 0;
        const link_state state = d_false_start ? link_state::tracking : span.state;
        const bool learns = adapts && (!d_false_start || d_settings.link.adapt_after_training);
        if (starts || state != d_state || learns != d_adapts)
            change_state(state, starts, learns);

        const bool training = state == link_state::training;
        if (d_block_filled == 0) {
            d_endless_training = span.known_left == endless;
            open_block(training ? span.known_left - done : endless);
        }
        symbol_range range{data.position,
                           std::min(span.count - done, d_block_length - d_block_filled)};
        if (taps) {
            filter.read_taps(taps + done * (data.num_forward + data.num_feedback));
            range.count = 1;
        }
        run(range, training ? span.known + done : nullptr);

        filter.arithmetic->join(data.outputs.at(range.first), range.count, symbols + done);
        if (errors && state == link_state::idle)
            std::fill_n(errors + done, range.count, T());
        else if (errors)
            filter.arithmetic->join(data.errors.at(range.first), range.count, errors + done);
        if (states)
            std::fill_n(states + done, range.count, state);

        done += range.count;
        if (d_block_filled == d_block_length)
            finish_block(d_block_ends_training);
    }
}

template <class T>
void supervisor<T>::run(symbol_range range, const T* known)
{
    workspace<T>& data = filter.data;
    float* const known_powers = data.known_powers.at(range.first).real;
    if (known)
        filter.arithmetic->split(known, range.count, data.desired.at(range.first), known_powers);
    else
        std::fill_n(known_powers, range.count, 0.0f);
    for (size_t k = range.first; d_state == link_state::idle && k < range.end(); ++k)
        data.desired.set(k, T());

    filter.run(range);
    data.position += range.count;
    d_block_filled += range.count;
    lock.count(range.count);
}

template <class T>
void supervisor<T>::interrupt()
{
    const denormal_guard guard;
    filter.close(filter.data.position);
    // A published rule has already learnt from the symbols so far.
    if (d_block_filled > 0 && d_adapts && !self_tuned() && d_origin == origin::blank)
        d_origin = origin::learnt;
    d_block_filled = d_trained = 0;
}

template <class T>
void supervisor<T>::set_taps(const std::vector<T>& taps)
{
    interrupt();
    filter.write_taps(taps);
    filter.drop_saved();
    lock.restart();
    d_origin = origin::given;
    d_patience = patience_symbols;
    if (d_stage == stage::searching)
        d_stage = stage::following;
}

template <class T>
void supervisor<T>::change_state(link_state state, bool starts, bool adapts)
{
    // A reference ends without notice, so its last block is still open.
    const bool training_ends = d_state == link_state::training && state != d_state;
    if (training_ends && d_block_filled > 0 && d_adapts &&
        (adapts || !d_settings.link.adapt_after_training))
        finish_block(true);
    interrupt();
    d_state = state;
    d_adapts = adapts;

    if (d_state == link_state::training) {
        const bool is_published_start = !self_tuned() && d_origin <= origin::given;
        if (starts || d_stage == stage::searching)
            d_stage = is_published_start ? stage::following : stage::probing;
        d_hopeless_blocks = 0;
    } else if (d_state == link_state::tracking && adapts) {
        if (d_origin == origin::blank || (starts && d_origin != origin::given && !lock.locked()))
            start_search(false);
        else if (d_stage != stage::searching)
            d_stage = stage::following;
    }
}

template <class T>
learning supervisor<T>::usual_learning() const
{
    return self_tuned() && !filter.data.solver ? learning::per_block : learning::each_symbol;
}

template <class T>
void supervisor<T>::open_block(uint64_t known_left)
{
    // Without a level nothing is screened out, as the published rules require.
    if (!d_adapts || (!self_tuned() && d_stage != stage::searching))
        filter.tuning.input = {};
    const bool level_unknown = filter.tuning.input.power() == 0;
    learning mode = usual_learning();
    if (d_stage == stage::searching)
        mode = learning::blind;
    else if (self_tuned() && (d_stage == stage::probing || level_unknown || decisions_mislead()))
        mode = learning::none;
    filter.open(filter.data.position, d_state, d_adapts ? mode : learning::none, d_adapts);

    const bool tunes_nothing =
        !self_tuned() && !filter.tracks_carrier() && (d_settings.kernel_size || !filter.has_kernel);
    const bool unhurried = !d_adapts || (tunes_nothing && d_stage == stage::following);
    const bool calm = mode == learning::per_block && d_stage == stage::following && lock.locked() &&
                      filter.is_calm();
    const size_t length = unhurried ? long_block_length : calm ? calm_block_length : block_length;
    d_block_length = std::min<uint64_t>(length, known_left);
    d_block_ends_training = d_block_length == known_left;
}

template <class T>
void supervisor<T>::finish_block(bool ends_training)
{
    const symbol_range block{filter.data.position - d_block_filled, d_block_filled};
    d_block_filled = 0;
    if (d_state == link_state::idle)
        return;
    const block_statistics statistics =
        filter.arithmetic->measure(block, filter.tuning.error_level());
    if (!d_adapts) {
        watch_errors(statistics);
        return;
    }

    d_trained += block.count;
    if (d_stage == stage::probing) {
        probe(block, ends_training);
    } else if (d_stage == stage::searching) {
        search(block, statistics);
    } else if (2 * statistics.hopeless > block.count && filter.has_diverged(block)) {
        recover_from_divergence();
    } else {
        follow(block, statistics);
        if (d_stage == stage::acquiring)
            rehearse(ends_training);
        if (d_state == link_state::training)
            watch_training(block, statistics);
        else
            watch_lock(block);
    }
}

template class supervisor<float>;
template class supervisor<std::complex<float>>;

} // namespace gr::adapteq::kernel
