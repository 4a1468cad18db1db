// SPDX-License-Identifier: GPL-3.0-or-later
// Cuts the stream into frames at fixed sample counts, so that chunking cannot change the output.
#include <gnuradio/adapteq/kernel/impulse_repairer.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/suppressor/repairer.cc"
#include <hwy/foreach_target.h>

#include "kernel/suppressor/frame_repair-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE {

void repair_real(workspace<float>& work) { frame_repair(work).run(); }
void repair_complex(workspace<std::complex<float>>& work) { frame_repair(work).run(); }

} // namespace gr::adapteq::kernel::suppressor::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {
namespace suppressor {

HWY_EXPORT(repair_real);
HWY_EXPORT(repair_complex);

template <class T>
void repair(workspace<T>& work)
{
    const denormal_guard guard;
    if constexpr (is_complex<T>)
        HWY_DYNAMIC_DISPATCH(repair_complex)(work);
    else
        HWY_DYNAMIC_DISPATCH(repair_real)(work);
}

} // namespace suppressor

template <class T>
struct impulse_repairer<T>::state : suppressor::workspace<T> {
    /// The stream begins in the margin that follows a frame of zeros.
    static constexpr size_t first_offset = suppressor::frame - suppressor::margin;
    size_t offset = first_offset; ///< samples taken, and given, since the last frame
};

template <class T>
impulse_repairer<T>::impulse_repairer() : d_state(std::make_unique<state>())
{
}

template <class T>
impulse_repairer<T>::~impulse_repairer() = default;

template <class T>
int impulse_repairer<T>::delay()
{
    return suppressor::frame + suppressor::margin;
}

template <class T>
void impulse_repairer<T>::process(const T* input, size_t count, T* output, uint8_t* marks)
{
    using suppressor::frame, suppressor::margin;
    const std::lock_guard lock(d_mutex);
    state& s = *d_state;
    for (size_t done = 0; done < count;) {
        const size_t length = std::min(count - done, frame - s.offset);
        std::copy_n(input + done, length, s.input + 2 * margin + s.offset);
        std::copy_n(s.output + s.offset, length, output + done);
        if (marks)
            std::copy_n(s.marks + s.offset, length, marks + done);
        done += length;
        s.offset += length;
        if (s.offset == frame) {
            suppressor::repair(s);
            std::copy_n(s.input + frame, 2 * margin, s.input);
            s.offset = 0;
        }
    }
}

template <class T>
void impulse_repairer<T>::reset()
{
    const std::lock_guard lock(d_mutex);
    state& s = *d_state;
    std::fill_n(s.input, suppressor::window, T());
    std::fill_n(s.output, suppressor::frame, T());
    std::fill_n(s.marks, suppressor::frame, 0);
    s.model = {};
    s.seen = {};
    s.shapes = {};
    s.pulses = {};
    s.offset = state::first_offset;
}

template class impulse_repairer<float>;
template class impulse_repairer<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
