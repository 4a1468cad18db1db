"""The multipath channel in NumPy."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.checks import MAX_SAMPLE, MAX_TAPS

#: The two channels of Kim and Kwon (2023).
H1 = (0.26, 0.93, 0.26)
H2 = (0.304, 0.903, 0.304)


class Channel:
    """``y[k] = sum(taps[i] * x[k - i])``, starting from rest. Missing samples count as 0."""

    def __init__(self, taps: ArrayLike = H1):
        self.taps = np.asarray(taps)
        self._past = np.zeros(MAX_TAPS)

    def process(self, x: ArrayLike) -> np.ndarray:
        """Take the next samples and return as many."""
        x = np.asarray(x)
        samples = np.append(self._past, np.where(np.abs(x) <= MAX_SAMPLE, x, 0))
        self._past = samples[-MAX_TAPS:]
        return np.convolve(samples, self.taps)[MAX_TAPS : len(samples)]
