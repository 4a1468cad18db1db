// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/adaptive_algorithm.h>

#include "kernel/adaptive/control.h"
#include "kernel/adaptive/rule_learner.h"

#include <gnuradio/logger.h>

namespace gr::adapteq {
namespace {

using kernel::link_state;
using settings_type = kernel::adaptive_settings<gr_complex>;

constexpr int max_stock_taps = 1024;
/// A destroyed equalizer never says so; its state is dropped when this many others have called.
constexpr size_t max_clients = 256;

/// An equalizer asks for the error and then for the update, in the same thread.
thread_local link_state asking_state = link_state::tracking;

/// Each delay line is taken as the samples of one symbol, so any layout of the line works.
settings_type for_whole_lines(settings_type settings, const gr_complex* taps, size_t num_taps)
{
    settings.num_taps = settings.link.sps = num_taps;
    settings.delay = 0;
    if (std::any_of(taps, taps + num_taps, [](gr_complex tap) { return tap != gr_complex(); }))
        settings.initial_taps.assign(std::reverse_iterator(taps + num_taps),
                                     std::reverse_iterator(taps));
    return settings;
}

} // namespace

/// Our equalizer, run in step with one of GNU Radio's, whose taps it then overwrites.
class adaptive_algorithm::client
{
public:
    client(const settings_type& settings, const gr_complex* taps, size_t num_taps)
        : address(taps), d_settings(for_whole_lines(settings, taps, num_taps)),
          d_layout({1, settings.link.constellation, {}, {}}),
          d_filter(new kernel::rule_learner<gr_complex>(d_settings, num_taps / 2)),
          d_control(std::unique_ptr<kernel::learner<gr_complex>>(d_filter), d_layout),
          d_written(taps, taps + num_taps), d_last_line(num_taps)
    {
        // Taps are all that the stock equalizer can be given.
        d_filter->removes_offset = false;
        d_filter->stream.samples_taken = 1 - int64_t(num_taps);
        if (!d_settings.initial_taps.empty())
            d_control.trust_taps();
    }

    const gr_complex* const address;

    /// False once the user has set other taps, or another equalizer has the address.
    bool wrote(const gr_complex* taps, size_t num_taps) const
    {
        return std::equal(taps, taps + num_taps, d_written.begin(), d_written.end());
    }

    void update(gr_complex* taps, const gr_complex* line, gr_complex desired, link_state state)
    {
        const kernel::denormal_guard guard;
        const bool training = state == link_state::training;
        const bool starts = (skipped_symbols(line) || d_state != state) && training;
        d_state = state;

        gr_complex output;
        void* const outputs[] = {&output, nullptr, nullptr, nullptr};
        const uint64_t divergences = d_control.divergences();
        d_control.push(line, d_written.size());
        d_control.produce({1, state, starts, training ? &desired : nullptr, kernel::endless,
                           &d_layout.largest_alphabet()},
                          true, outputs);
        if (divergences == 0 && d_control.divergences() > 0)
            gr::logger("adaptive_algorithm_" + d_settings.rule).warn(kernel::divergence_report);

        d_filter->read_taps(d_filter->stream.position, d_control.turn(), d_written.data());
        std::reverse(d_written.begin(), d_written.end());
        std::copy(d_written.begin(), d_written.end(), taps);
    }

private:
    /// An equalizer that is idle between bursts makes no calls: only its delay line shows that.
    bool skipped_symbols(const gr_complex* line)
    {
        // A feedback equalizer keeps its decisions first, so look for the newest sample.
        const gr_complex* const end = line + d_last_line.size();
        const bool overlapped = d_lines_overlap;
        d_lines_overlap = std::find(line, end, d_last_line.back()) != end;
        std::copy(line, end, d_last_line.begin());
        return overlapped && !d_lines_overlap;
    }

    const settings_type d_settings;
    const kernel::frame_layout<gr_complex> d_layout;
    kernel::rule_learner<gr_complex>* const d_filter; ///< the control owns it
    kernel::control<gr_complex> d_control;
    std::vector<gr_complex> d_written, d_last_line;
    bool d_lines_overlap = false;
    link_state d_state = link_state::idle;
};

adaptive_algorithm::sptr adaptive_algorithm::make(const std::string& rule,
                                                  digital::constellation_sptr constellation,
                                                  std::optional<double> step_size,
                                                  std::optional<double> kernel_size)
{
    settings_type settings;
    if (!constellation)
        constellation =
            digital::constellation_calcdist::make(settings.link.constellation, {}, 4, 1);
    kernel::require(constellation->dimensionality() == 1, "the dimensionality of constellation",
                    constellation->dimensionality(), "1");
    settings.rule = rule;
    settings.link.constellation = kernel::alphabet(constellation->points()).points();
    settings.step_size = step_size;
    settings.kernel_size = kernel_size;
    return sptr(new adaptive_algorithm(constellation, kernel::checked(settings)));
}

adaptive_algorithm::adaptive_algorithm(digital::constellation_sptr constellation,
                                       settings_type settings)
    : digital::adaptive_algorithm(digital::adaptive_algorithm_t::LMS, constellation),
      d_settings(std::move(settings))
{
}

void adaptive_algorithm::initialize_taps(std::vector<gr_complex>& taps)
{
    kernel::require_range("num_taps", taps.size(), 1, max_stock_taps);
    std::fill(taps.begin(), taps.end(), gr_complex());
}

gr_complex adaptive_algorithm::error_dd(gr_complex& output, gr_complex& decision) const
{
    asking_state = link_state::tracking;
    // GNU Radio's slicers index tables with the value that they are given.
    gr_complex usable = kernel::is_missing(output) ? 0 : output;
    return digital::adaptive_algorithm::error_dd(usable, decision);
}

gr_complex adaptive_algorithm::error_tr(const gr_complex& output, const gr_complex& known) const
{
    asking_state = link_state::training;
    return digital::adaptive_algorithm::error_tr(output, known);
}

std::shared_ptr<adaptive_algorithm::client> adaptive_algorithm::client_for(const gr_complex* taps,
                                                                           size_t num_taps)
{
    const std::lock_guard lock(d_mutex);
    const auto found = std::find_if(d_clients.begin(), d_clients.end(),
                                    [&](const auto& known) { return known->address == taps; });
    if (found != d_clients.end() && (*found)->wrote(taps, num_taps)) {
        d_clients.splice(d_clients.begin(), d_clients, found);
        return d_clients.front();
    }
    if (found != d_clients.end())
        d_clients.erase(found);
    else if (d_clients.size() == max_clients)
        d_clients.pop_back();
    kernel::require_range("num_taps", num_taps, 1, max_stock_taps);
    return d_clients.emplace_front(std::make_shared<client>(d_settings, taps, num_taps));
}

void adaptive_algorithm::update_taps(gr_complex* taps, const gr_complex* samples, gr_complex,
                                     gr_complex decision, unsigned num_taps)
{
    client_for(taps, num_taps)->update(taps, samples, decision, asking_state);
}

gr_complex adaptive_algorithm::update_tap(gr_complex, const gr_complex&, gr_complex, gr_complex)
{
    throw std::logic_error(d_settings.rule + " moves all taps together: call update_taps");
}

} // namespace gr::adapteq
