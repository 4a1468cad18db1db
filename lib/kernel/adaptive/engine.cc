// SPDX-License-Identifier: GPL-3.0-or-later
// Compiles the engine for every rule and instruction set, and picks one.
#include "kernel/adaptive/engine.h"

#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>

#include "kernel/core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/adaptive/engine.cc"
#include <hwy/foreach_target.h>

#include "kernel/adaptive/descent-inl.h"
#include "kernel/adaptive/serial-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

template <class Rule, class T>
class rule_engine : public engine<T>
{
public:
    explicit rule_engine(filter_view<T> view) : d_view(view) {}

    void filter(symbol_range range) override { HWY_NAMESPACE::filter(d_view, range); }
    void adapt_each(symbol_range range, bool decide, const symbol_rates& rates) override
    {
        HWY_NAMESPACE::adapt_each<Rule>(d_view, range, decide, rates);
    }
    void add_pending(planar<T>& taps, int64_t next_symbol) override
    {
        HWY_NAMESPACE::add_pending<Rule>(d_view, taps, next_symbol);
    }
    void filter_blindly(symbol_range block) override
    {
        HWY_NAMESPACE::filter_blindly(d_view, block);
    }
    void descend(symbol_range block, const block_rates<T>& rates) override
    {
        HWY_NAMESPACE::descend<Rule>(d_view, block, rates);
    }
    float agreement() override { return HWY_NAMESPACE::agreement(d_view.taps); }

private:
    const filter_view<T> d_view;
};

template <class T>
engine<T>* new_engine(const std::string& name, record<T>& stream, filter_taps<T>& taps)
{
    engine<T>* made = nullptr;
    for_each_rule([&](auto rule) {
        if (name == rule.name)
            made = new rule_engine<decltype(rule), T>({stream, taps});
    });
    return made;
}
ADAPTEQ_INSTANTIATE(new_engine);

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

ADAPTEQ_EXPORT(new_engine)

template <class T>
std::unique_ptr<engine<T>> engine<T>::make(const std::string& rule, record<T>& stream,
                                           filter_taps<T>& taps)
{
    return std::unique_ptr<engine>(dispatch_new_engine<T>()(rule, stream, taps));
}

template class engine<float>;
template class engine<std::complex<float>>;

const std::vector<rule_traits>& adaptive_rules()
{
    static const std::vector<rule_traits> rules = [] {
        std::vector<rule_traits> found;
        HWY_NAMESPACE::for_each_rule([&](auto rule) {
            found.push_back({rule.name, rule.has_kernel, rule.has_window, rule.is_recursive});
        });
        return found;
    }();
    return rules;
}

} // namespace gr::adapteq::kernel
#endif
