// SPDX-License-Identifier: GPL-3.0-or-later
// The weights file: one JSON object of flat lists, described in docs/blocks/neural_equalizer.md.
#include "kernel/core/checks.h"
#include "kernel/neural/learner.h"

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

namespace gr::adapteq::kernel {

namespace {

namespace fs = std::filesystem;
using json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t,
                                  uint64_t, float>;

constexpr char format_name[] = "gr-adapteq neural equalizer";
constexpr int format_version = 1;
constexpr float max_weight = 1e6f;

/// The file's view of the weights. It has biases where the equalizer has a DC offset.
template <class T>
struct contents {
    explicit contents(neural_weights<T>& weights)
        : weights(weights), net(weights.network), mean(weights.points->mean()),
          deviation(std::sqrt(weights.points->power() - power_of(mean))),
          points(net.code.in_order(*weights.points)), guide(weights.taps)
    {
    }

    /// Calls visit(name, first, rows, columns, stride, lowest, highest) for every list.
    template <class Visit>
    void for_each_list(Visit visit)
    {
        const auto list = [&](const char* name, auto* first, size_t count, float lowest,
                              float highest) {
            visit(name, reinterpret_cast<float*>(first), 1, count * sizeof(*first) / sizeof(float),
                  0, lowest, highest);
        };
        list("constellation", points.data(), points.size(), -1e12f, 1e12f);
        list("input_power", &input_power, 1, 0, max_sample_power);
        list("gain_correction", &correction, 1, -5, 5);
        list("guide_taps", guide.data(), guide.size(), -max_weight, max_weight);
        list("guide_bias", &bias, 1, -max_weight, max_weight);
        list("guide_errors", unused, 2, 0, 1);
        visit("hidden_weights", net.hidden.data(), net.inputs, net.units, net.stride, -max_weight,
              max_weight);
        visit("output_weights", net.output.data(), net.bits, net.units, net.stride, -max_weight,
              max_weight);
        list("output_biases", net.output_bias.data(), net.bits, -max_weight, max_weight);
        visit("soft_scales", &net.calibrations[0].scale, 2, 1, 2, 0, 32);
        visit("soft_curvatures", &net.calibrations[0].curvature, 2, 1, 2, 0, max_weight);
    }

    json shape() const
    {
        return {{"parts", num_parts<T>},
                {"num_taps", guide.size()},
                {"hidden_units", net.units},
                {"sps", weights.sps},
                {"delay", weights.delay}};
    }

    /// Changes the hidden biases, for a window that has this value added to every sample.
    void shift_window(T change)
    {
        for (size_t i = 0; i < net.samples; ++i)
            for (size_t unit = 0; unit < net.units; ++unit)
                net.hidden[(net.inputs - 1) * net.stride + unit] -=
                    net.hidden[i * net.stride + unit] *
                    (i < guide.size() ? std::real(change) : std::imag(change));
    }

    T response() const { return std::accumulate(weights.taps.begin(), weights.taps.end(), T()); }

    void from_weights()
    {
        input_power = std::min(1 / power_of(weights.turn), max_sample_power);
        correction = weights.turn * std::sqrt(input_power);
        for (T& tap : guide)
            tap /= deviation;
        bias = (-weights.turn * weights.offset * response() - mean) / deviation;
        shift_window(weights.turn * weights.offset);
    }

    void to_weights()
    {
        weights.turn = correction / std::sqrt(input_power > 0 ? input_power : 1);
        std::transform(guide.begin(), guide.end(), weights.taps.begin(),
                       [&](T tap) { return tap * deviation; });
        const bool passes_dc = std::abs(response()) > 1e-3f * deviation;
        weights.offset = passes_dc ? -(bias * deviation + mean) / (weights.turn * response()) : T();
        shift_window(-weights.turn * weights.offset);
    }

    neural_weights<T>& weights;
    perceptron& net;
    T mean;
    float deviation;
    std::vector<T> points, guide;
    float input_power = 0, unused[2] = {0.1f, 0.1f};
    T correction = 1, bias = 0;
};

template <class T>
void read_into(neural_weights<T>& weights, const std::string& path)
{
    std::error_code error;
    const auto size = fs::file_size(path, error);
    require(!error, "the file", "not readable (" + error.message() + ")", "a weights file");
    require(size <= (1 << 22) + 64 * weights.network.hidden.size(), "the file's size", size,
            "that of a network with these arguments");
    const json tree = json::parse(std::ifstream(path), [](int depth, auto, auto&) {
        require(depth <= 8, "the content", "nested or of another kind",
                "one JSON object of flat lists");
        return true;
    });

    contents<T> file(weights);
    const std::string format = tree.value("format", "absent");
    require(format == format_name, "format", format.substr(0, 40), format_name);
    require(tree.at("version") == format_version, "version", tree.at("version"),
            "1; a newer release may read it");
    const json shape = file.shape();
    for (const auto& [name, ours] : shape.items())
        require(tree.at(name) == ours, name, tree.at(name), ours.dump() + " as in this equalizer");
    file.for_each_list([&](const std::string& name, float* first, size_t rows, size_t columns,
                           size_t stride, float lowest, float highest) {
        const auto values = tree.at(name).template get<std::vector<float>>();
        require(values.size() == rows * columns, "the length of " + name, values.size(),
                std::to_string(rows * columns) + " for this equalizer");
        for (size_t i = 0; i < values.size(); ++i)
            require_range(name, first[i / columns * stride + i % columns] = values[i], lowest,
                          highest);
    });
    require_range("the size of gain_correction", std::abs(file.correction), 0.2, 5.0);
    require_range("symbols_learnt", tree.at("symbols_learnt").get<double>(), 0.0, 4e18);
    weights.network.age = tree.at("symbols_learnt").get<uint64_t>();

    // The points may be in another order, as under a symbol map.
    const alphabet<T>& ours = *weights.points;
    std::vector<int> places(ours.size(), -1);
    for (int i = 0; i < ours.size(); ++i) {
        const int index = ours.nearest_index(file.points[i]);
        require(std::abs(file.points[i] - ours.points()[index]) <= 1e-3f * ours.min_distance() &&
                    std::exchange(places[index], i) < 0,
                "constellation[" + std::to_string(i) + "]", file.points[i], "this equalizer's");
    }
    weights.network.code = neural_code(ours, places);
    file.to_weights();
}

} // namespace

template <class T>
void write_weights(neural_weights<T> weights, const std::string& path)
{
    std::error_code error;
    const fs::path target = fs::weakly_canonical(path, error);
    require(!fs::exists(target, error) || fs::is_regular_file(target, error), "the path", path,
            "a regular file");

    contents<T> file(weights);
    file.from_weights();
    json tree{{"format", format_name}, {"version", format_version}};
    tree.update(file.shape());
    tree["symbols_learnt"] = weights.network.age;
    file.for_each_list([&](const char* name, float* first, size_t rows, size_t columns,
                           size_t stride, float, float) {
        for (size_t i = 0; i < rows * columns; ++i)
            tree[name].push_back(first[i / columns * stride + i % columns]);
    });

    const fs::path partial = target.string() + ".part" + std::to_string(std::random_device()());
    std::ofstream out(partial);
    out << tree << "\n";
    out.close();
    if (out)
        fs::rename(partial, target, error);
    else
        error.assign(errno ? errno : EIO, std::generic_category());
    if (error) {
        std::remove(partial.c_str());
        throw std::system_error(error, "cannot write " + path);
    }
}

template <class T>
void read_weights(neural_weights<T>& weights, const std::string& path)
{
    try {
        read_into(weights, path);
    } catch (const std::invalid_argument& refusal) {
        throw std::invalid_argument("weights_file " + path + ": " + refusal.what());
    } catch (const json::exception& fault) {
        // What follows in the message quotes the file, and need not be text.
        const std::string cause = fault.what();
        throw std::invalid_argument("weights_file " + path + " is damaged or of another kind: " +
                                    cause.substr(0, cause.find("; last read")));
    }
}

template void write_weights(neural_weights<float>, const std::string&);
template void write_weights(neural_weights<std::complex<float>>, const std::string&);
template void read_weights(neural_weights<float>&, const std::string&);
template void read_weights(neural_weights<std::complex<float>>&, const std::string&);

} // namespace gr::adapteq::kernel
