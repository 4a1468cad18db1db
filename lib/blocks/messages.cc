// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/messages.h"

#include "kernel/core/checks.h"

#include <algorithm>

// PMT's own conversions are never left to refuse a value, since their errors print all of it.
namespace gr::adapteq::messages {
namespace {

using number = std::complex<double>;

std::optional<number> scalar_in(const pmt::pmt_t& value)
{
    if (pmt::is_uint64(value))
        return double(pmt::to_uint64(value));
    if (pmt::is_number(value))
        return pmt::to_complex(value);
    return {};
}

pmt::pmt_t item_of(const pmt::pmt_t& list, size_t i)
{
    using namespace pmt;
    // clang-format off
    if (is_tuple(list)) return tuple_ref(list, i);
    if (is_u8vector(list)) return from_long(u8vector_ref(list, i));
    if (is_s8vector(list)) return from_long(s8vector_ref(list, i));
    if (is_u16vector(list)) return from_long(u16vector_ref(list, i));
    if (is_s16vector(list)) return from_long(s16vector_ref(list, i));
    if (is_u32vector(list)) return from_long(u32vector_ref(list, i));
    if (is_s32vector(list)) return from_long(s32vector_ref(list, i));
    if (is_u64vector(list)) return from_uint64(u64vector_ref(list, i));
    if (is_s64vector(list)) return from_long(s64vector_ref(list, i));
    if (is_f32vector(list)) return from_double(f32vector_ref(list, i));
    if (is_f64vector(list)) return from_double(f64vector_ref(list, i));
    if (is_c32vector(list)) return from_complex(c32vector_ref(list, i));
    if (is_c64vector(list)) return from_complex(c64vector_ref(list, i));
    // clang-format on
    return vector_ref(list, i);
}

bool is_list(const pmt::pmt_t& value)
{
    return pmt::is_tuple(value) || pmt::is_vector(value) || pmt::is_uniform_vector(value);
}

std::string word_in(const pmt::pmt_t& value)
{
    std::string word = pmt::is_symbol(value) ? describe(value) : "";
    std::transform(word.begin(), word.end(), word.begin(),
                   [](unsigned char letter) { return std::tolower(letter); });
    return word;
}

double real_from(const pmt::pmt_t& value, const std::string& allowed)
{
    std::istringstream text(word_in(value));
    text.imbue(std::locale::classic());
    if (double typed; text >> typed && (text >> std::ws).eof())
        return typed;
    const auto found =
        scalar_in(is_list(value) && pmt::length(value) == 1 ? item_of(value, 0) : value);
    kernel::require(found && found->imag() == 0, "the value", describe(value), allowed);
    return found->real();
}

} // namespace

std::string describe(const pmt::pmt_t& value)
{
    constexpr size_t longest = 60;
    if (pmt::is_symbol(value)) {
        const std::string text = pmt::symbol_to_string(value);
        return text.size() > longest ? text.substr(0, longest) + "..." : text;
    }
    if (is_list(value))
        return "a vector of " + std::to_string(pmt::length(value));
    if (pmt::is_null(value))
        return "missing";
    return scalar_in(value) || pmt::is_bool(value) ? pmt::write_string(value) : "of another type";
}

bool flag_from(const pmt::pmt_t& value)
{
    if (pmt::is_bool(value))
        return pmt::to_bool(value);
    if (const std::string word = word_in(value); word == "true" || word == "false")
        return word == "true";
    const std::string allowed = "true, false or a number";
    const double given = real_from(value, allowed);
    kernel::require(!std::isnan(given), "the value", given, allowed);
    return given != 0;
}

std::optional<double> size_from(const pmt::pmt_t& value)
{
    if (pmt::is_null(value) || word_in(value) == "none")
        return {};
    return real_from(value, "a real number or None");
}

std::vector<number> numbers_from(const pmt::pmt_t& value, size_t count)
{
    kernel::require(is_list(value) && pmt::length(value) == count, "the value", describe(value),
                    "a vector of " + std::to_string(count));
    std::vector<number> numbers;
    for (size_t i = 0; i < count; ++i) {
        const pmt::pmt_t item = item_of(value, i);
        if (!scalar_in(item))
            kernel::require(false, "item " + std::to_string(i), describe(item), "a number");
        numbers.push_back(*scalar_in(item));
    }
    return numbers;
}

} // namespace gr::adapteq::messages
