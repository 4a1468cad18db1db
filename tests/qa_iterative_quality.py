"""The iterative equalizer's errors, against bounds and known symbols."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq.experiments.fading_link import fading_link
from iterative_cases import gaussian, receive, static_link
from scipy import special

PSK8 = adapteq.constellation("8psk")


def test_the_poor_channel_costs_no_more_than_it_costs_the_genie():
    errors = np.zeros(3)
    for seed in range(3):
        link = fading_link(PSK8, 17, frames=80, seed=seed)
        ours = [
            adapteq.equalize(link.samples(impulse_rate=rate), "iterative", **link.arguments)
            for rate in (0, 0.01)
        ]
        errors += [*map(link.errors, [link.genie(), *ours])]
    assert errors[0] > 300 and errors[1] < 1.05 * errors[0] and errors[2] < 1.15 * errors[0]


def test_four_sensors_make_a_tenth_of_the_errors_of_the_best():
    link = fading_link(PSK8, 12, frames=30)
    samples = np.array([link.samples(sensor) for sensor in range(4)])
    alone = adapteq.equalize(samples, "iterative", **link.arguments).symbols
    together = adapteq.equalize(samples, "iterative", sensors=True, **link.arguments)
    assert link.errors(together) < 0.1 * min(map(link.errors, alone))


def test_a_preamble_alone_follows_a_slow_channel():
    link = fading_link(adapteq.QPSK, 20, frames=60, preset="moderate")
    known = {"constellation": link.points, "training_sequence": link.symbols[:287], "sps": 2}
    link.symbols[287:] = np.random.default_rng(0).choice(link.points, len(link.symbols) - 287)
    assert link.errors(adapteq.equalize(link.samples(), "iterative", **known)) < 30


@pytest.mark.parametrize(
    ("name", "taps", "snr_db", "bound"), [("qpsk", 20, 20, 1e-3), ("16qam", 12, 28, 0.015)]
)
@pytest.mark.parametrize("seed", range(3))
def test_long_channels_among_impulses(name, taps, snr_db, bound, seed):
    channel = gaussian(np.random.default_rng(seed), taps) * np.exp(-np.arange(taps) / taps)
    link = static_link(name, snr_db, 8000, 1000, channel, seed=seed)
    impulses = (link.rng.random(8000) < 0.03) * 7 * np.std(link.samples) * gaussian(link.rng, 8000)
    assert receive(link, link.samples + impulses).wrong[:-taps].mean() < bound


def test_the_papers_link():
    link = adapteq.links.paper_link(100_000, seed=7)
    known = {"constellation": adapteq.PAM4, "training_sequence": link.symbols[:1000]}
    result = adapteq.equalize(link.samples, "iterative", outputs=["variance"], **known)
    wrong = adapteq.metrics.symbol_errors(result.symbols, link.symbols, adapteq.PAM4)
    assert wrong[:-2].mean() < 3e-4
    assert result.outputs["variance"][:-2].max() < 1e3  # what is decided is not also erased


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_the_response_may_be_long_and_late(kind):
    channel = np.zeros(250, complex)
    if kind == "sparse":
        channel[[30, 110, 249]] = 0.7, 1j, -0.8
    else:
        channel[40:] = gaussian(np.random.default_rng(0), 210) * np.exp(-np.arange(210) / 100)
    assert receive(static_link("qpsk", 15, 3000, 700, channel)).wrong[:-250].mean() < 2e-3


@pytest.mark.parametrize("sps", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["4pam", "16qam"])
def test_the_estimates_are_unbiased_and_their_variance_is_true(name, sps):
    link = static_link(name, 17, 6000, training=64, sps=sps)
    result, sent = receive(link), link.symbols
    assert np.vdot(sent, result.symbols) / np.vdot(sent, sent) == pytest.approx(1, abs=0.01)
    assert np.mean(abs(result.symbols - sent) ** 2 / result.variance) == pytest.approx(1, abs=0.15)
    # Within 1 dB of the matched-filter bound, which no receiver passes.
    assert np.median(result.variance) < 10**-1.6 * np.mean(abs(sent) ** 2)


def test_short_probes_at_minus_three_decibels():
    rng, bpsk = np.random.default_rng(0), np.array([1, -1], complex)
    preamble, probe = rng.choice(bpsk, 500), rng.choice(bpsk, 15)
    frame = adapteq.Frame(
        [adapteq.Known(preamble), adapteq.Data(30, bpsk), adapteq.Known(probe)], 1
    )
    body = np.hstack([rng.choice(bpsk, (200, 30)), np.tile(probe, (200, 1))])
    sent = np.append(preamble, body)
    x = sent * np.exp(0.02j * np.arange(len(sent))) + 10**0.15 * gaussian(rng, len(sent))
    data = adapteq.equalize(x, "iterative", frame=frame).symbols[500:].reshape(200, -1)[:, :30]
    assert np.mean(data.real * body[:, :30].real < 0) < 1.1 * special.erfc(10**-0.15) / 2


TIME = np.arange(4000)
IMPAIRMENTS = {
    "offset": lambda x, rng: x * np.exp(2j * np.pi * 0.012 * TIME),
    "drift": lambda x, rng: x * np.exp(1e-6j * TIME**2),
    "swell": lambda x, rng: x * np.exp(1j * np.cumsum(np.cumsum(rng.normal(0, 6e-5, 4000)))),
    "phase noise": lambda x, rng: x * np.exp(1j * np.cumsum(rng.normal(0, 0.01, 4000))),
    "dc": lambda x, rng: x + 1,
    "tone": lambda x, rng: x + 3 * np.exp(0.9j * TIME),
    "coloured noise": lambda x, rng: (
        x + np.convolve(gaussian(rng, 4000), np.hanning(9) / 12, "same")
    ),
    "dropout": lambda x, rng: np.where(abs(TIME - 1700) < 500, 0.05 * gaussian(rng, 4000), x),
}


@pytest.mark.parametrize("impairment", IMPAIRMENTS)
def test_impairments_need_no_settings(impairment):
    link = static_link("16qam", 24, training=300)
    level = np.std(link.samples)
    result = receive(link, level * IMPAIRMENTS[impairment](link.samples / level, link.rng))
    assert result.wrong[2400:].mean() < 3e-3 and result.status["locked"]


@pytest.mark.parametrize("pattern", [slice(0, 224), slice(1000, 3000)])
@pytest.mark.parametrize("period", [1, 2])
def test_symbols_that_repeat_teach_nothing_false(pattern, period):
    def repeat(symbols):
        symbols[pattern] = np.resize(
            [symbols[0], -symbols[0]][:period], pattern.stop - pattern.start
        )

    for seed in range(3):
        link = static_link("qpsk", 15, training=256, seed=seed, change=repeat)
        assert receive(link).wrong[256:].mean() < 1e-3
