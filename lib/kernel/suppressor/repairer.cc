// SPDX-License-Identifier: GPL-3.0-or-later
// Cuts the stream into frames at fixed sample counts, so that chunking cannot change the output.
#include <gnuradio/adapteq/kernel/impulse_repairer.h>

#include "kernel/core/history.h"

#include <functional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/suppressor/repairer.cc"
#include <hwy/foreach_target.h>

#include "kernel/suppressor/frame_repair-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

template <class T>
std::function<void(const T*, T*, uint8_t*)> new_repair()
{
    using repair = suppression::frame_repair<T>;
    return std::bind(&repair::run, std::make_shared<repair>(), std::placeholders::_1,
                     std::placeholders::_2, std::placeholders::_3);
}

auto real_repair() { return new_repair<float>(); }
auto complex_repair() { return new_repair<std::complex<float>>(); }

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {
using suppressor::frame, suppressor::margin;

HWY_EXPORT(real_repair);
HWY_EXPORT(complex_repair);

template <class T>
struct impulse_repairer<T>::state {
    std::function<void(const T*, T*, uint8_t*)> repair;
    history<T> input{suppressor::window, frame};
    T output[frame] = {};
    uint8_t marks[frame] = {};
    int64_t position = 0;
};

template <class T>
impulse_repairer<T>::impulse_repairer() : d_state(std::make_unique<state>())
{
    reset();
}

template <class T>
impulse_repairer<T>::~impulse_repairer() = default;

template <class T>
int impulse_repairer<T>::delay()
{
    return frame + margin;
}

template <class T>
void impulse_repairer<T>::process(const T* input, size_t count, T* output, uint8_t* marks)
{
    const std::lock_guard lock(d_mutex);
    const denormal_guard guard;
    state& s = *d_state;
    for (size_t done = 0; done < count;) {
        // The stream begins in the margin that follows a frame of zeros.
        const size_t offset = (s.position + frame - margin) % frame;
        const size_t length = std::min(count - done, frame - offset);
        s.input.move_to(s.position);
        std::copy_n(input + done, length, s.input.at(s.position));
        std::copy_n(s.output + offset, length, output + done);
        if (marks)
            std::copy_n(s.marks + offset, length, marks + done);
        done += length;
        s.position += length;
        if (offset + length == frame)
            s.repair(s.input.at(s.position - suppressor::window), s.output, s.marks);
    }
}

template <class T>
void impulse_repairer<T>::reset()
{
    const std::lock_guard lock(d_mutex);
    *d_state = state();
    if constexpr (is_complex<T>)
        d_state->repair = HWY_DYNAMIC_DISPATCH(complex_repair)();
    else
        d_state->repair = HWY_DYNAMIC_DISPATCH(real_repair)();
}

template class impulse_repairer<float>;
template class impulse_repairer<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
