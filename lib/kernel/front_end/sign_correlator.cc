// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/adapteq/kernel/sign_correlator.h>

#include "kernel/core/checks.h"
#include "kernel/front_end/sign_pattern.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/front_end/sign_correlator.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

/// Offsets that are scored together.
constexpr size_t tile = 128;

/// Returns the code that begins at each sample, and zeros enough for a last whole tile.
template <class T>
std::vector<int8_t> encode(const T* HWY_RESTRICT samples, size_t count, size_t sps)
{
    std::vector<int8_t> bytes(count + tile + signs_per_code * sps);
    int8_t* HWY_RESTRICT codes = bytes.data();
    const float* HWY_RESTRICT parts = reinterpret_cast<const float*>(samples);
    for (size_t i = 0; i < count; ++i)
        codes[i] = is_complex<T> ? (parts[2 * i] < 0) + 2 * (parts[2 * i + 1] < 0) : parts[i] < 0;

    const hn::CappedTag<int8_t, max_lanes * sizeof(float)> d;
    for (size_t i = 0; i < count; i += Lanes(d)) {
        auto code = Zero(d);
        for (int symbol = signs_per_code / num_parts<T>; symbol-- > 0;)
            code = Or(hn::ShiftLeft<num_parts<T>>(code), LoadU(d, codes + i + symbol * sps));
        StoreU(code, d, codes + i);
    }
    return bytes;
}

template <class D>
hn::Vec<D> look_up(D d, const int8_t* table, hn::Vec<D> codes)
{
#if HWY_TARGET == HWY_SCALAR
    return Set(d, table[GetLane(codes)]);
#else
    return TableLookupBytes(LoadDup128(d, table), codes);
#endif
}

/// Adds the power of one segment's correlation to a tile's scores.
template <class T>
void add_segment(const std::vector<sign_pattern::step>& steps, const int8_t* codes,
                 uint32_t* HWY_RESTRICT scores)
{
    const hn::CappedTag<int8_t, max_lanes * sizeof(float)> d;
    HWY_ALIGN int8_t real[tile], imag[tile];
    // Two vectors share each table.
    for (size_t i = 0; i < tile; i += 2 * Lanes(d)) {
        auto real0 = Zero(d), real1 = real0, imag0 = real0, imag1 = real0;
        for (const auto& step : steps) {
            const auto codes0 = LoadU(d, codes + step.offset + i);
            const auto codes1 = LoadU(d, codes + step.offset + i + Lanes(d));
            real0 = Add(real0, look_up(d, step.real, codes0));
            real1 = Add(real1, look_up(d, step.real, codes1));
            if constexpr (is_complex<T>) {
                imag0 = Add(imag0, look_up(d, step.imag, codes0));
                imag1 = Add(imag1, look_up(d, step.imag, codes1));
            }
        }
        Store(real0, d, real + i);
        Store(real1, d, real + i + Lanes(d));
        Store(imag0, d, imag + i);
        Store(imag1, d, imag + i + Lanes(d));
    }
    for (size_t i = 0; i < tile; ++i)
        scores[i] += uint16_t(real[i] * real[i] + (is_complex<T> ? imag[i] * imag[i] : 0));
}

/// Scores a tile, or returns false as soon as the screen shows that it holds no peak.
template <class T>
bool score_tile(const sign_pattern& pattern, const int8_t* codes, uint32_t* HWY_RESTRICT scores)
{
    std::fill_n(scores, tile, 0);
    for (size_t segment = 0; segment < pattern.screened; ++segment)
        add_segment<T>(pattern.segments[segment], codes, scores);

    uint32_t screen[tile], highest = 0;
    for (size_t i = 0; i < tile; ++i)
        highest = std::max(highest, scores[i]);
    if (highest < pattern.screen_threshold)
        return false;

    std::copy_n(scores, tile, screen);
    for (size_t segment = pattern.screened; segment < pattern.segments.size(); ++segment)
        add_segment<T>(pattern.segments[segment], codes, scores);
    // Each offset answers for itself, so that where tiles begin does not matter.
    for (size_t i = 0; i < tile; ++i)
        scores[i] = screen[i] < pattern.screen_threshold ? 0 : scores[i];
    return true;
}

template <class T>
sign_peaks scan(const sign_pattern& pattern, const T* samples, size_t count, bool is_last)
{
    const std::vector<int8_t> codes = encode(samples, count + pattern.span - 1, pattern.sps);
    // Short of a whole span, so that a sequence may follow itself with no gap.
    const size_t guard = pattern.span - pattern.span / 8;
    sign_peaks peaks;
    size_t best = 0;
    uint32_t best_score = 0;
    for (size_t first = 0; first < count; first += tile) {
        uint32_t scores[tile];
        if (!score_tile<T>(pattern, codes.data() + first, scores))
            continue;
        for (size_t i = 0; i < std::min(tile, count - first); ++i) {
            if (scores[i] < pattern.threshold)
                continue;
            if (best_score > 0 && first + i >= best + guard) {
                peaks.offsets.push_back(best);
                best_score = 0;
            }
            if (scores[i] > best_score) {
                best = first + i;
                best_score = scores[i];
            }
        }
    }
    const bool is_undecided = best_score > 0 && !is_last && count < best + guard;
    if (best_score > 0 && !is_undecided)
        peaks.offsets.push_back(best);
    peaks.settled = is_undecided ? best : count;
    return peaks;
}

} // namespace

sign_peaks scan_signs(const sign_pattern& pattern, const void* samples, bool are_complex,
                      size_t count, bool is_last)
{
    return are_complex
               ? scan(pattern, static_cast<const std::complex<float>*>(samples), count, is_last)
               : scan(pattern, static_cast<const float*>(samples), count, is_last);
}

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {
namespace {

HWY_EXPORT(scan_signs);

constexpr size_t segment_length = 64; // symbols; a correlation then fits in a byte
constexpr size_t most_screened = 4;
constexpr int max_sequence_length = 1 << 24; // a score then fits in 32 bits

int sign_of(bool is_negative) { return is_negative ? -1 : 1; }

template <class T>
sign_pattern::step make_step(const std::vector<T>& sequence, size_t first, size_t sps)
{
    sign_pattern::step step{{}, {}, first * sps};
    const size_t count = std::min<size_t>(signs_per_code / num_parts<T>, sequence.size() - first);
    for (int code = 0; code < 1 << signs_per_code; ++code)
        for (size_t i = 0; i < count; ++i) {
            const int bits = code >> (i * num_parts<T>);
            const T seen = from_parts<T>(sign_of(bits & 1), sign_of(bits & 2));
            const T sent = from_parts<T>(sign_of(std::real(sequence[first + i]) < 0),
                                         sign_of(std::imag(sequence[first + i]) < 0));
            const T product = seen * conjugate(sent) / float(num_parts<T>);
            step.real[code] += int(std::real(product));
            step.imag[code] += int(std::imag(product));
        }
    return step;
}

/// The score of one segment, as a share of a perfect one, that chance passes at 3 offsets in 1e5.
double chance_share(double degrees_of_freedom, double length)
{
    // Wilson and Hilferty's quantile of chi-squared, at four standard deviations.
    const double variance = 2 / (9 * degrees_of_freedom);
    const double share = std::pow(1 - variance + 4 * std::sqrt(variance), 3) / length;
    // A short sequence needs a lower threshold than that, and leaves more to the caller.
    return std::min(share, 0.36);
}

} // namespace

template <class T>
sign_correlator<T>::sign_correlator(const std::vector<T>& sequence, int sps)
{
    require_range("the length of sequence", sequence.size(), 1, max_sequence_length);
    require_range("sps", sps, 1, max_sps);

    sign_pattern pattern;
    pattern.sps = sps;
    pattern.span = (sequence.size() - 1) * sps + 1;
    const size_t step_length = signs_per_code / num_parts<T>;
    const size_t num_steps = (sequence.size() + step_length - 1) / step_length;
    const size_t num_segments = (sequence.size() + segment_length - 1) / segment_length;
    pattern.segments.resize(num_segments);
    for (size_t step = 0; step < num_steps; ++step)
        pattern.segments[step * num_segments / num_steps].push_back(
            make_step(sequence, step * step_length, sps));

    // The screen is spread over the sequence, because preambles often begin with a plain tone.
    pattern.screened = std::min(num_segments, most_screened);
    for (size_t i = 0; i < pattern.screened; ++i)
        std::swap(pattern.segments[i],
                  pattern.segments[(2 * i + 1) * num_segments / (2 * pattern.screened)]);

    const double length = double(sequence.size()) / num_segments;
    const double each = chance_share(pattern.screened * num_parts<T>, length) * length * length;
    pattern.screen_threshold = std::ceil(each * pattern.screened);
    pattern.threshold = std::ceil(each * num_segments);
    d_pattern = std::make_shared<sign_pattern>(std::move(pattern));
}

template <class T>
size_t sign_correlator<T>::span() const
{
    return d_pattern->span;
}

template <class T>
sign_peaks sign_correlator<T>::find_peaks(const T* samples, size_t count, bool is_last) const
{
    return HWY_DYNAMIC_DISPATCH(scan_signs)(*d_pattern, samples, is_complex<T>, count, is_last);
}

template class sign_correlator<float>;
template class sign_correlator<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
