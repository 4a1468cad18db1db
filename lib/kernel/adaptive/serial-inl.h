// SPDX-License-Identifier: GPL-3.0-or-later
// Updates after every symbol. A symbol's values fill every lane of their vectors.
#if defined(ADAPTEQ_ADAPTIVE_SERIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ADAPTEQ_ADAPTIVE_SERIAL_INL_H
#undef ADAPTEQ_ADAPTIVE_SERIAL_INL_H
#else
#define ADAPTEQ_ADAPTIVE_SERIAL_INL_H
#endif

#include "kernel/adaptive/block-inl.h"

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
    if (data.num_feedback > 0)
        y = add(y, dot(data.taps.at(data.forward_size), data.feedback_line(k), data.feedback_size));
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
 */
template <class Rule, class T, bool Decide>
void adapt_looking_ahead(workspace<T>& data, symbol_range range, reals gain,
                         const kernel_shape kernel)
{
    const size_t size = data.forward_size, sps = data.sps;
    const size_t first_vector = (size - data.num_forward) / lanes * lanes;
    const mask unpadded = lanes_from(first_vector, size - data.num_forward);
    const planar_view<T> taps = data.taps.at(0), desired = data.desired.at(0);
    const planar_view<T> outputs = data.outputs.at(0);
    planar_view<T> line = data.delay_line(range.first);

    // The factors of the lines 1, 2 and 3 symbols ago.
    numbers<T> newest = all(data.pending[0]), middle = all(data.pending[1]);
    numbers<T> oldest = all(data.pending[2]);
    numbers<T> last_error = all(data.past_errors[0]);
    numbers<T> repeated = influence<Rule>(last_error, gain, kernel);

    for (size_t k = range.first; k < range.end(); ++k, line = line + sps) {
        size_t i = first_vector;
        numbers<T> x = where(unpadded, load(line + i));
        numbers<T> weights =
            plus_conj_product(load(taps + i), oldest, where(unpadded, load(line + i - 3 * sps)));
        store(weights, taps + i);
        numbers<T> sum = times(weights, x);
        numbers<T> lag1 = times_conj(x, load(line + i - sps));
        numbers<T> lag2 = times_conj(x, load(line + i - 2 * sps));
        for (i += lanes; i < size; i += lanes) {
            x = load(line + i);
            weights = plus_conj_product(load(taps + i), oldest, load(line + i - 3 * sps));
            store(weights, taps + i);
            sum = plus_product(sum, weights, x);
            lag1 = plus_conj_product(lag1, x, load(line + i - sps));
            lag2 = plus_conj_product(lag2, x, load(line + i - 2 * sps));
        }
        const numbers<T> lever = sum_lanes(Rule::on_differences ? subtract(lag1, lag2) : lag1);
        const numbers<T> early = plus_product(sum_lanes(sum), middle, sum_lanes(lag2));
        const numbers<T> y = plus_product(early, newest, lever);
        outputs.set(k, first_lane(y));

        numbers<T> error, difference;
        if constexpr (Decide) {
            const numbers<T> decision = nearest_point(data.points, y);
            desired.set(k, first_lane(decision));
            error = subtract(decision, y);
            difference = subtract(error, last_error);
        } else {
            const numbers<T> remainder = subtract(all(desired[k]), early);
            error = minus_product(remainder, newest, lever);
            difference = minus_product(subtract(remainder, last_error), newest, lever);
        }
        oldest = Rule::on_differences ? subtract(middle, newest) : middle;
        middle = Rule::has_window && !Rule::on_differences ? add(newest, repeated) : newest;
        repeated = newest =
            influence<Rule>(Rule::on_differences ? difference : error, gain, kernel);
        last_error = error;
    }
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
        if (data.window > 2 || data.num_feedback > 0 || data.turning)
            adapt_directly<Rule>(data, range, decide, gain, kernel);
        else if (decide)
            adapt_looking_ahead<Rule, T, true>(data, range, gain, kernel);
        else
            adapt_looking_ahead<Rule, T, false>(data, range, gain, kernel);
    }
    set_errors(data, range);
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive
HWY_AFTER_NAMESPACE();

#endif
