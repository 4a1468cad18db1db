// SPDX-License-Identifier: GPL-3.0-or-later
// One output to a vector lane: each sum runs in tap order wherever the stream is cut.
#include <gnuradio/adapteq/kernel/channel_filter.h>

#include "kernel/core/checks.h"
#include "kernel/core/history.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/channel/filter.cc"
#include <hwy/foreach_target.h>

#include "kernel/core/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

constexpr size_t batch = 1024;

/// Appends up to a batch of samples to `line`, and filters them. Real taps cost half.
template <class T, class Tap>
void filter(const std::vector<T>& taps, planar_view<T> line, const T* input, size_t count,
            T* output)
{
    constexpr size_t num_sums = 8 / num_parts<T>; // enough to hide the latency of a multiply-add
    alignas(64) float storage[batch * num_parts<T>];
    T* const values = reinterpret_cast<T*>(storage);
    std::fill(std::copy_n(input, count, values), values + whole_vectors(count), T());
    for (size_t k = 0; k < count; k += lanes) {
        const auto fresh = load_values(values + k);
        store(where(hn::Le(power(fresh), all(max_sample_power)), fresh), line + k);
    }
    for (size_t k = 0; k < count; k += num_sums * lanes) {
        numbers<T> sums[num_sums];
        for (auto& sum : sums)
            sum = all(T());
        for (size_t i = 0; i < taps.size(); ++i)
            for (size_t j = 0; j < num_sums; ++j)
                if constexpr (is_complex<Tap>)
                    sums[j] = plus_product(sums[j], load(line + (k + j * lanes) - i), all(taps[i]));
                else
                    sums[j] = plus_scaled(sums[j], load(line + (k + j * lanes) - i),
                                          all(std::real(taps[i])));
        for (size_t j = 0; j < num_sums; ++j)
            store_values(sums[j], values + k + j * lanes);
    }
    std::copy_n(values, count, output);
}

auto real_filter() { return &filter<float, float>; }
auto complex_filter(bool real_taps)
{
    using complex = std::complex<float>;
    return real_taps ? &filter<complex, float> : &filter<complex, complex>;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {
using HWY_NAMESPACE::batch;

HWY_EXPORT(real_filter);
HWY_EXPORT(complex_filter);

template <class T>
struct channel_filter<T>::state {
    planar_history<T> line{max_taps, 4 * batch};
    int64_t position = 0;
};

template <class T>
channel_filter<T>::channel_filter(const std::vector<T>& taps) : d_state(std::make_unique<state>())
{
    set_taps(taps);
}

template <class T>
channel_filter<T>::~channel_filter() = default;

template <class T>
void channel_filter<T>::process(const T* input, size_t count, T* output)
{
    const std::lock_guard lock(d_mutex);
    const denormal_guard guard;
    const auto filter = [&] {
        if constexpr (is_complex<T>)
            return HWY_DYNAMIC_DISPATCH(complex_filter)(d_real_taps);
        else
            return HWY_DYNAMIC_DISPATCH(real_filter)();
    }();
    auto& [line, position] = *d_state;
    for (size_t done = 0; done < count; done += batch) {
        const size_t length = std::min(batch, count - done);
        line.move_to(position);
        filter(d_taps, line.at(position), input + done, length, output + done);
        position += length;
    }
}

template <class T>
std::vector<T> channel_filter<T>::taps() const
{
    const std::lock_guard lock(d_mutex);
    return d_taps;
}

template <class T>
void channel_filter<T>::set_taps(const std::vector<T>& taps)
{
    require_range("the length of taps", taps.size(), 1, max_taps);
    require_finite("taps", taps);
    const std::lock_guard lock(d_mutex);
    d_taps = taps;
    d_real_taps = std::all_of(taps.begin(), taps.end(), [](T tap) { return std::imag(tap) == 0; });
}

template <class T>
void channel_filter<T>::reset()
{
    const std::lock_guard lock(d_mutex);
    *d_state = state();
}

template class channel_filter<float>;
template class channel_filter<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
