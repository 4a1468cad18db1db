// SPDX-License-Identifier: GPL-3.0-or-later
// The weights file: one JSON object of flat lists, described in docs/blocks/neural_equalizer.md.
#include "kernel/core/checks.h"
#include "kernel/neural/state.h"

#define BOOST_BIND_GLOBAL_PLACEHOLDERS // silences a deprecation inside Boost 1.74
#include <boost/property_tree/json_parser.hpp>

#include <filesystem>
#include <fstream>
#include <random>

namespace gr::adapteq::kernel {
namespace {

namespace fs = std::filesystem;
using json = boost::property_tree::ptree;

constexpr char format_name[] = "gr-adapteq neural equalizer";
constexpr int format_version = 1;
constexpr float max_weight = 1e6f;

/// A list in the file: where its numbers live, and the range that they must lie in.
struct field {
    const char* name;
    std::vector<float*> values;
    float lowest = -max_weight, highest = max_weight;
};

std::vector<float*> matrix(float* first, size_t rows, size_t columns, size_t stride)
{
    std::vector<float*> values;
    for (size_t row = 0; row < rows; ++row)
        for (size_t column = 0; column < columns; ++column)
            values.push_back(first + row * stride + column);
    return values;
}

template <class T>
std::vector<float*> parts_of(T* values, size_t count = 1)
{
    return matrix(reinterpret_cast<float*>(values), 1, count * num_parts<T>, 0);
}

/// The file's view of a state, which serves reading and writing alike.
template <class T>
struct contents {
    explicit contents(neural_state<T>& state)
        : points(state.constellation.points()), input_power(state.gain.input_power()),
          correction(state.gain.correction())
    {
        perceptron& net = state.network;
        shape = {{"parts", num_parts<T>},
                 {"num_taps", state.taps},
                 {"hidden_units", int(net.units)},
                 {"sps", state.sps},
                 {"delay", state.delay}};
        std::vector<float*> guide;
        for (int tap = 0; tap < state.taps; ++tap)
            for (int part = 0; part < num_parts<T>; ++part)
                guide.push_back(&state.guide[part][tap]);
        auto& [whole, damaged] = state.calibrations;
        fields = {{"constellation", parts_of(points.data(), points.size()), -1e12f, 1e12f},
                  {"input_power", {&input_power}, 0, max_sample_power},
                  {"gain_correction", parts_of(&correction), -5, 5},
                  {"guide_taps", guide},
                  {"guide_bias", parts_of(&state.guide_bias)},
                  {"guide_errors", {&state.recent_error, &state.usual_error}, 0, 1},
                  {"hidden_weights", matrix(net.hidden.data(), net.inputs, net.units, net.stride)},
                  {"output_weights", matrix(net.output.data(), net.bits, net.units, net.stride)},
                  {"output_biases", parts_of(net.output_bias.data(), net.bits)},
                  {"soft_scales", {&whole.scale, &damaged.scale}, 0, 32},
                  {"soft_curvatures", {&whole.curvature, &damaged.curvature}, 0, max_weight}};
    }

    std::vector<T> points;
    float input_power;
    T correction;
    std::vector<std::pair<const char*, int>> shape;
    std::vector<field> fields;
};

json parse(const std::string& path, size_t num_values)
{
    std::error_code error;
    const auto size = fs::file_size(path, error);
    require(!error, "the file", "not readable (" + error.message() + ")", "a weights file");
    require(size <= (1 << 22) + 64 * num_values, "the file's size", size,
            "that of a network with these arguments");
    std::stringstream text;
    text << std::ifstream(path).rdbuf();

    // The parser recurses, so deep nesting would overflow the stack.
    const std::string characters = text.str();
    const auto opens = [](char c) { return c == '[' || c == '{'; };
    require(std::count_if(characters.begin(), characters.end(), opens) < 100, "the content",
            "nested or of another kind", "one JSON object of flat lists");
    json tree;
    text.clear();
    boost::property_tree::read_json(text, tree);
    return tree;
}

void read_field(const json& tree, const field& target)
{
    const json& list = tree.get_child(target.name);
    require(list.size() == target.values.size(), std::string("the length of ") + target.name,
            list.size(), std::to_string(target.values.size()) + " for this equalizer");
    auto value = target.values.begin();
    for (const auto& item : list) {
        **value = item.second.get_value<float>();
        require_range(target.name, **value++, target.lowest, target.highest);
    }
}

template <class T>
void read_into(neural_state<T>& state, const std::string& path)
{
    state.start_over();
    contents<T> file(state);
    const json tree = parse(path, state.network.hidden.size());
    const auto format = tree.get("format", "absent");
    require(format == format_name, "format", format.substr(0, 40), format_name);
    const int version = tree.get<int>("version");
    require(version == format_version, "version", version, "1; a newer release may read it");
    for (const auto& [name, ours] : file.shape)
        require(tree.get<int>(name) == ours, name, tree.get<int>(name),
                std::to_string(ours) + " as in this equalizer");
    for (const field& target : file.fields)
        read_field(tree, target);
    for (size_t i = 0; i < file.points.size(); ++i)
        require(std::abs(file.points[i] - state.constellation.points()[i]) <=
                    1e-3f * state.constellation.min_distance(),
                "constellation[" + std::to_string(i) + "]", file.points[i], "this equalizer's");
    require_range("the size of gain_correction", std::abs(file.correction), 0.2, 5.0);

    const auto age = tree.get<int64_t>("symbols_learnt");
    require_range("symbols_learnt", age, int64_t(0), int64_t(1) << 62);
    state.age = age;
    state.gain = neural_gain<T>(state.sps);
    state.gain.assume(file.input_power, file.correction);
}

} // namespace

template <class T>
void write_weights(neural_state<T> state, const std::string& path)
{
    std::error_code error;
    const fs::path target = fs::weakly_canonical(path, error);
    require(!fs::exists(target, error) || fs::is_regular_file(target, error), "the path", path,
            "a regular file");
    const fs::path partial = target.string() + ".part" + std::to_string(std::random_device()());
    std::ofstream out(partial);
    out.imbue(std::locale::classic());
    out.precision(9);

    const contents<T> file(state);
    out << "{\n\"format\": \"" << format_name << "\",\n\"version\": " << format_version;
    for (const auto& [name, value] : file.shape)
        out << ",\n\"" << name << "\": " << value;
    out << ",\n\"symbols_learnt\": " << state.age;
    for (const field& source : file.fields) {
        out << ",\n\"" << source.name << "\": [";
        for (size_t i = 0; i < source.values.size(); ++i)
            out << (i ? ", " : "") << *source.values[i];
        out << "]";
    }
    out << "\n}\n";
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
neural_state<T> read_weights(neural_state<T> state, const std::string& path)
{
    try {
        read_into(state, path);
    } catch (const std::invalid_argument& refusal) {
        throw std::invalid_argument("weights_file " + path + ": " + refusal.what());
    } catch (const boost::property_tree::ptree_error& fault) {
        throw std::invalid_argument("weights_file " + path +
                                    " is damaged or of another kind: " + fault.what());
    }
    return state;
}

template void write_weights(neural_state<float>, const std::string&);
template void write_weights(neural_state<std::complex<float>>, const std::string&);
template neural_state<float> read_weights(neural_state<float>, const std::string&);
template neural_state<std::complex<float>> read_weights(neural_state<std::complex<float>>,
                                                        const std::string&);

} // namespace gr::adapteq::kernel
