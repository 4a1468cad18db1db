// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/api.h>

#include <complex>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace gr::adapteq::kernel {

/// The defaults are ITU-R F.1487's poor channel.
struct fading_settings {
    double sample_rate = 4800;           ///< hertz
    std::vector<double> delays{0, 2e-3}; ///< seconds
    std::vector<double> gains_db{0, 0};  ///< relative: the paths' powers add up to 1
    double doppler_spread = 1;           ///< hertz: twice the Gaussian spectrum's sigma
    uint64_t seed = 0;

    /// Takes the paths and the spread of a channel of ITU-R F.1487, such as "poor".
    ADAPTEQ_API void use_preset(const std::string& name);
};

/// Watterson's channel: paths that fade independently. Missing samples count as 0. Thread-safe.
class ADAPTEQ_API fading_filter
{
public:
    explicit fading_filter(const fading_settings& settings = {});
    ~fading_filter();

    void process(const std::complex<float>* input, size_t count, std::complex<float>* output);

    /// The samples by which all paths are late, so that one between samples can be interpolated.
    int delay() const { return d_delay; }
    /// Forgets past samples, and starts the same fading again.
    void reset();

private:
    struct run;

    const fading_settings d_settings;
    int d_delay = 0;
    std::mutex d_mutex;
    std::unique_ptr<run> d_run;
};

} // namespace gr::adapteq::kernel
