"""Finding the training sequence in a recording."""

import numpy as np
import pytest
from gnuradio.adapteq import _native, links
from gnuradio.adapteq.recording.pipeline import mark_training
from gnuradio.adapteq.recording.search import TrainingSearch
from hypothesis import given
from hypothesis import strategies as st


def find(samples, training, sps=1, block_size=2**19):
    search = TrainingSearch(training.astype(samples.dtype), sps)
    pieces = np.split(samples, range(block_size, len(samples), block_size))
    blocks = list(mark_training(pieces, search, len(training) * sps, 0, sps, samples.dtype))
    passed = [
        block.samples[block.begin - block.origin : block.end - block.origin] for block in blocks
    ]
    np.testing.assert_array_equal(np.concatenate(passed), samples)
    assert all(block.begin <= start < block.end for block in blocks for start in block.starts)
    return np.concatenate([block.starts for block in blocks]).tolist()


@pytest.mark.parametrize("level", [1e-6, -1, 1e6])
@pytest.mark.parametrize("length", [64, 127, 1000])
def test_real_sequence_is_found_among_impulses(simd_target, level, length):
    link = links.paper_link(20_000, seed=length, channel=links.H2, level=level)
    # The channel's strongest path is its second.
    assert find(link.samples, link.symbols[5000:][:length]) == [5001]


@pytest.mark.parametrize(
    "conditions",
    [
        {},
        {"impulse_rate": 0.03},
        {"max_offset": 2e-3},
        {"constellation": links.QAM16},
        {"constellation": [-1, 1]},
        {"constellation": [1, 1j, -1, -1j]},
    ],
)
def test_every_burst_is_found_and_nothing_else(simd_target, conditions):
    link = links.qpsk_bursts(10, seed=1, **conditions)
    np.testing.assert_allclose(find(link.samples, link.preamble, 2), link.starts, atol=1)


@given(st.integers(0, 1000), st.integers(20, 9000))
def test_starts_do_not_depend_on_the_block_size(seed, block_size):
    link = links.qpsk_bursts(3, seed, payload_length=200, gaps=(0, 300))
    assert find(link.samples, link.preamble, 2, block_size) == find(link.samples, link.preamble, 2)


@pytest.mark.parametrize("sps", [1, 3, 8])
def test_sequence_that_follows_itself_and_ends_the_recording(sps):
    training = links.paper_link(100).symbols
    samples = np.repeat(np.tile(training, 5), sps)
    assert find(samples, training, sps) == [sps // 2 + 100 * sps * n for n in range(5)]


def test_two_equal_paths_do_not_make_a_link_slip():
    rng = np.random.default_rng(0)
    frames = rng.choice([-1.0, 1.0], (40, 500))
    frames[:, :128] = frames[0, :128]
    samples = np.convolve(frames.ravel(), [1, 1]) + rng.normal(0, 0.1, frames.size + 1)
    assert np.diff(find(samples.astype(np.float32), frames[0, :128])).tolist() == [500] * 39


def test_tone_before_a_sync_word_is_placed_by_the_sync_word():
    symbols = links.paper_link(5000, constellation=[-1, 1]).symbols
    symbols[1000:1400] = np.tile([1, -1], 200)
    samples = np.convolve(symbols, links.H1).astype(np.float32)
    assert find(samples, symbols[1300:1432]) == [1301]


def test_frame_that_shares_only_its_first_half_is_no_start():
    symbols = links.paper_link(10_000).symbols
    symbols[6000:6500] = symbols[1000:1500]
    assert find(symbols, symbols[1000:2000]) == [1000]


def test_missing_samples_and_silence_do_not_hide_the_sequence():
    link = links.paper_link(5000)
    samples = np.concatenate([np.zeros(3000, np.float32), link.samples])
    samples[[10, 3010, 3050, 3090]] = np.nan, np.nan, np.inf, 1e30
    assert find(samples, link.symbols[:200]) == [3001]


@pytest.mark.parametrize("length", [64, 1000])
def test_absent_sequence_is_an_error(length):
    with pytest.raises(ValueError, match="not in the recording.*check --sps"):
        find(links.paper_link(200_000).samples, links.paper_link(length, seed=1).symbols)


def tone(cycles, length):
    return np.exp(2j * np.pi * cycles * np.arange(length))


def shaped(symbols, sps=4):
    pulses = np.kron(symbols, np.eye(sps)[0])
    return np.convolve(pulses, links.root_raised_cosine(sps), "same")


@pytest.mark.parametrize("block_size", [2**19, 1500])
@pytest.mark.parametrize("other", ["neighbour", "two neighbours", "tones", "dc", "impulses too"])
def test_sequence_is_found_beside_stronger_signals(other, block_size):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        sent = rng.choice(links.QPSK, 1500)
        samples = shaped(np.pad(sent, (700, 0)))
        count = len(samples)
        upper, lower = (
            shaped(rng.choice(links.QPSK, count // 4)) * tone(f, count) for f in (0.34, -0.34)
        )
        samples += {
            "neighbour": 10 * upper,
            "two neighbours": upper + lower,
            "tones": sum(size * tone(rng.uniform(-0.12, 0.12), count) for size in (2, 5)),
            "dc": 8 - 3j,
            "impulses too": 3 * lower + 30 * (rng.random(count) < 0.01),
        }[other]
        found = find(samples.astype(np.complex64), sent[:128], 4, block_size)
        np.testing.assert_allclose(found, [2800], atol=1)


@pytest.mark.parametrize("levels", [[0, 1], [0, 1, 2, 3], [-5, -4], [0, 1j]])
@pytest.mark.parametrize("lead", [0, 3000])
def test_unipolar_sequence_is_found_once(levels, lead):
    link = links.paper_link(4000, lead, constellation=levels, impulse_rate=0)
    assert find(np.pad(link.samples, (lead, 0)), link.symbols[:128]) == [lead + 1]


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [(np.conj, "--conjugate"), (np.flip, "mirror image"), (lambda s: s[::-1].conj(), "filter's")],
)
def test_failed_search_names_the_usual_mistakes(mistake, hint):
    link = links.qpsk_bursts(1, gaps=(3000, 3000))
    with pytest.raises(ValueError, match=hint):
        find(link.samples, mistake(link.preamble), 2, block_size=2000)


def test_sequence_too_short_to_tell_from_payload_is_refused():
    with pytest.raises(ValueError, match="--training-start"):
        TrainingSearch(links.paper_link(13).symbols, 1)


def test_correlator_refuses_offsets_beyond_the_samples():
    correlator = _native._sign_correlator_f(np.ones(40), 2)
    correlator.find_peaks(np.zeros(100), 22, True)
    with pytest.raises(ValueError, match="count is 23"):
        correlator.find_peaks(np.zeros(100), 23, True)
