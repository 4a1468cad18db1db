import numpy as np
import pytest
from gnuradio import adapteq, blocks, gr
from gnuradio.adapteq.prototype.channel.noise import threefry
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

MODELS = ["bernoulli_gaussian", "middleton_a", "alpha_stable"]
both_types = pytest.mark.parametrize("dtype", [np.float32, np.complex64])


def noise(count=1_000_000, dtype=np.float32, **arguments):
    return adapteq.NoiseSource(dtype, **arguments).generate(count)


def test_threefry_gives_its_published_answers():
    assert threefry(0, np.zeros(1, np.uint64)).tolist() == [[0x6B200159, 0x99BA4EFE]]
    ones = 2**64 - 1
    assert threefry(ones, np.array([ones], np.uint64)).tolist() == [[0x1CB996FC, 0xBB002BE7]]


@both_types
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("burst_length", [1, 4])
def test_kernel_follows_prototype(simd_target, dtype, model, burst_length):
    arguments = {"model": model, "burst_length": burst_length, "seed": 2**63 + 5, "dtype": dtype}
    expected = adapteq.prototype.NoiseSource(**arguments).generate(5000)
    np.testing.assert_allclose(noise(5000, **arguments), expected, rtol=1e-3, atol=2e-5)


@both_types
def test_default_is_the_noise_of_the_paper(dtype):
    x = noise(dtype=dtype)
    assert np.mean(abs(x) ** 2) == pytest.approx(1.501, abs=0.075)
    assert np.mean(x.real[abs(x) > 1] > 0) == pytest.approx(0.5, abs=0.02)
    # A repeating pool would show as a peak at its length.
    correlation = abs(np.fft.ifft(abs(np.fft.fft(np.sign(x.real))) ** 2)) / len(x)
    assert correlation[1:].max() < 0.006


def test_background_is_gaussian_and_circular():
    x = noise(200_000, np.complex64, impulse_rate=0, background_variance=2)
    assert stats.kstest(x.view(np.float32), "norm").pvalue > 1e-3
    assert abs(np.mean(x**2)) < 0.03


@pytest.mark.parametrize(("rate", "length"), [(0.03, 3), (0.3, 10), (0.5, 1)])
def test_bursts_have_their_mean_length_and_keep_the_rate(rate, length):
    hit = noise(impulse_rate=rate, burst_length=length, background_variance=0) != 0
    assert hit.mean() == pytest.approx(rate, rel=0.05)
    onsets = np.sum(hit[1:] & ~hit[:-1])
    assert hit.sum() / onsets == pytest.approx(max(length, 1 / (1 - rate)), rel=0.04)


@pytest.mark.parametrize("rate", [0.1, 10])
def test_middleton_has_the_moments_of_a_poisson_mixture(rate):
    x = noise(model="middleton_a", impulse_rate=rate, impulse_variance=2, background_variance=0)
    assert np.mean(x != 0) == pytest.approx(1 - np.exp(-rate), rel=0.02)
    assert np.var(x) == pytest.approx(2 * rate, rel=0.03)
    assert stats.kurtosis(x) == pytest.approx(3 / rate, rel=0.1)


@pytest.mark.parametrize("alpha", [0.1, 0.7, 1, 1.5, 1.9999, 2])
def test_alpha_stable_has_its_characteristic_function(alpha):
    x = noise(200_000, model="alpha_stable", alpha=alpha, scale=2, background_variance=0)
    for t in (0.1, 0.5, 1):
        assert np.mean(np.cos(t * x)) == pytest.approx(np.exp(-((2 * t) ** alpha)), abs=0.007)


def test_seeds():
    first, second = adapteq.NoiseSource(seed=7), adapteq.NoiseSource(seed=np.int64(7))
    assert np.array_equal(first.generate(999), second.generate(999))
    first.reset()
    assert np.array_equal(first.generate(999), noise(999, seed=7.0))
    streams = [noise(10_000, seed=seed, impulse_rate=0) for seed in (0, 1, 2**32, 2**63)]
    assert abs(np.corrcoef(streams) - np.eye(4)).max() < 0.04


@both_types
@pytest.mark.parametrize("model", MODELS)
def test_no_variance_gives_zeros(dtype, model):
    assert not noise(
        999, dtype, model=model, impulse_variance=0, background_variance=0, scale=0
    ).any()


@both_types
@given(st.sampled_from(MODELS), st.sampled_from([1, 5]), st.lists(st.integers(0, 1500), min_size=1))
def test_any_chunking_gives_the_same_bits(dtype, model, burst_length, sizes):
    arguments = {"model": model, "burst_length": burst_length, "impulse_rate": 0.3}
    source = adapteq.NoiseSource(dtype, **arguments)
    pieces = np.concatenate([source.generate(size) for size in sizes])
    assert np.array_equal(pieces, noise(sum(sizes), dtype, **arguments))


@pytest.mark.parametrize(("suffix", "dtype"), [("f", np.float32), ("c", np.complex64)])
def test_block_gives_the_same_noise(suffix, dtype):
    source = getattr(adapteq, f"impulsive_noise_source_{suffix}")(seed=3)
    source.set_burst_length(2)
    source.set_max_noutput_items(37)
    sink, graph = getattr(blocks, f"vector_sink_{suffix}")(), gr.top_block()
    graph.connect(source, blocks.head(np.dtype(dtype).itemsize, 3000), sink)
    graph.run()
    assert np.array_equal(sink.data(), noise(3000, dtype, seed=3, burst_length=2))


def test_setter_ends_a_burst_at_the_next_sample():
    source = adapteq.NoiseSource(impulse_rate=0.99, burst_length=1e6, background_variance=0)
    assert source.generate(45).all()
    source.set_impulse_rate(0)
    assert not source.generate(1000).any()


@pytest.mark.parametrize(
    "name",
    ["impulse_rate", "impulse_variance", "background_variance", "burst_length", "alpha", "scale"],
)
@given(value=st.floats(max_value=-1e-9) | st.floats(min_value=1e21) | st.just(np.nan))
def test_bad_numbers_are_refused_and_change_nothing(name, value):
    with pytest.raises(ValueError, match=name):
        adapteq.impulsive_noise_source_f(**{name: value})
    source = adapteq.NoiseSource()
    with pytest.raises(ValueError, match=name):
        getattr(source, f"set_{name}")(value)
    assert np.array_equal(source.generate(100), noise(100))


@pytest.mark.parametrize(
    ("name", "value"),
    [("model", "pink"), *(("seed", s) for s in (-1, 2**64, 0.5, np.nan, "1", None))],
)
def test_bad_model_or_seed_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        adapteq.impulsive_noise_source_c(**{name: value})
