"""The impulsive noise source in NumPy.

Every model is a Gaussian whose variance is random: ``x = sqrt(background + extra) * g``.
Random numbers are a function of the seed and the sample's index alone, so the noise does not
depend on how the stream is cut, and the background does not depend on the impulses.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike, NDArray

# Independent sequences of random words under one seed.
_GAUSSIAN, _LEVEL, _ANGLE, _HOLD = range(4)
_MAX_OVERLAPPING_IMPULSES = 40
_MAX_LOG_VARIANCE = 80.0


def threefry(key: int, counters: NDArray[np.uint64]) -> NDArray[np.uint32]:
    """Return two random words for each counter: Threefry-2x32 with 20 rounds."""
    low, high = key & 0xFFFFFFFF, key >> 32
    keys = [low, high, low ^ high ^ 0x1BD11BDA]
    a = counters.astype(np.uint32) + np.uint32(low)
    b = (counters >> np.uint64(32)).astype(np.uint32) + np.uint32(high)
    for group in range(1, 6):
        for bits in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            a += b
            b = (b << np.uint32(bits) | b >> np.uint32(32 - bits)) ^ a
        a += np.uint32(keys[group % 3])
        b += np.uint32((keys[(group + 1) % 3] + group) & 0xFFFFFFFF)
    return np.stack([a, b], axis=-1)


@dataclass
class NoiseSource:
    """A stream of impulsive noise; the arguments are those of ``impulsive_noise_source_f``."""

    impulse_rate: float = 0.03
    impulse_variance: float = 50.0
    background_variance: float = 0.001
    seed: int = 0
    burst_length: float = 1.0
    model: str = "bernoulli_gaussian"
    alpha: float = 1.5
    scale: float = 0.1
    dtype: DTypeLike = np.float32
    _position: int = field(default=0, init=False)
    _held_variance: float = field(default=0.0, init=False)

    def generate(self, count: int) -> NDArray:
        """Return the next `count` samples, in double precision."""
        indices = self._position + np.arange(count, dtype=np.uint64)
        extra = self._hold(self._extra_variance(indices), indices)
        self._position += count
        return np.sqrt(self.background_variance + extra) * self._gaussian(indices)

    def _uniform(self, sequence: int, indices: NDArray) -> NDArray:
        """Return the sequence's numbers in (0, 1], on the kernel's float32 grid."""
        words = threefry(self.seed, indices // np.uint64(2) + np.uint64(sequence << 62))
        word = np.where(indices % np.uint64(2), words[:, 1], words[:, 0])
        return (word >> 1 | 1).astype(np.float32).astype(np.float64) / 2**31

    def _gaussian(self, indices: NDArray) -> NDArray:
        """Box-Muller: a pair of numbers gives one complex sample or two real ones."""
        is_complex = np.issubdtype(self.dtype, np.complexfloating)
        pairs = indices if is_complex else indices // 2
        radius = np.sqrt(-np.log(self._uniform(_GAUSSIAN, 2 * pairs)))
        point = radius * np.exp(2j * np.pi * self._uniform(_GAUSSIAN, 2 * pairs + 1))
        return point if is_complex else np.sqrt(2) * np.where(indices % 2, point.imag, point.real)

    def _extra_variance(self, indices: NDArray) -> NDArray:
        level = self._uniform(_LEVEL, indices)
        if self.model == "alpha_stable":
            return self._stable_variance(level, self._uniform(_ANGLE, indices))
        impulses = np.searchsorted(-self._count_tail(), -level, side="right")
        return self.impulse_variance * impulses

    def _count_tail(self) -> NDArray:
        """Return the probability that a sample has more than 0, 1, 2, ... impulses."""
        rate = self.impulse_rate
        if self.model == "bernoulli_gaussian":
            return np.array([rate])
        counts = range(1, _MAX_OVERLAPPING_IMPULSES + 1)
        poisson = [math.exp(-rate) * rate**count / math.factorial(count) for count in counts]
        return np.cumsum(poisson[::-1])[::-1]

    def _stable_variance(self, level: NDArray, angle: NDArray) -> NDArray:
        """Kanter's positive (alpha/2)-stable variable, which makes the Gaussian alpha-stable."""
        if self.alpha > 2 - 1e-6 or self.scale == 0:
            return np.full(len(level), 2 * self.scale**2)
        a = self.alpha / 2
        below_one = 1 - 2.0**-24
        exponential = -np.log(np.minimum(level, below_one))
        angle = np.pi * (1 - np.minimum(angle, below_one))
        log_variance = (
            np.log(2 * self.scale**2 * np.sin(a * angle))
            - np.log(np.sin(angle)) / a
            + (1 - a) / a * np.log(np.sin((1 - a) * angle) / exponential)
        )
        return np.exp(np.minimum(log_variance, _MAX_LOG_VARIANCE))

    def _hold(self, fresh: NDArray, indices: NDArray) -> NDArray:
        """Make bursts: keep the last variance so often that hits last `burst_length` samples."""
        hit = 0.0 if self.model == "alpha_stable" else self._count_tail()[0]
        hold_probability = 1 - 1 / max(1.0, self.burst_length * (1 - hit))
        held = (self._uniform(_HOLD, indices) <= hold_probability) & (indices > 0)
        source = np.maximum.accumulate(np.where(held, 0, 1 + np.arange(len(fresh))))
        variance = np.append(self._held_variance, fresh)[np.append(0, source)]
        self._held_variance = variance[-1]
        return variance[1:]
