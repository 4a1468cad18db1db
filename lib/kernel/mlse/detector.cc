// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/mlse/detector.h"

#include "kernel/adaptive/window.h"

namespace gr::adapteq::kernel {

namespace {

/// Stronger samples say nothing of the symbols, and count as missing.
constexpr float max_useful_power = 1e4f;

/// The channel of an open eye.
template <class T>
channel_model<T> plain_channel(int length)
{
    std::vector<T> taps(length);
    taps[(length - 1) / 2] = 1;
    return {taps, -((length - 1) / 2), 64};
}

} // namespace

template <class T>
sequence_detector<T>::sequence_detector(const alphabet<T>& largest, trellis_plan plan)
    : learner<T>(1, 2 * plan.most_lag() + 1, 2 * channel_model<T>::max_length, 256),
      d_largest(largest), d_plan(plan), d_bits(largest.bits_per_symbol()),
      d_lead(plan.depth() + block), d_unit(1 / std::sqrt(largest.power())),
      d_states(this->stream.past, longest_block), d_points(this->stream.past, longest_block),
      d_bit_scrambler(this->stream.past, longest_block), d_steady(this->stream.past, longest_block),
      d_symbols(this->stream.past, longest_block),
      d_soft_bits((d_lead + block) * d_bits, longest_block * d_bits),
      d_channel(plain_channel<T>(plan.channel_length)), d_other_channel(d_channel),
      d_trellis(largest.size(), plan.state_symbols_with_colour, d_lead + block),
      d_path(d_lead + block)
{
    this->can_explain_silence = true;
    this->replay_cost = 1;
    this->most_symbols = longest_block;
    this->ample_symbols = 192; // enough to show rare impulses too
    this->stream.reach = 1;
    this->stream.reference = &this->stream.desired;
    set_channel(d_channel);
}

template <class T>
std::vector<T> sequence_detector<T>::channel() const
{
    return scaled(d_channel.taps().data(), d_plan.channel_length, d_level * d_unit);
}

template <class T>
noise_summary sequence_detector<T>::noise() const
{
    if (d_level == 0)
        return {};
    const noise_model<T>& model = d_noise.model();
    const float level = model.has_varying_level() ? d_noise.median_power() : 1;
    return {model.density.background_power * level * d_level * d_level,
            model.density.freedom,
            model.density.impulse_rate,
            std::exp(model.background_entry[1]),
            int(model.predictor.size()),
            model.has_varying_level()};
}

// The search

template <class T>
void sequence_detector<T>::run(const task<T>& work)
{
    const auto [first, count] = work.range;
    const symbol_span<T>& span = work.span;
    d_states.move_to(first), d_points.move_to(first), d_bit_scrambler.move_to(first);
    d_steady.move_to(first), d_symbols.move_to(first), d_soft_bits.move_to(first * d_bits);
    std::fill_n(d_states.at(first), count, span.state);
    std::fill_n(d_points.at(first), count, span.points);
    if (span.bit_scrambler)
        std::copy_n(span.bit_scrambler + work.offset, count, d_bit_scrambler.at(first));
    else
        std::fill_n(d_bit_scrambler.at(first), count, 0);
    if (span.known || span.scrambler || span.bit_scrambler)
        d_regular_from = work.range.end();
    else if (span.points != d_points[first - 1])
        d_regular_from = first;
    if (span.known)
        std::copy_n(span.known + work.offset, count, d_symbols.at(first));

    const int64_t due = first - d_lead;
    std::copy_n(d_symbols.at(due), count, work.template port<T>(0));
    if (float* const soft_bits = work.template port<float>(1, d_bits)) {
        std::copy_n(d_soft_bits.at(due * d_bits), count * d_bits, soft_bits);
        d_wants_soft_bits = true;
        d_trellis.keep_branch_costs();
    }
    if (link_state* const states = work.template port<link_state>(2))
        std::copy_n(d_states.at(due), count, states);
}

/// As sent. Digits beyond a constellation repeat its points.
template <class T>
T sequence_detector<T>::point(int64_t k, int digit) const
{
    const record<T>& stream = this->stream;
    const alphabet<T>* const points = d_points[k];
    if (k < d_fixed || !points || stream.is_known(k))
        return d_symbols[k];
    const int index = (digit & ((1 << points->bits_per_symbol()) - 1)) ^ d_bit_scrambler[k];
    const T plain = points->points()[index < points->size() ? index : 0];
    return stream.scrambler ? product(plain, (*stream.scrambler)[k]) : plain;
}

template <class T>
void sequence_detector<T>::condition(symbol_range range)
{
    record<T>& stream = this->stream;
    const planar_view<T> samples = stream.samples.at(range.first - stream.lag);
    const planar_view<T> turns = stream.turns.at(range.first),
                         forward = stream.forward.at(range.first);
    const float* const powers = stream.powers.at(range.first - stream.lag);
    T* const steady = d_steady.at(range.first);
    const float unit = d_unit;
#pragma GCC ivdep
    for (size_t i = 0; i < range.count; ++i) {
        const T sample = product(samples[i], turns[i]);
        forward.set(i, sample);
        // Times 0 where present: this turns infinity into NaN.
        const float missing =
            0 * powers[i] + (power_of(sample * unit) <= max_useful_power ? 0 : NAN);
        steady[i] = sample * unit + missing;
    }
}

template <class T>
void sequence_detector<T>::start_trellis(int64_t first)
{
    const bool is_coloured = !d_noise.model().predictor.empty();
    d_trellis.restart(is_coloured ? d_plan.state_symbols_with_colour : d_plan.state_symbols,
                      d_plan.channel_length, d_noise.model());
    d_searched = first;
    d_has_means = false;
}

/// Returns the cost added to the best path.
template <class T>
float sequence_detector<T>::advance(const T* samples, int count)
{
    const auto set_signal = [&] {
        d_trellis.set_signal(d_channel.taps(), [&](int back, int digit) {
            return point(d_searched - back, digit) * d_unit;
        });
    };
    // While the digits' meaning changes from step to step, so does each branch's signal.
    const int64_t steady_from = std::max(d_regular_from, d_fixed) + d_trellis.state_symbols();
    float cost = 0;
    for (; count > 0 && d_searched < steady_from; --count, ++d_searched) {
        set_signal();
        d_has_means = false;
        cost += d_trellis.advance(samples++, 1);
    }
    if (count == 0)
        return cost;
    if (!std::exchange(d_has_means, true))
        set_signal();
    d_searched += count;
    return cost + d_trellis.advance(samples, count);
}

/// Goes over the last decided block, which fills each survivor's memory, and what came after it.
template <class T>
void sequence_detector<T>::resume_search(int64_t end)
{
    d_fixed = d_decided;
    start_trellis(d_decided - block);
    T residuals[block];
    find_residuals(d_searched, residuals);
    // An empty memory cannot tell impulses from strong coloured noise, so their size must.
    const float limit =
        d_noise.model().density.impulse_rate > 0 ? 16 * d_noise.median_power() : INFINITY;
    for (const T residual : residuals) {
        const T sample = power_of(residual) <= limit ? d_steady[d_searched] : T(NAN);
        d_trellis.rule_out_impulse();
        advance(&sample, 1);
    }
    advance(d_steady.at(d_searched), end - d_searched);
    d_is_stale = false;
}

/// Sets the errors against the best path as it stands: decisions come too late for the control.
template <class T>
void sequence_detector<T>::compare(symbol_range range)
{
    const int length = d_plan.channel_length, traced = range.count + length - 1;
    const uint8_t* const digits = &d_path[d_path.size() - traced];
    T points[block + channel_model<T>::max_length], signal[block];
    look_up(range.end() - traced, traced, digits, points);
    d_channel.apply(points + length - 1, range.count, signal);
    record<T>& stream = this->stream;
    for (size_t i = 0; i < range.count; ++i) {
        stream.desired.set(range.first + i, signal[i]);
        stream.errors.set(range.first + i, signal[i] - stream.forward[range.first + i]);
    }
}

template <class T>
void sequence_detector<T>::look_up(int64_t first, int count, const uint8_t* digits, T* points) const
{
    const bool are_plain =
        first >= std::max(d_regular_from, d_fixed) && d_points[first]->size() == 1 << d_bits;
    const T* const plain = are_plain ? d_points[first]->points().data() : nullptr;
    for (int i = 0; i < count; ++i)
        points[i] = plain ? plain[digits[i]] : point(first + i, digits[i]);
}

template <class T>
void sequence_detector<T>::trace(int count)
{
    d_trellis.trace(count, &d_path[d_path.size() - count]);
}

template <class T>
void sequence_detector<T>::conclude(symbol_range range)
{
    condition(range);
    if (d_is_stale)
        resume_search(range.first);
    d_cost = advance(d_steady.at(range.first), range.count);
    trace(std::max<int>(d_searched - d_decided, range.count + d_plan.channel_length));
    compare(range);
    decide(range.end() - d_plan.depth());
}

/// Makes the traced path final up to `end`.
template <class T>
void sequence_detector<T>::decide(int64_t end)
{
    const int pending = d_searched - d_decided, count = end - d_decided;
    if (count <= 0)
        return;
    look_up(d_decided, count, &d_path[d_path.size() - pending], d_symbols.at(d_decided));
    const int64_t first = std::exchange(d_decided, end);
    for (int64_t k = first; k < end; ++k)
        d_symbols[k] = d_states[k] == link_state::idle ? T() : d_symbols[k];
    if (!d_wants_soft_bits)
        return;

    float* soft = std::copy_n(d_trellis.soft_bits(pending, count), count * d_bits,
                              d_soft_bits.at(first * d_bits)) -
                  count * d_bits;
    const T* const steady = d_steady.at(end - block);
    const bool has_faded =
        sum_of(block, [=](int i) { return int(power_of(steady[i]) < 0.01f); }) == block &&
        sum_of(block, [&](int i) { return power_of(d_symbols[end - 1 - i]); }) > 0;
    for (int64_t k = first; k < end; ++k, soft += d_bits) {
        if (this->stream.is_known(k)) {
            const int index = d_largest.nearest_index(d_symbols[k]);
            for (int bit = 0; bit < d_bits; ++bit)
                soft[bit] = (d_largest.bit(index, bit) ? 1 : -1) * trellis<T>::max_soft_bit;
        } else if (has_faded || d_states[k] == link_state::idle) {
            std::fill_n(soft, d_bits, 0.0f);
        }
    }
}

template <class T>
void sequence_detector<T>::replay(symbol_range range)
{
    record<T>& stream = this->stream;
    condition(range);
    // Without a run-up the first symbols would be free to fit anything.
    const int length = d_plan.channel_length;
    T run_up[channel_model<T>::max_length];
    for (int i = 0; i < length; ++i)
        run_up[i] = product(stream.samples[range.first - length + i - stream.lag],
                            stream.turns[range.first]) *
                    d_unit;
    d_fixed = INT64_MIN;
    start_trellis(range.first - length);
    advance(run_up, length);
    for (int64_t k = range.first; k < range.end(); k += block) {
        const symbol_range part{k, std::min<size_t>(block, range.end() - k)};
        advance(d_steady.at(k), part.count);
        trace(part.count + length);
        compare(part);
    }
    // What has not gone out yet can be decided again.
    d_decided = std::min(d_decided, std::max(range.first, stream.position - d_lead));
    d_is_stale = true;
}

// Learning

template <class T>
void sequence_detector<T>::set_channel(channel_model<T> channel)
{
    d_channel = std::move(channel);
    this->stream.lag = d_plan.most_lag() - d_channel.lag;
    // The search finds a path through noise that lies nearer than slicing would.
    this->misfit_scale = 1.2f / d_channel.leading_power();
    d_is_stale = true;
}

template <class T>
void sequence_detector<T>::swap_taps()
{
    if (d_level > 0)
        set_channel(std::exchange(d_other_channel, d_channel));
}

template <class T>
void sequence_detector<T>::accept_taps()
{
    d_other_channel = plain_channel<T>(d_plan.channel_length);
    std::vector<T> residuals;
    for (int64_t k = std::max<int64_t>(this->stream.position - block, 0); k < this->stream.position;
         ++k)
        residuals.push_back(this->stream.errors[k] * d_unit);
    d_noise.restart(residuals);
    d_level = 1 / (d_unit * std::abs(this->stream.turns[this->stream.position - 1]));
}

/// One row for each sample that depends on known symbols alone.
template <class T>
void sequence_detector<T>::fill_rows(robust_fit<T>& result, symbol_range window, int first_lag,
                                     float scale, float limit)
{
    const record<T>& stream = this->stream;
    const int length = result.matrix.columns() - 1;
    int run = 0;
    for (int64_t k = window.first; k < window.end(); ++k) {
        const int64_t n = k + first_lag - d_plan.most_lag();
        run = stream.is_known(k) ? run + 1 : 0;
        const float power = stream.powers[n] * scale * scale;
        if (run < length || !(power <= max_useful_power))
            continue;
        const planar_view<T> row =
            result.add_row(stream.samples[n] * scale, k - window.end(), this->novelty(k, window));
        if (stream.powers[n] > limit)
            result.doubt_row(0);
        for (int i = 0; i < length; ++i)
            row.set(i, d_symbols[k - i] * d_unit);
        row.set(length, 1);
    }
}

/// Where the channel's taps give the trellis most signal for the noise and the taps left out.
template <class T>
int sequence_detector<T>::best_lag(const robust_fit<T>& wide, int first_lag) const
{
    const int length = d_plan.channel_length, width = wide.matrix.columns() - 1;
    const auto energy = [&](int first, int count) {
        return sum_of(count, [&](int i) { return power_of(wide.taps[first + i]); });
    };
    int best = 0;
    float best_ratio = 0;
    for (int offset = 0; offset + length <= width; ++offset) {
        const float left_out = energy(0, offset) + energy(offset + length, width - offset - length);
        const float ratio = energy(offset, std::min(length, d_plan.state_symbols + 1)) /
                            (wide.error + least_noise_power + left_out);
        // Of equal choices take the last: the earlier the energy, the more the states hold.
        best_ratio /= 1.05f;
        if (ratio > best_ratio) {
            best_ratio = ratio;
            best = offset;
        }
    }
    return first_lag + best;
}

template <class T>
std::optional<fitted<T>> sequence_detector<T>::fit(symbol_range window, bool /*must*/, float nats)
{
    const auto [power, limit] = level_for_fit(this->stream, window);
    if (power == 0 || (!learns_from_known && d_level > 0))
        return {};
    const float scale = 1 / std::sqrt(power);
    const auto solved = [&, limit = limit](int first_lag, size_t length) {
        std::optional<robust_fit<T>> result(std::in_place, length + 1, length, length,
                                            window.count);
        fill_rows(*result, window, first_lag, scale, limit);
        return result->matrix.rows() > length + 1 && result->solve(is_complex<T>) ? result
                                                                                  : std::nullopt;
    };

    // The known symbols may be aligned with the first tap or the strongest, or be a few samples
    // off.
    const int length = d_plan.channel_length;
    const int spare = std::max(length - 1, int(window.count) / 4 - length);
    const int early = std::min(d_plan.most_lag(), std::max(length - 1, spare / 2));
    const auto wide = solved(-early, early + length + std::min(d_plan.most_lag(), spare - early));
    const int lag = wide ? best_lag(*wide, -early) : 0;
    const auto result = solved(lag, length);
    if (!result || !result->explains(nats))
        return {};

    // The symbols before the window came through the former channel.
    if (d_decided < window.first) {
        if (d_is_stale)
            resume_search(window.end());
        trace(d_searched - d_decided);
        decide(window.first);
    }
    std::vector<T> taps, residuals;
    for (int i = 0; i < length; ++i)
        taps.push_back(result->taps[i]);
    const float norm = std::sqrt(energy_of(taps.data(), length));
    for (size_t k = 0; k < result->matrix.rows(); ++k)
        residuals.push_back(result->matrix.errors[k] * std::sqrt(result->optimism) / norm);
    set_channel({scaled(taps.data(), length, 1 / norm), lag, result->information});
    d_noise.restart(residuals);
    d_level = norm / scale;
    return fitted<T>{scale / (norm * d_unit),
                     result->frequency,
                     result->taps[length] / scale,
                     result->error / power_of(norm * d_unit),
                     true,
                     result->information >= 0.7f * this->ample_symbols};
}

template <class T>
void sequence_detector<T>::find_residuals(int64_t first, T* residuals) const
{
    d_channel.apply(d_symbols.at(first), block, residuals);
    for (int i = 0; i < block; ++i)
        residuals[i] = d_steady[first + i] - residuals[i] * d_unit;
}

template <class T>
void sequence_detector<T>::learn(symbol_range range, const lesson<T>& facts)
{
    if (!(this->stream.is_known(range.first) ? learns_from_known : learns_from_data))
        return;
    if (std::exchange(d_taught, range.end()) != range.first)
        d_learnt = range.first;
    if (facts.moves_taps)
        d_level = 1 / (d_unit * std::sqrt(power_of(this->stream.turns[range.first])));
    else
        d_misleading = range.end();
    if (range.count % block == 0 &&
        !is_missing(sum_of(block, [&](int i) { return d_steady[range.end() - 1 - i]; })))
        d_noise.watch(d_cost);

    const float kernel_size =
        std::max(1.6f * facts.kernel_size, d_largest.min_distance() / 4) * d_unit;
    for (; d_learnt + block <= d_decided; d_learnt += block) {
        T residuals[block], *end = residuals + block;
        find_residuals(d_learnt, residuals);
        const bool is_whole = !is_missing(sum_of(block, [&](int i) { return residuals[i]; }));
        if (!is_whole)
            std::replace_if(residuals, end, is_missing<T>, T(0));
        if (d_learnt >= d_misleading &&
            d_channel.update(d_symbols.at(d_learnt), d_unit, residuals, kernel_size))
            d_has_means = false;
        if (d_noise.learn(residuals,
                          (is_whole ? end : std::remove(residuals, end, T(0))) - residuals))
            set_channel(d_channel);
    }
}

template class sequence_detector<float>;
template class sequence_detector<std::complex<float>>;

} // namespace gr::adapteq::kernel
