"""Faults seen in the field, and hostile input."""

import numpy as np
import pytest
from adaptive_cases import (
    both_types,
    clean_link,
    equalize_link,
    error_rate,
    every_rule,
    given_sizes,
    make_block,
    with_carrier,
)
from flowgraph import run_block
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics

PAYLOAD = slice(1000, -20)


@every_rule
def test_a_channel_of_j_gives_a_tap_of_minus_j(rule):
    link = clean_link(1500, links.QPSK, channel=[1j], background_variance=0)
    assert equalize_link(link, rule, num_taps=1).equalizer.taps() == pytest.approx([-1j], abs=1e-3)


@every_rule
def test_a_minimum_phase_channel_is_inverted(rule):
    link = clean_link(4000, channel=[1, 0.5], background_variance=0)
    taps = equalize_link(link, rule, 4000, delay=0).equalizer.taps()
    np.testing.assert_allclose(taps, (-0.5) ** np.arange(11), atol=0.01)


@every_rule
def test_clean_levels_stay_put_while_tracking(rule):
    link = clean_link(50_000)
    result = equalize_link(link, rule)
    assert error_rate(result, link, PAYLOAD) == 0
    for level in links.PAM4:
        late = result.symbols[40_000:-20][link.symbols[40_000:-20] == level]
        assert late.mean() == pytest.approx(level, abs=0.01)


@every_rule
@both_types
@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize("gap", [30, 1000])
def test_zeros_before_and_within_a_burst(rule, points, tuned, gap):
    link = clean_link(6000, points)
    samples = link.samples.copy()
    samples[3000 : 3000 + gap] = 0
    sizes = {} if tuned else given_sizes(rule)
    result = equalize_link(
        link, rule, 1000, np.pad(samples, (1000, 0)), training_starts=[1000], **sizes
    )
    scored = np.r_[1000:2990, 3010 + gap : 5980]
    assert np.isfinite(result.symbols).all()
    assert (
        metrics.symbol_error_rate(result.symbols[1000:][scored], link.symbols[scored], points) == 0
    )


@every_rule
@both_types
@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("spoilt", ["x", "reference"])
def test_one_bad_value_is_soon_forgotten(rule, points, tuned, value, spoilt):
    link = clean_link(3000, points)
    inputs = {"x": link.samples.copy(), "reference": link.symbols.copy()}
    arguments = {"rule": rule, "constellation": points} | ({} if tuned else given_sizes(rule))
    unspoilt = adapteq.equalize(**inputs, **arguments).symbols
    inputs[spoilt][2000] = value
    y = adapteq.equalize(**inputs, **arguments).symbols
    part = slice(2020, 2500)
    assert np.isfinite(y).all()
    assert (
        metrics.mse_db(y[part], link.symbols[part])
        < metrics.mse_db(unspoilt[part], link.symbols[part]) + 0.5
    )


@every_rule
@both_types
@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize("scale", [0, 1e-42, 1e-9, 1, 1e9, 1e30, np.nan])
def test_nothing_stops_the_next_training(rule, points, tuned, scale):
    link = clean_link(3000, points)
    noise = scale * np.random.default_rng(1).normal(size=1_000_000 if scale == 0 else 20_000)
    samples = np.concatenate([link.samples, noise.astype(points.dtype), link.samples])
    second = len(samples) - 3000
    sizes = {} if tuned else given_sizes(rule)
    result = equalize_link(link, rule, 1000, samples, training_starts=[0, second], **sizes)
    assert np.isfinite(result.symbols).all()
    assert (
        metrics.symbol_error_rate(result.symbols[second:][PAYLOAD], link.symbols[PAYLOAD], points)
        == 0
    )


@every_rule
@both_types
def test_the_input_level_does_not_matter(rule, points):
    link = links.paper_link(20_000, constellation=points)
    rates = [
        error_rate(equalize_link(link, rule, samples=level * link.samples), link, PAYLOAD)
        for level in (1, 1e-9, 1e-3, 1e3, 1e9)
    ]
    assert rates[0] < 0.08
    assert rates[1:] == pytest.approx([rates[0]] * 4, rel=0.02)


@every_rule
@pytest.mark.parametrize("offset", [1e-4, -3e-3, 6e-3])
@pytest.mark.parametrize("points", [links.QPSK, links.QAM16])
def test_a_carrier_offset_is_tracked(rule, offset, points):
    link = clean_link(20_000, points)
    result = equalize_link(link, rule, samples=with_carrier(link.samples, offset))
    assert error_rate(result, link, PAYLOAD) == 0


@every_rule
@both_types
@pytest.mark.parametrize("tuned", [True, False])
def test_two_bursts_half_a_turn_apart(rule, points, tuned):
    link = clean_link(2000, points)
    samples = np.concatenate([link.samples, -link.samples])
    sizes = {} if tuned else given_sizes(rule)
    result = equalize_link(link, rule, 1000, samples, training_starts=[0, 2000], **sizes)
    for burst in result.symbols.reshape(2, -1):
        assert metrics.symbol_error_rate(burst[PAYLOAD], link.symbols[PAYLOAD], points) == 0


@both_types
def test_divergence_is_reset_counted_and_reported_once(points, capfd):
    link = clean_link(6000, points)
    block = make_block("lms", points, step_size=5)
    symbols = run_block(block, link.samples[:3000], link.symbols[:3000]).outputs[0]
    assert np.isfinite(symbols).all()
    assert block.status()["divergences"] > 5
    assert "".join(capfd.readouterr()).count("step is probably too large") == 1

    block.set_step_size(0.005)
    symbols = run_block(block, link.samples[3000:], link.symbols[3000:]).outputs[0]
    assert metrics.mse_db(symbols[-1000:], link.symbols[-1005:-5]) < -20


def test_loud_input_is_no_divergence():
    link = clean_link(6000)
    samples = link.samples.copy()
    samples[3000:3500] *= 1e4
    result = equalize_link(link, "smzep", samples=samples, **given_sizes("smzep"))
    assert result.equalizer.status()["divergences"] == 0
    assert error_rate(result, link, slice(3700, -20)) == 0
