// SPDX-License-Identifier: GPL-3.0-or-later
// Fits the density of the noise by expectation-maximisation on a histogram of its power.
#include "kernel/mlse/noise_model.h"

#include <array>
#include <cmath>
#include <limits>

namespace gr::adapteq::kernel {
namespace {

constexpr float freedoms[] = {INFINITY, 16, 8, 4, 2};
constexpr int iterations = 6;
// Half an imagined impulse keeps the detector ready for the first real one.
constexpr float prior_impulses = 0.5f;
constexpr float least_impulse_ratio = 30, prior_impulse_ratio = 100, most_impulses = 0.4f;
constexpr float cost_of_tails = 6; ///< in nats
constexpr float pi = 3.14159265f;

struct bin {
    float count = 0, power = 0;
};

/// Two bins an octave, each with the mean power of its samples.
std::vector<bin> histogram_of(const std::vector<float>& powers)
{
    std::array<bin, 512> all;
    for (const float power : powers) {
        const float bounded = std::max(power, least_noise_power / 16);
        uint32_t bits;
        std::memcpy(&bits, &bounded, sizeof bits);
        all[bits >> 22 & 511].count += 1;
        all[bits >> 22 & 511].power += bounded;
    }
    std::vector<bin> filled;
    for (const bin& b : all)
        if (b.count > 0)
            filled.push_back({b.count, b.power / b.count});
    return filled;
}

float median_power(const std::vector<bin>& bins, float count)
{
    float below = 0;
    for (const bin& b : bins)
        if ((below += b.count) >= count / 2)
            return b.power;
    return bins.back().power;
}

void derive_costs(noise_density& density, int parts, float log_gamma_ratio)
{
    const float half = parts / 2.0f;
    const bool is_gaussian = density.is_gaussian();
    density.tail = is_gaussian ? 0 : density.freedom / 2 + half;
    density.sharpness = parts / ((is_gaussian ? 2 : density.freedom) * density.background_power);
    density.background_offset = half * std::log(pi / density.sharpness) + log_gamma_ratio;
    density.impulse_slope = half / density.impulse_power;
    density.impulse_offset = half * std::log(pi / density.impulse_slope);
}

/// Improves the density once, and returns the cost of the samples as it was.
float improve(noise_density& density, const std::vector<bin>& bins, int parts, float count)
{
    const float rate = density.impulse_rate;
    const float background_entry = density.background_offset - std::log1p(-rate);
    const float impulse_entry = rate > 0 ? density.impulse_offset - std::log(rate) : forbidden_cost;
    float cost = 0, impulses = 0, impulse_energy = 0, background_energy = 0;
    for (const bin& b : bins) {
        const float scaled = density.sharpness * b.power;
        const float stretch = density.is_gaussian() ? 1 : 1 + scaled;
        const float background =
            background_entry + (density.is_gaussian() ? scaled : density.tail * std::log(stretch));
        const float impulse = impulse_entry + density.impulse_slope * b.power;
        const float share = 1 / (1 + std::exp(std::clamp(impulse - background, -60.0f, 60.0f)));
        cost += b.count * std::min(background, impulse);
        impulses += b.count * share;
        impulse_energy += b.count * share * b.power;
        background_energy += b.count * (1 - share) * b.power / stretch;
    }
    const float background_power =
        (1 + parts / density.freedom) * background_energy / std::max(count - impulses, 1.0f);
    density.background_power = std::max(background_power, least_noise_power);
    if (rate > 0) {
        const float prior_power = std::max(1.0f, prior_impulse_ratio * density.background_power);
        impulses += prior_impulses;
        density.impulse_rate = std::min(impulses / count, most_impulses);
        density.impulse_power = std::max((impulse_energy + prior_impulses * prior_power) / impulses,
                                         least_impulse_ratio * density.background_power);
    }
    return cost;
}

} // namespace

noise_density fit_density(const std::vector<float>& powers, int parts, bool with_impulses)
{
    const std::vector<bin> bins = histogram_of(powers);
    const float count = powers.size();

    // Each fit starts from the one with the next lighter tails.
    noise_density density, best;
    density.background_power = std::max(1.5f * median_power(bins, count), least_noise_power);
    density.impulse_rate = with_impulses ? 0.02f : 0;
    density.impulse_power = std::max(1.0f, prior_impulse_ratio * density.background_power);
    float least_cost = std::numeric_limits<float>::max();
    for (const float freedom : freedoms) {
        density.freedom = freedom;
        const float log_gamma_ratio =
            density.is_gaussian()
                ? 0
                : std::log(std::tgamma(freedom / 2) / std::tgamma((freedom + parts) / 2));
        derive_costs(density, parts, log_gamma_ratio);
        float cost = 0;
        for (int i = 0; i < iterations; ++i) {
            cost = improve(density, bins, parts, count);
            derive_costs(density, parts, log_gamma_ratio);
        }
        if (cost < least_cost) {
            least_cost = cost;
            best = density;
        }
    }
    if (!with_impulses)
        return best;

    // Allowing for tails that are not there would cost errors in Gaussian noise.
    noise_density plain;
    plain.freedom = INFINITY;
    const float energy = sum_of(bins.size(), [&](int i) { return bins[i].count * bins[i].power; });
    plain.background_power = std::max(energy / count, least_noise_power);
    plain.impulse_rate = 1 / (count * count + 4);
    plain.impulse_power = std::max(1.0f, prior_impulse_ratio * plain.background_power);
    derive_costs(plain, parts, 0);
    const float plain_cost = count * plain.background_offset + energy * plain.sharpness;
    return plain_cost < least_cost + cost_of_tails ? plain : best;
}

} // namespace gr::adapteq::kernel
