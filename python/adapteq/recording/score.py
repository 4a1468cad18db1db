"""Measure errors before and after equalizing, as the stream goes by."""

from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from .bursts import Bursts, Selection
from .symbols import MAX_TRAINING, SentSymbols

#: The error against decisions is taken from ever fewer symbols, down to one in this many.
_MAX_STRIDE = 1021
_PAYLOAD_IN_EXCERPT = 3000
#: The median comes from a histogram, which takes constant memory.
_LEVEL_STEP_DB = 0.1
_LEVELS_DB = np.arange(-120, 120, _LEVEL_STEP_DB)


class Tally:
    """Sums over a set of symbols; each pair is before and after."""

    def __init__(self) -> None:
        self.symbols = 0
        self.squared_error = np.zeros(2)
        self.errors: NDArray | None = None  #: None where the symbols are not known
        self._histograms = np.zeros((2, len(_LEVELS_DB)))

    def add(
        self, selection: Selection, sent: NDArray | None, points: NDArray, sampled_from: int = 0
    ) -> None:
        """Compare with the `sent` symbols, or with the nearest points if there are none."""
        if not (count := len(selection.after)):
            return
        estimates = np.stack([selection.before, selection.after])
        decided = metrics.decide(estimates, points)
        powers = np.abs(estimates - (decided if sent is None else sent)).astype(float) ** 2
        weight = (sampled_from or count) / count
        self.symbols += sampled_from or count
        self.squared_error += weight * powers.sum(axis=1)
        levels = np.clip(metrics.decibels(powers), _LEVELS_DB[0], _LEVELS_DB[-1])
        for histogram, bins in zip(
            self._histograms, np.rint((levels - _LEVELS_DB[0]) / _LEVEL_STEP_DB), strict=True
        ):
            histogram += weight * np.bincount(bins.astype(np.intp), minlength=len(histogram))
        if sent is not None:
            wrong = np.count_nonzero(decided != metrics.decide(sent, points), axis=1)
            self.errors = wrong if self.errors is None else self.errors + wrong

    def median_db(self, column: int) -> float | None:
        """Return the median squared error, or None if it is next to nothing."""
        index = np.searchsorted(np.cumsum(self._histograms[column]), self.symbols / 2)
        return round(float(_LEVELS_DB[index]), 1) if index else None


class Scorer:
    """Scores the second half of each training sequence, and the payload after it."""

    def __init__(self, sent: SentSymbols, bursts: Bursts, gives_decisions: bool) -> None:
        self._sent, self._bursts, self._gives_decisions = sent, bursts, gives_decisions
        self.training, self.payload = Tally(), Tally()
        self._warnings: list[str] = []
        self._has_symbols = sent.count > 0
        self._excerpts: list[Selection] = []
        self._excerpt_length = len(sent.training) + _PAYLOAD_IN_EXCERPT
        self._outputs = 0

    def update(self, num_outputs: int, is_last: bool) -> None:
        """Score the block that `bursts` has moved on to."""
        training, points, bursts = self._sent.training, self._sent.points, self._bursts
        settled = bursts.select(len(training) // 2, len(training))
        self.training.add(settled, training[settled.position], points)
        if self._has_symbols:
            self._score_known()
        elif not self._sent.count and not self._gives_decisions:
            stride = min(self._outputs // 4096 | 1, _MAX_STRIDE)
            sample = bursts.select(len(training), stride=stride)
            self.payload.add(sample, None, points, bursts.size(len(training)))
        if bursts.count:
            self._outputs += num_outputs
        if self._excerpt_length:
            part = bursts.select(0, self._excerpt_length, burst_limit=1)
            if len(part.after):
                self._excerpts.append(part)
            if is_last or (self._excerpts and num_outputs and not len(part.after)):
                self._excerpt_length = 0

    def warnings(self) -> list[str]:
        """Return what the user should know before trusting the output."""
        errors = self.training.errors
        chance = 1 - 1 / len(self._sent.points)
        if errors is not None and errors[1] >= chance / 2 * self.training.symbols:
            failure = (
                "the equalizer did not learn the training sequence; try --rule rmc or more taps"
            )
        elif self._has_lost_payload():
            failure = (
                "the training fits, but most of the payload is far from the points; give "
                "--burst-length if there are gaps, or try --track-clock and --constellation"
            )
        else:
            return self._warnings
        return [failure, *self._warnings]

    def _has_lost_payload(self) -> bool:
        """Tell whether the median error has risen to near that of values spread evenly."""
        trained, payload = self.training.median_db(1), self.payload.median_db(1)
        if trained is None or payload is None or self._gives_decisions:
            return False
        points = self._sent.points
        distances = np.abs(points[:, None] - points)
        half_spacing = distances[distances > 0].min() / 2
        even = half_spacing**2 * (2 / np.pi if points.imag.any() else 1 / 4)
        return bool(payload > max(metrics.decibels(even) - 3, trained + 6))

    def excerpt(self) -> Selection:
        """Return the first training sequence and the beginning of its payload."""
        parts = [vars(part).values() for part in self._excerpts]
        return Selection(*map(np.concatenate, zip(*parts, strict=True)))

    def _score_known(self) -> None:
        training, points, length = self._sent.training, self._sent.points, self._bursts.length
        chosen = self._bursts.select(0)
        if length is None:
            indices = chosen.index
        elif self._sent.count == length <= MAX_TRAINING:
            indices = chosen.position
        else:
            indices = chosen.burst * length + chosen.position
        sent, wanted = self._sent.take(indices)
        self._has_symbols = len(sent) == len(indices)

        position = chosen.position[: len(sent)]
        trained = np.flatnonzero(wanted & (position < len(training)))
        differing = trained[
            metrics.decide(sent[trained], points)
            != metrics.decide(training[position[trained]], points)
        ]
        if len(differing):
            wanted[differing[0] :] = self._has_symbols = False
            self._warnings.append(
                f"scoring stopped at start {chosen.burst[differing[0]] + 1}, where --symbols does "
                "not hold the training sequence; if it leaves out the gaps, give --burst-length"
            )
        scored = np.flatnonzero(wanted & (position >= len(training)))
        part = Selection(*(getattr(chosen, item.name)[scored] for item in fields(chosen)))
        self.payload.add(part, sent[scored], points)
