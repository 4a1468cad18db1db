"""The arguments of Equalizer and equalize."""

import doctest
import inspect

import numpy as np
import pytest
from gnuradio import adapteq, digital
from gnuradio.adapteq import array_api, rules


@pytest.mark.parametrize("function", [adapteq.Equalizer, adapteq.equalize])
@pytest.mark.parametrize("rule", adapteq.RULES)
def test_every_argument_of_every_rule_is_a_typed_keyword(function, rule):
    parameters = inspect.signature(function).parameters
    assert "frame" in rules.arguments_of(rule)
    for name in rules.arguments_of(rule):
        assert parameters[name].annotation is not inspect.Parameter.empty


@pytest.mark.parametrize(
    "rule, name, value",
    [
        ("mlse", "num_taps", 11),
        ("smzep", "channel_length", 3),
        ("lms", "kernel_size", 1.0),
        ("rmc", "num_tap", 11),
        ("rmc", "num_taps", "eleven"),
        ("neural", "loss", 3),
    ],
)
def test_a_wrong_argument_is_named(rule, name, value):
    with pytest.raises(ValueError, match=f"{name}( is |=){value!r}"):
        adapteq.equalize(np.ones(100), rule, adapt_after_training=False, **{name: value})


def test_only_a_rule_with_several_inputs_takes_sensors():
    with pytest.raises(ValueError, match="sensors is True"):
        adapteq.equalize(np.ones((2, 100)), "rmc", sensors=True)


def test_the_docstrings_examples_hold():
    result = doctest.testmod(array_api)
    assert result.attempted and not result.failed


LEVELS = np.array([-3, -1, 1, 3])
TYPED = np.add.outer(LEVELS, 1j * LEVELS).ravel()


def normalised(points, how=digital.constellation.AMPLITUDE_NORMALIZATION):
    return digital.constellation_calcdist(list(points), [], 4, 1, how)


def assert_decodes(preamble_as_given, preamble_as_sent, constellation):
    points = np.array(constellation.points())
    payload = np.random.default_rng(1).choice(points, 500)
    x = np.convolve(np.concatenate([preamble_as_sent, payload]), [1, 0.2j])[:-1]
    frame = adapteq.Frame([adapteq.Known(preamble_as_given), adapteq.Data(None, constellation)])
    np.testing.assert_allclose(frame.segments[0].symbols, preamble_as_sent, 1e-5)
    known = {"constellation": constellation, "training_sequence": preamble_as_given}
    symbols = adapteq.equalize(x, "rmc", **known).symbols
    assert adapteq.metrics.mse_db(symbols[-500:-10], payload[:-10]) < -30


@pytest.mark.parametrize("how", ["AMPLITUDE", "POWER", "NO"])
def test_training_typed_like_a_normalised_objects_points_is_scaled_with_them(how):
    constellation = normalised(TYPED, getattr(digital.constellation, f"{how}_NORMALIZATION"))
    indices = np.random.default_rng(0).integers(16, size=200)
    assert_decodes(TYPED[indices], np.array(constellation.points())[indices], constellation)


@pytest.mark.parametrize("points", [[-1, 1], [-2, 2], [1 + 1j, -1 - 1j], 1.5 * adapteq.QAM16])
def test_a_preamble_at_another_power_is_left_as_it_is(points):
    preamble = np.random.default_rng(0).choice(points, 200)
    assert_decodes(preamble, preamble, normalised(TYPED))
