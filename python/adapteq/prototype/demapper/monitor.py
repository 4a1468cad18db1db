"""Whether the symbols still follow the model, another level, or no constellation at all."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

BATCH = 256
#: Fewer symbols than this are not judged.
FEWEST = 32
#: Known symbols agree if their mean phasor against what was sent is this long, and this near 0.
LEAST_AGREEMENT, MOST_TURN = 0.25, 0.6
#: The calm share may stray by the first amount in a batch. A change is the second beyond that,
#: added up over batches. A new burst starts with the third.
CALM_SLACK, CALM_CHANGE, NEW_BURST = 0.1, 0.45, 0.4
#: In deviations: a contrast below the first, and the second below the usual one, is a loss.
NO_CONTRAST, CONTRAST_DROP = 2.5, 4.5
#: The signal is back when contrasts beyond the first add up to the second.
CONTRAST_SLACK, CONTRAST_FOUND = 1.5, 3.0
#: The usual contrast is that of the first so many batches.
CONTRAST_BATCHES = 8


@dataclass(frozen=True)
class Fit:
    """How a batch fits at one gain."""

    count: int
    num_data: int
    calm: float  #: the share of errors below the background's variance
    contrast: float  #: in deviations: how much nearer the data lie to points than when jumbled


class Verdict(Enum):
    STEADY = 0
    CHANGED = 1
    LOST = 2


class Monitor:
    def __init__(self) -> None:
        self.restart()
        self.start()

    def restart(self) -> None:
        """The level was fitted anew."""
        self._usual: dict[Any, tuple[int, float, float]] = {}
        self._noisier = self._calmer = 0.0

    def start(self) -> None:
        """A burst begins."""
        self.is_contradicted = self._is_lost = self._after_data = False
        self._phasors, self._num_known, self._evidence = 0j, 0, 0.0
        self._noisier = self._calmer = NEW_BURST

    def hear(self, symbols: NDArray, known: NDArray) -> None:
        """Compare a batch's known symbols; a long run of them is judged whole."""
        products = symbols * known.conj()
        products = products[abs(products) > 0]
        if len(products):
            if self._after_data and self._num_known >= FEWEST:
                self._phasors, self._num_known = 0j, 0
            self._phasors += np.sum(products / abs(products))
            self._num_known += len(products)
            if self._num_known >= FEWEST:
                is_long = self._phasors.real >= LEAST_AGREEMENT * self._num_known
                self.is_contradicted = not is_long or abs(np.angle(self._phasors)) > MOST_TURN
                self._is_lost &= self.is_contradicted
        self._after_data = bool(np.isnan(known[-1]))

    def judge(self, fit: Fit, points: Any) -> Verdict:
        if fit.count < FEWEST:
            return Verdict.LOST if self._is_lost else Verdict.STEADY
        batches, calm, contrast = self._usual.get(points, (0, fit.calm, 0.0))
        surprise = (fit.calm - calm) * np.sqrt(fit.count / BATCH)
        # A run of zeros in on-off keying has no contrast, but is as calm as ever.
        self._is_lost &= surprise <= 0
        if self._is_lost:
            return Verdict.LOST
        least = min(NO_CONTRAST, contrast * np.sqrt(fit.num_data) - CONTRAST_DROP)
        if fit.contrast < least and surprise < -CALM_SLACK:
            self._is_lost, self._evidence = True, 0.0
            return Verdict.LOST
        self._calmer = max(self._calmer + surprise - CALM_SLACK, 0)
        self._noisier = max(self._noisier - surprise - CALM_SLACK, 0)
        if max(self._calmer, self._noisier) > CALM_CHANGE:
            return Verdict.CHANGED
        if fit.num_data >= FEWEST:
            calm += (fit.calm - calm) / (batches + 1)
            if batches < CONTRAST_BATCHES:
                contrast += (fit.contrast / np.sqrt(fit.num_data) - contrast) / (batches + 1)
            self._usual[points] = batches + 1, calm, contrast
        return Verdict.STEADY

    def is_found(self, contrast: float) -> bool:
        """While the signal is lost, take the contrast of a batch at its best gain."""
        self._evidence = max(self._evidence + contrast - CONTRAST_SLACK, 0)
        self._is_lost = self._evidence < CONTRAST_FOUND
        return not self._is_lost
