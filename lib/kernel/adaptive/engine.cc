// SPDX-License-Identifier: GPL-3.0-or-later
// Compiles the engine for every rule and instruction set, and picks one.
#include "kernel/adaptive/engine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/adaptive/engine.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernel/adaptive/carrier-inl.h"
#include "kernel/adaptive/descent-inl.h"
#include "kernel/adaptive/serial-inl.h"
#include "kernel/adaptive/transfer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive {

template <class T>
class engine_of_any_rule : public engine<T>
{
public:
    explicit engine_of_any_rule(workspace<T>& data) : d_data(data) {}

    void split(const T* values, size_t count, planar_view<T> parts, float* powers) override
    {
        adaptive::split(values, count, parts, powers);
    }
    void join(planar_view<T> parts, size_t count, T* values) override
    {
        adaptive::join(parts, count, values);
    }
    bool screen(symbol_range range, float power_limit) override
    {
        return adaptive::screen(d_data, range, power_limit);
    }
    void filter(symbol_range range, bool decide) override
    {
        adaptive::filter(d_data, range, decide);
    }
    block_statistics measure(symbol_range block, float error_level) override
    {
        return adaptive::measure(d_data, block, error_level);
    }
    float clipped_input_power(symbol_range block, float ceiling) override
    {
        return adaptive::clipped_input_power(d_data, block, ceiling);
    }
    phase_reading phase_error(symbol_range block, float kernel_size) override
    {
        return adaptive::phase_error(d_data, block, kernel_size);
    }
    void discount_phase(symbol_range block, float angle) override
    {
        adaptive::discount_phase(d_data, block, angle);
    }
    void use_blind_errors(symbol_range block, const blind_target<T>& target) override
    {
        adaptive::use_blind_errors(d_data, block, target);
    }
    float agreement() override { return adaptive::agreement(d_data); }
    void set_ramp(float frequency) override { adaptive::set_ramp(d_data, frequency); }
    void scale_taps(T factor) override { adaptive::scale_taps(d_data, factor); }

protected:
    workspace<T>& d_data;
};

template <class Rule, class T>
class engine_of_rule : public engine_of_any_rule<T>
{
public:
    explicit engine_of_rule(workspace<T>& data) : engine_of_any_rule<T>(data) {}

    void adapt_each(symbol_range range, bool decide, const symbol_rates& rates) override
    {
        adaptive::adapt_each<Rule>(this->d_data, range, decide, rates);
    }
    void add_pending(planar<T>& taps, size_t next_symbol) override
    {
        adaptive::add_pending<Rule>(this->d_data, taps, next_symbol);
    }
    void descend(symbol_range block, const block_rates& rates) override
    {
        adaptive::descend<Rule>(this->d_data, block, rates);
    }
};

template <class T>
engine<T>* new_engine(const std::string& name, workspace<T>& data)
{
    engine<T>* made = nullptr;
    for_each_rule([&](auto rule) {
        if (name == rule.name)
            made = new engine_of_rule<decltype(rule), T>(data);
    });
    return made;
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE::adaptive

namespace gr::adapteq::kernel::HWY_NAMESPACE {

engine<float>* new_real_engine(const std::string& rule, workspace<float>& data)
{
    return adaptive::new_engine(rule, data);
}

engine<std::complex<float>>* new_complex_engine(const std::string& rule,
                                                workspace<std::complex<float>>& data)
{
    return adaptive::new_engine(rule, data);
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

HWY_EXPORT(new_real_engine);
HWY_EXPORT(new_complex_engine);

template <class T>
std::unique_ptr<engine<T>> engine<T>::make(const std::string& rule, workspace<T>& data)
{
    if constexpr (is_complex<T>)
        return std::unique_ptr<engine>(HWY_DYNAMIC_DISPATCH(new_complex_engine)(rule, data));
    else
        return std::unique_ptr<engine>(HWY_DYNAMIC_DISPATCH(new_real_engine)(rule, data));
}

template class engine<float>;
template class engine<std::complex<float>>;

const std::vector<rule_traits>& adaptive_rules()
{
    static const std::vector<rule_traits> rules = [] {
        std::vector<rule_traits> found;
        HWY_NAMESPACE::adaptive::for_each_rule([&](auto rule) {
            found.push_back({rule.name, rule.has_kernel, rule.has_window, rule.is_recursive});
        });
        return found;
    }();
    return rules;
}

} // namespace gr::adapteq::kernel
#endif
