// SPDX-License-Identifier: GPL-3.0-or-later
// Equalizes 4-PAM through a three-tap channel with the SMZEP kernel: no scheduler, no Python.
#include <gnuradio/adapteq/kernel/adaptive_equalizer.h>

#include <cmath>
#include <iostream>
#include <random>
#include <vector>

int main()
{
    constexpr size_t count = 20000, training_length = 1000;
    const std::vector<float> levels{-3, -1, 1, 3};
    std::mt19937 random;
    std::vector<float> sent(count), received(count), equalized(count);
    for (float& symbol : sent)
        symbol = levels[random() % levels.size()];
    for (size_t k = 1; k + 1 < count; ++k)
        received[k] = 0.26f * sent[k - 1] + 0.93f * sent[k] + 0.26f * sent[k + 1];

    gr::adapteq::kernel::adaptive_settings<float> settings;
    settings.rule = "smzep";
    settings.link.constellation = levels;
    settings.link.training_sequence.assign(sent.begin(), sent.begin() + training_length);
    gr::adapteq::kernel::adaptive_equalizer<float> equalizer(settings);
    equalizer.process(received.data(), count, {equalized.data()});

    size_t errors_before = 0, errors_after = 0;
    for (size_t k = training_length; k + equalizer.delay() + 1 < count; ++k) {
        errors_before += std::abs(received[k] - sent[k]) > 1;
        errors_after += std::abs(equalized[k + equalizer.delay()] - sent[k]) > 1;
    }
    std::cout << "Symbols off by more than 1: " << errors_before << " before, " << errors_after
              << " after\n";
    return errors_after == 0 ? 0 : 1;
}
