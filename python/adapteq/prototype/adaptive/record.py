"""The recent stream, and what can be measured on it."""

from dataclasses import astuple, dataclass
from math import inf

import numpy as np

from ..core.checks import is_missing
from ..core.history import History
from ..dsp.gauge import Gauge
from ..dsp.robust_scale import input_level

#: Symbols between two steps of the control.
SHORTEST_BLOCK, SHORT_BLOCK, USUAL_BLOCK, LONGEST_BLOCK = 8, 16, 32, 128
MAX_POWER = 1e24
#: Least squares takes a sample above this many times the input power as zero.
BLANKING_RATIO = 6


@dataclass
class Evidence:
    """Counts and sums over the usable symbols. From `weight` on, large errors count less."""

    usable: float = 0
    above: float = 0
    misfit: float = 0
    error: float = 0
    power: float = 0
    weight: float = 0
    energy: float = 0
    scatter: float = 0
    lead: complex = 0
    drift: complex = 0

    def __add__(self, more: "Evidence") -> "Evidence":
        return Evidence(*(a + b for a, b in zip(astuple(self), astuple(more), strict=True)))

    @property
    def mean_misfit(self) -> float:
        return self.misfit / self.usable if self.usable else inf

    @property
    def turn_error(self) -> complex:
        """The turn lacks a factor of one plus this."""
        return self.lead / self.energy if self.energy > 0 else 0

    @property
    def explained(self) -> float:
        """The error energy that mending the turn would remove."""
        return (self.lead * np.conj(self.turn_error)).real


class Record:
    """Every equalizer computes turn * filter(samples). The control owns the turn."""

    judge: Gauge

    def __init__(self, number: type, sps: int, line: int, feedback: int, window: int):
        self.number, self.sps, self.line, self.window = number, sps, line, window
        self.reach, self.lag = line, 0  # of the samples that a symbol is made of
        self.position = self.samples_taken = self.judged_since = 0
        self.length = length = window + feedback + 3 * LONGEST_BLOCK
        self.samples = History(length * sps + line, number)
        self.powers = History(length * sps + line, float)  # infinite where missing
        self.turns, self.forward, self.outputs = (History(length, number) for _ in range(3))
        self.desired, self.errors, self.scrambler = (History(length, number) for _ in range(3))
        self.known = History(length, float)  # a known symbol's power, infinite if missing; data: -1
        self.usable = History(length, bool)
        self.reference = self.forward  # what a wrong turn shows against

    def push(self, sample: complex) -> None:
        n, missing = self.samples_taken, is_missing(sample)
        self.samples[n], self.powers[n] = (0, inf) if missing else (sample, abs(sample) ** 2)
        self.samples_taken += 1

    def latest(self, count: float) -> range:
        return range(self.position - int(count), self.position)

    def fresh(self, symbols: range) -> range:
        """The samples that came in for these symbols."""
        return range((symbols.start - 1) * self.sps + 1, (symbols.stop - 1) * self.sps + 1)

    def lines(self, symbols: range | np.ndarray, newest: int, count: int) -> np.ndarray:
        """For each symbol, the numbers of `count` samples, newest first."""
        return np.subtract.outer(np.array(symbols, int) * self.sps, newest + np.arange(count))

    def is_known(self, k: range | int) -> np.ndarray:
        return (self.known[k] >= 0) & (self.known[k] < inf)

    def phasor(self, angle: float | np.ndarray) -> np.ndarray:
        return np.exp(1j * angle) if self.number is complex else np.cos(angle)

    def subtract(self, samples: range, offset: complex) -> None:
        present = np.array(samples)[self.powers[samples] < inf]
        self.samples[present] -= offset
        self.powers[present] = abs(self.samples[present]) ** 2

    def screen(self, symbols: range, limit: float) -> None:
        peaks = self.powers[self.lines(symbols, self.lag, self.reach)].max(axis=1)
        self.usable[symbols] = (peaks <= limit) & (self.known[symbols] < inf)

    def measure(
        self, symbols: range, level: float, reach: float, scale: float, known_only: bool = False
    ) -> Evidence:
        k = np.array(symbols, int)[self.usable[symbols] & (self.known[symbols] >= known_only - 1)]
        errors, reference = self.errors[k], self.reference[k]
        powers = abs(errors) ** 2
        weights = np.where(powers < reach, 1 - powers / reach, 0) ** 2
        pulls = np.where(weights > 0, weights * errors, 0)
        return Evidence(
            len(k),
            np.count_nonzero(~(powers <= level)),
            self.judge.misfits(errors, self.desired[k], scale).sum(),
            np.fmin(powers, self.judge.radius**2).sum(),
            np.sum(abs(self.forward[k]) ** 2),
            weights.sum(),
            np.sum(np.where(weights > 0, weights * abs(reference) ** 2, 0)),
            np.sum(abs(pulls) ** 2),
            pulls @ reference.conj(),
            pulls @ self.turns[k].conj(),
        )

    def repeats(self, end: int) -> bool:
        """Whether the 32 symbols before `end` mostly repeat, with a period of at most 32."""
        offsets = self.desired[range(end - 64, end)] - self.judge.alphabet.points.mean()
        sides = (offsets * (0.95 - 0.31j)).real > 0.01 * self.judge.radius
        return any(np.sum(sides[32:] != sides[32 - lag : -lag]) <= 6 for lag in range(17, 33))

    def level(self, symbols: range, share: float = 0.75) -> float:
        powers = self.powers[self.fresh(symbols)]
        return input_level(powers[powers < inf], share)

    def level_for_fit(self, window: range) -> tuple[float, float]:
        """The input power, and that above which a sample is an impulse."""
        known = self.known[window][self.is_known(window)]
        if not known.sum():
            return 0, 0
        crest = max(known.max() / known.mean() / 2, 1)
        level = self.level(window, 1 - 0.25 / crest)
        at_end = self.level(self.latest(min(len(window), 32)))
        return level, BLANKING_RATIO * crest * (at_end if at_end > 2 * level else level)

    def clear_mean(self, window: range, variances: float) -> complex:
        """The mean of the samples without impulses, if its power is above that many variances."""
        fresh = self.fresh(window)
        x = self.samples[fresh][self.powers[fresh] <= BLANKING_RATIO * self.level(window)]
        return x.mean() if len(x) and abs(x.mean()) ** 2 > variances * x.var() else 0
