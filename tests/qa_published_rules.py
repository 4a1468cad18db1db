"""A given step and kernel size mean the published rule."""

import numpy as np
import pytest
from adaptive_cases import both_types, clean_link
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics, prototype
from published_rules import run_published

SIZES = {
    "lms": {"step_size": 2e-4},
    "smzep": {"step_size": 0.005, "kernel_size": 0.8},
    "smee": {"step_size": 0.003, "kernel_size": 0.8},
}
gradient_rules = pytest.mark.parametrize("rule", SIZES)
both_twins = pytest.mark.parametrize("make", [adapteq.Equalizer, prototype.Equalizer])


def published(rule, link, training, **arguments):
    sizes = SIZES[rule]
    return run_published(
        rule,
        link.samples,
        link.symbols[:training],
        mu=sizes["step_size"],
        sigma=sizes.get("kernel_size"),
        sps=link.sps,
        decide=lambda y: metrics.decide(y, link.constellation),
        **arguments,
    )


@both_twins
@pytest.mark.parametrize(
    ("rule", "tap"), [("lms", 0.04), ("smzep", 0.0035674), ("smee", 0.0071347)]
)
def test_one_step_from_rest(make, rule, tap):
    equalizer = make(rule, num_taps=1, **(SIZES[rule] | {"step_size": 0.02}))
    equalizer.process([1.0], [1.0])
    assert equalizer.taps() == pytest.approx([tap], rel=2e-5)


@gradient_rules
@both_types
@pytest.mark.parametrize("num_taps", [1, 5, 11, 19])
def test_outputs_follow_the_equations(simd_target, rule, points, num_taps):
    link = links.paper_link(600, num_taps, constellation=points)
    shape = {"num_taps": num_taps, "delay": num_taps // 2 + 1}
    expected, taps = published(rule, link, 600, **shape)
    equalizer = adapteq.Equalizer(rule, points.dtype, constellation=points, **shape, **SIZES[rule])
    np.testing.assert_allclose(equalizer.process(link.samples, link.symbols), expected, atol=3e-5)
    np.testing.assert_allclose(equalizer.taps(), taps, atol=5e-6)


@both_twins
@both_types
@pytest.mark.parametrize("rule", ["smzep", "smee"])
@pytest.mark.parametrize("window", [3, 8])
def test_a_longer_window_is_the_full_rule(make, points, rule, window):
    link = links.paper_link(200, constellation=points)
    expected, _ = published(rule, link, 200, num_taps=11, delay=6, window=window)
    equalizer = make(rule, points.dtype, delay=6, window=window, **SIZES[rule])
    np.testing.assert_allclose(equalizer.process(link.samples, link.symbols), expected, atol=3e-5)


@both_twins
@gradient_rules
def test_fractional_taps_train_and_then_track_at_a_tenth_of_the_step(make, rule):
    link = links.qpsk_link(2500, impulse_rate=0)
    expected, _ = published(rule, link, 2000, num_taps=15, delay=3)
    equalizer = make(
        rule, np.complex64, num_taps=15, sps=2, training_sequence=link.symbols[:2000], **SIZES[rule]
    )
    np.testing.assert_allclose(equalizer.process(link.samples), expected, atol=3e-5)


@both_twins
@both_types
def test_unweighted_rmc_is_least_squares(make, points):
    link = clean_link(400, points)
    equalizer = make("rmc", points.dtype, delay=6, step_size=0, kernel_size=np.inf)
    equalizer.process(link.samples, link.symbols)
    best = metrics.least_squares_taps(link.samples, link.symbols, 11, 6)
    np.testing.assert_allclose(equalizer.taps(), best, atol=3e-4)


@gradient_rules
def test_taps_converge_to_the_wiener_solution(rule):
    link = clean_link(40_000)
    sizes = SIZES[rule] | {"step_size": 1e-3}
    result = adapteq.equalize(link.samples, rule, reference=link.symbols, delay=6, **sizes)
    np.testing.assert_allclose(result.equalizer.taps(), metrics.wiener_taps(links.H1), atol=0.01)
