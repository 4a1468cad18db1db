import numpy as np
import pytest
from flowgraph import run_block
from gnuradio import adapteq
from hypothesis import given
from hypothesis import strategies as st

both_types = pytest.mark.parametrize("dtype", [np.float32, np.complex64])


def gaussian(count, dtype, seed=0):
    return adapteq.NoiseSource(dtype, impulse_rate=0, background_variance=1, seed=seed).generate(
        count
    )


@both_types
@pytest.mark.parametrize("num_taps", [1, 3, 45, 4096])
def test_output_is_the_convolution(simd_target, dtype, num_taps):
    x, taps = gaussian(20_000, dtype), gaussian(num_taps, dtype, 1) / num_taps**0.5
    x[[5, 700, 701, 19_999]] = np.nan, np.inf, 1e30, -np.inf
    expected = adapteq.prototype.Channel(taps).process(x)
    np.testing.assert_allclose(
        adapteq.Channel(taps).process(x), expected, atol=3e-5, equal_nan=False
    )


@pytest.mark.parametrize(("block", "unit"), [("fir_channel_ff", 1.0), ("fir_channel_cc", 1j)])
def test_default_impulse_response_is_h1(block, unit):
    (y,) = run_block(getattr(adapteq, block)(), unit * np.eye(5)[0]).outputs
    np.testing.assert_allclose(y, unit * np.array([*adapteq.H1, 0, 0]))


@given(st.integers(1, 200), st.integers(0, 199))
def test_unit_channel_changes_neither_samples_nor_tags(chunk, offset):
    x = gaussian(200, np.float32)
    result = run_block(adapteq.fir_channel_ff([1]), x, tags=[(offset, "mark")], chunk=chunk)
    assert np.array_equal(result.outputs[0], x)
    assert result.tags == [(offset, "mark")]


@both_types
@given(st.integers(1, 100), st.lists(st.integers(0, 40_000)))
def test_any_chunking_gives_the_same_bits(dtype, num_taps, cuts):
    x, taps = gaussian(40_000, dtype), gaussian(num_taps, dtype, 1)
    channel = adapteq.Channel(taps)
    pieces = [channel.process(piece) for piece in np.split(x, sorted(cuts))]
    assert np.concatenate(pieces).tobytes() == adapteq.Channel(taps).process(x).tobytes()


def test_new_taps_see_past_samples_until_reset():
    channel = adapteq.Channel([1])
    channel.process([1, 2, 3])
    channel.set_taps([0, 0, 1])
    assert channel.process([4, 5]).tolist() == [2, 3]
    channel.reset()
    assert channel.process([6, 7, 8]).tolist() == [0, 0, 6]


@pytest.mark.parametrize("taps", [[], [np.nan], [1, np.inf], [1j], np.ones(4097), "abc", [[1]]])
def test_bad_taps_are_refused_and_change_nothing(taps):
    with pytest.raises(ValueError, match="taps"):
        adapteq.fir_channel_ff(taps)
    block = adapteq.fir_channel_ff(adapteq.H2)
    with pytest.raises(ValueError, match="taps"):
        block.set_taps(taps)
    np.testing.assert_allclose(block.taps(), adapteq.H2)


@pytest.mark.parametrize("x", [[1j], [[1.0]], ["a"]])
def test_unfit_samples_are_refused(x):
    with pytest.raises(ValueError, match="x is"):
        adapteq.Channel().process(x)
