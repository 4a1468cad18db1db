// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <vector>

namespace gr::adapteq::kernel::iterative {

/// Picks the likeliest of a few models from this window's evidence and that of earlier ones.
class model_choice
{
public:
    /// Costs are in nats.
    explicit model_choice(std::vector<double> prior_costs)
        : d_prior(std::move(prior_costs)), d_past(d_prior.size()), d_now(d_prior.size())
    {
        judge([](int) { return 0.0; });
    }

    int best() const { return d_best; }

    template <class Cost>
    void judge(Cost cost_of)
    {
        for (size_t i = 0; i < d_now.size(); ++i)
            d_now[i] = cost_of(i);
        const auto total = [&](int i) { return d_prior[i] + d_past[i] + d_now[i]; };
        for (size_t i = 0; i < d_now.size(); ++i)
            if (total(i) < total(d_best))
                d_best = i;
    }

    void advance()
    {
        // One window, which may have been misread, counts for little against all others.
        constexpr double memory = 0.9, most_from_a_window = 30;
        const double least = *std::min_element(d_now.begin(), d_now.end());
        for (size_t i = 0; i < d_now.size(); ++i)
            d_past[i] = memory * d_past[i] + std::min((d_now[i] - least) / 2, most_from_a_window);
        std::fill(d_now.begin(), d_now.end(), 0);
    }

private:
    std::vector<double> d_prior, d_past, d_now;
    int d_best = 0;
};

} // namespace gr::adapteq::kernel::iterative
