"""The gain of weighted, exponentially forgetting least squares for y = w @ x."""

import numpy as np


class RecursiveLeastSquares:
    """`first` is the first inverse correlation, and `ceiling` its limit."""

    def __init__(self, size: int, first: float, ceiling: float):
        self._inverse: np.ndarray = first * np.eye(size)
        self._ceiling, self._updates = ceiling, 0

    def update(self, regressor: np.ndarray, weight: float, forgetting: float) -> np.ndarray:
        """Return the gain: the taps then move by gain * error."""
        self._updates += 1
        if self._updates % 64 == 0:
            self._restore_symmetry_and_ceiling()
        direction = self._inverse @ regressor.conj()
        gain = direction * weight / (forgetting + weight * (regressor @ direction).real)
        self._inverse = (self._inverse - np.outer(gain, direction.conj())) / forgetting
        return gain

    def _restore_symmetry_and_ceiling(self) -> None:
        self._inverse = (self._inverse + self._inverse.conj().T) / 2
        for i in range(len(self._inverse)):
            column = self._inverse[:, i].copy()
            if column[i].real > 2 * self._ceiling:
                self._inverse -= np.outer(column, column.conj()) / (self._ceiling + column[i].real)
