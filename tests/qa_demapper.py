"""The demapper's soft bits, against the bits that were sent and against exact ones."""

import doctest

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import Data, Frame, Known, prototype, soft_bits
from gnuradio.adapteq.metrics import bits_of, information, wrong_over_claimed
from hypothesis import given
from hypothesis import strategies as st
from soft_bit_cases import demap, exact_soft_bits, noisy

GAUSSIAN = [
    ("bpsk", -2),
    ("qpsk", 2),
    ("qpsk", 7),
    ("8psk", 8),
    ("16qam", 11),
    ("32apsk", 13),
    ("64qam", 15),
]
BURSTS = {"impulse_rate": 0.03, "burst_length": 8}


def framed(seed=0, repeats=12):
    """A preamble, then rounds of a BPSK header, a pilot and a twice scrambled 8-PSK payload."""
    rng = np.random.default_rng(seed)
    preamble, pilot = 1.5 * rng.choice([-1, 1], 70), [1j] * 3
    turns, flips = np.exp(2j * np.pi * rng.random(7)), rng.integers(8, size=11)
    parts = [Known(preamble), Data(20, "bpsk"), Known(pilot), Data(300, "8psk", turns, flips)]
    sent, bits = [preamble], []
    for header, payload in zip(
        *(rng.integers(n, size=(repeats, k)) for n, k in [(2, 20), (8, 300)]), strict=True
    ):
        points = adapteq.constellation("8psk")[payload ^ np.resize(flips, 300)]
        sent += [2 * header - 1, pilot, points * np.resize(turns, 300)]
        bits += [header, bits_of(payload, 8)]
    sent = np.concatenate(sent)
    noise = adapteq.NoiseSource(np.complex64, seed=seed, impulse_rate=0, background_variance=0.005)
    y = (sent + noise.generate(len(sent))).astype(np.complex64)
    return Frame(parts, repeat_from=1), y, np.concatenate(bits)


@pytest.mark.parametrize(
    "name, snr_db, real", [*((*case, False) for case in GAUSSIAN), ("4pam", 12, True)]
)
def test_gaussian_noise_costs_under_a_fifth_of_a_decibel(name, snr_db, real):
    case, worse = (noisy(name, snr, real=real) for snr in (snr_db, snr_db - 0.2))
    bound = information(exact_soft_bits(worse), case.bits)
    assert information(demap(0.8 * case.y, constellation=name), case.bits) > bound
    assert information(demap(case.y, case.variance, constellation=name), case.bits) > bound


@pytest.mark.parametrize("name", [*adapteq.constellations.NAMES, [-1, 0.5, 2], [1, 1j, -1, -1j, 0]])
def test_a_given_variance_gives_the_max_log_ratio(simd_target, name):
    case = noisy(name, 10, 301)
    variance = np.linspace(0.05, 2, 301)
    distances = abs(case.y[:, None] - case.points) ** 2 / variance[:, None]
    labels = bits_of(range(len(case.points)), len(case.points)).reshape(len(case.points), -1)
    expected = [distances[:, b == 0].min(1) - distances[:, b == 1].min(1) for b in labels.T]
    soft = demap(case.y, variance, constellation=name)
    np.testing.assert_allclose(soft, np.clip(expected, -30, 30).T.ravel(), atol=1e-3)


@pytest.mark.parametrize(
    "noise",
    [{}, {"impulse_rate": 0.03}, BURSTS, {"model": "alpha_stable", "alpha": 1.6, "scale": 0.05}],
)
@pytest.mark.parametrize("name, snr_db", [("qpsk", 6), ("16qam", 15), ("64qam", 20)])
def test_soft_bits_are_calibrated(name, snr_db, noise):
    case = noisy(name, snr_db, 200_000, **noise)
    ratios = wrong_over_claimed(demap(case.y, constellation=name), case.bits)
    assert ratios.min() > 0.5 and ratios.max() < 2


@pytest.mark.parametrize("name, snr_db", [("qpsk", 10), ("16qam", 18)])
def test_they_are_calibrated_in_an_equalizers_coloured_noise(name, snr_db):
    case = noisy(name, snr_db, 200_000)
    x = np.convolve(case.sent, adapteq.H1, "same") + case.y - case.sent
    soft = adapteq.equalize(x, constellation=name, training_sequence=case.sent[:1000]).soft_bits
    ratios = wrong_over_claimed(soft, case.bits[-len(soft) :])
    assert ratios.min() > 0.5 and ratios.max() < 2


def test_bursts_cost_far_less_than_with_the_best_clipping():
    case = noisy("qpsk", 10, **BURSTS)
    plain = exact_soft_bits(case)
    clipped = max(information(plain.clip(-top, top), case.bits) for top in (3, 4, 5, 6))
    assert 1 - information(demap(case.y, constellation="qpsk"), case.bits) < 0.6 * (1 - clipped)


@pytest.mark.parametrize("name, snr_db", [("qpsk", 10), ("16qam", 18), ("64qam", 25)])
@pytest.mark.parametrize("fault", ["missing", "fade", "noise", "spin"])
def test_a_lost_signal_gives_zeros_and_is_found_again(name, snr_db, fault):
    case, lost = noisy(name, snr_db, 12_000), slice(4096, 8192)
    noise = noisy(name, 0, 4096, seed=1)
    y = case.y.copy()
    y[lost] = {
        "missing": np.nan,
        "fade": (y - case.sent)[lost],
        "noise": noise.y - noise.sent,
        "spin": y[lost] * np.exp(0.3j * np.arange(4096)),
    }[fault]
    soft, bits = demap(y, constellation=name).reshape(12_000, -1), case.bits.reshape(12_000, -1)
    assert np.mean(soft[lost] == 0) > 0.99
    assert information(soft[8500:], bits[8500:]) > 0.97


def test_a_short_fade_gives_zeros():
    case = noisy("16qam", 20, 3000)
    case.y[2000:2040] -= case.sent[2000:2040]
    soft = demap(case.y, constellation="16qam").reshape(-1, 4)
    assert not soft[2004:2036].any() and soft[:1995].all() and soft[2045:].all()


def test_known_symbols_reveal_a_slipped_carrier():
    case = noisy("qpsk", 15, 2048)
    case.y.reshape(-1, 256)[:, :40] = probe = case.sent[:40]
    case.y[1024:1536] *= 1j
    frame = Frame([Known(probe), Data(216, "qpsk")], repeat_from=0)
    is_erased = (demap(case.y, frame=frame).reshape(8, -1) == 0).all(axis=1)
    assert is_erased.tolist() == [False] * 4 + [True] * 2 + [False] * 2


@pytest.mark.parametrize("name, snr_db", [("qpsk", 8), ("16qam", 17), ("ook", 15)])
@pytest.mark.parametrize("first, second", [(1e-6, 1e-5), (1, 0.3), (0.4, 0.4), (1e5, 1e5)])
def test_any_level_is_learnt_and_so_is_a_step(name, snr_db, first, second):
    case = noisy(name, snr_db, 10_000)
    soft = demap(case.y * np.repeat(np.float32([first, second]), 5000), constellation=name)
    kept = np.repeat(abs(np.arange(10_000) - 5400) > 600, len(soft) // 10_000)
    exact = information(exact_soft_bits(case)[kept], case.bits[kept])
    assert information(soft[kept], case.bits[kept]) > exact - 0.01


def test_idle_data_is_not_taken_for_a_fade():
    for name, index in [("16qam", 0), ("ook", 0)]:
        case = noisy(name, 20, 6000)
        case.y[2000:4000] += case.points[index] - case.sent[2000:4000]
        assert (demap(case.y, constellation=name).reshape(6000, -1)[2000:4000] < -3).mean() > 0.99


@pytest.mark.parametrize("variance", [None, 0.005])
def test_the_frame_is_followed(variance):
    frame, y, bits = framed()
    soft = demap(y, variance, frame=frame)
    assert soft.dtype == np.float32 and ((soft > 0) == bits).all() and soft.all()


@given(st.lists(st.integers(0, 3000), max_size=8), st.booleans())
def test_the_bits_do_not_depend_on_the_cuts(cuts, has_variance):
    frame, y, _ = framed()
    variance = np.full(len(y), 0.01)
    demapper = adapteq.Demapper(frame=frame)
    pieces = [
        demapper.process(y[part], variance[part] if has_variance else None)
        for part in np.split(np.arange(len(y)), sorted(cuts))
    ]
    whole = demap(y, variance if has_variance else None, frame=frame)
    np.testing.assert_array_equal(np.concatenate([*pieces, demapper.flush()]), whole)


@given(st.lists(st.floats(width=32), min_size=1, max_size=300), st.booleans(), st.booleans())
def test_no_input_spoils_the_output_or_the_next_burst(values, real, has_variance):
    case = noisy("4pam", 25, 600, real=real)
    junk = np.resize(np.float32(values), 700).astype(case.y.dtype)
    variance = np.append(junk.real, np.full(600, 0.01)) if has_variance else None
    link = {"constellation": "4pam", "training_sequence": case.sent[:64], "training_start_tag": "s"}
    soft = demap(np.append(junk, case.y), variance, [0, 700], **link)
    assert (abs(soft) <= 30).all() and ((soft[-1000:] > 0) == case.bits[-1000:]).all()


@pytest.fixture(scope="module", params=["bursts", "real", "loss", "frame"])
def prototype_run(request):
    if request.param == "frame":
        frame, y, _ = framed(repeats=4)
        y[900:1000] += noisy("qpsk", 10, 100).y
        link = {"frame": frame}
    else:
        name, real = ("4pam", True) if request.param == "real" else ("64qam", False)
        y, link = noisy(name, 22, 5000, real=real, **BURSTS).y, {"constellation": name}
        if request.param == "loss":
            y[2048:3072] *= np.exp(0.3j * np.arange(1024))
            y[3072:] *= 3
            y[4000:4010] = np.nan
    twin = prototype.Demapper(y.dtype, **link)
    return y, link, np.append(twin.process(y), twin.flush())


def test_the_kernel_follows_the_prototype(simd_target, prototype_run):
    y, link, expected = prototype_run
    soft = demap(y, **link)
    # The kernel's table has cells of up to 3% of a distance, and a context may tip over.
    assert np.mean(abs(soft - expected) < 0.1 + 0.04 * abs(expected)) > 0.995


@pytest.mark.parametrize("rule", adapteq.RULES)
def test_every_rule_gives_the_data_bits_of_its_bursts(rule):
    case = noisy("qpsk", 25, 1500)
    x = np.convolve(np.tile(np.pad(case.y, 50), 2), [1, 0.3j]).astype(np.complex64)
    frame = Frame([Known(case.sent[:500]), Data(1000, "qpsk")])
    result = adapteq.equalize(x, rule, frame=frame, training_starts=[50, 1650])
    x[:] = 0  # the result must not depend on what the caller does with the samples
    assert result.outputs == {} and result.soft_bits.dtype == np.float32
    assert np.mean((result.soft_bits > 0) == np.tile(case.bits[1000:], 2)) > 0.999


def test_a_missing_sample_and_many_streams():
    case = noisy("qpsk", 20, 2000)
    known = {"constellation": "qpsk", "training_sequence": case.sent[:500]}
    x = np.stack([case.y, case.y])
    x[1, 1000] = np.nan
    soft = adapteq.equalize(x, **known).soft_bits
    np.testing.assert_array_equal(soft[0], adapteq.equalize(case.y, **known).soft_bits)
    assert np.flatnonzero(soft[1] == 0).tolist() == [1000, 1001]


@pytest.mark.parametrize(
    "name, call",
    [
        ("symbols", {"symbols": np.ones((2, 2))}),
        ("variance", {"symbols": np.ones(3), "variance": np.ones(2)}),
        ("training_starts", {"symbols": np.ones(3), "training_starts": [3]}),
    ],
)
def test_a_bad_argument_is_named(name, call):
    with pytest.raises(ValueError, match=name):
        adapteq.Demapper().process(**call)


def test_the_measures_agree_with_bpsk_in_gaussian_noise():
    case = noisy("bpsk", 0, 200_000, real=True)
    np.testing.assert_allclose(exact_soft_bits(case), 2 * case.y, atol=1e-4)
    assert information(2 * case.y, case.bits) == pytest.approx(0.486, abs=0.005)
    assert wrong_over_claimed(2 * case.y, case.bits) == pytest.approx(1, abs=0.25)
    assert wrong_over_claimed(4 * case.y, case.bits)[0] > 10


def test_the_docstring_holds():
    result = doctest.testmod(soft_bits)
    assert result.attempted and not result.failed
