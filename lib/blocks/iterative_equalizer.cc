// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/iterative_equalizer.h>

#include <gnuradio/io_signature.h>

namespace gr::adapteq {

template <class T>
auto iterative_equalizer<T>::make(const kernel::iterative_settings<T>& settings) -> sptr
{
    return gnuradio::make_block_sptr<iterative_equalizer>(settings);
}

template <class T>
iterative_equalizer<T>::iterative_equalizer(const kernel::iterative_settings<T>& settings)
    : symbol_block<T>("iterative_equalizer",
                      std::make_shared<kernel::iterative_kernel<T>>(settings))
{
    // The inputs are sensors; there is no reference port.
    const int sensors = settings.link.sensors;
    this->set_input_signature(io_signature::make(sensors, sensors, sizeof(T)));
}

template <class T>
size_t iterative_equalizer<T>::process(size_t count, const gr_vector_const_void_star& inputs,
                                       const gr_vector_void_star& outputs)
{
    d_interleaved.resize(count * inputs.size());
    for (size_t sensor = 0; sensor < inputs.size(); ++sensor)
        for (size_t i = 0; i < count; ++i)
            d_interleaved[i * inputs.size() + sensor] = static_cast<const T*>(inputs[sensor])[i];
    return equalizer().process(d_interleaved.data(), count, outputs, nullptr, this->starts());
}

template class iterative_equalizer<float>;
template class iterative_equalizer<gr_complex>;

} // namespace gr::adapteq
