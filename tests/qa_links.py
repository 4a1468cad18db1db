"""The simulated links and the metrics, held against each other and against theory."""

import numpy as np
import pytest
from gnuradio.adapteq import H1, H2, PAM4, QAM16, QPSK, links, metrics


@pytest.mark.parametrize(("channel", "bound"), [(H1, -26.9), (H2, -25.1)])
def test_wiener_bounds(channel, bound):
    assert metrics.wiener_bound_db(channel) == pytest.approx(bound, abs=0.06)


@pytest.mark.parametrize(("channel", "points"), [(H1, PAM4), ([0.3j, 0.9, 0.2 - 0.3j], QAM16)])
def test_closed_forms_agree_with_simulation(channel, points):
    link = links.paper_link(40_000, channel=channel, constellation=points)
    power = np.mean(abs(points) ** 2)
    best = metrics.least_squares_taps(link.impulse_free, link.symbols, 11, 6)
    np.testing.assert_allclose(best, metrics.wiener_taps(channel, symbol_power=power), atol=2e-3)

    many = np.stack([best, best + 0.03, np.roll(best, 1)])
    predicted = metrics.decibels(metrics.impulse_free_mse(many, channel, symbol_power=power))
    estimates = [metrics.apply_taps(link.impulse_free, taps, 6)[:-9] for taps in many]
    measured = [metrics.mse_db(y, link.symbols[:-9]) for y in estimates]
    np.testing.assert_allclose(predicted, measured, atol=0.15)


def test_decisions_and_errors():
    assert metrics.decide([-9, -0.1, 1.9, 2.1], PAM4).tolist() == [-3, -1, 1, 3]
    assert metrics.symbol_error_rate([0.9, 2.1, np.nan, -3], [1, 1, -3, -3], PAM4) == 0.5
    with pytest.raises(ValueError, match="shape"):
        metrics.mse_db([1, 2], [1])


def test_paper_link_is_seeded_and_has_its_impulses():
    link = links.paper_link(50_000, seed=1)
    assert np.mean(link.samples != link.impulse_free) == pytest.approx(0.03, rel=0.1)
    louder = links.paper_link(50_000, seed=1, level=1024, added_noise=[0.0])
    assert np.array_equal(louder.samples, 1024 * link.samples)
    assert not np.array_equal(links.paper_link(50_000, seed=2).symbols, link.symbols)


def test_matched_filter_leaves_symbol_k_at_sample_2k():
    link = links.qpsk_link(2000, channel=[0, 0, 1], impulse_rate=0)
    error = metrics.mse_db(link.samples[::2], link.symbols)
    assert error == pytest.approx(metrics.decibels(0.0025), abs=0.4)


def test_bursts_begin_at_their_starts():
    link = links.qpsk_bursts(5, channel=[1], max_offset=0, impulse_rate=0)
    for start, symbols in zip(link.starts, link.symbols, strict=True):
        received = link.samples[start::2][: len(symbols)]
        gain = np.vdot(link.preamble, received[:128]) / 128
        assert 0.49 < abs(gain) < 3.01
        assert metrics.symbol_error_rate(received / gain, symbols, QPSK) == 0
