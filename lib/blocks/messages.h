// SPDX-License-Identifier: GPL-3.0-or-later
// The values of commands, in each form that GNU Radio's Qt widgets and pmt.to_pmt give them.
// Each function throws std::invalid_argument in a time that does not depend on the message's size.
#pragma once

#include <pmt/pmt.h>

#include <optional>

namespace gr::adapteq::messages {

/// The start of a symbol's text, or else what kind of value it is.
std::string describe(const pmt::pmt_t& value);

/// A truth value, or a number that is true unless 0.
bool flag_from(const pmt::pmt_t& value);

/// A real number; none for PMT_NIL and the text None.
std::optional<double> size_from(const pmt::pmt_t& value);

/// A vector or tuple of exactly `count` numbers.
std::vector<std::complex<double>> numbers_from(const pmt::pmt_t& value, size_t count);

} // namespace gr::adapteq::messages
