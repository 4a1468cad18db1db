// SPDX-License-Identifier: GPL-3.0-or-later
// Updates after every symbol. A symbol's values fill every lane of their vectors.
#if defined(ADAPTEQ_ADAPTIVE_SERIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_SERIAL_INL_H
#undef ADAPTEQ_ADAPTIVE_SERIAL_INL_H
#else
#define ADAPTEQ_ADAPTIVE_SERIAL_INL_H
#endif

#include "kernel/adaptive/block-inl.h"
#include "kernel/adaptive/rules-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive {

/// Computes and stores symbol k's output with any structure, and returns its error.
template <class T>
HWY_INLINE numbers<T> equalize_one(workspace<T>& data, size_t k, bool decide)
{
    numbers<T> y = dot(data.taps.at(0), data.delay_line(k), data.forward_size);
    if (data.turning)
        y = times(y, all(data.ramp[k - data.ramp_origin]));
    data.forward_outputs.set(k, first_lane(y));
    y = with_feedback(data, k, y);
    data.outputs.set(k, first_lane(y));

    const numbers<T> desired = decide ? nearest_point(data.points, y) : all(data.desired[k]);
    data.desired.set(k, first_lane(desired));
    return subtract(desired, y);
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
void adapt_directly(workspace<T>& data, symbol_range range, bool decide, reals gain,
                    const kernel_shape& kernel)
{
    const size_t window = data.window;
    numbers<T> errors[max_window], factors[max_window], turned[max_window];
    for (size_t j = 0; j < window; ++j)
        errors[j] = all(data.past_errors[j]);
    window_factors<Rule, T>(errors, window, gain, kernel, factors);

    for (size_t k = range.first; k < range.end(); ++k) {
        advance_window<Rule, T>(equalize_one(data, k, decide), errors, window, gain, kernel,
                                factors);
        move_taps(data.taps.at(data.forward_size), data.feedback_size, data.num_feedback, factors,
                  window, data.feedback_line(k), 1);
        for (size_t j = 0; data.turning && j < window; ++j)
            turned[j] = times_conj(factors[j], all(data.ramp[k - data.ramp_origin]));
        move_taps(data.taps.at(0), data.forward_size, data.num_forward,
                  data.turning ? turned : factors, window, data.delay_line(k), data.sps);
    }
    for (size_t j = 0; j < window; ++j)
        data.past_errors[j] = first_lane(errors[j]);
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
void adapt_looking_ahead(workspace<T>& data, symbol_range range, reals gain,
                         const kernel_shape kernel)
{
    const size_t sps = data.sps, padding = data.forward_size - data.num_forward;
    const size_t skipped = padding / lanes * lanes;
    const size_t vectors = Vectors ? Vectors : (data.forward_size - skipped) / lanes;
    const mask unpadded = lanes_from(skipped, padding);
    const planar_view<T> taps = data.taps.at(skipped), desired = data.desired.at(0);
    const planar_view<T> outputs = data.outputs.at(0);
    planar_view<T> line = data.delay_line(range.first) + skipped;

    numbers<T> held[Vectors + 1];
    for (size_t v = 0; v != Vectors; ++v)
        held[v] = load(taps + v * lanes);

    // The factors of the lines 1, 2 and 3 symbols ago.
    numbers<T> newest = all(data.pending[0]), middle = all(data.pending[1]);
    numbers<T> oldest = all(data.pending[2]);
    numbers<T> last_error = all(data.past_errors[0]);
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

    for (size_t k = range.first; k < range.end(); ++k, line = line + sps) {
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
            const numbers<T> decision = nearest_point(data.points, y);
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
    for (size_t k = range.first; k < range.end(); k += lanes)
        store(load(outputs + k), data.forward_outputs.at(k));
    data.pending = {first_lane(newest), first_lane(middle), first_lane(oldest)};
    data.past_errors[0] = first_lane(last_error);
}

template <class Rule, class T>
void add_pending(workspace<T>& data, planar<T>& taps, size_t next_symbol)
{
    if (data.pending == std::array<T, 3>{})
        return;
    const auto [newest, middle, oldest] = data.pending;
    const numbers<T> factors[] = {all(newest), all(Rule::on_differences ? middle - newest : middle),
                                  all(oldest)};
    move_taps(taps.at(0), data.forward_size, data.num_forward, factors, 3,
              data.delay_line(next_symbol - 1), data.sps);
}

template <class Rule, class T>
void adapt_recursively(workspace<T>& data, symbol_range range, bool decide,
                       const symbol_rates& rates)
{
    const kernel_shape kernel(rates.kernel_size);
    const size_t forward = data.num_forward, feedback = data.num_feedback;
    const size_t first_forward = data.forward_size - forward;
    const size_t first_feedback = data.feedback_size - feedback;
    const planar_view<T> forward_taps = data.taps.at(first_forward);
    const planar_view<T> feedback_taps = data.taps.at(data.forward_size + first_feedback);
    const planar_view<T> movement = data.movement.at(first_forward);
    recursive_least_squares<T>& solver = *data.solver;

    for (size_t k = range.first; k < range.end(); ++k) {
        const numbers<T> errors = equalize_one(data, k, decide);
        if (data.usable[k] == 0)
            continue;
        const planar_view<T> line = data.delay_line(k) + first_forward;
        const planar_view<T> decisions = data.feedback_line(k) + first_feedback;
        const T turn = data.turning ? data.ramp[k - data.ramp_origin] : 1;
        for (size_t i = 0; i < forward; ++i)
            solver.set_regressor(i, product(line[i], turn));
        for (size_t i = 0; i < feedback; ++i)
            solver.set_regressor(forward + i, decisions[i] * data.solver_feedback_scale);

        const reals bounded = hn::Min(power(errors), all(1e37f));
        solver.update(first_lane(Rule::weigh(all(data.usable[k]), bounded, kernel)),
                      1.0 - rates.step);

        const T error = first_lane(errors);
        for (size_t i = 0; i < forward; ++i) {
            const T change = product(solver.gain(i), error);
            forward_taps.set(i, forward_taps[i] + change);
            movement.set(i, movement[i] + change);
        }
        for (size_t i = 0; i < feedback; ++i)
            feedback_taps.set(i, feedback_taps[i] + product(solver.gain(forward + i), error) *
                                                        data.solver_feedback_scale);
    }
}

template <class Rule, class T>
void adapt_each(workspace<T>& data, symbol_range range, bool decide, const symbol_rates& rates)
{
    if constexpr (Rule::is_recursive) {
        adapt_recursively<Rule>(data, range, decide, rates);
    } else {
        const reals gain = all(Rule::gain(rates.step, rates.gain_kernel_size, int(data.window)));
        const kernel_shape kernel(rates.kernel_size);
        constexpr bool fits_registers = !is_complex<T> && lanes == max_lanes;
        if (data.window > 2 || data.num_feedback > 0 || data.turning)
            adapt_directly<Rule>(data, range, decide, gain, kernel);
        else if (decide)
            adapt_looking_ahead<Rule, T, true>(data, range, gain, kernel);
        else if (fits_registers && data.forward_size == lanes)
            adapt_looking_ahead<Rule, T, false, fits_registers ? 1 : 0>(data, range, gain, kernel);
        else if (fits_registers && data.forward_size == 2 * lanes)
            adapt_looking_ahead<Rule, T, false, fits_registers ? 2 : 0>(data, range, gain, kernel);
        else
            adapt_looking_ahead<Rule, T, false>(data, range, gain, kernel);
    }
    set_errors(data, range);
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive
HWY_AFTER_NAMESPACE();

#endif
