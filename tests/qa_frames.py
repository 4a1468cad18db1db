"""Every equalizer follows a frame: midambles, pilots, headers, scramblers and ends."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import Data, Frame, Known, links, metrics

BPSK = np.array([-1, 1 + 0j])
CHANNEL = [1, 0.35j, -0.2]
linear_rules = pytest.mark.parametrize("rule", ["lms", "smzep", "smee", "rmc"])
every_rule = pytest.mark.parametrize("rule", ["lms", "smzep", "smee", "rmc", "mlse", "neural"])


@pytest.fixture
def random():
    return np.random.default_rng(5)


def through(sent, channel=CHANNEL):
    return links.add_noise(
        np.convolve(sent, channel)[: len(sent)], 1, impulse_rate=0, background_variance=1e-3
    )[0]


def errors(symbols, sent, points=links.QPSK):
    return round(metrics.symbol_error_rate(symbols, sent, points) * len(sent))


def repeating(random, preamble, known, data, count):
    """Returns the frame, the symbols and where the data are."""
    preamble, known = (random.choice(links.QPSK, n) for n in (preamble, known))
    rows = np.c_[random.choice(links.QPSK, (count, data)), np.tile(known, (count, 1))]
    is_data = np.r_[np.zeros(len(preamble)), np.tile(np.arange(rows.shape[1]) < data, count)]
    frame = Frame([Known(preamble), Data(data, links.QPSK), Known(known)], repeat_from=1)
    return frame, np.r_[preamble, rows.ravel()], np.flatnonzero(is_data)


@every_rule
def test_a_header_and_a_payload_have_their_own_constellations(rule, random):
    parts = [random.choice(*part) for part in ((BPSK, 1000), (BPSK, 200), (links.QPSK, 2000))]
    frame = Frame([Known(parts[0]), Data(200, BPSK), Data(None, links.QPSK)])
    symbols = adapteq.equalize(through(np.concatenate(parts)), rule, frame=frame).symbols
    assert errors(symbols[1000:1200], parts[1], BPSK) == 0
    assert errors(symbols[1200:-20], parts[2][:-20]) == 0


@every_rule
def test_a_scrambler_may_leave_the_constellation(rule, random):
    preamble, data = random.choice(links.QPSK, 1000), random.choice(BPSK, 2000)
    scrambler = 1j ** random.integers(4, size=120) * links.QPSK[0]
    turns = np.resize(scrambler, len(data))
    frame = Frame([Known(preamble), Data(None, BPSK, scrambler=scrambler)])
    result = adapteq.equalize(through(np.r_[preamble, data * turns]), rule, frame=frame)
    assert errors((result.symbols[1000:] / turns)[:-20], data[:-20], BPSK) == 0
    assert np.array_equal(result.soft_bits[-2000:-20].ravel() > 0, data[:-20].real > 0)


@every_rule
def test_soft_bits_of_a_mixed_and_scrambled_frame_are_the_users_bits(rule, random):
    preamble, mask = random.choice(links.QPSK, 1000), random.integers(4, size=31)
    header, payload = random.integers(2, size=100), random.integers(4, size=1000)
    sent = np.r_[preamble, BPSK[header], links.QPSK[payload ^ np.resize(mask, 1000)], [0] * 20]
    frame = Frame([Known(preamble), Data(100, BPSK), Data(1000, links.QPSK, bit_scrambler=mask)])
    bits = np.r_[header, metrics.bits_of(payload, 4).ravel()]
    assert np.array_equal(adapteq.equalize(through(sent), rule, frame=frame).soft_bits > 0, bits)


@every_rule
@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_pilots_mend_a_slip(rule, quarter_turns, random):
    frame, sent, data = repeating(random, 1000, 1, 31, 200)
    samples = through(sent) * np.where(np.arange(len(sent)) < 3000, 1, 1j**quarter_turns)
    symbols = adapteq.equalize(samples.astype(np.complex64), rule, frame=frame).symbols
    late = data[data > 4000][:-20]
    assert errors(symbols[late], sent[late]) == 0


@pytest.mark.parametrize("rule", ["lms", "smzep", "smee", "rmc", "mlse"])
def test_midambles_find_a_new_channel(rule, random):
    frame, sent, data = repeating(random, 200, 48, 200, 30)
    samples = np.r_[through(sent)[:3000], through(sent, [-0.8j, 0.3, 0.2j])[3000:]]
    result = adapteq.equalize(samples, rule, frame=frame)
    late = data[data > 4500][:-20]
    assert errors(result.symbols[late], sent[late]) == 0


@every_rule
def test_a_burst_ends_and_the_next_start_wakes_it(rule, random):
    preamble, data = random.choice(links.QPSK, 1000), random.choice(links.QPSK, 500)
    samples = through(np.tile(np.r_[preamble, data, [0] * 1500], 2))
    frame = Frame([Known(preamble), Data(500, links.QPSK)])
    result = adapteq.equalize(samples, rule, frame=frame, training_starts=[0, 3000])
    assert errors(result.symbols[1000:1500], data) == errors(result.symbols[4000:4500], data) == 0
    status = result.equalizer.status()
    assert status["state"] == "idle" and not status["locked"]


@pytest.mark.parametrize("rule", ["mlse", "neural"])
def test_soft_bits_are_zero_after_a_burst(rule, random):
    sent = random.choice(links.QPSK, 2000)
    frame = Frame([Known(sent[:1000]), Data(500, links.QPSK)])
    result = adapteq.equalize(through(sent), rule, frame=frame, outputs=["soft_bits"])
    soft_bits = result.outputs["soft_bits"]
    assert soft_bits[1000:1500].all() and not soft_bits[1500:].any()


@linear_rules
def test_a_training_sequence_is_short_for_a_frame(rule, random):
    sent = random.choice(links.QPSK, 2000)
    short, whole = (
        adapteq.equalize(through(sent), rule, **arguments).symbols
        for arguments in (
            {"training_sequence": sent[:200], "constellation": links.QPSK},
            {"frame": Frame([Known(sent[:200]), Data(None, links.QPSK)])},
        )
    )
    assert np.array_equal(short, whole)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Frame([]), "segment"),
        (lambda: Frame([Data(None), Known([1])]), "length"),
        (lambda: Frame([Known([1]), Data(4)], repeat_from=2), "repeat_from"),
        (lambda: Frame([Known([1]), Data(4, "17qam")]), "17qam"),
        (lambda: Frame([Known([np.nan]), Data(4)]), "finite"),
    ],
)
def test_a_bad_frame_is_refused_by_name(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
