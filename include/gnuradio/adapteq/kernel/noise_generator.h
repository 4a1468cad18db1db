// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace gr::adapteq::kernel {

/// Variances are those of a whole sample: a complex one has half in each part.
struct noise_settings {
    double impulse_rate = 0.03;
    double impulse_variance = 50;
    double background_variance = 0.001;
    uint64_t seed = 0;
    double burst_length = 1;
    std::string model = "bernoulli_gaussian"; ///< or "middleton_a" or "alpha_stable"
    double alpha = 1.5;                       ///< alpha_stable only
    double scale = 0.1;                       ///< alpha_stable only
};

/// Impulsive noise that depends on the settings and the sample's index alone. Thread-safe.
template <class T>
class ADAPTEQ_API noise_generator
{
public:
    explicit noise_generator(const noise_settings& settings = {});

    void generate(T* output, size_t count);

    noise_settings settings() const;
    /// Changes one number from the next sample: set(&noise_settings::impulse_rate, 0.01).
    void set(double noise_settings::*setting, double value);
    /// Starts the same noise again.
    void reset();

private:
    void configure(const noise_settings& settings);
    void hold_variances(float* variances, float* uniforms, size_t begin, size_t end);

    mutable std::mutex d_mutex;
    noise_settings d_settings;
    std::vector<float> d_count_tail;
    float d_hold_probability = 0;
    std::optional<float> d_held_variance;
    uint64_t d_position = 0;
};

} // namespace gr::adapteq::kernel
