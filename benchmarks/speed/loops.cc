// SPDX-License-Identifier: GPL-3.0-or-later
// The loops that Python would slow down: liquid-dsp's equalizers, and chains of known latency.
#include <complex> // liquid.h uses std::complex only if it is already declared

#include <liquid/liquid.h>

#include <cmath>

// liquid.h 1.5 attaches its deprecation notes to the wrong declarations.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#ifdef __x86_64__
#define WITH_FMA __attribute__((target("fma")))
#else
#define WITH_FMA
#endif

/// Defines run_NAME(), which trains a liquid-dsp equalizer on `count` symbols.
#define TRAINING_LOOP(name, T)                                                                     \
    extern "C" void run_##name(name equalizer, const T* samples, const T* symbols, T* outputs,     \
                               size_t count, int sps)                                              \
    {                                                                                              \
        for (size_t k = 0; k < count; ++k) {                                                       \
            for (int i = 0; i < sps; ++i)                                                          \
                name##_push(equalizer, *samples++);                                                \
            name##_execute(equalizer, outputs + k);                                                \
            name##_step(equalizer, symbols[k], outputs[k]);                                        \
        }                                                                                          \
    }

TRAINING_LOOP(eqlms_rrrf, float)
TRAINING_LOOP(eqlms_cccf, std::complex<float>)
TRAINING_LOOP(eqrls_rrrf, float)
TRAINING_LOOP(eqrls_cccf, std::complex<float>)

/// One cycle a step: each addition waits for the last.
extern "C" void clock_chain(size_t count)
{
    size_t sum = 0, step = count;
    asm volatile("" : "+r"(step));
#pragma GCC unroll 16
    for (size_t k = 0; k < count; ++k) {
        sum += step;
        asm volatile("" : "+r"(sum));
    }
}

/*!
 * The arithmetic that leads from one error to the next, and nothing else.
 *
 * `one` is 1, hidden from the compiler. Only the depth of the operations matters, not the values.
 */
template <bool weighs>
WITH_FMA static float error_chain(size_t count, float one)
{
    constexpr float shifter = 12582912;
    const float half = one / 2;
    float error = half;
#pragma GCC unroll 4
    for (size_t k = 0; k < count; ++k) {
        if (weighs) { // 2^(-error^2): square, scale, split off the whole part, degree 5
            const float exponent = error * error * -half;
            const float r = exponent - ((exponent + shifter) - shifter), r2 = r * r;
            const float low = std::fma(r, half, one);
            error *= std::fma(r2 * r2, low, std::fma(r2, low, low));
        }
        error = std::fma(error, half, half);
    }
    return error;
}

extern "C" float latency_chain(size_t count, float one, bool weighs)
{
    return weighs ? error_chain<true>(count, one) : error_chain<false>(count, one);
}
