// SPDX-License-Identifier: GPL-3.0-or-later
// Updates after every symbol. A symbol's values fill every lane of their vectors.
#if defined(ADAPTEQ_ADAPTIVE_SERIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_SERIAL_INL_H
#undef ADAPTEQ_ADAPTIVE_SERIAL_INL_H
#else
#define ADAPTEQ_ADAPTIVE_SERIAL_INL_H
#endif

#include "kernel/adaptive/filter-inl.h"
#include "kernel/adaptive/rules-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

/// Computes and stores symbol k's output with any structure, and returns its error.
template <class T>
HWY_INLINE numbers<T> equalize_one(const filter_view<T>& view, int64_t k, bool turning)
{
    numbers<T> y = dot(view.forward_taps(), view.delay_line(k), view.taps.forward_size);
    if (turning)
        y = times(y, all(view.stream.turns[k]));
    view.stream.forward.set(k, first_lane(y));
    y = with_feedback(view, k, y);
    view.stream.outputs.set(k, first_lane(y));
    return subtract(desired_for(view.stream, k, y), y);
}

/// taps += the sum of factors[j] * conj(the line j symbols ago)
template <class T>
HWY_INLINE void move_taps(planar_view<T> taps, size_t size, size_t used, const numbers<T>* factors,
                          size_t window, planar_view<T> line, size_t stride)
{
    for (size_t i = 0; i < size; i += lanes) {
        numbers<T> sum = load(taps + i);
        for (size_t j = 0; j < window; ++j)
            sum = plus_conj_product(sum, factors[j], load(line + i - j * stride));
        store(where(lanes_from(i, size - used), sum), taps + i);
    }
}

/// The published rule as written: any window, with feedback and a carrier.
template <class Rule, class T>
void adapt_directly(const filter_view<T>& view, symbol_range range, bool turning, reals gain,
                    const kernel_shape& kernel)
{
    const size_t window = view.taps.window;
    numbers<T> errors[max_window], factors[max_window], turned[max_window];
    for (size_t j = 0; j < window; ++j)
        errors[j] = all(view.taps.past_errors[j]);
    window_factors<Rule, T>(errors, window, gain, kernel, factors);

    for (int64_t k = range.first; k < range.end(); ++k) {
        advance_window<Rule, T>(equalize_one(view, k, turning), errors, window, gain, kernel,
                                factors);
        move_taps(view.feedback_taps(), view.taps.feedback_size, view.taps.num_feedback, factors,
                  window, view.feedback_line(k), 1);
        for (size_t j = 0; turning && j < window; ++j)
            turned[j] = times_conj(factors[j], all(view.stream.turns[k]));
        move_taps(view.forward_taps(), view.taps.forward_size, view.taps.num_forward,
                  turning ? turned : factors, window, view.delay_line(k), view.stream.sps);
    }
    for (size_t j = 0; j < window; ++j)
        view.taps.past_errors[j] = first_lane(errors[j]);
}

/*!
 * The same values for a linear equalizer and a window of one or two, in a third of the time.
 *
 * Each update waits for the last error, so the wait is what counts. The taps run two updates
 * behind, and the output is corrected by factor * (X_k . conj(X_j)) for those two. The products
 * of inputs do not depend on any error, which leaves only the rule itself in the chain.
 * Vectors is how many vectors of taps to hold in registers, or 0 to leave them all in memory.
 */
template <class Rule, class T, bool Decide, size_t Vectors = 0>
void adapt_looking_ahead(const filter_view<T>& view, symbol_range range, reals gain,
                         const kernel_shape kernel)
{
    const size_t sps = view.stream.sps, padding = view.taps.forward_size - view.taps.num_forward;
    const size_t skipped = padding / lanes * lanes;
    const size_t vectors = Vectors ? Vectors : (view.taps.forward_size - skipped) / lanes;
    const mask unpadded = lanes_from(skipped, padding);
    const planar_view<T> taps = view.forward_taps() + skipped,
                         desired = view.stream.desired.at(range.first);
    const planar_view<T> outputs = view.stream.outputs.at(range.first);
    planar_view<T> line = view.delay_line(range.first) + skipped;

    const alphabet<T>& points = *view.stream.judge->points;
    numbers<T> held[Vectors + 1];
    for (size_t v = 0; v != Vectors; ++v)
        held[v] = load(taps + v * lanes);

    // The factors of the lines 1, 2 and 3 symbols ago.
    numbers<T> newest = all(view.taps.pending[0]), middle = all(view.taps.pending[1]);
    numbers<T> oldest = all(view.taps.pending[2]);
    numbers<T> last_error = all(view.taps.past_errors[0]);
    numbers<T> repeated = influence<Rule>(last_error, gain, kernel);

    const auto updated = [&](size_t v, numbers<T> old_samples) HWY_ATTR {
        if constexpr (Vectors > 0) {
            return held[v] = plus_conj_product(held[v], oldest, old_samples);
        } else {
            const auto weights = plus_conj_product(load(taps + v * lanes), oldest, old_samples);
            store(weights, taps + v * lanes);
            return weights;
        }
    };

    for (size_t k = 0; k < range.count; ++k, line = line + sps) {
        numbers<T> x = where(unpadded, load(line));
        numbers<T> sum = times(updated(0, where(unpadded, load(line - 3 * sps))), x);
        numbers<T> lag1 = times_conj(x, load(line - sps));
        numbers<T> lag2 = times_conj(x, load(line - 2 * sps));
        for (size_t v = 1; v < vectors; ++v) {
            const planar_view<T> part = line + v * lanes;
            x = load(part);
            sum = plus_product(sum, updated(v, load(part - 3 * sps)), x);
            lag1 = plus_conj_product(lag1, x, load(part - sps));
            lag2 = plus_conj_product(lag2, x, load(part - 2 * sps));
        }
        const numbers<T> lever = sum_lanes(Rule::on_differences ? subtract(lag1, lag2) : lag1);
        sum = sum_lanes(sum);
        lag2 = sum_lanes(lag2);
        const numbers<T> y = plus_product(plus_product(sum, middle, lag2), newest, lever);
        outputs.set(k, first_lane(y));

        // target - y, in the order in which its terms become known
        const auto miss = [&](numbers<T> target) HWY_ATTR {
            return minus_product(subtract(minus_product(target, middle, lag2), sum), newest, lever);
        };
        numbers<T> error, difference;
        if constexpr (Decide) {
            const numbers<T> decision = nearest_point(points, y);
            desired.set(k, first_lane(decision));
            error = subtract(decision, y);
            difference = subtract(error, last_error);
        } else {
            error = miss(all(desired[k]));
            difference = miss(subtract(all(desired[k]), last_error));
        }
        oldest = Rule::on_differences ? subtract(middle, newest) : middle;
        middle = Rule::has_window && !Rule::on_differences ? add(newest, repeated) : newest;
        repeated = newest =
            influence<Rule>(Rule::on_differences ? difference : error, gain, kernel);
        last_error = error;
    }

    for (size_t v = 0; v != Vectors; ++v)
        store(held[v], taps + v * lanes);
    for (size_t k = 0; k < range.count; k += lanes)
        store(load(outputs + k), view.stream.forward.at(range.first + k));
    view.taps.pending = {first_lane(newest), first_lane(middle), first_lane(oldest)};
    view.taps.past_errors[0] = first_lane(last_error);
}

template <class Rule, class T>
void add_pending(const filter_view<T>& view, planar<T>& taps, int64_t next_symbol)
{
    if (view.taps.pending == std::array<T, 3>{})
        return;
    const auto [newest, middle, oldest] = view.taps.pending;
    const numbers<T> factors[] = {all(newest), all(Rule::on_differences ? middle - newest : middle),
                                  all(oldest)};
    move_taps(taps.at(0), view.taps.forward_size, view.taps.num_forward, factors, 3,
              view.delay_line(next_symbol - 1), view.stream.sps);
}

template <class Rule, class T>
void adapt_recursively(const filter_view<T>& view, symbol_range range, const symbol_rates& rates)
{
    const kernel_shape kernel(rates.kernel_size);
    const size_t forward = view.taps.num_forward, feedback = view.taps.num_feedback;
    const size_t first_forward = view.taps.forward_size - forward;
    const size_t first_feedback = view.taps.feedback_size - feedback;
    const planar_view<T> forward_taps = view.forward_taps() + first_forward;
    const planar_view<T> feedback_taps = view.feedback_taps() + first_feedback;
    recursive_least_squares<T>& solver = *view.taps.solver;

    for (int64_t k = range.first; k < range.end(); ++k) {
        const numbers<T> errors = equalize_one(view, k, rates.turning);
        const planar_view<T> line = view.delay_line(k) + first_forward;
        const planar_view<T> decisions = view.feedback_line(k) + first_feedback;
        const T turn = view.stream.turns[k];
        for (size_t i = 0; i < forward; ++i)
            solver.set_regressor(i, product(line[i], turn));
        for (size_t i = 0; i < feedback; ++i)
            solver.set_regressor(forward + i, decisions[i]);

        const reals bounded = hn::Min(power(errors), all(1e37f));
        solver.update(first_lane(Rule::weigh(all(1.0f), bounded, kernel)), 1.0 - rates.step);

        const T error = first_lane(errors);
        for (size_t i = 0; i < forward; ++i)
            forward_taps.set(i, forward_taps[i] + product(solver.gain(i), error));
        for (size_t i = 0; i < feedback; ++i)
            feedback_taps.set(i, feedback_taps[i] + product(solver.gain(forward + i), error));
    }
}

template <class Rule, class T>
void adapt_each(const filter_view<T>& view, symbol_range range, bool decide,
                const symbol_rates& rates)
{
    if constexpr (Rule::is_recursive) {
        adapt_recursively<Rule>(view, range, rates);
    } else {
        const reals gain =
            all(Rule::gain(rates.step, rates.gain_kernel_size, int(view.taps.window)));
        const kernel_shape kernel(rates.kernel_size);
        constexpr bool fits_registers = !is_complex<T> && lanes == max_lanes;
        if (view.taps.window > 2 || view.taps.num_feedback > 0 || rates.turning ||
            view.stream.scrambler)
            adapt_directly<Rule>(view, range, rates.turning, gain, kernel);
        else if (decide)
            adapt_looking_ahead<Rule, T, true>(view, range, gain, kernel);
        else if (fits_registers && view.taps.forward_size == lanes)
            adapt_looking_ahead<Rule, T, false, fits_registers ? 1 : 0>(view, range, gain, kernel);
        else if (fits_registers && view.taps.forward_size == 2 * lanes)
            adapt_looking_ahead<Rule, T, false, fits_registers ? 2 : 0>(view, range, gain, kernel);
        else
            adapt_looking_ahead<Rule, T, false>(view, range, gain, kernel);
    }
    set_errors(view.stream, range);
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
