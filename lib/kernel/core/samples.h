// SPDX-License-Identifier: GPL-3.0-or-later
// What the kernels need to treat real and complex samples alike.
#pragma once

#include <complex>
#include <type_traits>

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

namespace gr::adapteq::kernel {

template <class T>
inline constexpr bool is_complex = !std::is_floating_point_v<T>;

template <class T>
inline constexpr int num_parts = is_complex<T> ? 2 : 1;

/// The most floats in a vector. AVX-512 thus runs the same loops as AVX2, where they are tested.
inline constexpr size_t max_lanes = 8;

constexpr size_t whole_vectors(size_t count)
{
    return (count + max_lanes - 1) / max_lanes * max_lanes;
}

/// Above this power a sample counts as missing; sums of products then stay within float.
inline constexpr float max_sample_power = 1e24f;

/// Below this power a stretch of input counts as silence.
inline constexpr float silence_power = 1e-24f;

template <class T>
auto power_of(T value)
{
    if constexpr (is_complex<T>)
        return value.real() * value.real() + value.imag() * value.imag();
    else
        return value * value;
}

template <class T>
T conjugate(T value)
{
    if constexpr (is_complex<T>)
        return std::conj(value);
    else
        return value;
}

/// a * b without the recovery of infinities that makes std::complex slow.
template <class T>
T product(T a, T b)
{
    if constexpr (is_complex<T>)
        return {a.real() * b.real() - a.imag() * b.imag(),
                a.real() * b.imag() + a.imag() * b.real()};
    else
        return a * b;
}

/// True for NaN, infinity and magnitudes above 1e12.
template <class T>
bool is_missing(T value)
{
    return !(power_of(value) <= max_sample_power);
}

template <class T>
T from_parts(float real, [[maybe_unused]] float imag)
{
    if constexpr (is_complex<T>)
        return {real, imag};
    else
        return real;
}

/// Flushes denormals to zero while it lives: on x86 they are many times slower.
class [[maybe_unused]] denormal_guard
{
#if defined(__SSE__)
public:
    denormal_guard() { _mm_setcsr(d_saved | flush_results_and_inputs); }
    ~denormal_guard() { _mm_setcsr(d_saved); }

private:
    static constexpr unsigned flush_results_and_inputs = 0x8040;
    const unsigned d_saved = _mm_getcsr();
#endif
};

} // namespace gr::adapteq::kernel
