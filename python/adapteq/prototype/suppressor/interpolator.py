"""Interpolation with the autoregressive model."""

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up

from .spectrum_model import ORDER, SpectrumModel
from .window import WINDOW


class Interpolator:
    """The most probable values of some samples, given the others: a growing Cholesky solution."""

    def __init__(self, samples: np.ndarray, model: SpectrumModel):
        self._samples = samples
        self._precision = np.pad(model.precision, WINDOW)
        self.residual = np.convolve(samples, model.precision, "same")
        #: Trusting sample k no longer would change it by residual[k] / stiffness[k].
        self.stiffness = np.full(WINDOW, model.precision[ORDER].real)
        self._positions: list[int] = []
        self._columns = np.zeros((0, WINDOW))
        self._pivots: list[float] = []
        self._gains: list[complex] = []

    def distrust(self, k: int, trust: float) -> None:
        """Give sample k noise of 1 / `trust` times the signal's power."""
        pivot = np.sqrt(self.stiffness[k] + trust)
        column = self._precision[WINDOW + ORDER - k :][:WINDOW]
        column = (column - self._columns[:, k].conj() @ self._columns) / pivot
        gain = self.residual[k] / pivot
        self.residual = self.residual - gain * column
        self.stiffness = np.maximum(self.stiffness - abs(column) ** 2, 0)
        self._columns = np.vstack([self._columns, column])
        self._positions.append(k)
        self._pivots.append(pivot)
        self._gains.append(gain)

    def distrusted(self) -> np.ndarray:
        return np.isin(np.arange(WINDOW), self._positions)

    def solve(self) -> np.ndarray:
        """Return the samples with the distrusted ones interpolated."""
        repaired = self._samples.copy()
        if self._positions:
            factor = np.triu(self._columns[:, self._positions].conj(), 1) + np.diag(self._pivots)
            repaired[self._positions] -= scipy.linalg.solve_triangular(factor, self._gains)
        return repaired
