// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/controlled_kernel.h>

#include <optional>

namespace gr::adapteq::kernel {

template <class T>
struct neural_settings {
    link_settings<T> link;
    int num_taps = 11;
    int hidden_units = 32;
    std::string loss = "nce";       ///< "nce" or "mse"
    int loss_order = 1;             ///< of nCE; 1 is the cross-entropy
    std::optional<int> delay;       ///< in symbols; none centres the taps
    std::optional<float> step_size; ///< none starts large and falls as training goes on
    std::string weights_file;       ///< loaded at the start, and restored by reset()
    std::string save_file;          ///< where save_weights() writes by default
};

template <class T>
class neural_learner;
template <class T>
struct neural_weights;

/*!
 * An online multilayer perceptron with one sigmoid output for each bit of the symbol.
 *
 * Its ports are the decided symbols, soft bits (ln P(1) / P(0)) and the link state.
 */
template <class T>
class ADAPTEQ_API neural_kernel : public controlled_kernel<T>
{
public:
    explicit neural_kernel(const neural_settings<T>& settings = {});
    ~neural_kernel() override;

    void set_step_size(std::optional<float> step_size);

    /// The training symbols learnt from since the link was new, those of a loaded file included.
    uint64_t symbols_learnt() const;

    /// Writes a JSON file, whole or not at all. An empty path means save_file().
    void save_weights(const std::string& path = "") const;
    /// Refuses a file of another network shape, delay or constellation, and then changes nothing.
    void load_weights(const std::string& path);
    const std::string& save_file() const { return d_settings.save_file; }

private:
    size_t produce(const symbol_span<T>& span, void* const* outputs) override;
    void forget() override;
    neural_weights<T> weights() const;
    void set_weights(const neural_weights<T>& weights);

    neural_settings<T> d_settings;
    neural_learner<T>* d_learner = nullptr;             ///< the control owns it
    std::unique_ptr<neural_weights<T>> d_first_weights; ///< those of weights_file
    bool d_has_started = false;
};

} // namespace gr::adapteq::kernel
