"""The detector's channel, of unit energy, and the zero-error-probability rule that follows it."""

import numpy as np

from ..dsp.robust_scale import correntropy_weight
from .noise_fit import BLOCK


class ChannelModel:
    """The taps rest on so many symbols. The first lies `lag` samples after its symbol."""

    def __init__(self, taps: np.ndarray, lag: int, symbols: float):
        self.taps, self.lag, self.step = taps, lag, BLOCK / symbols
        self._trend, self._blocks = np.zeros_like(taps), 0

    def leading_power(self) -> float:
        """The power of the first tap of the minimum-phase form."""
        response = np.polyval(self.taps, np.exp(2j * np.pi * (np.arange(32) + 0.5) / 32))
        return np.exp(np.mean(np.log(abs(response) ** 2 + 0.01)))

    def update(self, lines: np.ndarray, residuals: np.ndarray, kernel_size: float) -> None:
        """The step falls as 1/n, and rises while successive gradients agree."""
        if self.step < 1 / 40:  # a steady channel needs only one block in four
            self._blocks += 1
            if self._blocks % 4:
                return
        gradient = (residuals * correntropy_weight(abs(residuals) ** 2, kernel_size)) @ lines.conj()
        gradient -= np.vdot(self.taps, gradient) * self.taps  # gain and phase are the control's
        self.step = np.clip(self.step / (1 + self.step), 1 / 128, min(0.3, 0.8 / len(self.taps)))
        self.taps += self.step / BLOCK * gradient
        self.taps /= np.linalg.norm(self.taps)
        lengths = np.hypot(np.linalg.norm(gradient) * np.linalg.norm(self._trend), 1e-10)
        self.step *= 1 + 0.3 * np.vdot(self._trend, gradient).real / lengths
        self._trend += (gradient - self._trend) / 8
