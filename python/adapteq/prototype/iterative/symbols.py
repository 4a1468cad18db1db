"""What is believed of the window's symbols: expectation propagation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .window import CELL, PLACES, RUN, RUNS, slid

#: The variance of an estimate that says nothing.
UNKNOWN = 1e4


class Slot(NamedTuple):
    """What the frame says of one symbol, scaled to a mean of 0 and a power of 1."""

    state: int = 0
    starts: bool = False
    teaches: bool = False
    points: np.ndarray = np.zeros(0)
    """What it may be: one point if it is known, and none if it is idle."""
    spacing: float = 1
    """The least squared distance between points of the data."""


@dataclass
class Gaussians:
    mean: np.ndarray
    variance: np.ndarray


class SymbolBeliefs:
    """`estimates` come from the samples, and `priors` from the constellation.

    `regressors` are like the priors, but their errors are independent of the noise.
    """

    def __init__(self, number: type):
        self.half_parts = 1 if number is complex else 0.5
        self.estimates, self.priors, self.regressors = (
            Gaussians(np.zeros(PLACES, number), np.zeros(PLACES)) for _ in range(3)
        )
        self.doubts, self.inflation = np.zeros(PLACES), np.ones(RUNS)

    def load(self, slots: Sequence[Slot], first_new: int) -> None:
        self.slots = slots
        sizes = np.array([len(slot.points) for slot in slots])
        self.is_known, self.is_data = sizes == 1, sizes > 1
        self.spacings = np.array([slot.spacing for slot in slots])
        self.known = np.array([slot.points[0] if len(slot.points) == 1 else 0 for slot in slots])
        for p, slot in enumerate(slots[first_new:], first_new):
            mean, variance = (slot.points.mean(), slot.points.var()) if sizes[p] else (0, 1)
            self.priors.mean[p], self.priors.variance[p], self.doubts[p] = mean, variance, variance
            self.estimates.mean[p], self.estimates.variance[p] = 0, UNKNOWN
            self._teach(p, mean, variance)

    @property
    def is_seen_data(self) -> np.ndarray:
        return self.is_data & (self.estimates.variance < UNKNOWN)

    def advance(self, count: int) -> None:
        for beliefs in (self.estimates, self.priors, self.regressors):
            beliefs.mean, beliefs.variance = (
                slid(beliefs.mean, count),
                slid(beliefs.variance, count),
            )
        self.doubts = slid(self.doubts, count)

    def measure_excitation(self) -> None:
        """Regressors that repeat hide the response's shape; `probes` are small there."""
        means = self.regressors.mean
        starts = np.clip(np.arange(0, PLACES, CELL) - CELL // 2, 8, PLACES - RUN)
        near = starts[:, None] + np.arange(RUN)
        inner = np.array([(means[near] * means[near - d].conj()).sum(axis=1) for d in range(9)])
        energy = inner[0].real + self.regressors.variance[near].sum(axis=1) + 1e-9
        likeness = (abs(inner[1:] / energy) ** 2).max(axis=0)
        self.novelties = np.clip(2.5 - 3.5 * likeness, 0.05, 1).repeat(CELL)
        self.excitation = self.novelties * (inner[0].real / energy).repeat(CELL)
        self.probes, self.probe_powers = means * self.novelties, abs(means) ** 2 * self.novelties

    def update(self, r: int, damping: float) -> None:
        """Renew the beliefs about a run of places from their estimates."""
        run = np.arange(r * RUN, (r + 1) * RUN)
        data, known = run[self.is_data[run]], run[self.is_known[run]]
        if len(data) == 0:
            return
        z, noise = self.estimates.mean, self.estimates.variance

        # Estimates that lie further from the points than they claim are believed less.
        self.inflation[r] = 1
        for attempt in range(4):
            mean, doubt = np.array([self._weigh(p) for p in data]).T
            doubt = doubt.real
            ratio = np.sum((abs(z[data] - mean) ** 2 + doubt) / noise[data])
            ratio += np.sum(abs(z[known] - self.known[known]) ** 2 / noise[known])
            ratio = (ratio + RUN - len(data) - len(known)) / RUN
            if ratio < (1.55 if self.half_parts == 1 else 1.8) or attempt == 3:
                break
            self.inflation[r] *= ratio
            noise[run] = np.minimum(noise[run] * ratio, UNKNOWN)
        self.doubts[data] = doubt

        widest = np.array([self.slots[p].points.var() for p in data])

        def divided(share: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
            variance = np.minimum(noise[data] * share / (1 - share), widest)
            return mean + (mean - z[data]) * variance / noise[data], variance

        slopes = doubt / noise[data]
        fresh, variance = divided(np.minimum(slopes, 0.999))
        kept = np.where(slopes < 1e-3, 0, damping)
        self.priors.mean[data] = fresh + (self.priors.mean[data] - fresh) * kept
        self.priors.variance[data] = variance + (self.priors.variance[data] - variance) * kept

        # With the run's mean slope, the noise in an estimate cancels from its regressor.
        slope = min(slopes.mean(), 0.99)
        spreads = divided(min(slope + 1.5 * slopes.std() / np.sqrt(len(data)), 0.999))[1]
        for p, regressor, spread, most in zip(
            data, divided(slope)[0], spreads, widest, strict=True
        ):
            if spread < 0.8 * most:
                self._teach(p, regressor, spread)
            else:
                self._teach(p, self.slots[p].points.mean(), most)

    def _teach(self, p: int, mean: complex, variance: float) -> None:
        taught = (mean, variance) if self.slots[p].teaches else (0, 1)
        self.regressors.mean[p], self.regressors.variance[p] = taught

    def _weigh(self, p: int) -> tuple[complex, float]:
        """Return the mean and the variance of a symbol, given its estimate."""
        points = self.slots[p].points
        costs = abs(points - self.estimates.mean[p]) ** 2 / self.estimates.variance[p]
        chances = np.exp(self.half_parts * (costs.min() - costs))
        mean = chances @ points / chances.sum()
        return mean, chances @ abs(points - mean) ** 2 / chances.sum()
