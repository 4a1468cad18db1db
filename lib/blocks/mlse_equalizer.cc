// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/mlse_equalizer.h>

#include <gnuradio/io_signature.h>

namespace gr::adapteq {

template <class T>
typename mlse_equalizer<T>::sptr mlse_equalizer<T>::make(const kernel::mlse_settings<T>& settings)
{
    return gnuradio::make_block_sptr<mlse_equalizer>(settings);
}

template <class T>
mlse_equalizer<T>::mlse_equalizer(const kernel::mlse_settings<T>& settings)
    : symbol_block<T>("mlse_equalizer", std::make_shared<kernel::mlse_kernel<T>>(settings))
{
    // No reference port: known symbols pass through, so it would leave nothing to detect.
    this->set_input_signature(io_signature::make(1, 1, sizeof(T)));
}

template class mlse_equalizer<float>;
template class mlse_equalizer<gr_complex>;

} // namespace gr::adapteq
