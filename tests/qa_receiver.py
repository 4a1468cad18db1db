"""`receive`: from samples to the bits that were sent."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import Data, Frame, Known, links
from hypothesis import given, settings
from hypothesis import strategies as st
from radio import audio, noise, on_air, random_bits, soft_bits, warped, wrong_bits

BITS = random_bits(4320)
PREAMBLE = Known(np.random.default_rng(5).choice(links.QPSK, 128))
HFDL_START = (16 + 448) / 1800


def hfdl(rate=8000, **options):
    return on_air("hfdl", BITS, rate, frame="1200-single", **options)


def receive(*arguments, **options):
    return list(adapteq.receive(*arguments, **options))


def own(*segments, repeat_from=None):
    return adapteq.Waveform([Frame([PREAMBLE, *segments], repeat_from)], 1000)


@given(
    st.floats(2500, 60_000), st.floats(-0.5, 0.5), st.floats(-1000, 1000), st.integers(0, 30_000)
)
def test_a_burst_is_found_at_any_rate_carrier_clock_and_time(rate, cycles, ppm, lead):
    x = hfdl(rate, carrier=0, ppm=ppm, echo=0.6j, lead=lead)
    [burst] = receive(x * np.exp(2j * np.pi * cycles * np.arange(len(x))), rate, "hfdl")
    assert burst.trusted and burst.frame.name == "1200-single"
    assert np.array_equal(burst.soft_bits > 0, BITS)
    assert burst.start == pytest.approx(lead / rate + HFDL_START / (1 + ppm / 1e6), abs=1e-4)
    assert abs((burst.frequency / rate - cycles + 0.5) % 1 - 0.5) * rate < 0.3
    assert burst.clock_ppm == pytest.approx(ppm, abs=25)
    assert burst.snr_db == pytest.approx(25, abs=2)


@pytest.mark.parametrize("name", ["hfdl", "stanag4285", "mil-std-188-110a", "mil-std-188-110c"])
def test_variants_are_told_apart_in_audio(name):
    waveform, bits = adapteq.load_waveform(name), random_bits(2160)
    receiver = adapteq.Receiver(9600, waveform)
    for frame in waveform.frames[:: 1 + len(waveform.frames) // 8]:
        x = audio(on_air(waveform, bits, 9600, 32, ppm=300, echo=0.8, frame=frame.name))
        bursts = receiver.process(x) + receiver.flush()
        assert [(burst.frame, burst.trusted) for burst in bursts] == [(frame, True)] * len(bursts)
        assert len(wrong_bits(bursts, bits)) == 0


@pytest.mark.parametrize("level", [1e-9, 1e9])
def test_level_dc_and_tones_do_not_matter(level):
    x = hfdl(carrier=30, snr_db=18)
    x += 20 + np.exp(0.4j * np.arange(len(x))) + 100 * np.exp(2.4j * np.arange(len(x)))
    [burst] = receive(level * x, 8000, "hfdl")
    assert len(wrong_bits([burst], BITS)) < 10


def test_impulses_and_missing_samples_cost_little():
    x = hfdl(snr_db=16)
    x += adapteq.NoiseSource(np.complex64, impulse_rate=0.02, impulse_variance=500).generate(len(x))
    x[[3000, 9000, 9001]] = np.nan, np.inf, 1e30
    assert len(wrong_bits(receive(x, 8000, "hfdl"), BITS)) < 5


def test_a_weak_burst_is_found_and_its_soft_bits_are_honest():
    bits = random_bits(2160)
    [burst] = receive(audio(on_air("hfdl", bits, 48000, -3, echo=1j)), 48000, "hfdl")
    expected = np.mean(1 / (1 + np.exp(abs(burst.soft_bits))))
    assert len(wrong_bits([burst], bits)) / 2160 == pytest.approx(expected, abs=0.05)
    assert burst.frame.name == "300-single" and expected < 0.28


def test_a_mirrored_spectrum_is_found_where_the_known_symbols_tell_and_else_given():
    x = on_air("stanag4285-qpsk", BITS, 9600).conj()
    [burst] = receive(x, 9600, "stanag4285-qpsk")
    assert burst.mirrored and round(burst.frequency) == -1800 and not len(wrong_bits([burst], BITS))
    assert not any(each.trusted for each in receive(x, 9600, "stanag4285-qpsk", mirrored=False))
    assert not len(wrong_bits(receive(hfdl().conj(), 8000, "hfdl", mirrored=True), BITS))


def test_neighbours_in_time_and_frequency_are_all_received_and_a_hint_picks_among_them():
    strong, weak = (
        np.tile(hfdl(16000, carrier=hertz, snr_db=60, lead=0), 2) for hertz in (-1000, 2000)
    )
    x = 30 * strong + np.roll(weak, 40)
    bursts = receive(x, 16000, "hfdl")
    assert sorted(round(burst.frequency) for burst in bursts) == [-1000, -1000, 2000, 2000]
    assert not any(len(wrong_bits([burst], BITS)) for burst in bursts)
    assert [round(burst.frequency) for burst in receive(x, 16000, "hfdl", 2400)] == [2000, 2000]


def test_harmonics_and_images_are_not_bursts():
    x = hfdl(24000, carrier=2500, snr_db=50)
    for damaged in (np.clip(x.real, -0.3, 0.3), x + 0.05 * x.conj()):
        assert [round(burst.frequency) for burst in receive(damaged, 24000, "hfdl")] == [2500]


@settings(max_examples=12)
@given(st.integers(-40, 40), st.integers(0, 3))
def test_a_signal_without_any_noise_gives_one_burst(hundreds, index):
    waveform, bits = own(Data(500, "16qam")), random_bits(2000)
    x = adapteq.transmit(waveform, bits, 8000 << index, 100 * hundreds)
    [burst] = receive(x, 8000 << index, waveform)
    assert burst.trusted and np.array_equal(burst.soft_bits > 0, bits)


def test_sensors_are_combined():
    x = np.array([1j**i * hfdl(snr_db=4, echo=0.7 * 1j**i, seed=i, lead=2000) for i in range(4)])
    one, four = (len(wrong_bits(receive(each, 8000, "hfdl"), BITS)) for each in (x[0], x))
    assert four < one / 10


@pytest.mark.parametrize("rule", ["smzep", "rmc"])
def test_other_rules_work(rule):
    assert len(wrong_bits(receive(hfdl(ppm=700, echo=0.3), 8000, "hfdl", rule=rule), BITS)) == 0


@settings(max_examples=6)
@given(st.lists(st.integers(0, 130_000), max_size=12))
def test_cuts_change_nothing(cuts):
    x = on_air("stanag4285-8psk", random_bits(50_000), 8000, ppm=400).astype(np.complex64)
    whole, pieces = (
        receive(y, 8000, "stanag4285-8psk") for y in (x, iter(np.split(x, sorted(cuts))))
    )
    assert [burst.facts() for burst in pieces] == [burst.facts() for burst in whole]
    assert soft_bits(pieces).tobytes() == soft_bits(whole).tobytes()


@pytest.mark.parametrize("has_probes", [False, True])
def test_a_source_that_moves_to_and_fro_slips_no_symbol(has_probes):
    probed = own(Data(224, "qpsk"), Known(PREAMBLE.symbols[:32]), repeat_from=1)
    waveform, bits = probed if has_probes else own(Data(None, "qpsk")), random_bits(80_000)
    x = on_air(waveform, bits, 4000, echo=0.4, carrier=0, lead=20_000)
    times = np.arange(len(x))
    bursts = receive(warped(x, times + 20 * np.sin(times / 20_000)), 4000, waveform)
    assert len(wrong_bits(bursts, bits)) < 20 and all(burst.trusted for burst in bursts)
    assert len(soft_bits(bursts)) < len(bits) + 600
    assert max(len(burst.data) for burst in bursts) <= 8192
    assert np.ptp([burst.clock_ppm for burst in bursts]) > 1500


@pytest.mark.parametrize("lost", [37, 300, 700])
@pytest.mark.parametrize(
    ("name", "a_frame"), [("stanag4285-qpsk", 256), ("mil-std-188-110c-3200-9", 512)]
)
def test_dropped_samples_cost_a_frame_of_a_link(name, a_frame, lost):
    bits = random_bits(24_000)
    x = np.delete(audio(on_air(name, bits, 9600, echo=0.5)), 25_000 + np.arange(lost))
    bursts = receive(x, 9600, name)
    # The gap touches two frames at most, and its bits say that they are not known.
    wrong = wrong_bits(bursts, bits)
    assert np.ptp(wrong) <= 2 * a_frame and np.median(abs(soft_bits(bursts)[wrong])) < 0.5


def test_a_drop_of_nearly_a_whole_loop_costs_that_loop():
    bits = random_bits(256 * 90)
    x = np.delete(audio(on_air("stanag4285-qpsk", bits, 9600)), 25_000 + np.arange(1000))
    received = soft_bits(receive(x, 9600, "stanag4285-qpsk"))[: 256 * 89] > 0
    assert np.array_equal(received[256 * 24 :], bits[256 * 25 :])


def test_a_burst_with_a_drop_is_not_trusted_and_the_next_one_is():
    x = np.delete(np.tile(hfdl(), 2), 12_000 + np.arange(500))
    assert [burst.trusted for burst in receive(x, 8000, "hfdl")] == [False, True]


@pytest.mark.parametrize(
    ("name", "missed", "first_symbol", "first_bit"),
    [
        ("mil-std-188-110c-3200-9", 19_000, 184, 72 * 512),
        ("mil-std-188-110a-1200-long", 5100, 11520, 0),
    ],
)
def test_a_link_is_joined_late(name, missed, first_symbol, first_bit):
    bits = random_bits(first_bit + 4000)
    bursts = receive(
        on_air(name, bits, 4800, carrier=0)[2000 + 2 * missed :], 4800, name.rsplit("-", 2)[0]
    )
    assert name.endswith(bursts[0].frame.name) and bursts[0].first_symbol <= first_symbol
    assert not len(wrong_bits(bursts, bits[first_bit:]))


def test_a_link_outlasts_a_fade_and_yields_to_the_next_transmission():
    bits, name = random_bits(30_000), "mil-std-188-110c"
    first = on_air(name, bits, 4800, 60, frame="3200-1", carrier=0, lead=100)
    first[8000:18_000] = 0
    x = np.concatenate([first, on_air(name, BITS, 4800, 60, frame="6400-3", carrier=0, lead=0)])
    *old, new = receive(x + 0.1 * noise(len(x), np.random.default_rng(0)), 4800, name)
    assert wrong_bits(old, bits).max() < 18_000 and len(soft_bits(old)) == 59 * 512
    assert new.frame.name == "6400-3" and not len(wrong_bits([new], BITS))


@settings(max_examples=15)
@given(st.integers(0, 26_000))
def test_a_burst_that_is_cut_off_keeps_its_length_and_says_what_it_lacks(count):
    for burst in receive(hfdl()[:count], 8000, "hfdl"):
        wrong = wrong_bits([burst], BITS) if burst.frame.name == "1200-single" else []
        assert np.isfinite(burst.data).all() and len(burst.soft_bits) >= 2160
        assert not burst.trusted or np.sum(abs(burst.soft_bits[wrong]) > 3) < 5


def test_short_packets_in_quick_succession_are_all_received():
    waveform = own(Data(100, "qpsk"))
    x = np.concatenate(
        [on_air(waveform, random_bits(200, i), 3000, lead=i, seed=i) for i in range(40)]
    )
    bursts = receive(x, 3000, waveform)
    assert not len(wrong_bits(bursts, np.concatenate([random_bits(200, i) for i in range(40)])))


@pytest.mark.parametrize("name", ["hfdl", "stanag4285", "mil-std-188-110a", "mil-std-188-110c"])
def test_nothing_is_found_in_other_signals(name):
    rng, count = np.random.default_rng(1), 200_000
    others = [other for other in ("hfdl", "stanag4285", "mil-std-188-110c") if other != name]
    parts = [on_air(other, random_bits(2000), 9600, 40).real for other in others]
    parts += [
        np.zeros(count),
        np.full(9000, np.nan),
        np.sin(np.arange(count) * 1.1),
        rng.standard_cauchy(count),
    ]
    parts += [np.sin(np.cumsum(np.repeat(rng.choice([0.8, 1.3], count // 96), 96)))]
    assert receive(np.concatenate(parts), 9600, name) == []


def test_the_tape_does_not_grow():
    receiver, rng, sizes = adapteq.Receiver(8000, "hfdl"), np.random.default_rng(0), []
    for _ in range(30):
        receiver.process(rng.standard_normal(50_000, np.float32))
        sizes.append(receiver._tape._samples.size)
    assert max(sizes[15:]) <= 1.3 * max(sizes[:15]) < 400_000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sample_rate": 2000}, "sample_rate is 2000"),
        ({"sample_rate": 3000}, "above 3600 for real samples"),
        ({"sample_rate": "8k"}, "sample_rate is '8k'"),
        ({"carrier": 14e6}, "carrier is 14000000.0, but must be a number from -4000 to 4000"),
        ({"rule": "best"}, "rule is 'best'"),
        ({"rule": "mlse"}, "rule is 'mlse', but must be one of iterative"),
        ({"num_taps": 5}, "does not take num_taps"),
        ({"sps": 4}, "sps is given"),
        ({"mirrored": "no"}, "mirrored is no"),
        ({"x": np.zeros((900, 2))}, "I and Q in columns"),
        ({"x": np.zeros((2, 900)), "rule": "rmc"}, "iterative, for several sensors"),
        ({"x": iter([np.zeros(9), np.zeros(9, complex)])}, "must stay float32"),
        (
            {"waveform": adapteq.Waveform(Frame([Known([1, -1] * 8), Data(9)]), 1800)},
            "is 16, but must be at least 48",
        ),
    ],
)
def test_bad_arguments_are_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        receive(**{"x": np.zeros(9), "sample_rate": 8000, "waveform": "hfdl"} | change)
