// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/fading_filter.h>
#include <gnuradio/adapteq/kernel/noise_generator.h>

#include "kernel/core/checks.h"
#include "kernel/core/history.h"

#include <deque>
#include <numeric>

namespace gr::adapteq::kernel {
namespace {

using complex = std::complex<float>;

/// Straight lines between so many gains in 1 / spread err by -54 dB.
constexpr int knots_per_period = 32;
/// Their filter reaches a period to either side, where it has fallen by 86 dB.
constexpr int shape_length = 2 * knots_per_period + 1;
/// Samples to either side of a fractional delay: it errs by -60 dB in 70% of the band.
constexpr int sinc_reach = 8;

struct preset {
    const char* name;
    double delay, spread;
};

constexpr preset presets[] = {
    {"good", 0.5e-3, 0.1},           {"moderate", 1e-3, 0.5},     {"poor", 2e-3, 1},
    {"low-quiet", 0.5e-3, 0.5},      {"low-moderate", 2e-3, 1.5}, {"low-disturbed", 6e-3, 10},
    {"mid-quiet", 0.5e-3, 0.1},      {"mid-moderate", 1e-3, 0.5}, {"mid-disturbed", 2e-3, 1},
    {"mid-disturbed-nvis", 7e-3, 1}, {"high-quiet", 1e-3, 0.5},   {"high-moderate", 3e-3, 10},
    {"high-disturbed", 7e-3, 30}};

bool is_whole(double samples) { return std::abs(samples - std::round(samples)) < 1e-6; }

struct path {
    int64_t longest_lag;
    std::vector<float> taps; ///< from that lag on, to shorter ones
    std::deque<complex> white{};
    complex gain{}, next_gain{};

    path(double delay, double amplitude)
    {
        if (is_whole(delay)) {
            longest_lag = std::llround(delay);
            taps = {float(amplitude)};
            return;
        }
        longest_lag = int64_t(delay) + sinc_reach;
        for (int i = 0; i < 2 * sinc_reach; ++i) {
            const double x = M_PI * (longest_lag - i - delay), edge = x / sinc_reach;
            const double blackman = 0.42 + 0.5 * std::cos(edge) + 0.08 * std::cos(2 * edge);
            taps.push_back(amplitude * blackman * std::sin(x) / x);
        }
    }
};

} // namespace

void fading_settings::use_preset(const std::string& name)
{
    std::string names = "one of";
    for (const preset& known : presets) {
        if (name == known.name) {
            delays = {0, known.delay};
            gains_db = {0, 0};
            doppler_spread = known.spread;
            return;
        }
        names += std::string(" ") + known.name;
    }
    require(false, "preset", name, names);
}

struct fading_filter::run {
    static constexpr int batch = 1024;

    run(std::vector<path> all_paths, int64_t longest_lag, uint64_t seed)
        : paths(std::move(all_paths)), samples(longest_lag, batch), noise({0, 0, 1, seed})
    {
        for (int i = 0; i < shape_length; ++i)
            shape.push_back(std::exp(-power_of(M_PI * (i - knots_per_period) / knots_per_period)));
        const float norm =
            std::sqrt(std::inner_product(shape.begin(), shape.end(), shape.begin(), 0.0));
        for (float& tap : shape)
            tap /= norm;
        for (int i = 0; i <= shape_length; ++i)
            draw();
    }

    /// Moves each path on by a knot.
    void draw()
    {
        for (path& own : paths) {
            noise.generate(&own.white.emplace_back(), 1);
            if (own.white.size() > shape_length)
                own.white.pop_front();
            own.gain =
                std::exchange(own.next_gain, std::inner_product(own.white.begin(), own.white.end(),
                                                                shape.begin(), complex()));
        }
    }

    std::vector<path> paths;
    history<complex> samples;
    noise_generator<complex> noise;
    std::vector<float> shape;
    int64_t time = 0, knot = 0;
};

fading_filter::fading_filter(const fading_settings& settings) : d_settings(settings)
{
    const auto& [sample_rate, delays, gains_db, doppler_spread, seed] = settings;
    require_range("sample_rate", sample_rate, 1e-3, 1e12);
    require_range("doppler_spread", doppler_spread, 0.0, sample_rate / knots_per_period);
    require_range("the length of delays", delays.size(), 1, 64);
    require(gains_db.size() == delays.size(), "the length of gains_db", gains_db.size(),
            "that of delays, " + std::to_string(delays.size()));
    for (size_t i = 0; i < delays.size(); ++i) {
        require_range("an item of delays", delays[i], 0.0, 1e6 / sample_rate);
        require_range("an item of gains_db", gains_db[i], -200, 200);
        if (const double samples = delays[i] * sample_rate; !is_whole(samples))
            d_delay = std::max(d_delay, sinc_reach - 1 - int(samples));
    }
    reset();
}

fading_filter::~fading_filter() = default;

void fading_filter::reset()
{
    double power = 0;
    for (const double gain_db : d_settings.gains_db)
        power += std::pow(10, gain_db / 10);
    std::vector<path> paths;
    int64_t longest_lag = 0;
    for (size_t i = 0; i < d_settings.delays.size(); ++i) {
        paths.emplace_back(d_settings.delays[i] * d_settings.sample_rate + d_delay,
                           std::sqrt(std::pow(10, d_settings.gains_db[i] / 10) / power));
        longest_lag = std::max(longest_lag, paths.back().longest_lag);
    }
    const std::lock_guard lock(d_mutex);
    d_run = std::make_unique<run>(std::move(paths), longest_lag, d_settings.seed);
}

void fading_filter::process(const complex* input, size_t count, complex* output)
{
    const std::lock_guard lock(d_mutex);
    const denormal_guard guard;
    run& now = *d_run;
    const double step = knots_per_period * d_settings.doppler_spread / d_settings.sample_rate;
    for (size_t i = 0; i < count; ++i, ++now.time) {
        now.samples.move_to(now.time);
        now.samples[now.time] = is_missing(input[i]) ? 0 : input[i];
        for (; now.knot + 1 <= now.time * step; ++now.knot)
            now.draw();
        const float share = now.time * step - now.knot;
        complex sum = 0;
        for (const path& own : now.paths) {
            const complex delayed =
                std::inner_product(own.taps.begin(), own.taps.end(),
                                   now.samples.at(now.time - own.longest_lag), complex());
            sum += product(own.gain + (own.next_gain - own.gain) * share, delayed);
        }
        output[i] = sum;
    }
}

} // namespace gr::adapteq::kernel
