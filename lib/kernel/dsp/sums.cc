// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/dsp/sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/dsp/sums.cc"
#include <hwy/foreach_target.h>

#include "kernel/core/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {
namespace {

template <class T>
void add_scaled(planar_view<T> out, T factor, planar_view<T> x, size_t count)
{
    for (size_t t = 0; t < count; t += lanes)
        store(plus_product(load(out + t), all(factor), load(x + t)), out + t);
}

template <class T>
void add_filtered(planar_view<T> out, planar_view<T> taps, size_t num_taps, planar_view<T> x,
                  size_t count)
{
    for (size_t t = 0; t < count; t += 2 * lanes) {
        numbers<T> early = load(out + t), late = load(out + t + lanes);
        for (size_t i = 0; i < num_taps; ++i) {
            const numbers<T> tap = all(taps[i]);
            early = plus_product(early, tap, load(x + t + i));
            late = plus_product(late, tap, load(x + t + lanes + i));
        }
        store(early, out + t);
        store(late, out + t + lanes);
    }
}

template <class T>
T inner(planar_view<T> a, planar_view<T> b, size_t count)
{
    numbers<T> sum = all(T());
    for (size_t t = 0; t < count; t += lanes)
        sum = add(sum, times_conj(load(a + t), load(b + t)));
    return total(sum);
}

template <class T>
void weighted(const float* weights, planar_view<T> a, planar_view<T> b, size_t count, size_t run,
              T* totals)
{
    for (size_t t = 0; t < count;) {
        numbers<T> sum = all(T());
        for (const size_t end = t + run; t < end; t += lanes)
            sum = add(sum, times(times_conj(load(a + t), load(b + t)), load(weights + t)));
        *totals++ = total(sum);
    }
}

template <class T>
constexpr sums<T> table{&add_scaled<T>, &add_filtered<T>, &inner<T>, &weighted<T>};

} // namespace

const void* sums_for(bool complex)
{
    return complex ? static_cast<const void*>(&table<std::complex<float>>) : &table<float>;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

HWY_EXPORT(sums_for);

template <class T>
const sums<T>& sums<T>::best()
{
    return *static_cast<const sums*>(HWY_DYNAMIC_DISPATCH(sums_for)(is_complex<T>));
}

template struct sums<float>;
template struct sums<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
