"""Judges from a window's estimates which can be trusted, run by run."""

from typing import NamedTuple

import numpy as np

from .symbols import UNKNOWN, SymbolBeliefs
from .window import CELL, RUN, RUNS, slid, sums_over


class Tally(NamedTuple):
    data: float
    errors: float
    slopes: float
    known: float
    known_errors: float
    known_fit: float

    @property
    def is_even(self) -> bool:
        """Estimates that fall evenly among the points have slopes of 1, whatever they claim."""
        return self.slopes > 0.8 * self.data + 8

    @property
    def is_mostly_wrong(self) -> bool:
        return self.errors > 0.3 * self.data

    @property
    def is_usable(self) -> bool:
        return not self.is_even and self.errors + self.known_errors < 0.22 * (
            self.data + self.known
        )


class LockJudge:
    def __init__(self) -> None:
        self._anchored, self._was_clean, self._bad_hops = np.zeros(RUNS, bool), False, 0

    def advance(self, count: int) -> None:
        self._anchored = slid(self._anchored, count // RUN)

    def count(self, symbols: SymbolBeliefs, is_open: np.ndarray) -> None:
        z, variances = symbols.estimates.mean, symbols.estimates.variance
        data, known = (
            symbols.is_seen_data & is_open.repeat(RUN),
            symbols.is_known & (variances < UNKNOWN),
        )
        misses = abs(z - symbols.known) ** 2
        columns = (
            data,
            data * np.minimum(1.5 * symbols.doubts / symbols.spacings, 1),
            data * np.minimum(symbols.doubts / variances, 8),
            known,
            known * np.minimum(misses / symbols.spacings, 1),
            known / (1 + misses),
        )
        self._tallies = np.column_stack([sums_over(RUN, column) for column in columns])

    def between(self, first_run: int, end_run: int) -> Tally:
        return Tally(*self._tallies[max(first_run, 0) : end_run].sum(axis=0))

    def rule_on(self, r: int, uncertainty: float) -> tuple[bool, bool]:
        """Return whether the variances hold, and whether few decisions are wrong as well.

        Decisions cannot tell a channel from its rotations. So they need known symbols nearby, or an
        unbroken chain back to some.
        """
        own, around = self.between(r, r + 1), self.between(r - 4, r + 5)
        self._anchored[r] = own.known or (self._anchored[r - 1] and uncertainty < 0.25)
        # A link that was clean and is now mostly wrong may be noise that passes for symbols.
        self._was_clean |= around.errors + 1 < 0.05 * around.data
        has_collapsed = self._was_clean and around.is_mostly_wrong and own.errors > 0.1 * own.data
        is_followed = self._anchored[r] and not around.is_even and not has_collapsed
        is_trusted = self.between(r - 10, r + 11).known > 0 or is_followed
        return is_trusted, is_trusted and around.is_usable

    def is_lost(self, first_run: int) -> bool:
        """Once a hop: whether known symbols lie ahead, and would do better with a fresh start."""
        ahead = self.between(first_run, RUNS)
        is_bad = ahead.is_even or ahead.is_mostly_wrong
        self._bad_hops = self._bad_hops + 1 if is_bad else 0
        return ahead.known >= CELL and (ahead.known_fit < 0.3 * ahead.known or self._bad_hops >= 4)
