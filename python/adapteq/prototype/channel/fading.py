"""Watterson's fading channel in NumPy."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.checks import MAX_SAMPLE
from .noise import NoiseSource

KNOTS_PER_PERIOD = 32
SINC_REACH = 8


def fade(
    x: ArrayLike,
    sample_rate: float,
    delays: Sequence[float] = (0, 2e-3),
    gains_db: Sequence[float] = (0, 0),
    doppler_spread: float = 1,
    seed: int = 0,
) -> np.ndarray:
    """Return what `fading_channel_cc` makes of a whole stream."""
    x = np.where(np.abs(x) <= MAX_SAMPLE, x, 0)
    lags = np.array(delays) * sample_rate
    is_whole = abs(lags - lags.round()) < 1e-6
    lags += max([0, *(SINC_REACH - 1 - lags[~is_whole].astype(int))])
    powers = 10 ** (np.array(gains_db) / 10)

    # White noise through a Gaussian filter gives the gains at the knots.
    knots = np.arange(len(x)) * KNOTS_PER_PERIOD * doppler_spread / sample_rate
    shape = np.exp(-((np.pi * np.linspace(-1, 1, 2 * KNOTS_PER_PERIOD + 1)) ** 2))
    count = int(knots[-1]) + len(shape) + 1
    source = NoiseSource(0, 0, 1, seed, dtype=np.complex64)
    white = source.generate(count * len(lags)).reshape(count, -1).T

    y = np.zeros(len(x), complex)
    for lag, whole, power, noise in zip(lags, is_whole, powers / powers.sum(), white, strict=True):
        gains = np.convolve(noise, shape / np.linalg.norm(shape), "valid")
        away = np.arange(int(lag) + SINC_REACH + 1) - (round(lag) if whole else lag)
        edge = np.pi * np.clip(away / SINC_REACH, -1, 1)
        taps = np.sinc(away) * (0.42 + 0.5 * np.cos(edge) + 0.08 * np.cos(2 * edge))
        delayed = np.convolve(x, taps)[: len(x)]
        y += np.sqrt(power) * np.interp(knots, np.arange(len(gains)), gains) * delayed
    return y
