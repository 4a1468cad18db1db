// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/adapteq/kernel/noise_generator.h>
#include <gnuradio/sync_block.h>

namespace gr::adapteq {

/// Bernoulli-Gaussian, Middleton class A or alpha-stable noise over a Gaussian background.
template <class T>
class ADAPTEQ_API impulsive_noise_source : public gr::sync_block
{
public:
    using sptr = std::shared_ptr<impulsive_noise_source>;
    static sptr make(const kernel::noise_settings& settings = {});

    /// The generator behind the block, whose settings may change while it runs.
    kernel::noise_generator<T>& generator() { return d_generator; }

    explicit impulsive_noise_source(const kernel::noise_settings& settings);
    int work(int noutput_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override;

private:
    kernel::noise_generator<T> d_generator;
};

using impulsive_noise_source_f = impulsive_noise_source<float>;
using impulsive_noise_source_c = impulsive_noise_source<gr_complex>;

} // namespace gr::adapteq
