// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/adaptive_equalizer.h>

#include "blocks/messages.h"
#include "kernel/core/checks.h"

namespace gr::adapteq {
namespace {

using messages::size_from;

template <class T>
std::vector<T> taps_from(const pmt::pmt_t& value, size_t count)
{
    std::vector<T> taps;
    for (const std::complex<double> number : messages::numbers_from(value, count)) {
        kernel::require(kernel::is_complex<T> || number.imag() == 0, "an item of taps", number,
                        "real for real samples");
        taps.push_back(kernel::from_parts<T>(number.real(), number.imag()));
    }
    return taps;
}

pmt::pmt_t to_pmt(const std::vector<float>& taps) { return pmt::init_f32vector(taps.size(), taps); }
pmt::pmt_t to_pmt(const std::vector<gr_complex>& taps)
{
    return pmt::init_c32vector(taps.size(), taps);
}

} // namespace

template <class T>
typename adaptive_equalizer<T>::sptr
adaptive_equalizer<T>::make(const kernel::adaptive_settings<T>& settings)
{
    return gnuradio::make_block_sptr<adaptive_equalizer>(settings);
}

template <class T>
adaptive_equalizer<T>::adaptive_equalizer(const kernel::adaptive_settings<T>& settings)
    : symbol_block<T>(settings.rule + "_equalizer",
                      std::make_shared<kernel::adaptive_equalizer<T>>(settings))
{
    core().set_log([this](const std::string& text) { this->d_logger->warn("{}", text); });

    using pmt::pmt_t;
    this->add_command("set_taps",
                      [this](const pmt_t& value) { set_taps(taps_from<T>(value, taps().size())); });
    this->add_command("set_step_size",
                      [this](const pmt_t& value) { set_step_size(size_from(value)); });
    this->add_command("set_tracking_step_size",
                      [this](const pmt_t& value) { set_tracking_step_size(size_from(value)); });
    this->add_command("set_kernel_size",
                      [this](const pmt_t& value) { set_kernel_size(size_from(value)); });
    this->add_command("taps", [this](const pmt_t&) {
        this->publish(pmt::dict_add(pmt::make_dict(), pmt::mp("taps"), to_pmt(taps())));
    });
}

template class adaptive_equalizer<float>;
template class adaptive_equalizer<gr_complex>;

} // namespace gr::adapteq
