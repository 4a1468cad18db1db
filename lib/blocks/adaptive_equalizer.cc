// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/adaptive_equalizer.h>

#include "kernel/core/checks.h"

namespace gr::adapteq {
namespace {

std::optional<double> size_from(const pmt::pmt_t& value)
{
    return pmt::is_null(value) ? std::nullopt : std::optional(pmt::to_double(value));
}

template <class T>
std::vector<T> taps_from(const pmt::pmt_t& value)
{
    std::vector<gr_complex> numbers;
    const auto take = [&](const auto& items) { numbers.assign(items.begin(), items.end()); };
    if (pmt::is_f32vector(value))
        take(pmt::f32vector_elements(value));
    else if (pmt::is_f64vector(value))
        take(pmt::f64vector_elements(value));
    else if (pmt::is_c32vector(value))
        take(pmt::c32vector_elements(value));
    else if (pmt::is_c64vector(value))
        take(pmt::c64vector_elements(value));
    else
        for (size_t i = 0; i < pmt::length(value); ++i)
            numbers.emplace_back(pmt::to_complex(pmt::is_tuple(value) ? pmt::tuple_ref(value, i)
                                                                      : pmt::vector_ref(value, i)));

    std::vector<T> taps;
    for (const gr_complex number : numbers) {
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
    this->add_command("set_taps", [this](const pmt_t& value) { set_taps(taps_from<T>(value)); });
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
