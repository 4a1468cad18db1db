"""Arguments at their limits on hostile input: finite output, however the stream is cut."""

import itertools

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import links
from hypothesis import given, reject
from hypothesis import strategies as st

DTYPES = (np.float32, np.complex64)
SEEDS = st.integers(0, 2**32)
BAD_VALUES = (np.nan, np.inf, -np.inf, 3e38, 1e30, 1e11, 1e-20, 1e-40, 0, 1)
SCALES = (1e-30, 1e-12, 1e-4, 1e4, 1e11, 1e18)

#: The values to draw for each argument; it may also be left at its default.
LINEAR = {
    "num_taps": (1, 2, 7, 16, 17, 65, 4096),
    "sps": (2, 3, 64),
    "delay": (0, 1, 100, 1500, 8192),
    "num_feedback_taps": (1, 9, 40, 4096),
    "step_size": (0, 1e-30, 0.02, 0.2, 1e12),
    "tracking_step_size": (0, 0.2, 1e12),
    "track_carrier": (False, True),
}
KERNEL = {"kernel_size": (1e-6, 0.8, 1e6)}
WINDOWED = LINEAR | KERNEL | {"window": (3, 17, 64)}
LIMITS = {
    "lms": LINEAR,
    "smzep": WINDOWED,
    "smee": WINDOWED,
    "rmc": LINEAR | KERNEL | {"num_taps": (1, 2, 7, 17, 65), "num_feedback_taps": (1, 9, 40)},
    "mlse": {"channel_length": (1, 2, 5, 8, 16), "max_states": (16, 64, 4096)},
    "neural": {
        "num_taps": (1, 2, 17, 512),
        "hidden_units": (1, 7, 33, 256),
        "sps": (2, 64),
        "delay": (0, 1024),
        "loss_order": (2, 8),
        "step_size": (1e-30, 1),
    },
}


def hostile(signal, rng):
    """Spoil some stretches, and some single samples."""
    spoilt = signal.copy()
    with np.errstate(all="ignore"):
        for _ in range(rng.integers(6)):
            stretch = spoilt[rng.integers(len(spoilt)) :][: int(len(spoilt) ** rng.random())]
            parts, kind = stretch.view(np.float32), rng.integers(4)
            if kind == 0:
                stretch[:] = rng.choice(BAD_VALUES)
            elif kind == 1:
                parts[:: rng.integers(2, 50)] = rng.choice(BAD_VALUES)
            elif kind == 2:
                parts *= np.float32(rng.choice(SCALES))
            else:
                parts.view(np.uint32)[:] = rng.integers(1 << 32, size=len(parts))
    return spoilt


def pieces(length, rng):
    """Cut anywhere, with empty and one-sample pieces among them."""
    cuts = rng.integers(length, size=6)
    edges = sorted([0, *cuts, *cuts[:2], *(cuts[2:] + 1), length])
    return [slice(*ends) for ends in itertools.pairwise(edges)]


def draw_constellation(dtype, rng):
    choices = [[-1, 1], links.PAM4, [0, 1], 1e-6 * links.PAM4, 1e6 * links.PAM4, np.arange(256)]
    if dtype == np.complex64:
        choices += [links.QPSK, links.QAM16, np.exp(2j * np.pi * np.arange(8) / 8)]
    return np.asarray(choices[rng.integers(len(choices))], dtype)


def check_equalizer(rule, dtype, seed):
    rng = np.random.default_rng(seed)
    arguments = {
        name: values[rng.integers(len(values))]
        for name, values in LIMITS[rule].items()
        if rng.random() < 0.4
    }
    sps, points = arguments.get("sps", 1), draw_constellation(dtype, rng)
    symbols = rng.choice(points, 2500)
    samples = hostile(np.convolve(np.repeat(symbols, sps), links.H1, "same").astype(dtype), rng)
    reference = hostile(symbols, rng) if sps == 1 and rng.random() < 0.25 else None
    starts = np.array([0, *rng.integers(len(samples), size=rng.choice([0, 2, 200]))])
    arguments |= {
        "constellation": points,
        "training_sequence": symbols[: rng.choice([0, 1, 2, 64, 1000])],
        "training_start_tag": "training",
        "adapt_after_training": rng.random() < 0.8,
    }
    try:
        whole, cut = (adapteq.Equalizer(rule, dtype, **arguments) for _ in range(2))
    except ValueError:
        return False
    is_long = 4096 in (arguments.get("num_taps"), arguments.get("num_feedback_taps"))
    names = [name for name in whole.output_names() if name != "taps" or not is_long]

    expected = whole.process_all(samples, reference, starts.tolist(), names)
    parts = [
        cut.process_all(
            samples[piece],
            None if reference is None else reference[piece],
            (starts[(piece.start <= starts) & (starts < piece.stop)] - piece.start).tolist(),
            names,
        )
        for piece in pieces(len(samples), rng)
    ]
    for name, values in expected.items():
        assert np.isfinite(values).all(), f"{name} is not finite"
        joined = np.concatenate([part[name] for part in parts])
        assert np.array_equal(joined, values), f"{name} depends on the cuts"
    return True


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("rule", LIMITS)
@given(seed=SEEDS)
def test_equalizers(rule, dtype, seed):
    if not check_equalizer(rule, dtype, seed):
        reject()


@pytest.mark.parametrize("dtype", DTYPES)
@given(seed=SEEDS, num_taps=st.sampled_from([None, 1, 17, 4096]), level=st.sampled_from(SCALES))
def test_suppressor_and_channel(dtype, seed, num_taps, level):
    rng = np.random.default_rng(seed)
    signal = links.qpsk_link(3000, seed, matched=False).samples
    samples = hostile(np.ascontiguousarray(signal if dtype == np.complex64 else signal.real), rng)
    if num_taps:
        taps = min(level, 1e6) * rng.normal(size=num_taps)
        whole, cut = (adapteq.Channel(taps, dtype) for _ in range(2))
    else:
        whole, cut = (adapteq.Suppressor(dtype) for _ in range(2))
    expected = whole.process(samples)
    assert np.isfinite(expected).all()
    parts = [cut.process(samples[piece]) for piece in pieces(len(samples), rng)]
    np.testing.assert_array_equal(np.concatenate(parts), expected)
