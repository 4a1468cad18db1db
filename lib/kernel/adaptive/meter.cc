// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernel/adaptive/meter.h"

#include "kernel/core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/adaptive/meter.cc"
#include <hwy/foreach_target.h>

#include "kernel/core/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::adapteq::kernel::HWY_NAMESPACE {

template <class T>
class vector_meter : public meter<T>
{
public:
    explicit vector_meter(record<T>& stream) : d_stream(stream) {}

    void split(const T* values, size_t count, planar_view<T> parts, float* powers) override
    {
        T tail[lanes] = {};
        for (size_t i = 0; i < count; i += lanes) {
            const bool whole = lanes == 1 || i + lanes <= count;
            if (!whole)
                std::copy(values + i, values + count, tail);
            const numbers<T> x = load_values(whole ? values + i : tail);
            const mask present = hn::Le(power(x), all(max_sample_power));
            store(where(present, x), parts + i);
            store(choose(present, power(x), all(INFINITY)), powers + i);
        }
    }

    void join(planar_view<T> parts, size_t count, T* values, float limit) override
    {
        T tail[lanes];
        for (size_t i = 0; i < count; i += lanes) {
            const bool whole = lanes == 1 || i + lanes <= count;
            numbers<T> x = load(parts + i);
            if (limit < INFINITY)
                x = times(x, hn::Div(all(limit), hn::Max(hn::Sqrt(power(x)), all(limit))));
            store_values(where(is_finite(x), x), whole ? values + i : tail);
            if (!whole)
                std::copy_n(tail, count - i, values + i);
        }
    }

    void subtract(int64_t first, size_t count, T offset) override
    {
        const planar_view<T> samples = d_stream.samples.at(first);
        float* const powers = d_stream.powers.at(first);
        for (size_t i = 0; i < count; i += lanes) {
            const mask moved = hn::And(hn::FirstN(tag(), count - i), is_finite(load(powers + i)));
            const auto x = HWY_NAMESPACE::subtract(load(samples + i), where(moved, all(offset)));
            store(x, samples + i);
            store(choose(moved, power(x), load(powers + i)), powers + i);
        }
    }

    bool copy_blanked(int64_t first, size_t count, T factor, float power_limit,
                      planar_view<T> to) override
    {
        bool is_clean = true;
        for (size_t i = 0; i < count; i += lanes) {
            const mask inside = hn::FirstN(tag(), count - i);
            const mask quiet = hn::Le(load(d_stream.powers.at(first + i)), all(power_limit));
            store(where(hn::And(inside, quiet),
                        times(load(d_stream.samples.at(first + i)), all(factor))),
                  to + i);
            is_clean &= hn::AllFalse(tag(), hn::AndNot(quiet, inside));
        }
        return is_clean;
    }

    void ramp(symbol_range range, T turn, float growth, float frequency) override
    {
        reals place = hn::Iota(tag(), 0.0f);
        numbers<T> turns = all(turn), stride = all(phasor<T>(frequency * lanes));
        if constexpr (is_complex<T>) {
            // Within one vector the angle stays below 0.8, where these series are exact in float.
            const reals angle = times(place, all(frequency)), square = power(angle);
            reals cosine = all(1.0f), sine = cosine;
            for (const float n : {7.0f, 5.0f, 3.0f, 1.0f}) {
                cosine = minus_product(all(1.0f), cosine, times(square, all(1 / (n * (n + 1)))));
                sine = minus_product(all(1.0f), sine, times(square, all(1 / ((n + 1) * (n + 2)))));
            }
            turns = times(turns, complexes{cosine, times(sine, angle)});
        }
        const planar_view<T> to = d_stream.turns.at(range.first);
        for (size_t i = 0; i <= range.count; i += lanes) {
            store(times(turns, plus_product(all(1.0f), place, all(growth))), to + i);
            place = add(place, all(float(lanes)));
            if constexpr (is_complex<T>)
                turns = times(turns, stride);
        }
    }

    void screen(symbol_range range, float power_limit) override
    {
        const unsigned sps = d_stream.sps, reach = d_stream.reach, count = range.count;
        const float* const known = d_stream.known.at(range.first);
        float* const usable = d_stream.usable.at(range.first);
        bool has_gaps = false;
        for (size_t k = 0; k < count; k += lanes) {
            const mask present = is_finite(load(known + k));
            store(where(present, all(1.0f)), usable + k);
            has_gaps |= !hn::AllTrue(tag(), present);
        }

        const float* const powers =
            d_stream.powers.at(d_stream.newest_sample(range.first) - d_stream.lag + 1 - reach);
        const unsigned length = reach + (count - 1) * sps;
        for (unsigned first = 0; first < length; first += 64) {
            uint64_t loud = 0;
            for (unsigned i = 0; i < 64 && first + i < length; i += lanes)
                loud |= bits_of(hn::Gt(load(powers + first + i), all(power_limit))) << i;
            has_gaps |= loud != 0;
            for (; loud; loud &= loud - 1) {
                // Sample n is in the lines of the symbols k with k * sps <= n < k * sps + reach.
                const unsigned n = first + hwy::Num0BitsBelowLS1Bit_Nonzero64(loud);
                const unsigned from = n < reach ? 0 : (n - reach) / sps + 1;
                const unsigned to = std::min(n / sps + 1, count);
                for (unsigned k = from / lanes * lanes; k < to; k += lanes) {
                    const mask hit = hn::And(lanes_from(k, from), hn::FirstN(tag(), to - k));
                    store(where(hn::Not(hit), load(usable + k)), usable + k);
                }
            }
        }
        d_stream.has_gaps = has_gaps;
    }

    evidence<T> measure(symbol_range range, const yardstick& against) override
    {
        const gauge<T>& judge = *d_stream.judge;
        const reals one = all(1.0f), inverse_reach = all(1 / against.reach);
        const reals limit = all(judge.radius * judge.radius);
        const reals real_weight = all(judge.real_weight * against.misfit_scale);
        const reals imag_weight = all(judge.imag_weight * against.misfit_scale);
        reals usable = all(0.0f), above = usable, misfit = usable, powers = usable;
        reals errors = usable, weights = usable, energy = usable, scatter = usable;
        numbers<T> lead = all(T()), drift = lead;
        for (int64_t k = range.first; k < range.end(); k += lanes) {
            mask counted = hn::And(hn::Gt(load(d_stream.usable.at(k)), all(0.0f)),
                                   hn::FirstN(tag(), range.end() - k));
            if (against.known_only)
                counted = hn::And(counted, hn::Ge(load(d_stream.known.at(k)), all(0.0f)));
            const numbers<T> error = load(d_stream.errors.at(k));
            const numbers<T> reference = load(d_stream.reference->at(k));
            reals share = times(power(error), real_weight);
            if constexpr (is_complex<T>) {
                const complexes local =
                    judge.is_polar ? times_conj(error, load(d_stream.desired.at(k))) : error;
                share = hn::Max(times(power(local.real), real_weight),
                                times(power(local.imag), imag_weight));
            }
            usable = add(usable, where(counted, one));
            above = add(above,
                        where(hn::AndNot(hn::Le(power(error), all(against.level)), counted), one));
            misfit = add(misfit, where(counted, choose(hn::Lt(share, one), share, one)));
            errors = add(errors,
                         where(counted, choose(hn::Lt(power(error), limit), power(error), limit)));
            powers = add(powers, where(counted, power(load(d_stream.forward.at(k)))));

            const reals root = minus_product(one, power(error), inverse_reach);
            const mask near = hn::And(counted, hn::Gt(root, all(0.0f)));
            const numbers<T> pull = where(near, times(error, power(root)));
            weights = add(weights, where(near, power(root)));
            energy = add(energy, where(near, times(power(reference), power(root))));
            scatter = add(scatter, power(pull));
            lead = plus_conj_product(lead, pull, where(near, reference));
            drift = plus_conj_product(drift, pull, where(near, load(d_stream.turns.at(k))));
        }
        return {total(usable), total(above),   total(misfit) / judge.chance,
                total(errors), total(powers),  total(weights),
                total(energy), total(scatter), total(lead),
                total(drift)};
    }

    float input_power(symbol_range range, float ceiling) override
    {
        const float* const powers = d_stream.powers.at(d_stream.fresh_sample(range.first));
        const size_t count = range.count * d_stream.sps;
        reals sum = all(0.0f);
        for (size_t i = 0; i < count; i += lanes) {
            const reals sample = load(powers + i);
            const mask present = hn::And(hn::FirstN(tag(), count - i), is_finite(sample));
            sum = add(sum, where(present, hn::Min(sample, all(ceiling))));
        }
        return total(sum) / int(count);
    }

    bool repeats(int64_t end) override
    {
        // One bit a symbol: its side of a line that passes through no usual point.
        const T across = from_parts<T>(0.95f, 0.31f);
        const float centre = std::real(d_stream.judge->points->mean() * conjugate(across)) +
                             0.01f * d_stream.judge->radius;
        const planar_view<T> symbols = d_stream.desired.at(end - 64);
        uint64_t sides = 0;
        for (size_t i = 0; i < 64; i += lanes)
            sides |= bits_of(hn::Gt(overlap(load(symbols + i), all(across)), all(centre))) << i;
        // Any period divides one of these lags. Random symbols pass in 4 of 1000 tries.
        size_t least = 32;
        for (int lag = 17; lag <= 32; ++lag)
            least = std::min(least, hwy::PopCount((sides ^ sides << lag) >> 32));
        return least <= 6;
    }

private:
    static HWY_INLINE uint64_t bits_of(mask chosen)
    {
        uint8_t bits[8] = {};
        hn::StoreMaskBits(tag(), chosen, bits);
        return bits[0];
    }

    record<T>& d_stream;
};

template <class T>
meter<T>* new_meter(record<T>& stream)
{
    return new vector_meter<T>(stream);
}
ADAPTEQ_INSTANTIATE(new_meter);

} // namespace gr::adapteq::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::adapteq::kernel {

ADAPTEQ_EXPORT(new_meter)

template <class T>
std::unique_ptr<meter<T>> meter<T>::make(record<T>& stream)
{
    return std::unique_ptr<meter>(dispatch_new_meter<T>()(stream));
}

template class meter<float>;
template class meter<std::complex<float>>;

} // namespace gr::adapteq::kernel
#endif
