import numpy as np
import pmt
import pytest
from flowgraph import run_block
from gnuradio import adapteq
from hypothesis import given
from hypothesis import strategies as st

FRAME = np.array([1, -1, -1, 1, 1, -1], np.float32)


@given(st.sets(st.integers(0, 39), max_size=5), st.integers(0, 6), st.integers(1, 40))
def test_counts_follow_the_tags_however_the_stream_is_cut(starts, skip, chunk):
    samples = np.random.default_rng(0).normal(size=40).astype(np.float32)
    meter = adapteq.error_rate_meter(FRAME, start_tag="go", skip=skip)
    tags = sorted([(start, "go") for start in starts] + [(7, "other")])
    rates = run_block(meter, samples, tags=tags, chunk=chunk).outputs[0]

    wrong, position = [], len(FRAME)
    for index, sample in enumerate(samples):
        position = 0 if index in starts else position + 1
        if skip <= position < len(FRAME):
            wrong.append(np.sign(sample) != FRAME[position])
        assert rates[index] == pytest.approx(np.mean(wrong or [0]))
    assert (meter.frames, meter.scored, meter.errors) == (len(starts), len(wrong), sum(wrong))


def test_a_missing_complex_sample_is_an_error_and_reset_clears_it():
    meter = adapteq.error_rate_meter(adapteq.QPSK, adapteq.QPSK, dtype=complex)
    samples = adapteq.QPSK * np.array([1, np.nan, 0.2, 3], np.float32)
    run_block(meter, samples, tags=[(0, "corr_est")], dtypes=[np.float32])
    assert (meter.scored, meter.errors) == (4, 1)
    meter.reset(pmt.PMT_T)
    assert (meter.frames, meter.scored, meter.errors) == (0, 0, 0)


@pytest.mark.parametrize("argument", [{"skip": 7}, {"skip": -1}, {"constellation": [1]}])
def test_a_bad_argument_is_named(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        adapteq.error_rate_meter(FRAME, **argument)
