// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>
#include <gnuradio/digital/adaptive_algorithm.h>

#include <list>

namespace gr::adapteq {

/*!
 * One of our rules inside GNU Radio's linear or decision-feedback equalizer.
 *
 * It keeps a separate state for each equalizer that calls it, so one object may serve several.
 */
class ADAPTEQ_API adaptive_algorithm : public digital::adaptive_algorithm
{
public:
    using sptr = std::shared_ptr<adaptive_algorithm>;

    /// A null constellation is unit-power QPSK.
    static sptr make(const std::string& rule, digital::constellation_sptr constellation = nullptr,
                     std::optional<double> step_size = {}, std::optional<double> kernel_size = {});

    void initialize_taps(std::vector<gr_complex>& taps) override;
    gr_complex error_dd(gr_complex& output, gr_complex& decision) const override;
    gr_complex error_tr(const gr_complex& output, const gr_complex& known) const override;
    void update_taps(gr_complex* taps, const gr_complex* samples, gr_complex error,
                     gr_complex decision, unsigned num_taps) override;
    /// Throws: these rules cannot move one tap without the others.
    gr_complex update_tap(gr_complex, const gr_complex&, gr_complex, gr_complex) override;

private:
    class client;

    adaptive_algorithm(digital::constellation_sptr constellation,
                       kernel::adaptive_settings<gr_complex> settings);
    std::shared_ptr<client> client_for(const gr_complex* taps, size_t num_taps);

    const kernel::adaptive_settings<gr_complex> d_settings;
    std::mutex d_mutex;
    std::list<std::shared_ptr<client>> d_clients; ///< the latest caller first
};

} // namespace gr::adapteq
