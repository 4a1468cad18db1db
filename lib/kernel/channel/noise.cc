// SPDX-License-Identifier: GPL-3.0-or-later
// Every model is a Gaussian of random variance: x = sqrt(background + extra) * g.
#include <gnuradio/adapteq/kernel/noise_generator.h>

#include "kernel/core/checks.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/channel/noise.cc"
#include <hwy/foreach_target.h>

#include "kernel/channel/random-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

constexpr size_t batch = 1024;

/// Replaces each uniform number by the variance of as many impulses as it draws.
void counted_variances(const std::vector<float>& count_tail, float variance, size_t count,
                       float* values)
{
    for (size_t i = 0; i < count; i += lanes) {
        const auto level = load(values + i);
        auto sum = all(0.0f);
        for (const float probability : count_tail)
            sum = add(sum, where(hn::Le(level, all(probability)), all(variance)));
        store(sum, values + i);
    }
}

/// Replaces each uniform number by Kanter's positive (alpha / 2)-stable variable.
void stable_variances(float alpha, float scale, const float* angles, size_t count, float* values)
{
    const tag d;
    const float a = alpha / 2;
    const auto below_one = all(1 - 0x1p-24f), one = all(1.0f);
    const auto pi = all(3.14159265f);
    const auto log_dispersion = all(float(std::log(2.0 * scale * scale)));
    // Short loops overlap their iterations; one long one would wait on its own chain of results.
    const auto each = [&](float* results, const float* inputs, auto step) HWY_ATTR {
        for (size_t i = 0; i < count; i += lanes)
            store(step(load(inputs + i), i), results + i);
    };
    const auto log = [&](reals x, size_t) HWY_ATTR { return hn::Log(d, x); };
    const auto angle = [&](reals u)
                           HWY_ATTR { return times(pi, hn::Sub(one, hn::Min(u, below_one))); };
    float first[batch], sine[batch];

    each(values, values,
         [&](reals u, size_t) HWY_ATTR { return hn::Neg(hn::Log(d, hn::Min(u, below_one))); });
    each(values, angles, [&](reals u, size_t i) HWY_ATTR {
        return hn::Div(hn::Sin(d, times(angle(u), all(1 - a))), load(values + i));
    });
    each(first, angles,
         [&](reals u, size_t) HWY_ATTR { return hn::Abs(hn::Sin(d, times(angle(u), all(a)))); });
    // The tail comes from angles near pi, whose sine is accurate only by symmetry.
    each(sine, angles, [&](reals u, size_t) HWY_ATTR {
        return hn::Sin(d, hn::Min(angle(u), times(pi, hn::Min(u, below_one))));
    });
    for (float* factor : {first, sine, values})
        each(factor, factor, log);
    each(values, values, [&](reals last, size_t i) HWY_ATTR {
        auto sum = add(log_dispersion, load(first + i));
        sum = hn::MulAdd(load(sine + i), all(-1 / a), sum);
        sum = hn::MulAdd(last, all((1 - a) / a), sum);
        return times_exp2(d, one, times(hn::Min(sum, all(80.0f)), all(1.44269504f)));
    });
}

/// Where a uniform number is at most `probability`, the variance before it goes on.
void repeat_variances(float probability, const float* uniforms, size_t count, float* values)
{
    const tag d;
    const hn::RebindToSigned<tag> indices;
    const auto lane = hn::Iota(indices, 0), zero = hn::Zero(indices);
    const auto pick = [&](auto from, auto which) HWY_ATTR {
        return hn::TableLookupLanes(from, hn::IndicesFromVec(hn::DFromV<decltype(from)>(), which));
    };
    auto held = all(0.0f);
    for (size_t i = 0; i < count; i += lanes) {
        // A running maximum finds the last lane with a new draw; -1 stands for none.
        const auto holds = hn::Le(load(uniforms + i), all(probability));
        auto source = hn::Or(lane, hn::BitCast(indices, hn::VecFromMask(d, holds)));
        HWY_UNROLL(4)
        for (int shift = 1; shift < int(lanes); shift *= 2)
            source = hn::Max(source,
                             pick(source, hn::Max(hn::Sub(lane, hn::Set(indices, shift)), zero)));
        held = choose(hn::RebindMask(d, hn::Lt(source, zero)), held,
                      pick(load(values + i), hn::Max(source, zero)));
        store(held, values + i);
        held = pick(held, hn::Set(indices, lanes - 1));
    }
}

/// Scales Gaussians of variance 1/2, `parts` to a sample, to the samples' variances.
void apply_variances(float background, const float* extra, size_t count, int parts, float* values)
{
    auto* pairs = reinterpret_cast<std::complex<float>*>(values);
    for (size_t i = 0; i < count; i += lanes) {
        const reals variance = add(load(extra + i), all(background));
        if (parts == 1)
            store(times(load(values + i), hn::Sqrt(add(variance, variance))), values + i);
        else
            store_values(times(load_values(pairs + i), hn::Sqrt(variance)), pairs + i);
    }
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {
namespace {

HWY_EXPORT(fill_uniform);
HWY_EXPORT(fill_gaussian);
HWY_EXPORT(counted_variances);
HWY_EXPORT(stable_variances);
HWY_EXPORT(repeat_variances);
HWY_EXPORT(apply_variances);

/// The top bits of the counter choose among independent sequences.
enum sequence : uint64_t {
    gaussians = 0,
    levels = 1ull << 62,
    angles = 2ull << 62,
    holds = 3ull << 62
};

/// Batches start and end on multiples of `granule`, so that no vector is partial.
constexpr size_t granule = 128, batch = HWY_NAMESPACE::batch;
constexpr int max_overlapping_impulses = 40;

void check(const noise_settings& settings)
{
    const bool middleton = settings.model == "middleton_a";
    require(middleton || settings.model == "bernoulli_gaussian" || settings.model == "alpha_stable",
            "model", settings.model, "bernoulli_gaussian, middleton_a or alpha_stable");
    require_range("impulse_rate", settings.impulse_rate, 0, middleton ? 10 : 1);
    require_range("impulse_variance", settings.impulse_variance, 0.0, 1e20);
    require_range("background_variance", settings.background_variance, 0.0, 1e20);
    require_range("burst_length", settings.burst_length, 1.0, 1e6);
    require_range("alpha", settings.alpha, 0.1, 2.0);
    require_range("scale", settings.scale, 0.0, 1e10);
}

/// The probability that a sample has more than 0, 1, 2, ... impulses.
std::vector<float> count_tail_of(const noise_settings& settings)
{
    const double rate = settings.impulse_rate;
    if (settings.model == "alpha_stable")
        return {};
    if (settings.model == "bernoulli_gaussian")
        return {float(rate)};

    std::vector<float> tail;
    double poisson = std::exp(-rate), rest = -std::expm1(-rate);
    // No uniform number is below 2^-31.
    for (int count = 1; count <= max_overlapping_impulses && rest >= 0x1p-31; ++count) {
        tail.push_back(rest);
        poisson *= rate / count;
        rest -= poisson;
    }
    return tail;
}

} // namespace

template <class T>
noise_generator<T>::noise_generator(const noise_settings& settings)
{
    configure(settings);
}

template <class T>
void noise_generator<T>::configure(const noise_settings& settings)
{
    check(settings);
    d_settings = settings;
    d_count_tail = count_tail_of(settings);
    // A hit ends when the variance is drawn anew and the draw is no hit.
    const double hit = d_count_tail.empty() ? 0 : d_count_tail[0];
    d_hold_probability = 1 - 1 / std::max(1.0, settings.burst_length * (1 - hit));
    d_held_variance.reset();
}

template <class T>
void noise_generator<T>::generate(T* output, size_t count)
{
    const std::lock_guard lock(d_mutex);
    const denormal_guard guard;
    const noise_settings& s = d_settings;
    const bool stable = s.model == "alpha_stable";
    float variances[batch], uniforms[batch], values[batch * num_parts<T>];

    while (count > 0) {
        const size_t begin = d_position % granule, end = std::min(batch, begin + count);
        const size_t size = hwy::RoundUpTo(end, granule);
        const uint64_t first = d_position - begin;
        const auto draw = [&](sequence which, float* numbers) {
            HWY_DYNAMIC_DISPATCH(fill_uniform)(s.seed, which + first / 2, size / 2, numbers);
        };

        if (!stable) {
            draw(levels, variances);
            HWY_DYNAMIC_DISPATCH(counted_variances)
            (d_count_tail, s.impulse_variance, size, variances);
        } else if (s.alpha > 2 - 1e-6 || float(s.scale) == 0) {
            std::fill_n(variances, size, 2 * s.scale * s.scale);
        } else {
            draw(levels, variances);
            draw(angles, uniforms);
            HWY_DYNAMIC_DISPATCH(stable_variances)(s.alpha, s.scale, uniforms, size, variances);
        }
        if (d_hold_probability > 0) {
            draw(holds, uniforms);
            hold_variances(variances, uniforms, begin, end);
        }
        HWY_DYNAMIC_DISPATCH(fill_gaussian)
        (s.seed, gaussians + first / 2 * num_parts<T>, size / 2 * num_parts<T>, values);
        HWY_DYNAMIC_DISPATCH(apply_variances)
        (s.background_variance, variances, size, num_parts<T>, values);

        const size_t made = end - begin;
        std::memcpy(static_cast<void*>(output), values + begin * num_parts<T>, made * sizeof(T));
        output += made;
        count -= made;
        d_position += made;
    }
}

template <class T>
void noise_generator<T>::hold_variances(float* variances, float* uniforms, size_t begin, size_t end)
{
    const float probability = d_hold_probability;
    variances[begin] = uniforms[begin] <= probability ? d_held_variance.value_or(variances[begin])
                                                      : variances[begin];
    uniforms[begin] = 2; // the first sample is settled, and no earlier one may overwrite it
    HWY_DYNAMIC_DISPATCH(repeat_variances)
    (probability, uniforms, hwy::RoundUpTo(end, granule), variances);
    d_held_variance = variances[end - 1];
}

template <class T>
noise_settings noise_generator<T>::settings() const
{
    const std::lock_guard lock(d_mutex);
    return d_settings;
}

template <class T>
void noise_generator<T>::set(double noise_settings::*setting, double value)
{
    const std::lock_guard lock(d_mutex);
    noise_settings changed = d_settings;
    changed.*setting = value;
    configure(changed);
}

template <class T>
void noise_generator<T>::reset()
{
    const std::lock_guard lock(d_mutex);
    d_position = 0;
    d_held_variance.reset();
}

template class noise_generator<float>;
template class noise_generator<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
