"""The sequence detector's error rates and noise model, against the truth and its rivals."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import H1, H2, QAM16, QPSK, links, metrics, peers
from scipy import signal

TRAINING = 1000
SILENT = {"impulse_rate": 0, "background_variance": 0}


def equalize(link, rule="mlse", **arguments):
    known = link.symbols[:TRAINING]
    return adapteq.equalize(
        link.samples, rule, constellation=link.constellation, training_sequence=known, **arguments
    )


def error_rate(link, estimates):
    payload = np.asarray(estimates)[TRAINING:]
    return metrics.symbol_error_rate(payload, link.symbols[TRAINING:], link.constellation)


def ratio_to_linear(link):
    return error_rate(link, equalize(link)) / error_rate(link, equalize(link, "smzep"))


@pytest.mark.parametrize(
    ("channel", "limit"),
    [(H1, 1.5e-4), (H2, 2.5e-4), ((0.8, 0.5, 0.3), 2.5e-4), ((0.3, -0.5, 0.8), 2.5e-4)],
)
def test_isolated_impulses_are_erased(channel, limit):
    link = links.paper_link(600_000, channel=channel)
    assert error_rate(link, equalize(link)) <= limit


@pytest.mark.parametrize(
    ("points", "length", "variance", "limit"),
    [(QPSK, 5, 10**-2.5, 1e-3), (QPSK, 7, 10**-2.5, 1e-3), (QAM16, 3, 1e-3, 1e-3)],
)
def test_complex_channels_within_and_beyond_the_full_trellis(points, length, variance, limit):
    for seed in range(3):
        taps = np.random.default_rng(seed).normal(size=(length, 2)) @ [1, 1j]
        shape = {"channel": taps / np.linalg.norm(taps), "constellation": points}
        link = links.paper_link(10_000, seed, background_variance=variance, **shape)
        assert error_rate(link, equalize(link, channel_length=length)) <= limit


def test_short_bursts_of_any_level_phase_and_frequency():
    link = links.qpsk_bursts(10)
    starts = [start // 2 for start in link.starts]
    known = {"training_sequence": link.preamble, "training_starts": starts}
    decided = adapteq.equalize(link.samples[::2], "mlse", channel_length=4, **known).symbols
    for start, sent in zip(starts, link.symbols, strict=True):
        assert metrics.symbol_error_rate(decided[start:][: len(sent)], sent, QPSK) < 0.02


WHITE = np.random.default_rng(5).normal(size=100_000)
TIMES = np.arange(100_000)
CLICKS = (np.random.default_rng(6).random(100_000) < 0.005) * np.roll(WHITE, 1)


def filtered_clicks(response):
    return {"added_noise": 0.03 * WHITE + np.convolve(CLICKS, response, "same"), **SILENT}


NOISES = {
    "low-pass clicks": (filtered_clicks(8 * signal.firwin(15, 0.4)), 1.1),
    "ringing clicks": (filtered_clicks(3 * 0.9 ** TIMES[:60] * np.cos(TIMES[:60])), 1.1),
    "square pulses": (filtered_clicks(np.ones(20)), 1.1),
    "bursts of 3": ({"burst_length": 3}, 0.4),
    "bursts of 30": ({"burst_length": 30}, 1.1),
    "bursts of 300": ({"burst_length": 300}, 1.1),
    "no interference": ({"channel": [0, 1, 0]}, 1.1),
    "Cauchy": ({"model": "alpha_stable", "alpha": 1, "scale": 0.02}, 0.3),
    "strong alpha-stable": ({"model": "alpha_stable", "alpha": 1.5, "scale": 0.2}, 0.7),
    "Gaussian": ({"impulse_rate": 0, "background_variance": 0.1}, 0.3),
    "strong Gaussian": ({"impulse_rate": 0, "background_variance": 1}, 1.1),
    "steps of level": ({"added_noise": WHITE * (0.02 + TIMES // 15_000 % 2 * 0.3), **SILENT}, 0.7),
    "colour and impulses": ({"added_noise": signal.lfilter([0.07], [1, -0.9], WHITE)}, 0.05),
    "a tone and impulses": ({"added_noise": 0.5 * np.sin(0.7 * TIMES)}, 0.05),
    "an offset and impulses": ({"added_noise": [0.3]}, 0.05),
}


@pytest.mark.parametrize("name", NOISES)
def test_never_worse_than_the_linear_equalizer(name):
    noise, limit = NOISES[name]
    assert ratio_to_linear(links.paper_link(100_000, **noise)) <= limit


@pytest.mark.parametrize(("level", "limit"), [(0.03, 1.1), (0.1, 0.95), (0.3, 0.95), (1, 1.1)])
@pytest.mark.parametrize("start", [0, 100_000])
def test_recorded_shrimp_noise(recording, level, limit, start):
    noise = level * np.roll(recording("shrimp_gr01.f32"), -start)
    assert ratio_to_linear(links.paper_link(len(noise), added_noise=noise, **SILENT)) <= limit


def test_recorded_shrimp_noise_at_baseband(recording):
    noise = 0.15 * recording("shrimp_gr01_bb.cf32")
    link = links.paper_link(len(noise), constellation=QPSK, added_noise=noise, **SILENT)
    assert ratio_to_linear(link) <= 1


@pytest.mark.parametrize(
    ("channel", "points", "variance"),
    [(H1, links.PAM4, 0.08), (H2, links.PAM4, 0.3), ((0.8, 0.5j, 0.3), QPSK, 0.12)],
)
def test_gaussian_noise_costs_little_against_a_known_channel(channel, points, variance):
    noise = {"impulse_rate": 0, "background_variance": variance}
    link = links.paper_link(200_000, channel=channel, constellation=points, **noise)
    best = error_rate(link, peers.viterbi_detect(link.samples, channel, points))
    assert 0.8 * best <= error_rate(link, equalize(link)) <= 1.2 * best


def learnt_from(**noise):
    return equalize(links.paper_link(20_000, **noise)).equalizer.noise()


def test_the_noise_model_finds_the_truth():
    isolated = learnt_from(level=10)
    assert isolated["background_power"] == pytest.approx(0.1, rel=0.1)
    assert isolated["impulse_rate"] == pytest.approx(0.03, rel=0.25)
    assert (isolated["predictor_order"], isolated["level_varies"]) == (0, False)
    assert isolated["burst_length"] < 1.1
    # Now and then a varying level explains the bursts as well.
    lengths = [learnt_from(seed=seed, burst_length=5)["burst_length"] for seed in range(5)]
    assert np.median(lengths) == pytest.approx(5, rel=0.35)

    gaussian = learnt_from(impulse_rate=0)
    assert gaussian["degrees_of_freedom"] == np.inf and gaussian["impulse_rate"] < 1e-6
    heavy = learnt_from(added_noise=0.03 * np.random.default_rng(0).standard_t(4, 20_000), **SILENT)
    assert heavy["degrees_of_freedom"] == 4

    coloured = learnt_from(added_noise=signal.lfilter([0.05], [1, -1.2, 0.6], WHITE), **SILENT)
    assert 2 <= coloured["predictor_order"] <= 4
    assert coloured["background_power"] == pytest.approx(0.05**2, rel=0.1)


def test_soft_bits_are_log_likelihood_ratios():
    link = links.paper_link(200_000, constellation=[-1, 1], background_variance=0.15)
    ratios = equalize(link, outputs=["soft_bits"]).outputs["soft_bits"]
    for size in (1, 2, 3):
        near = abs(abs(ratios) - size) < 0.3
        wrong = np.mean(ratios[near] * link.symbols[near] < 0)
        assert wrong == pytest.approx(1 / (1 + np.exp(size)), rel=0.35)


def test_soft_bits_beat_hard_ones_in_the_stock_decoder():
    frames = np.random.default_rng(0).integers(0, 2, (200, 250))
    gray = np.array([-3, -1, 3, 1], np.float32)
    training = np.random.default_rng(1).choice(gray, TRAINING)
    symbols = np.append(training, gray[peers.convolutional_encode(frames).reshape(-1, 2) @ [2, 1]])
    samples = np.convolve(symbols, H1).astype(np.float32)
    samples += adapteq.NoiseSource(background_variance=0.12).generate(len(samples))
    result = equalize(links.Link(samples, samples, symbols, gray), outputs=["soft_bits"])
    soft = result.outputs["soft_bits"][TRAINING : len(symbols)]
    soft_errors, hard_errors = (
        np.any(peers.convolutional_decode(bits, 250) != frames, axis=1).sum()
        for bits in (soft, np.sign(soft))
    )
    assert soft_errors < 0.5 * hard_errors
