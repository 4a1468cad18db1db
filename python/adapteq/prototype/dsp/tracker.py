"""Follows the carrier's phase, or the logarithm of the gain, from one reading a block."""

import numpy as np

#: For each model: the variance that the value and the slope gain in a symbol, and the slope's
#: deviation and the model's probability at the start.
WALK = np.array([1e-9, 3e-8, 5e-7, 6e-6, 5e-5, 4e-4, 3e-6, 3e-5])
SLOPE_WALK = np.array([0, 1e-15, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 1e-7])
FIRST_SLOPE = np.array([0, 2e-3, 3e-2, 1e-2, 1e-2, 1e-2, 1e-2, 1e-2])
PRIOR = np.array([0.35, 0.3, 0.2, 0.07, 0.04, 0.02, 0.015, 0.005])
CHANGE_RATE = 1e-6

Reading = tuple[float, float]
"""A block's mean of what the applied value lacked, and its variance."""


class Tracker:
    """Eight Kalman filters, averaged by how well they predict. The caller holds the value."""

    def __init__(self, agility: float):
        self._agility = agility
        self.restart(0)

    def restart(self, slope: float, variance: float = 1) -> None:
        self.slope, self._weight = slope, PRIOR.copy()
        self._value, self._slope = np.zeros(8), np.full(8, float(slope))
        self._variance, self._covariance = np.full(8, float(variance)), np.zeros(8)
        self._slope_variance = (self._agility * FIRST_SLOPE) ** 2

    def drift(self, symbols: float | np.ndarray) -> float:
        """The variance that the value will have gained after so many symbols."""
        return self._weight @ self._growth(symbols)

    def step(self, symbols: int, reading: Reading | None) -> float:
        """Pass a block, and return the change of the value over it."""
        centre = (symbols - 1) / 2 if reading else 0
        if reading:
            self._predict(centre)
            self._observe(reading[0] + self.slope * centre, reading[1], symbols)
        self._predict(symbols - centre)
        change = self._weight @ self._value / self._weight.sum()
        self._value = np.clip(self._value - change, -3, 3)
        return change

    def _growth(self, time: float | np.ndarray) -> np.ndarray:
        return time * (WALK + 2 * self._covariance + time * self._slope_variance)

    def _predict(self, symbols: float) -> None:
        time = np.where(self._variance < 100, symbols, 0)
        self._value += self._slope * symbols
        self._variance += self._growth(time)
        self._covariance += time * self._slope_variance
        self._slope_variance += time * SLOPE_WALK

    def _observe(self, reading: float, variance: float, symbols: int) -> None:
        surprise, total = reading - self._value, self._variance + variance
        self._value += self._variance / total * surprise
        self._slope += self._covariance / total * surprise
        self._slope_variance = np.maximum(self._slope_variance - self._covariance**2 / total, 0)
        self._covariance *= variance / total
        self._variance *= variance / total
        weight = self._weight * (1 + np.minimum(surprise**2 / total / 8, 1e4)) ** -4.5 / total**0.5
        weight /= weight.sum()
        # The link may change its ways, so a filter that has fallen behind starts from the others.
        revived = CHANGE_RATE * symbols * PRIOR
        self._weight, self.slope = weight + revived, np.clip(weight @ self._slope, -0.11, 0.11)
        for state in (self._value, self._slope):
            state += (weight @ state - state) * revived / self._weight
