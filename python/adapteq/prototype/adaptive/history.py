"""The recent symbols of a stream, with what was seen and computed for each."""

from collections import deque
from dataclasses import dataclass
from math import inf

import numpy as np

from ..core.checks import is_missing
from .monitors import MAX_POWER, Statistics
from .settings import MAX_WINDOW, REHEARSAL, Settings


@dataclass
class Record:
    line: np.ndarray  # the delay line, newest sample first
    fresh_powers: np.ndarray  # of the samples since the last symbol; infinite if missing
    peak: float = 0  # the largest power in the line; infinite if it or the symbol is missing
    desired: complex = 0
    forward: complex = 0  # the part of the output that the carrier turns
    output: complex = 0
    error: complex = 0
    usable: float = 0  # its weight in learning


class History:
    """Symbol -1 is the latest, so a block is a range of negative numbers."""

    def __init__(self, settings: Settings):
        self._settings = settings
        self._type = complex if settings.is_complex else float
        self._samples: np.ndarray = np.zeros(settings.num_taps, self._type)
        self._powers = np.zeros(max(settings.num_taps, settings.sps))
        length = REHEARSAL + MAX_WINDOW + settings.num_feedback_taps
        self._records = deque((self._record() for _ in range(length)), length)

    def __getitem__(self, k: int) -> Record:
        return self._records[k]

    def push(self, sample: complex) -> None:
        missing = is_missing(sample)
        self._samples = np.append(0 if missing else sample, self._samples[:-1])
        self._powers = np.append(inf if missing else abs(sample) ** 2, self._powers[:-1])

    def add_symbol(self, known: complex) -> None:
        record = self._record()
        if is_missing(known):
            record.peak = inf
        else:
            record.desired = known
        self._records.append(record)

    def _record(self) -> Record:
        peak = self._powers[: self._settings.num_taps].max()
        return Record(self._samples, self._powers[: self._settings.sps], peak)

    def decisions(self, k: int) -> np.ndarray:
        """The feedback line of symbol k."""
        past = range(k - 1, k - 1 - self._settings.num_feedback_taps, -1)
        return np.array([self[j].desired for j in past], self._type)

    def forget_decisions(self) -> None:
        for record in self._records:
            record.desired = 0

    def column(self, name: str, block: range) -> np.ndarray:
        return np.array([getattr(self[k], name) for k in block])

    def quantile(self, name: str, count: int, share: float) -> float:
        """The power that this share of the latest values stay below."""
        powers = np.fmin(abs(self.column(name, range(-count, 0))) ** 2, MAX_POWER)
        return np.sort(powers)[int(share * count)]

    def measure(self, block: range, error_level: float) -> Statistics:
        errors, desired, forward = (
            abs(self.column(name, block)) ** 2 for name in ("error", "desired", "forward")
        )
        usable = self.column("usable", block) > 0
        return Statistics(
            usable.sum(),
            np.count_nonzero(errors[usable] > error_level),
            np.fmin(errors[usable], self._settings.alphabet.min_distance**2 / 4).sum(),
            forward[usable].sum(),
            np.count_nonzero(~(errors <= desired / 2)),
        )
