"""Symbols in noise with the bits that they carry, and measures of soft bits against those."""

from types import SimpleNamespace

import numpy as np
from gnuradio import adapteq
from scipy.special import logsumexp


def bits_of(indices, size):
    return (np.asarray(indices)[:, None] >> np.arange((size - 1).bit_length())[::-1] & 1).ravel()


def noisy(name, snr_db, count=40_000, seed=0, real=False, **noise):
    points = adapteq.constellation(name) if isinstance(name, str) else np.array(name)
    indices = np.random.default_rng(seed).integers(len(points), size=count)
    dtype, variance = np.float32 if real else np.complex64, 10 ** (-snr_db / 10)
    noise = {"impulse_rate": 0, "impulse_variance": 10, **noise}
    source = adapteq.NoiseSource(dtype, seed=seed, background_variance=variance, **noise)
    return SimpleNamespace(
        y=(points[indices] + source.generate(count)).astype(dtype),
        sent=points[indices],
        points=points,
        bits=bits_of(indices, len(points)),
        variance=variance,
    )


def demap(y, variance=None, starts=(), **link):
    return adapteq.Demapper(y.dtype, **link).process(y, variance, starts, flush=True)


def exact_soft_bits(case):
    shape = 1 if np.iscomplexobj(case.y) else 0.5
    logs = -shape * abs(case.y[:, None] - case.points) ** 2 / case.variance
    labels = bits_of(range(len(case.points)), len(case.points)).reshape(len(case.points), -1)
    ratios = [logsumexp(logs[:, b == 1], 1) - logsumexp(logs[:, b == 0], 1) for b in labels.T]
    return np.stack(ratios, axis=1).ravel()


def information(soft, bits):
    """What a decoder that trusts the soft bits can get from each, in bits."""
    return 1 - np.mean(np.logaddexp(0, -soft * (2.0 * bits - 1))) / np.log(2)


def wrong_over_claimed(soft, bits):
    """For each range of claimed error probability that promises enough errors to count."""
    claimed, wrong = 1 / (1 + np.exp(abs(soft.astype(float)))), (soft > 0) != bits
    ranges = np.digitize(claimed, [1e-3, 1e-2, 0.1, 0.3])
    promised, counted = (np.bincount(ranges, values, 5)[1:4] for values in (claimed, wrong))
    return (counted / np.maximum(promised, 1))[promised > 30]
