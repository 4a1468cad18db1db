"""The arguments of Equalizer and equalize."""

import doctest
import inspect

import numpy as np
import pytest
from gnuradio import adapteq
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


def test_the_docstrings_examples_hold():
    result = doctest.testmod(array_api)
    assert result.attempted and not result.failed
