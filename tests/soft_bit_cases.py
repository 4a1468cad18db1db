"""Symbols in noise with the bits that they carry."""

from types import SimpleNamespace

import numpy as np
from gnuradio import adapteq
from gnuradio.adapteq.metrics import bits_of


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
    return adapteq.metrics.exact_soft_bits(case.y, case.points, case.variance)
