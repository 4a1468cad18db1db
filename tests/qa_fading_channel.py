"""The fading channel against Watterson's model."""

import numpy as np
import pytest
from flowgraph import run_block
from gnuradio import adapteq
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats


def noise(count, seed=0):
    return (np.random.default_rng(seed).normal(size=(count, 2)) @ [1, 1j]).astype(np.complex64)


@pytest.fixture(scope="module")
def gains():
    """Those of two paths, 6 dB apart, with a spread of 1 Hz: 50 a second for 8000 s."""
    channel = adapteq.FadingChannel(100, delays=[0, 0.01], gains_db=[0, -6], seed=3)
    return channel.process(np.resize([1, 0], 800_000)).reshape(-1, 2).T


def test_the_paths_have_their_powers_and_are_independent(gains):
    shares = np.array([1, 10**-0.6]) / (1 + 10**-0.6)
    assert np.mean(abs(gains) ** 2, axis=1) == pytest.approx(shares, rel=0.03)
    assert abs(np.corrcoef(gains)[0, 1]) < 0.03


def test_the_gains_are_rayleigh_with_uniform_phase(gains):
    apart = gains[0, ::100]
    assert stats.kstest(abs(apart) ** 2 / np.mean(abs(apart) ** 2), "expon").pvalue > 0.01
    assert stats.kstest(np.angle(apart), "uniform", (-np.pi, 2 * np.pi)).pvalue > 0.01


def test_the_spectrum_is_gaussian_with_two_sigmas_in_the_spread(gains):
    hertz, density = signal.welch(gains[0], 50, nperseg=1000, return_onesided=False, detrend=False)
    expected = stats.norm.pdf(hertz, scale=0.5) * np.mean(abs(gains[0]) ** 2)
    assert density[abs(hertz) < 1.5] == pytest.approx(expected[abs(hertz) < 1.5], rel=0.2)
    assert 2 * np.sqrt(np.average(hertz**2, weights=density)) == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize("samples", [0, 0.3, 3, 9.6, 1000.5])
def test_a_delay_need_not_be_whole(samples):
    channel = adapteq.FadingChannel(1000, delays=[samples / 1000], doppler_spread=0)
    assert channel.delay() == (7 if samples == 0.3 else 0)
    cycles = np.fft.fftfreq(2048)
    response = np.fft.fft(channel.process(signal.unit_impulse(2048)))
    ratio = response / np.exp(-2j * np.pi * cycles * (samples + channel.delay()))
    assert ratio[abs(cycles) < 0.33] == pytest.approx(ratio[0], rel=2e-3)


@pytest.mark.parametrize(
    ("preset", "delay", "spread"),
    [
        ("good", 0.5e-3, 0.1),
        ("moderate", 1e-3, 0.5),
        ("poor", 2e-3, 1),
        ("high-disturbed", 7e-3, 30),
    ],
)
def test_a_preset_is_two_equal_paths(preset, delay, spread):
    x = noise(20_000)
    expected = adapteq.prototype.fade(x, 4800, [0, delay], [0, 0], spread, seed=5)
    output = adapteq.FadingChannel(4800, preset=preset, seed=5).process(x)
    assert output == pytest.approx(expected, abs=1e-4)


@given(cuts=st.lists(st.integers(0, 5000), max_size=6))
def test_any_cut_gives_the_same_bits(cuts):
    x, channel = noise(5000), adapteq.FadingChannel(4800, doppler_spread=20)
    x[100] = np.nan
    whole = channel.process(x)
    channel.reset()
    assert np.isfinite(whole).all()
    assert np.array_equal(np.concatenate([*map(channel.process, np.split(x, sorted(cuts)))]), whole)


def test_the_block_gives_what_the_array_api_gives():
    x = noise(5000)
    result = run_block(adapteq.fading_channel_cc(4800, seed=2), x, tags=[(70, "mark")], chunk=77)
    assert np.array_equal(result.outputs[0], adapteq.FadingChannel(4800, seed=2).process(x))
    assert not np.allclose(result.outputs[0], adapteq.FadingChannel(4800, seed=3).process(x))
    assert result.tags == [(70, "mark")]


@pytest.mark.parametrize(
    "wrong",
    [
        {"sample_rate": 0},
        {"delays": [-1]},
        {"delays": []},
        {"gains_db": [0]},
        {"gains_db": [0, np.nan]},
        {"doppler_spread": 151},
        {"seed": -1},
        {"preset": "awful"},
        {"preset": "poor", "doppler_spread": 2},
    ],
)
def test_a_bad_argument_is_named(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} is"):
        adapteq.fading_channel_cc(**{"sample_rate": 4800} | wrong)
