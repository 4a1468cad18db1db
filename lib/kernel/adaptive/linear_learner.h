// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>

#include "kernel/adaptive/engine.h"
#include "kernel/adaptive/learner.h"
#include "kernel/dsp/robust_fit.h"

namespace gr::adapteq::kernel {

struct filter_shape {
    size_t sps, num_forward, num_feedback;
    size_t centre; ///< the forward tap, newest first, that the delay points to
};

/*!
 * A linear or decision-feedback filter that tunes itself.
 *
 * It is fitted to known symbols. Newton steps, which are recursive least squares block by block,
 * then refine it. Once it has settled, a gradient rule takes over; RMC goes on as it was.
 */
template <class T>
class linear_learner : public learner<T>
{
public:
    linear_learner(const rule_traits& rule, filter_shape shape, size_t window = 1);

    void replay(symbol_range range) override { d_engine->filter(range); }
    void begin_fits() override { d_former_taps = d_taps.values; }
    std::optional<fitted<T>> fit(symbol_range window, bool must, float nats) override;
    void learn(symbol_range block, const lesson<T>& facts) override;
    bool is_young() const override { return d_age < settled_age * size(); }
    T offset_for(T error) const override;

    void restart_blind_taps() override;
    void learn_blindly(symbol_range block, float step) override;
    void swap_taps() override { std::swap(d_taps.values, d_blind_taps); }
    void copy_blind_taps() override { d_taps.values = d_blind_taps; }
    void accept_taps() override;
    void absorb(T turn) override;

protected:
    size_t size() const { return d_taps.num_forward + d_taps.num_feedback; }
    /// The taps rest on many symbols.
    void settle() { d_age = oldest; }
    /// A fit has replaced the taps. Returns a factor to move out of them, into the turn.
    virtual T align_with(const planar<T>& /*former*/) { return 1; }

    float d_energy_leeway = 100; ///< the factor by which the forward taps' energy may wander
    filter_taps<T> d_taps;
    const std::unique_ptr<engine<T>> d_engine;

private:
    /// In symbols for each tap. By then least squares is within 0.15 dB of its limit.
    static constexpr float settled_age = 32, oldest = 1e6f;

    /// The fit's columns are the fitted forward taps, a constant, and the fitted feedback taps.
    size_t columns() const { return d_fitted_forward + 1 + d_fitted_feedback; }
    size_t slot_of(size_t column) const;
    planar<T> to_columns(const planar<T>& taps) const;
    /// Returns whether no sample had to be blanked.
    bool fill_row(planar_view<T> row, int64_t k, T turn, float power_limit);
    /// The factor on the former forward taps, if with it they fit as well as the new ones, or 0.
    T rescale_former(robust_fit<T>& result);
    void narrow_screen();
    void anchor_energy();
    void take_newton_step(symbol_range block, const lesson<T>& facts, float step);

    const bool d_is_recursive;
    const size_t d_centre, d_fitted_forward, d_fitted_feedback, d_first_fitted;
    planar<T> d_blind_taps, d_former_taps;

    unsigned d_lessons = 0;
    float d_settled_energy = 0; ///< 0 until the taps have settled
    float d_age = 0;            ///< the symbols that the taps rest on
    float d_step = 0;           ///< normalised: the taps add about half this share to the error
    normal_equations<T> d_equations;
    design_matrix<T> d_rows;
    float d_weight = 0, d_unfactored = 0; ///< of the rows in the equations, and of the latest
    planar<T> d_columns, d_direction;
};

} // namespace gr::adapteq::kernel
