// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/neural_equalizer.h>

#include "blocks/messages.h"

namespace gr::adapteq {
namespace {

template <class T>
class neural_equalizer_impl : public neural_equalizer<T>
{
public:
    explicit neural_equalizer_impl(const kernel::neural_settings<T>& settings)
        : neural_equalizer<T>("neural_equalizer",
                              std::make_shared<kernel::neural_kernel<T>>(settings))
    {
        this->add_command("set_step_size", [this](const pmt::pmt_t& value) {
            this->set_step_size(messages::size_from(value));
        });
        // Messages can come from a network, so they do not choose the path.
        this->add_command("save_weights", [this](const pmt::pmt_t&) { this->save_weights(); });
    }

    bool stop() override
    {
        // A run that never trained must not replace the weights of one that did.
        if (this->network().save_file().empty() || this->symbols_learnt() == 0)
            return true;
        try {
            this->save_weights();
        } catch (const std::exception& failure) {
            this->d_logger->error("the weights were not saved: {}", failure.what());
        }
        return true;
    }
};

} // namespace

template <class T>
typename neural_equalizer<T>::sptr
neural_equalizer<T>::make(const kernel::neural_settings<T>& settings)
{
    return gnuradio::make_block_sptr<neural_equalizer_impl<T>>(settings);
}

template class neural_equalizer<float>;
template class neural_equalizer<gr_complex>;

} // namespace gr::adapteq
