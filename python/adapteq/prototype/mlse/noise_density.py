"""The density of the sequence detector's noise: a Student-t background and Gaussian impulses.

Costs are negative log-likelihoods in nats, and powers are relative to the signal's.
"""

from dataclasses import dataclass, replace
from math import inf, lgamma, log, log1p, pi

import numpy as np

FORBIDDEN = 1e20
LEAST_POWER = 1e-5


def rough_log(x: np.ndarray | float) -> np.ndarray:
    """Within 0.007 of log(x), from the exponent and the mantissa."""
    mantissa, exponent = np.frexp(x)
    f = 2 * mantissa - 1
    return log(2) * (exponent - 1 + f + 0.36 * f * (1 - f))


@dataclass(frozen=True)
class Density:
    """Costs as functions of a sample's power, for samples of `parts` real numbers."""

    parts: int
    background_power: float = 1
    freedom: float = inf
    impulse_rate: float = 0
    impulse_power: float = 1

    def background_cost(self, power: np.ndarray, exact: bool = False) -> np.ndarray:
        half = self.parts / 2
        if self.freedom == inf:
            return self._gaussian_cost(power, self.background_power)
        scale = self.freedom * self.background_power / self.parts
        offset = half * log(pi * scale) + lgamma(self.freedom / 2) - lgamma(self.freedom / 2 + half)
        stretch = 1 + power / scale
        return offset + (self.freedom / 2 + half) * (np.log if exact else rough_log)(stretch)

    def impulse_cost(self, power: np.ndarray) -> np.ndarray:
        return self._gaussian_cost(power, self.impulse_power)

    def _gaussian_cost(self, power: np.ndarray, variance: float) -> np.ndarray:
        return self.parts / 2 * (log(2 * pi * variance / self.parts) + power / variance)


def entry_costs(rate: float) -> list[float]:
    """The costs of a sample being background, and of its being an impulse."""
    return [-log1p(-rate), -log(rate) if rate > 0 else FORBIDDEN]


def fit_density(powers: np.ndarray, parts: int, with_impulses: bool) -> Density:
    """Expectation-maximisation on a histogram with two bins an octave."""
    powers = np.maximum(powers, LEAST_POWER / 16)
    mantissas, exponents = np.frexp(powers)
    bins = np.unique(2 * exponents + (mantissas >= 0.75), return_inverse=True)[1]
    counts, total = np.bincount(bins), len(powers)
    power = np.bincount(bins, powers) / counts

    background = max(1.5 * power[np.argmax(counts.cumsum() >= total / 2)], LEAST_POWER)
    density = Density(parts, background, inf, 0.02 * with_impulses, _prior_power(background))
    fits = []
    for freedom in (inf, 16, 8, 4, 2):
        density = replace(density, freedom=freedom)
        for _ in range(6):
            cost, density = _improve(density, counts, power)
        fits.append((cost, density))
    least_cost, best = min(fits, key=lambda fit: fit[0])

    # Allowing for tails that are not there would cost errors in Gaussian noise.
    variance = max(powers.mean(), LEAST_POWER)
    plain = Density(parts, variance, inf, 1 / (total**2 + 4), _prior_power(variance))
    return plain if with_impulses and plain.background_cost(powers).sum() < least_cost + 6 else best


def _prior_power(background_power: float) -> float:
    return max(1, 100 * background_power)


def _improve(density: Density, counts: np.ndarray, power: np.ndarray) -> tuple[float, Density]:
    """Return the cost under `density`, and a better density."""
    entry, total = entry_costs(density.impulse_rate), counts.sum()
    background = entry[0] + density.background_cost(power, exact=True)
    impulse = entry[1] + density.impulse_cost(power)
    hits = counts / (1 + np.exp(np.clip(impulse - background, -60, 60)))
    tails = density.parts / density.freedom
    weights = (counts - hits) * (1 + tails) / (1 + tails * power / density.background_power)
    variance = max(weights @ power / max(total - hits.sum(), 1), LEAST_POWER)
    better = replace(density, background_power=variance)
    if density.impulse_rate > 0:
        # Half an imagined impulse keeps the detector ready for the first real one.
        impulses = hits.sum() + 0.5
        impulse_power = (hits @ power + 0.5 * _prior_power(variance)) / impulses
        better = replace(
            better,
            impulse_rate=min(impulses / total, 0.4),
            impulse_power=max(impulse_power, 30 * variance),
        )
    return counts @ np.minimum(background, impulse), better
