// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/controlled_kernel.h>

#include <functional>
#include <memory>
#include <optional>

namespace gr::adapteq::kernel {

/// What sets one update rule apart from the others.
struct rule_traits {
    std::string name;
    bool has_kernel;
    bool has_window;
    bool is_recursive;
};

/// "smzep", "smee", "lms" and "rmc".
ADAPTEQ_API const std::vector<rule_traits>& adaptive_rules();

/// An empty optional is chosen or tuned by the equalizer.
template <class T>
struct adaptive_settings {
    std::string rule = "smzep";
    link_settings<T> link;
    int num_taps = 11;
    std::optional<int> delay;
    std::optional<double> step_size;
    std::optional<double> kernel_size;
    std::vector<T> initial_taps;
    std::optional<double> tracking_step_size;
    int num_feedback_taps = 0;
    std::optional<bool> track_carrier;
    std::optional<int> window;
};

template <class T>
class rule_learner;

/*!
 * A linear or decision-feedback equalizer with any of adaptive_rules().
 *
 * Its outputs are symbols, error, taps and state. Taps are in fir_filter order, the feedback
 * taps last. A refused argument throws std::invalid_argument and changes nothing.
 */
template <class T>
class ADAPTEQ_API adaptive_equalizer : public controlled_kernel<T>
{
public:
    explicit adaptive_equalizer(const adaptive_settings<T>& settings);

    /// Those that the next output will use.
    std::vector<T> taps() const;
    void set_taps(const std::vector<T>& taps);
    void set_step_size(std::optional<double> step_size);
    void set_tracking_step_size(std::optional<double> tracking_step_size);
    void set_kernel_size(std::optional<double> kernel_size);

    adaptive_settings<T> settings() const;

    /// Where the first divergence is reported; standard error by default.
    void set_log(std::function<void(const std::string&)> log);

private:
    size_t produce(const symbol_span<T>& span, void* const* outputs) override;
    void forget() override;
    void retune(std::optional<double> adaptive_settings<T>::*field, std::optional<double> value);

    adaptive_settings<T> d_settings;
    std::function<void(const std::string&)> d_log;
    bool d_divergence_reported = false;
    rule_learner<T>* d_filter = nullptr; ///< the control owns it
};

} // namespace gr::adapteq::kernel
