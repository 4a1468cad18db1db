"""The carrier at which the known symbols correlate best, at any lag."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .carrier import Carrier
from .scene import Scene
from .sensor import Sensor
from .window import CELL, LAGS

MOST, TYPICAL = 2 * np.pi / 64, 2 * np.pi / 400


def find_carrier(
    sensors: Sequence[Sensor], shared: Scene, first: int, end: int, until: int
) -> Carrier:
    step = np.pi / 2 / max(end - first, 4 * CELL)
    half = np.ceil(MOST / step - 1e-9)
    frequencies = step * np.arange(-half, half + 1)
    scores = -2 * np.log1p((frequencies / TYPICAL) ** 2)
    turns = np.exp(-1j * np.outer(frequencies, np.arange(0, until, CELL)))
    symbols = sliding_window_view(shared.symbols.regressors.mean, LAGS)[:until]
    for sensor in sensors:
        for weights, samples in zip(
            sensor.weights[:until].T, sensor.samples[:until].T, strict=True
        ):
            products = (weights * samples)[:, None] * symbols.conj()
            totals = turns @ products.reshape(-1, CELL, LAGS).sum(axis=1)
            strengths = abs(totals) ** 2 / (1e-6 + weights @ abs(symbols) ** 2)
            scores += np.maximum(strengths - 5, 0).sum(axis=1)
    return Carrier(
        True, frequencies[scores.argmax()], min(step, TYPICAL / 2) ** 2, (first + end) // 2
    )
