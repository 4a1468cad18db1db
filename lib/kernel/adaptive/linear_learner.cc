// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/adaptive/linear_learner.h"

#include "kernel/adaptive/window.h"

namespace gr::adapteq::kernel {

namespace {

/// A gradient rule's fit covers at most so many forward taps and so many feedback taps.
constexpr size_t most_fitted = 256;
/// Known symbols for each tap that make a fit ample.
constexpr size_t ample_rows = 4;
constexpr float least_step = 0.02f, most_step = 0.5f;
/// Newton steps assume white noise of this share of the input's noise. Taps would else wander in
/// an empty band, and amplify whatever appears there.
constexpr float noise_floor = 0.05f;

size_t fitted_count(const rule_traits& rule, size_t taps)
{
    return rule.is_recursive ? taps : std::min(taps, most_fitted);
}

template <class T>
float energy_of(const planar<T>& values, size_t count)
{
    float energy = 0;
    for (size_t i = 0; i < count; ++i)
        energy += power_of(values[i]);
    return energy;
}

} // namespace

template <class T>
linear_learner<T>::linear_learner(const rule_traits& rule, filter_shape shape, size_t window)
    : learner<T>(
          shape.sps, shape.num_forward, shape.num_feedback,
          std::max<size_t>(256, (ample_rows + 1) * (fitted_count(rule, shape.num_forward) +
                                                    fitted_count(rule, shape.num_feedback)))),
      d_taps(shape.num_forward, shape.num_feedback, window),
      d_engine(engine<T>::make(rule.name, this->stream, d_taps)), d_is_recursive(rule.is_recursive),
      d_centre(shape.centre), d_fitted_forward(fitted_count(rule, shape.num_forward)),
      d_fitted_feedback(fitted_count(rule, shape.num_feedback)),
      d_first_fitted(std::min(d_centre - std::min(d_centre, d_fitted_forward / 2),
                              shape.num_forward - d_fitted_forward)),
      d_blind_taps(d_taps.values), d_former_taps(d_taps.values), d_equations(0),
      d_rows(columns(), longest_block), d_columns(columns()), d_direction(columns())
{
    this->ample_symbols = std::max<size_t>(64, ample_rows * columns());
    this->can_explain_silence = shape.num_feedback > 0;
}

template <class T>
size_t linear_learner<T>::slot_of(size_t column) const
{
    return column < d_fitted_forward
               ? d_taps.forward_size - d_first_fitted - d_fitted_forward + column
               : d_taps.values.size() - (columns() - column);
}

template <class T>
planar<T> linear_learner<T>::to_columns(const planar<T>& taps) const
{
    planar<T> values(columns());
    for (size_t i = 0; i < columns(); ++i)
        values.set(i, i == d_fitted_forward ? 0 : taps[slot_of(i)]);
    return values;
}

template <class T>
bool linear_learner<T>::fill_row(planar_view<T> row, int64_t k, T turn, float power_limit)
{
    record<T>& stream = this->stream;
    const int64_t oldest = stream.newest_sample(k) + 1 - d_first_fitted - d_fitted_forward;
    const bool is_clean =
        this->arithmetic->copy_blanked(oldest, d_fitted_forward, turn, power_limit, row);
    for (size_t i = 1; i <= d_fitted_feedback; ++i)
        row.set(columns() - i, stream.desired[k - i]);
    return is_clean;
}

template <class T>
T linear_learner<T>::rescale_former(robust_fit<T>& result)
{
    design_matrix<T>& matrix = result.matrix;
    planar<T> feedback = to_columns(d_former_taps), forward = feedback, outputs = matrix.errors;
    for (size_t i = 0; i < columns(); ++i)
        (i < d_fitted_forward ? feedback : forward).set(i, 0);
    const planar<T> new_errors = matrix.errors;
    matrix.find_errors(feedback);
    matrix.apply(forward, outputs);

    T match = 0;
    float energy = 0, former_error = 0, new_error = 0;
    for (size_t k = 0; k < matrix.rows(); ++k) {
        match += matrix.weights[k] * product(matrix.errors[k], conjugate(outputs[k]));
        energy += matrix.weights[k] * power_of(outputs[k]);
    }
    const T factor = match / energy;
    std::vector<float> former_powers, new_powers;
    for (size_t k = 0; k < matrix.rows(); ++k) {
        const float former_power = power_of(matrix.errors[k] - product(factor, outputs[k]));
        former_error += matrix.weights[k] * former_power;
        new_error += matrix.weights[k] * power_of(new_errors[k]);
        if (result.is_novel(k)) {
            former_powers.push_back(former_power);
            new_powers.push_back(power_of(new_errors[k]));
        }
    }
    // Among many impulses the new fit may have chosen the wrong rows, and its weights with them.
    const float ratio = former_error / (new_error * result.optimism + 1e-30f);
    const bool serves =
        ratio <= 1 + 6 / result.information ||
        (new_powers.size() >= 16 && quantile(former_powers, 0.25f) < quantile(new_powers, 0.25f));
    if (!(serves && power_of(factor) > 0))
        return 0;
    result.error *= std::min(ratio, 1.0f);
    return factor;
}

template <class T>
std::optional<fitted<T>> linear_learner<T>::fit(symbol_range window, bool must, float nats)
{
    record<T>& stream = this->stream;
    const auto [power, limit] = level_for_fit(stream, window);
    if (power == 0)
        return {};

    const float scale = 1 / std::sqrt(power);
    robust_fit<T> result(columns(), d_fitted_forward + 1, d_fitted_forward, window.count);
    for (int64_t k = window.first; k < window.end(); ++k) {
        if (!stream.is_known(k))
            continue;
        const planar_view<T> row =
            result.add_row(stream.desired[k], k - window.end(), this->novelty(k, window));
        if (!fill_row(row, k, scale, limit))
            result.doubt_row(0.02f);
        row.set(d_fitted_forward, this->removes_offset);
    }
    // Errors shrink the outputs, and must shrink them towards the points' mean.
    result.needs_constant = !stream.judge->is_centred();
    if (!result.solve(this->tracks_carrier))
        return {};

    const T factor = must ? T() : rescale_former(result);
    const bool explains = result.explains(nats);
    const bool is_underdetermined = result.matrix.rows() < std::min(short_block, columns() + 1);
    if (!must && (!explains || (is_underdetermined && factor == T())))
        return {};
    const bool is_ample = result.information >= 0.7f * this->ample_symbols;
    fitted<T> found{scale, -result.frequency, 0, result.error, explains, is_ample};
    if (factor != T()) {
        d_taps.values = d_former_taps;
        found.turn *= factor;
        return found;
    }

    d_settled_energy = 0;
    d_taps.values.clear();
    for (size_t i = 0; i < columns(); ++i)
        if (i != d_fitted_forward)
            d_taps.values.set(slot_of(i), result.taps[i]);
    found.offset = offset_for(result.taps[d_fitted_forward] / scale);
    d_taps.trend.clear();
    narrow_screen();
    d_age = d_weight = result.information;
    d_step = least_step;
    d_equations = std::move(result.equations);
    d_equations.ridge[d_fitted_forward] = d_unfactored = INFINITY;
    if (const T moved = align_with(d_former_taps); moved != T(1)) {
        absorb(T(1) / moved);
        found.turn *= moved;
        d_equations.fade(power_of(moved));
    }
    return found;
}

/// Only the product of gain and taps shows in the errors. On a nonlinear link the two disagree
/// about it, and would drift apart for ever.
template <class T>
void linear_learner<T>::anchor_energy()
{
    planar<T>& values = d_taps.values;
    float energy = 0;
    for (size_t i = 0; i < d_taps.forward_size; ++i)
        energy += power_of(values[i]);
    if (d_settled_energy == 0 || is_young())
        d_settled_energy = energy;
    const float allowed =
        std::clamp(energy, d_settled_energy / d_energy_leeway, d_settled_energy * d_energy_leeway);
    for (size_t i = 0; allowed != energy && energy > 0 && i < d_taps.forward_size; ++i)
        values.set(i, values[i] * std::sqrt(allowed / energy));
}

template <class T>
void linear_learner<T>::accept_taps()
{
    d_settled_energy = 0;
    // As if the taps had been fitted to a few symbols of white input.
    d_age = d_weight = ample_rows * size();
    d_step = least_step;
    d_equations = normal_equations<T>(0);
    d_taps.trend.clear();
}

template <class T>
void linear_learner<T>::absorb(T turn)
{
    d_settled_energy = 0;
    this->stream.lag = 0;
    this->stream.reach = d_taps.num_forward;
    planar<T>& values = d_taps.values;
    for (size_t i = 0; i < d_taps.forward_size; ++i)
        values.set(i, product(values[i], turn));
}

template <class T>
T linear_learner<T>::offset_for(T error) const
{
    T response = 0;
    for (size_t i = 0; i < d_taps.forward_size; ++i)
        response += d_taps.values[i];
    const float damping = 1e-2f * energy_of(d_taps.values, d_taps.forward_size) + 1e-30f;
    return -product(error, conjugate(response)) / (power_of(response) + damping);
}

template <class T>
void linear_learner<T>::take_newton_step(symbol_range block, const lesson<T>& facts, float step)
{
    record<T>& stream = this->stream;
    if (d_equations.ridge.empty()) {
        d_equations = normal_equations<T>(columns());
        for (size_t i = 0; i < columns(); ++i)
            d_equations.ridge[i] =
                d_weight *
                (i < d_fitted_forward ? facts.input_power : stream.judge->points->power());
        d_equations.ridge[d_fitted_forward] = d_unfactored = INFINITY;
    }
    const float limit = blanking_ratio * facts.input_power / power_of(stream.turns[block.first]);
    d_rows.clear();
    for (int64_t k = block.first; k < block.end(); ++k)
        if (stream.known[k] < INFINITY)
            fill_row(
                d_rows.add_row(stream.desired[k] - product(stream.forward[k], facts.turn_error), 0),
                k, stream.turns[k], limit);
    for (size_t i = 0; i < columns(); ++i)
        d_columns.set(i, i == d_fitted_forward ? 0 : d_taps.values[slot_of(i)]);
    d_rows.find_errors(d_columns);
    const float added = d_rows.weigh_errors(facts.kernel_size);

    const float kept = std::min(d_weight, std::max(size() / step - added, added));
    d_equations.fade(kept / d_weight);
    d_equations.add(d_rows);
    d_weight = kept + added;
    const float noise = power_of(facts.kernel_size / 2) / energy_of(d_columns, d_fitted_forward);
    const float floor = noise_floor * std::min(noise, facts.input_power);
    if ((d_unfactored += added) > d_weight / 4) {
        d_equations.factor(floor * d_weight, d_fitted_forward);
        d_unfactored = 0;
    }

    d_rows.project(d_rows.errors, d_direction);
    for (size_t i = 0; i < d_fitted_forward; ++i)
        d_direction.set(i, d_direction[i] - floor * added * d_columns[i]);
    d_equations.solve(d_direction);

    // The factor may be older than a change of the input, so never overshoot on this block.
    d_rows.apply(d_direction, d_rows.targets);
    float errors = 0, changes = 0;
    for (size_t k = 0; k < d_rows.rows(); ++k) {
        errors += d_rows.weights[k] * power_of(d_rows.errors[k]);
        changes += d_rows.weights[k] * power_of(d_rows.targets[k]);
    }
    if (!(changes < INFINITY))
        return;
    const float share = changes > errors ? std::sqrt(errors / changes) : 1;
    for (size_t i = 0; i < columns(); ++i)
        if (i != d_fitted_forward) {
            d_taps.movement.set(slot_of(i), d_direction[i]);
            d_taps.values.set(slot_of(i), d_columns[i] + share * d_direction[i]);
        }
}

/// A long line is hardly ever free of impulses, but only those under taps of some size do harm.
template <class T>
void linear_learner<T>::narrow_screen()
{
    if (d_taps.num_forward <= 16)
        return;
    const float least = 3e-4f * energy_of(d_taps.values, d_taps.forward_size);
    size_t newest = 0, oldest_tap = d_taps.num_forward - 1;
    while (newest < oldest_tap && power_of(d_taps.values[d_taps.slot(newest)]) < least)
        ++newest;
    while (newest < oldest_tap && power_of(d_taps.values[d_taps.slot(oldest_tap)]) < least)
        --oldest_tap;
    this->stream.lag = newest;
    this->stream.reach = oldest_tap + 1 - newest;
}

template <class T>
void linear_learner<T>::learn(symbol_range block, const lesson<T>& facts)
{
    if (!facts.moves_taps)
        return;
    // While the taps rest on few symbols, each new one counts as in least squares.
    const float step = std::max(d_step, std::min(size() / (d_age + block.count), 1.0f));
    // An oversampled input has its power in few directions, which one step must not overshoot.
    const float stable_step = size() / (1.5f * block.count * std::min<size_t>(this->stream.sps, 4));
    if (d_is_recursive || (is_young() && columns() > size()))
        take_newton_step(block, facts, step);
    else
        d_engine->descend(block, {std::min(step, stable_step), facts.kernel_size, facts.input_power,
                                  facts.turn_error, false});
    d_age = std::min(d_age + block.count, oldest);
    if (++d_lessons % 8 == 0) {
        narrow_screen();
        anchor_energy();
    }

    // Taps that keep moving one way lag behind the channel; taps that jitter do not.
    d_step = std::clamp(step * (1 + 0.25f * d_engine->agreement()), least_step, most_step);
    if (step > most_step)
        d_step = least_step;
    this->most_symbols = d_step > 0.15f    ? 16
                         : d_step > 0.07f  ? 32
                         : d_step > 0.035f ? 64
                                           : longest_block;
}

template <class T>
void linear_learner<T>::restart_blind_taps()
{
    d_blind_taps.clear();
    d_blind_taps.set(d_taps.slot(d_centre), 1);
}

template <class T>
void linear_learner<T>::learn_blindly(symbol_range block, float step)
{
    const float power = this->stream.judge->points->power();
    swap_taps();
    d_engine->filter_blindly(block);
    d_engine->descend(block, {step, 1.2f * std::sqrt(power), power, 0, true});
    swap_taps();
}

template class linear_learner<float>;
template class linear_learner<std::complex<float>>;

} // namespace gr::adapteq::kernel
