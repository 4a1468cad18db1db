// SPDX-License-Identifier: GPL-3.0-or-later
// One output to a vector lane: each sum runs in tap order wherever the stream is cut.
#include <gnuradio/adapteq/kernel/channel_filter.h>

#include "kernel/core/checks.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/channel/filter.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Copies `count` samples of `parts` floats, with zeros in place of missing ones.
void copy_present(const float* input, size_t count, int parts, float* output)
{
    const hn::CappedTag<float, max_lanes> d;
    const size_t lanes = hn::Lanes(d), size = count * parts;
    std::memcpy(output, input, size * sizeof(float));
    for (size_t i = 0; i < size; i += 2 * lanes) {
        // Parts this small cannot make a missing sample; others get the exact test.
        const auto safe = hn::Set(d, max_sample_power / 2);
        const auto a = hn::LoadU(d, output + i), b = hn::LoadU(d, output + i + lanes);
        if (hn::AllTrue(d, hn::And(hn::Lt(hn::Mul(a, a), safe), hn::Lt(hn::Mul(b, b), safe))))
            continue;
        for (float* sample = output + i; sample < output + i + 2 * lanes; sample += parts)
            if (is_missing(std::complex(sample[0], parts == 2 ? sample[1] : 0.0f)))
                std::fill_n(sample, parts, 0.0f);
    }
}

/// output[k] = sum of taps[i * stride] * input[k - i * stride], for k below a rounded-up `size`.
void convolve(const float* taps, size_t num_taps, size_t stride, const float* input, size_t size,
              float* output)
{
    const hn::CappedTag<float, max_lanes> d;
    const size_t lanes = hn::Lanes(d);
    constexpr size_t num_sums = 8; // enough to hide the latency of a multiply-add
    for (size_t k = 0; k < size; k += num_sums * lanes) {
        hn::Vec<decltype(d)> sums[num_sums];
        for (auto& sum : sums)
            sum = hn::Zero(d);
        for (size_t back = 0; back < num_taps * stride; back += stride) {
            const auto tap = hn::Set(d, taps[back]);
            for (size_t j = 0; j < num_sums; ++j)
                sums[j] = hn::MulAdd(tap, hn::LoadU(d, input + k - back + j * lanes), sums[j]);
        }
        for (size_t j = 0; j < num_sums; ++j)
            hn::StoreU(sums[j], d, output + k + j * lanes);
    }
}

/// Adds j times the interleaved complex `values` to `sums`.
void add_rotated(const float* __restrict values, size_t size, float* __restrict sums)
{
    for (size_t i = 0; i < size; i += 2) {
        sums[i] -= values[i + 1];
        sums[i + 1] += values[i];
    }
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {
namespace {

HWY_EXPORT(copy_present);
HWY_EXPORT(convolve);
HWY_EXPORT(add_rotated);

/// In samples: a batch, the room for new ones, and how far vectors read past the newest.
constexpr size_t batch = 1024, room = 16 * batch, overrun = 128;

} // namespace

template <class T>
channel_filter<T>::channel_filter(const std::vector<T>& taps)
{
    set_taps(taps);
    reset();
}

template <class T>
void channel_filter<T>::process(const T* input, size_t count, T* output)
{
    const std::lock_guard lock(d_mutex);
    const denormal_guard guard;
    constexpr int parts = num_parts<T>;
    const auto* taps = reinterpret_cast<const float*>(d_taps.data());
    float sums[batch * parts], imaginary_sums[batch * parts];

    for (size_t done = 0; done < count; done += batch) {
        const size_t length = std::min(batch, count - done), size = length * parts;
        if (d_end + length > max_taps + room) {
            std::copy_n(&d_samples[d_end - max_taps], max_taps, d_samples.begin());
            d_end = max_taps;
        }
        auto* fresh = reinterpret_cast<float*>(&d_samples[d_end]);
        d_end += length;
        HWY_DYNAMIC_DISPATCH(copy_present)
        (reinterpret_cast<const float*>(input + done), length, parts, fresh);

        HWY_DYNAMIC_DISPATCH(convolve)(taps, d_taps.size(), parts, fresh, size, sums);
        if (!d_real_taps) {
            HWY_DYNAMIC_DISPATCH(convolve)
            (taps + 1, d_taps.size(), parts, fresh, size, imaginary_sums);
            HWY_DYNAMIC_DISPATCH(add_rotated)(imaginary_sums, size, sums);
        }
        std::memcpy(static_cast<void*>(output + done), sums, length * sizeof(T));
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
    d_samples.assign(max_taps + room + overrun, T());
    d_end = max_taps;
}

template class channel_filter<float>;
template class channel_filter<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
