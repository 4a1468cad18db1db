"""The estimators that several equalizers share."""

import numpy as np

from ..core.checks import SILENCE_POWER


def correntropy_weight(error_power: np.ndarray | float, kernel_size: float) -> np.ndarray:
    """The Gaussian kernel without its constant: 1 for no error, 0 for an impulse."""
    return np.exp(-error_power / (2 * kernel_size**2))


class InputLevel:
    """The power of the input without its impulses, followed block by block."""

    def __init__(self) -> None:
        self.power = 0.0

    @property
    def ceiling(self) -> float:
        return 5 * self.power

    def clipped_mean(self, powers: np.ndarray) -> float:
        return float(np.minimum(powers, self.ceiling).mean())

    def restart(self, powers: np.ndarray) -> None:
        self.power = np.sort(powers)[len(powers) * 3 // 4]
        mean = self.clipped_mean(powers)
        self.power = mean if mean > SILENCE_POWER else 0.0

    def observe(self, clipped_mean: float) -> None:
        self.power += (clipped_mean - self.power) / 8


class CarrierLoop:
    """A second-order loop whose gains start as those of a straight-line fit to the phase."""

    def __init__(self) -> None:
        self.frequency = 0.0
        self._blocks = 2.0
        self._settled_blocks = 10.0

    def shift_frequency(self, change: float) -> None:
        self.frequency = np.clip(self.frequency + change, -0.1, 0.1)

    def widen(self) -> None:
        """Raise the gains again, for a loop that has fallen behind."""
        self._blocks = min(self._blocks, 3)

    def suit_noise(self, error_share: float) -> None:
        """Slow the loop for noisy decisions: median |error|^2 over the squared decision radius."""
        self._settled_blocks = np.clip(100 * error_share, 10, 64)

    def correct(self, phase_error: float, symbols: int, trust: float = 1) -> float:
        """Return the phase to add, beyond `frequency * symbols` as it was before the call."""
        self._blocks = blocks = min(self._blocks + trust, self._settled_blocks)
        fit = trust / (blocks * (blocks + 1))
        self.shift_frequency(6 * fit * phase_error / symbols)
        return 2 * (2 * blocks - 1) * fit * phase_error


class RecursiveLeastSquares:
    """The gain of weighted, exponentially forgetting least squares for y = w @ x.

    `prior` is the variance of a tap over that of the noise, and its ceiling.
    """

    def __init__(self, size: int, prior: float):
        self.prior = prior
        self.inverse: np.ndarray = prior * np.eye(size)
        self._updates = 0

    def update(self, regressor: np.ndarray, weight: float, forgetting: float) -> np.ndarray:
        """Return the gain: the taps then move by gain * error."""
        self._updates += 1
        if self._updates % 64 == 0:
            self._restore_symmetry_and_ceiling()
        direction = self.inverse @ regressor.conj()
        gain = direction * weight / (forgetting + weight * (regressor @ direction).real)
        self.inverse = (self.inverse - np.outer(gain, direction.conj())) / forgetting
        return gain

    def _restore_symmetry_and_ceiling(self) -> None:
        self.inverse = (self.inverse + self.inverse.conj().T) / 2
        for i in range(len(self.inverse)):
            column = self.inverse[:, i].copy()
            if column[i].real > 2 * self.prior:
                self.inverse -= np.outer(column, column.conj()) / (self.prior + column[i].real)
