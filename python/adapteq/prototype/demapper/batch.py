"""Up to 256 symbols of a frame, and what they look like at one gain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..dsp.alphabet import Alphabet
from .monitor import Fit
from .noise_model import LARGEST_ERROR, NUM_CONTEXTS

#: The weights of the neighbours in a context.
NEIGHBOURS = np.array([1, 2, 4, 8, 0, 8, 4, 2, 1]) / 30
REACH = 4
#: Errors count by their logarithm beyond this many times the background, so that one impulse
#: does not pass for a burst, nor the swings of coloured Gaussian noise for either.
KNEE = 5
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def trimmed_mean(values: NDArray, limit: float) -> float:
    """Return the mean of those values that are at most `limit` times that mean."""
    values = values[~np.isnan(values)]
    mean = values.mean() if len(values) else 0.0
    for _ in range(4 if len(values) else 0):
        mean = values[values <= limit * mean].mean()
    return float(mean)


def _filtered(values: NDArray, weights: NDArray) -> NDArray:
    before, after = [values[:REACH].mean()] * REACH, [values[-REACH:].mean()] * REACH
    return np.convolve(np.concatenate([before, values, after]), weights, "valid")


@dataclass
class Batch:
    symbols: NDArray  #: descrambled; NaN if missing
    known: NDArray  #: NaN for data
    points: Alphabet

    def measure(self, gain: float) -> None:
        """Set `z`, its `errors`, and for each bit the distances `to_zero` and `to_one`."""
        self.z = self.symbols / gain
        distances = abs(self.z[:, None] - self.points.points) ** 2
        self.to_zero, self.to_one = (
            np.stack([distances[:, bit == value].min(axis=1) for bit in self.points.bits.T], axis=1)
            for value in (0, 1)
        )
        to_known = abs(self.z - self.known) ** 2
        self.errors = np.where(np.isnan(self.known), distances.min(axis=1), to_known)

    def fit(self, variance: float) -> Fit:
        # Jumbling leaves noise and a spinning constellation as they are.
        turns = np.exp(1j * GOLDEN_ANGLE * np.arange(len(self.z)))
        if np.iscomplexobj(self.z):
            jumbled = self.z * turns
        else:
            jumbled = self.z * turns.real + np.append(self.z[1:], np.nan) * turns.imag
        errors = np.min(abs(jumbled[:, None] - self.points.points) ** 2, axis=1)
        cap, is_data = self.points.min_distance**2 / 2, np.isnan(self.known)
        gains = (np.fmin(errors, cap) - np.fmin(self.errors, cap))[is_data]
        contrast = gains.sum() / np.sqrt(gains @ gains + 1e-6 * cap**2)
        return Fit(len(self.z), len(gains), float(np.mean(self.errors < variance)), contrast)

    def contexts(self, variance: float) -> NDArray:
        fraction, exponent = np.frexp(1 + np.fmin(self.errors / variance, LARGEST_ERROR) / KNEE)
        logarithm = exponent + 2 * fraction - 2  # straight between the powers of 2
        return np.minimum(2 * _filtered(logarithm, NEIGHBOURS), NUM_CONTEXTS - 1).astype(int)

    def is_faded(self) -> NDArray:
        """Return where the symbols around lie nearer to zero than to the points."""
        cap = self.points.power
        excess = np.nan_to_num(self.errors - abs(self.z) ** 2).clip(-cap, cap)
        return _filtered(excess, np.ones(2 * REACH + 1)) > 1e-3 * self.points.min_distance**2
