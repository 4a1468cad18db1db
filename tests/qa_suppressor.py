"""The suppressor as a stream: the prototype, chunking, tags and faulty input."""

import numpy as np
import pytest
from flowgraph import run_block
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics
from hypothesis import given
from hypothesis import strategies as st

both_types = pytest.mark.parametrize("dtype", [np.float32, np.complex64])


def received(dtype, count=6000, **noise):
    """Oversampled samples with impulses, and without."""
    link = links.qpsk_link(count // 2, matched=False, **noise)
    pair = link.samples, link.impulse_free
    return pair if dtype == np.complex64 else tuple(x.real.copy() for x in pair)


@both_types
@pytest.mark.parametrize("noise", [{}, {"impulse_rate": 0.001}, {"burst_length": 4}])
def test_kernel_follows_prototype(simd_target, dtype, noise):
    x, _ = received(dtype, **noise)
    x[3000:] *= 30
    x[[700, 701, 4500]] = np.nan, np.inf, 1e30
    y, marks = adapteq.Suppressor(dtype).process_marked(x)
    expected, expected_marks = adapteq.prototype.Suppressor(dtype).process_marked(x)
    assert marks.sum() > 3
    assert np.array_equal(marks, expected_marks)
    np.testing.assert_allclose(y, expected, rtol=1e-3, atol=5e-3, equal_nan=False)


@both_types
@given(st.lists(st.integers(0, 6000)))
def test_any_chunking_gives_the_same_bits(dtype, cuts):
    x, _ = received(dtype)
    suppressor = adapteq.Suppressor(dtype)
    whole = suppressor.process(x)
    suppressor.reset()
    pieces = [suppressor.process(piece) for piece in np.split(x, sorted(cuts))]
    assert np.concatenate(pieces).tobytes() == whole.tobytes()


@both_types
@given(st.integers(1, 700), st.lists(st.integers(0, 1600), unique=True, max_size=5))
def test_block_delays_samples_marks_and_tags_alike(dtype, chunk, offsets):
    x, _ = received(dtype, 2000)
    block = (
        adapteq.impulse_suppressor_ff() if dtype == np.float32 else adapteq.impulse_suppressor_cc()
    )
    tags = [(offset, "mark") for offset in sorted(offsets)]
    result = run_block(block, x, tags=tags, dtypes=[dtype, np.uint8], chunk=chunk)
    (y, marks), delay = result.outputs, block.delay()

    assert np.array_equal(y, adapteq.Suppressor(dtype).process(x))
    assert np.array_equal(marks, y != np.pad(x, (delay, 0))[:-delay])
    assert result.tags == [(offset + delay, key) for offset, key in tags]


@pytest.mark.parametrize("count", [0, 1, 319, 320, 321, 1000])
def test_whole_recording_loses_no_sample(count):
    x = np.cos(np.arange(count), dtype=np.float32)
    assert np.array_equal(adapteq.suppress(x), x)


@both_types
@pytest.mark.parametrize("level", [2.0**-30, 2.0**-10, 2.0**10, 2.0**30])
def test_level_does_not_matter(dtype, level):
    x, _ = received(dtype)
    np.testing.assert_allclose(adapteq.suppress(level * x) / level, adapteq.suppress(x), atol=1e-3)


@both_types
@pytest.mark.parametrize("fault", [np.nan, np.inf, -1e30, 1e11])
def test_one_faulty_sample_is_interpolated(dtype, fault):
    _, clean = received(dtype)
    x = clean.copy()
    x[3000] = fault
    y = adapteq.suppress(x)
    assert np.flatnonzero(y != clean).tolist() == [3000]
    assert abs(y[3000] - clean[3000]) < 0.3


@both_types
@pytest.mark.parametrize("fault", [np.nan, 1e30, 1e11, 1e-42, 0, 1])
@pytest.mark.parametrize("length", [100, 100_000])
def test_it_recovers_from_a_stretch_of_faults(dtype, fault, length):
    x, clean = received(dtype, 12_000)
    y = adapteq.suppress(np.concatenate([x[:3000], np.full(length, fault, dtype), x]))
    assert np.isfinite(y).all()
    assert metrics.mse_db(y[-10_000:], clean[-10_000:]) < metrics.mse_db(x, clean) - 20


@pytest.mark.parametrize("variance", [2, 20])
def test_the_spectrum_of_loud_noise_is_soon_forgotten(variance):
    x, clean = received(np.complex64)
    source = adapteq.NoiseSource(np.complex64, impulse_rate=0, background_variance=variance)
    after_noise = adapteq.suppress(np.concatenate([x, source.generate(20_000), x]))[-len(x) :]
    errors = [
        metrics.mse_db(y[1000:3000], clean[1000:3000]) for y in (after_noise, adapteq.suppress(x))
    ]
    assert errors[0] < errors[1] + 3


@both_types
@given(st.integers(0, 2**32 - 1), st.floats(0, 1))
def test_random_bits_give_finite_output(dtype, seed, share):
    rng = np.random.default_rng(seed)
    x, _ = received(dtype)
    garbage = np.frombuffer(rng.bytes(x.nbytes), dtype)
    assert np.isfinite(adapteq.suppress(np.where(rng.random(len(x)) < share, garbage, x))).all()


@pytest.mark.parametrize("x", [[1j], [[1.0]], ["a"]])
def test_unfit_samples_are_refused(x):
    with pytest.raises(ValueError, match="x is"):
        adapteq.Suppressor(np.float32).process(x)
