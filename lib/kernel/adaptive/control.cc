// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/adaptive/control.h"

namespace gr::adapteq::kernel {

namespace {

/// Fewer known symbols in a row are pilots.
constexpr uint64_t least_run = 8;
/// Symbols after a start by which it has proved true or false.
constexpr int64_t probe_length = 32;
/// Lock is lost after so many symbols of which none could be judged.
constexpr size_t longest_blindness = 128;
constexpr size_t most_lock_changes = 256;

} // namespace

template <class T>
control<T>::control(std::unique_ptr<learner<T>> filter, const frame_layout<T>& layout)
    : d_filter(std::move(filter)), d_stream(d_filter->stream),
      d_gauges(layout.alphabets().begin(), layout.alphabets().end()),
      d_link(*d_filter, layout.largest_alphabet(), layout.has_known()), d_fitting(d_link),
      d_following(d_link, layout.shortest_midamble() < least_run),
      d_searching(d_link, d_fitting, layout.shortest_midamble() < endless)
{
    d_stream.judge = &d_gauges[0];
    if (layout.is_scrambled())
        d_stream.scrambler.emplace(d_stream.past, d_stream.future);
}

// The state machine

/// The only place where the stage changes.
template <class T>
void control<T>::go(stage next, int64_t since)
{
    const stage last = std::exchange(d_link.state, next);
    switch (next) {
    case stage::idle:
        break;
    case stage::fitting:
        d_fitting.begin(since, d_run.length, d_run.starts ? 0 : d_link.front.frequency());
        break;
    case stage::following:
        d_following.begin();
        break;
    case stage::searching:
        // A midamble that could not be fitted is part of the same loss.
        if (last != stage::fitting || d_run.starts || d_last_active != stage::searching)
            d_searching.begin(since);
        break;
    case stage::manual:
        if (last != stage::idle)
            d_filter->absorb(std::exchange(d_link.front.turn, T(1)));
        d_link.has_taps = true;
    }
    if (next != stage::fitting && next != stage::idle)
        d_last_active = next;
}

template <class T>
stage control<T>::step(const report<T>& done)
{
    switch (d_link.state) {
    case stage::fitting:
        return d_fitting.step(done);
    case stage::following:
        return d_following.step(done);
    case stage::searching:
        return d_searching.step(done);
    case stage::manual:
        return obey(done);
    default:
        return stage::idle;
    }
}

/// A published rule is only watched, and reset if it cannot go on.
template <class T>
stage control<T>::obey(const report<T>& done)
{
    lock_monitor& lock = d_link.lock;
    conditioner<T>& front = d_link.front;
    const bool was_locked = lock.misfit() < lock_monitor::guessing && !lock.is_ambiguous;
    lock.is_ambiguous &= !done.is_known;
    d_link.observe(done);
    if (d_filter->tracks_carrier) {
        front.advance(done.block.count,
                      d_link.phase_reading(done.facts, done.is_known ? 0 : lock.baseline()), {});
        front.turn /= std::sqrt(power_of(front.turn));
    }

    const bool has_diverged = d_filter->has_diverged(done.block, done.facts);
    const int64_t probed = d_stream.position - d_run.probed_start;
    const bool is_due = d_run.probed_start >= 0 && (probed >= probe_length || done.ends_known);
    if (is_due)
        d_run.probed_start = -1;
    if (!has_diverged &&
        !(is_due && d_filter->review(d_stream.latest(probed), d_run.error_before, was_locked)))
        return stage::manual;
    lock.status.divergences += has_diverged;
    lock.restart(1, power_of(d_link.judge().radius));
    d_link.scale.set_variance(d_link.symbol_power());
    front.turn = 1;
    front.carrier.restart(0);
    d_link.has_taps = done.is_known;
    return done.is_known ? stage::manual : stage::searching;
}

/// A correlator can fire in the middle of a burst. The filter then goes on giving clean symbols.
template <class T>
bool control<T>::is_false_start(const report<T>& done)
{
    const symbol_range probe = d_stream.latest(probe_length);
    // Impulses can spoil one probe, so they go on until a fit has succeeded.
    const bool is_due = d_link.state == stage::fitting ? probe.first >= d_run.probed_start
                                                       : probe.first == d_run.probed_start;
    if (d_run.probed_start < 0 || !is_due || d_link.state == stage::manual ||
        d_filter->can_explain_silence || d_link.measure_known(probe).above < 4 ||
        !carries_other_symbols(d_stream, probe))
        return false;
    d_link.front.advance(done.block.count, {}, {});
    return true;
}

template <class T>
void control<T>::finish_block(bool ends_known)
{
    glance();
    report<T> done{d_stream.latest(d_block.filled),    d_block.facts, d_block.latest,
                   d_run.kind == link_state::training, ends_known,    false};
    d_block = {};
    d_run.is_open &= !ends_known;
    const stage last = d_link.state;
    const size_t count = done.block.count;
    if (last == stage::idle || (count == 0 && last == stage::following))
        return;
    if (d_run.adapts && last != stage::manual && count > 0) {
        const symbol_range part = d_stream.latest(std::min(count, usual_block));
        if ((done.level_leapt = d_link.front.watch_level(part)))
            done.latest = d_link.measure(part), done.facts = d_link.measure(done.block);
        d_link.front.suit_screen(done.facts.usable / count);
    }
    d_unusable = done.facts.usable > 0 ? 0 : d_unusable + count;

    if (!d_run.adapts) {
        d_link.lock.observe(done.facts, true);
    } else if ((d_start_was_false = is_false_start(done))) {
        go(stage::following, d_stream.position);
    } else {
        stage next = step(done);
        if (last == stage::following && next != last) {
            // The block that showed the change belongs to the new stage.
            go(next,
               done.is_known ? done.block.first : done.block.end() - std::min(count, short_block));
            next = step(done);
        }
        if (d_link.state == stage::fitting && next == stage::searching) {
            d_start_was_false = d_run.probed_start >= 0;
            d_link.lock.is_ambiguous |= !d_start_was_false;
        }
        if (last == stage::following && next == last && !done.is_known &&
            (d_link.lock.is_ambiguous || !d_link.has_known))
            d_searching.look_again();
        if (next != d_link.state)
            go(next, d_stream.position);
    }
    judge_lock();
}

/// Begins a new run, and perhaps a new stage, where the kind of symbols changes.
template <class T>
void control<T>::enter(const symbol_span<T>& span, bool adapts)
{
    const bool are_pilots = span.state == link_state::training && !span.starts && !d_run.is_open &&
                            span.known_left < least_run;
    const link_state kind = are_pilots ? link_state::tracking : span.state;
    const bool same_points = span.points == d_stream.judge->points;
    if (!span.starts && kind == d_run.kind && adapts == d_run.adapts && same_points)
        return;

    // A reference ends without notice, so what it has taught may still be open.
    const bool ends_known = d_run.is_open && kind != d_run.kind && !span.starts;
    if (ends_known || (d_block.filled > 0 && adapts == d_run.adapts))
        finish_block(ends_known);
    d_start_was_false = false;
    interrupt();
    const int64_t now = d_stream.position;
    if (!same_points) {
        d_stream.judge = &*std::find_if(d_gauges.begin(), d_gauges.end(),
                                        [&](auto& judge) { return judge.points == span.points; });
        d_stream.judged_since = now;
    }

    const stage last = d_link.state;
    const bool is_known = kind == link_state::training, is_manual = d_filter->is_manual(kind);
    const bool was_following = (last == stage::fitting ? d_last_active : last) == stage::following;
    const bool is_probed =
        is_known && span.starts && d_run.length > 0 &&
        (is_manual ? d_link.has_taps : was_following && span.known_left != endless);
    d_run = {kind,
             adapts,
             is_known,
             is_known                   ? span.known_left
             : kind == link_state::idle ? d_run.length
                                        : endless,
             span.starts,
             is_probed ? now : -1,
             d_link.scale.median()};
    d_link.has_known |= is_known;

    if (kind == link_state::idle || (!adapts && !d_link.has_taps))
        go(stage::idle, now);
    else if (last == stage::following || last == stage::manual)
        return;
    else if (!adapts || (last == stage::idle && d_link.has_taps && (!is_known || is_manual)))
        go(is_manual ? stage::manual : stage::following, now);
    else if (is_known)
        go(stage::fitting, now);
    else if (last != stage::searching)
        go(stage::searching, now);
    judge_lock();
}

template <class T>
void control<T>::trust_taps(T turn, std::optional<T> offset)
{
    conditioner<T>& front = d_link.front;
    front.turn = turn;
    front.shift_offset(offset.value_or(front.offset()) - front.offset());
    front.carrier.restart(front.frequency(), 1e-2f);
    front.gain.restart(0, 1e-3f);
    d_filter->accept_taps();
    d_link.has_taps = true;
    d_link.lock.restart(0.75f, power_of(d_link.judge().radius));
    d_link.scale.set_variance(power_of(d_link.judge().radius) / 4);
    d_link.lock.is_ambiguous = false;
    if (d_link.state == stage::searching ||
        (d_link.state == stage::idle && d_run.kind != link_state::idle))
        go(stage::following, d_stream.position);
    judge_lock();
}

template <class T>
void control<T>::judge_lock()
{
    // A constant input fits any constellation that has a point, so it gains no lock.
    const bool is_vouched_for =
        (d_link.state == stage::following || d_link.state == stage::manual) &&
        d_unusable < longest_blindness + d_stream.line &&
        (d_link.lock.status.locked || d_run.kind == link_state::training || !d_link.repeats());
    if (!d_link.lock.judge(is_vouched_for))
        return;
    if (d_lock_changes.size() == most_lock_changes)
        d_lock_changes.erase(d_lock_changes.begin(),
                             d_lock_changes.begin() + most_lock_changes / 2);
    d_lock_changes.push_back(status());
}

template <class T>
link_status control<T>::status() const
{
    static constexpr const char* names[] = {"idle", "fitting", "following", "searching", "manual"};
    link_status now = d_link.lock.status;
    now.symbol = d_stream.position;
    now.error_db = d_link.lock.error_db();
    now.state = names[int(d_link.state)];
    now.frequency = 0 - d_link.front.frequency() / (2 * M_PI);
    now.dc_offset = offset();
    return now;
}

// The stream and its blocks

template <class T>
void control<T>::push(const T* samples, size_t count)
{
    d_stream.make_room();
    const int64_t first = d_stream.samples_taken;
    d_filter->arithmetic->split(samples, count, d_stream.samples.at(first),
                                d_stream.powers.at(first));
    d_stream.samples_taken += count;
}

template <class T>
size_t control<T>::produce(const symbol_span<T>& span, bool adapts, void* const* outputs)
{
    enter(span, adapts);
    size_t done = 0;
    while (done < span.count && !d_start_was_false) {
        if (d_block.filled == 0)
            open_block(d_run.is_open ? span.known_left - done : endless);
        const stage state = d_link.state;
        const size_t next_look = state == stage::manual
                                     ? d_block.length
                                     : std::min(d_block.length, d_block.measured + usual_block);
        const symbol_range range{d_stream.position,
                                 std::min(span.count - done, next_look - d_block.filled)};
        admit(range, span, done);
        // The level may leap by any amount before a blind gain can follow.
        const float limit =
            state == stage::searching && !d_link.has_taps ? 4 * d_link.judge().peak : INFINITY;
        d_filter->run({range, span, done, outputs, state, adapts, d_link.scale.kernel_size(),
                       d_link.scale.variance(), limit});
        d_stream.position += range.count;
        d_block.filled += range.count;
        done += range.count;
        if (d_block.filled == d_block.length)
            finish_block(d_block.ends_known);
        else if (d_block.filled == next_look && !glance())
            finish_block(false);
    }
    return done;
}

template <class T>
void control<T>::open_block(uint64_t known_left)
{
    const int64_t now = d_stream.position;
    const bool adapts = d_run.adapts && d_link.state != stage::idle;
    const bool is_manual = d_filter->is_manual(d_run.kind) && (d_link.has_taps || d_run.is_open);
    if (adapts && is_manual != (d_link.state == stage::manual)) {
        if (!is_manual)
            d_filter->accept_taps();
        go(is_manual ? stage::manual : stage::following, now);
    }
    const bool moves = adapts && (!is_manual || d_filter->tracks_carrier);
    uint64_t length =
        moves || (adapts && d_filter->needs_error_scale()) ? block_length(moves) : longest_block;
    if (d_run.probed_start >= 0 && now < d_run.probed_start + probe_length)
        length = std::min<uint64_t>(length, d_run.probed_start + probe_length - now);
    d_block.length = std::min(length, known_left);
    d_block.ends_known = d_block.length == known_left;
    const conditioner<T>& front = d_link.front;
    const float growth = moves && d_link.state == stage::following ? front.gain.slope() : 0;
    d_filter->arithmetic->ramp({now, d_block.length}, front.turn, growth,
                               moves ? front.frequency() : 0);
}

template <class T>
size_t control<T>::block_length(bool moves) const
{
    const bool follows = d_link.state == stage::following;
    if (!moves || (!follows && d_link.state != stage::searching))
        return short_block;
    const bool is_fresh = (follows ? d_following.age() : d_searching.age()) < 64;
    size_t length = is_fresh
                        ? short_block
                        : std::min(d_filter->most_symbols,
                                   follows && d_following.is_calm() ? longest_block : usual_block);

    // The drift within a block must stay small beside the noise. Short blocks are slow, and only
    // for drift that would lead to wrong points.
    const conditioner<T>& front = d_link.front;
    const float noise = d_link.scale.variance();
    const float harmful = std::max(0.1f * noise, power_of(d_link.judge().radius / 8));
    for (; d_link.has_taps && length > shortest_block; length /= 2) {
        const float drift =
            front.gain.drift(length) + (d_filter->tracks_carrier ? front.carrier.drift(length) : 0);
        if (drift * d_link.symbol_power() <= (length > usual_block ? 0.02f * noise : harmful))
            break;
    }
    return length;
}

template <class T>
void control<T>::admit(symbol_range range, const symbol_span<T>& span, size_t offset)
{
    float* const known = d_stream.known.at(range.first);
    if (span.state == link_state::training)
        d_filter->arithmetic->split(span.known + offset, range.count,
                                    d_stream.desired.at(range.first), known);
    else
        std::fill_n(known, range.count, span.state == link_state::idle ? INFINITY : -1);
    for (size_t i = 0; span.state == link_state::idle && i < range.count; ++i)
        d_stream.desired.set(range.first + i, T());
    for (size_t i = 0; d_stream.scrambler && i < range.count; ++i)
        d_stream.scrambler->set(range.first + i,
                                span.scrambler ? span.scrambler[offset + i] : T(1));
    d_link.front.admit(range, d_run.adapts && d_link.state != stage::manual);
}

/// Measures the latest part of the open block, and returns whether the block may go on.
template <class T>
bool control<T>::glance()
{
    const symbol_range part = d_stream.latest(d_block.filled - d_block.measured);
    d_block.measured = d_block.filled;
    if (part.count == 0)
        return true;
    d_filter->conclude(part);
    if (d_link.state == stage::idle)
        return true;
    d_block.latest = d_link.measure(part);
    d_block.facts = d_block.facts + d_block.latest;
    return !d_run.adapts || (d_block.latest.usable >= 6 && !d_link.lock.is_jump(d_block.latest));
}

template <class T>
void control<T>::interrupt()
{
    d_link.front.turn = turn();
    glance();
    d_block = {};
}

template class control<float>;
template class control<std::complex<float>>;

} // namespace gr::adapteq::kernel
