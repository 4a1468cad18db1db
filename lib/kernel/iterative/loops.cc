// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/iterative/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/iterative/loops.cc"
#include <hwy/foreach_target.h>

#include "kernel/core/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {
namespace {

using iterative::num_levels;
constexpr float log2_e = 1.44269504f;

template <class T>
void weigh_points(const std::vector<T>& points, planar_view<T> estimates, const float* variances,
                  int count, planar_view<T> means, float* doubts)
{
    for (int j = 0; j < count; j += lanes) {
        const numbers<T> z = load(estimates + j);
        numbers<T> nearest = z;
        reals least = all(INFINITY);
        for (const T point : points) {
            const reals distance = power(subtract(z, all(point)));
            nearest = choose(hn::Lt(distance, least), all(point), nearest);
            least = hn::Min(distance, least);
        }
        // Moments about the nearest point keep a tiny variance exact.
        const reals sharpness = hn::Div(all(log2_e * num_parts<T> / 2), load(variances + j));
        numbers<T> first = all(T());
        reals sum = all(0.0f), second = sum;
        for (const T point : points) {
            const reals excess = subtract(least, power(subtract(z, all(point))));
            const reals weight = times_exp2(tag(), all(1.0f), times(excess, sharpness));
            const numbers<T> offset = subtract(all(point), nearest);
            sum = add(sum, weight);
            first = add(first, times(offset, weight));
            second = plus_product(second, power(offset), weight);
        }
        const reals share = hn::Div(all(1.0f), sum);
        first = times(first, share);
        store(add(nearest, first), means + j);
        store(subtract(times(second, share), power(first)), doubts + j);
    }
}

} // namespace

void weigh_real(const std::vector<float>& points, planar_view<float> estimates,
                const float* variances, int count, planar_view<float> means, float* doubts)
{
    weigh_points(points, estimates, variances, count, means, doubts);
}

void weigh_complex(const std::vector<std::complex<float>>& points,
                   planar_view<std::complex<float>> estimates, const float* variances, int count,
                   planar_view<std::complex<float>> means, float* doubts)
{
    weigh_points(points, estimates, variances, count, means, doubts);
}

/// to = (sum of from[i] * matrix[i]) / (sum of from)
HWY_INLINE void propagate(const float* from, const iterative::level_matrix& matrix, float* to)
{
    reals sum = all(0.0f);
    for (size_t k = 0; k < num_levels; k += lanes)
        sum = add(sum, load(from + k));
    const reals scale = hn::Div(all(1.0f), sum_lanes(sum));
    for (size_t k = 0; k < num_levels; k += lanes) {
        reals even = all(0.0f), odd = even;
        for (int i = 0; i < num_levels; i += 2) {
            even = plus_product(even, all(from[i]), load(&matrix[i][k]));
            odd = plus_product(odd, all(from[i + 1]), load(&matrix[i + 1][k]));
        }
        store(times(add(even, odd), scale), to + k);
    }
}

void run_chain(iterative::level_chain& chain)
{
    float* const likelihoods = chain.scratch;
    float* const forward = likelihoods + num_levels * chain.count;
    const float top = chain.variances.back(), sharpness = chain.is_complex ? log2_e : log2_e / 2;
    for (int n = 0; n < chain.count; ++n) {
        const reals surprise =
            all(-sharpness * std::min(chain.surprises[n], top + chain.doubts[n]));
        for (size_t k = 0; k < num_levels; k += lanes) {
            const reals inverse =
                hn::Div(all(1.0f), add(load(&chain.variances[k]), all(chain.doubts[n])));
            const reals height = times(inverse, all(chain.variances[0] + chain.doubts[n]));
            store(times_exp2(tag(), chain.is_complex ? height : hn::Sqrt(height),
                             times(surprise, inverse)),
                  likelihoods + n * num_levels + k);
        }
    }

    iterative::per_level belief = chain.transitions[0], later;
    for (int n = 0; n < chain.count; ++n) {
        float* const now = forward + n * num_levels;
        for (size_t k = 0; k < num_levels; k += lanes)
            store(times(load(&belief[k]), load(likelihoods + n * num_levels + k)), now + k);
        propagate(now, chain.transitions, belief.data());
    }

    iterative::level_matrix reversed;
    for (int i = 0; i < num_levels; ++i)
        for (int k = 0; k < num_levels; ++k)
            reversed[i][k] = chain.transitions[k][i];
    belief.fill(1);
    for (int n = chain.count - 1; n >= 0; --n) {
        const float* const now = forward + n * num_levels;
        reals mass = all(0.0f), weight = mass, variance = mass;
        for (size_t k = 0; k < num_levels; k += lanes) {
            const reals chance = times(load(now + k), load(&belief[k]));
            const reals level = load(&chain.variances[k]);
            const reals share = hn::Div(chance, add(level, all(chain.doubts[n])));
            mass = add(mass, chance);
            weight = add(weight, share);
            variance = plus_product(variance, share, level);
        }
        // So that 1 / (noise + doubt) is the mean of 1 / (level + doubt).
        chain.noise[n] = total(variance) / total(weight);

        if (n >= chain.first_counted && n < chain.end_counted && n + 1 < chain.count) {
            reals later_sum = all(0.0f);
            for (size_t k = 0; k < num_levels; k += lanes)
                later_sum = add(later_sum, load(&later[k]));
            const reals scale = hn::Div(all(1.0f), times(sum_lanes(mass), sum_lanes(later_sum)));
            for (size_t k = 0; k < num_levels; k += lanes) {
                const reals next = times(load(&later[k]), scale);
                for (int i = 0; i < num_levels; ++i)
                    store(plus_product(load(&chain.moves[i][k]), all(now[i]), next),
                          &chain.moves[i][k]);
            }
        }
        for (size_t k = 0; k < num_levels; k += lanes)
            store(times(load(&belief[k]), load(likelihoods + n * num_levels + k)), &later[k]);
        propagate(later.data(), reversed, belief.data());
    }
    for (int i = 0; i < num_levels; ++i)
        for (int k = 0; k < num_levels; ++k)
            chain.moves[i][k] *= chain.transitions[i][k];
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

HWY_EXPORT(weigh_real);
HWY_EXPORT(weigh_complex);
HWY_EXPORT(run_chain);

template <class T>
void iterative::weigh_points(const std::vector<T>& points, planar_view<T> estimates,
                             const float* variances, int count, planar_view<T> means, float* doubts)
{
    if constexpr (is_complex<T>)
        HWY_DYNAMIC_DISPATCH(weigh_complex)(points, estimates, variances, count, means, doubts);
    else
        HWY_DYNAMIC_DISPATCH(weigh_real)(points, estimates, variances, count, means, doubts);
}

void iterative::run_forward_backward(level_chain& chain) { HWY_DYNAMIC_DISPATCH(run_chain)(chain); }

using complex = std::complex<float>;
template void iterative::weigh_points(const std::vector<float>&, planar_view<float>, const float*,
                                      int, planar_view<float>, float*);
template void iterative::weigh_points(const std::vector<complex>&, planar_view<complex>,
                                      const float*, int, planar_view<complex>, float*);

} // namespace gr::adapteq::kernel
#endif
