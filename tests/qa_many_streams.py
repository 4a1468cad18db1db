"""A 2-D array gives each row what it would get alone."""

import numpy as np
import pytest
from adaptive_cases import every_rule, given_sizes
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics
from hypothesis import given
from hypothesis import strategies as st


def streams(count, length=700, **noise):
    made = [links.paper_link(length, seed, **noise) for seed in range(count)]
    return np.array([link.samples for link in made]), np.array([link.symbols for link in made])


def gentle(rule, **arguments):
    sizes = given_sizes(rule, 2e-4 if rule == "lms" else 2e-3)
    return adapteq.Equalizer(rule, constellation=links.PAM4, **sizes, **arguments)


@pytest.mark.parametrize(
    ("rule", "window"),
    [("lms", None), ("smzep", 2), ("smee", 2), ("smzep", 5), ("smee", 5), ("rmc", None)],
)
def test_rows_match_single_streams(rule, window):
    x, d = streams(37, 8000)
    x[3, 200], d[35, 300] = np.nan, np.inf
    many = gentle(rule, window=window)
    results = many.process_all(x, d, outputs=["error"])
    for row in range(len(x)):
        one = gentle(rule, window=window)
        for name, values in one.process_all(x[row], d[row], outputs=["error"]).items():
            np.testing.assert_array_equal(results[name][row], values)
        np.testing.assert_array_equal(many.taps()[row], one.taps())


@given(st.sampled_from(["lms", "smzep", "smee"]), st.lists(st.integers(0, 700), max_size=6))
def test_rows_do_not_depend_on_the_cuts(rule, cuts):
    x, d = streams(5)
    x[1, 250] = np.nan
    cut = gentle(rule)
    parts = (np.split(values, sorted(cuts), axis=1) for values in (x, d))
    pieces = [cut.process(*part) for part in zip(*parts, strict=True)]
    np.testing.assert_array_equal(np.hstack(pieces), gentle(rule).process(x, d))


@every_rule
def test_self_tuned_streams_are_the_single_ones(rule):
    x, d = streams(3)
    result = adapteq.equalize(x, rule, reference=d, constellation=links.PAM4)
    single = adapteq.equalize(x[2], rule, reference=d[2], constellation=links.PAM4)
    np.testing.assert_array_equal(result.symbols[2], single.symbols)


def test_streams_track_when_the_reference_ends():
    x, d = streams(4, 4000, impulse_rate=0)
    many = gentle("smzep")
    many.set_step_size(0.02)
    lanes = adapteq.Equalizer(constellation=links.PAM4, step_size=0.02, kernel_size=0.8)
    for equalizer in (many, lanes):
        equalizer.process(x[:, :2000], d[:, :2000])
        assert (
            metrics.symbol_error_rate(equalizer.process(x[:, 2000:]), d[:, 1995:-5], links.PAM4)
            == 0
        )


def test_one_diverging_row_is_reset_alone():
    x, d = streams(3, 2000, impulse_rate=0)
    x[1] *= 1000
    many = adapteq.Equalizer("lms", constellation=links.PAM4, step_size=0.002)
    symbols = many.process(x, d)
    assert np.isfinite(symbols).all()
    assert [status["divergences"] > 0 for status in many.status()] == [False, True, False]
    assert metrics.mse_db(symbols[2, -500:], d[2, -505:-5]) < -20


def test_taps_can_be_set_for_each_stream():
    many = gentle("smzep", num_taps=1)
    many.process(np.ones((2, 3)), np.ones((2, 3)))
    many.set_adapt(False)
    many.set_taps([[2], [3]])
    assert many.process(np.ones((2, 3)))[:, 0].tolist() == [2, 3]
    with pytest.raises(ValueError, match="must stay"):
        many.process(np.ones(3))
