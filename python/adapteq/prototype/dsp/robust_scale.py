"""The size of errors, and the power of the input, without their impulses."""

import numpy as np

from ..core.checks import SILENCE_POWER


def quantile(values: np.ndarray, share: float) -> float:
    return float(np.sort(values)[int(share * len(values))])


def correntropy_weight(error_power: np.ndarray, kernel_size: float) -> np.ndarray:
    """The Gaussian kernel without its constant: 1 for no error, 0 for an impulse."""
    return np.exp(-error_power / (2 * kernel_size**2))


def input_level(powers: np.ndarray, share: float = 0.75) -> float:
    """The mean of sample powers, of which those above the share may be impulses."""
    mean = np.minimum(powers, 5 * quantile(powers, share)).mean() if len(powers) else 0
    return float(mean) if mean > SILENCE_POWER else 0.0


class RobustScale:
    """A running median of |error|^2."""

    def __init__(self, is_complex: bool, least: float, first: float):
        self._share, self._least, self.median = 0.693 if is_complex else 0.455, least, first

    @property
    def variance(self) -> float:
        return self.median / self._share

    @property
    def kernel_size(self) -> float:
        return 2.5 * self.median**0.5

    def set_variance(self, variance: float) -> None:
        self.median = np.clip(variance * self._share, self._least, 1e24)

    def observe(self, above: float, usable: float, count: int) -> None:
        imbalance = (2 * above - usable) / (3 * count)
        self.set_variance(self.variance * (1 + imbalance) / (1 - imbalance))
