"""Say where training starts in a stream of samples: as the user says, or by a search."""

import numpy as np
from numpy.typing import NDArray

from . import interference
from .matcher import REACH, Matcher

#: A sequence is unipolar if its mean has more than this share of its power.
_UNIPOLAR = 0.25


class GivenStarts:
    """Starts that the user knows."""

    def __init__(self, starts: list[int], sps: int) -> None:
        #: The samples that `locate` wants on either side of a sequence.
        self.margin = REACH * sps
        self._starts = np.unique(np.array(starts, np.int64))

    def locate(
        self, samples: NDArray, origin: int, begin: int, end: int, total: int | None
    ) -> tuple[NDArray, int]:
        """Return the starts from `begin` on, and the index before which there are no others.

        Indices count from the stream's start, and ``samples[0]`` has index `origin`. The samples
        hold a whole sequence after every index before `end`, with `margin` to spare. `total` is
        the length of the stream, once it has ended.
        """
        if total is not None and self._starts[-1] >= end:
            raise ValueError(self.explain_absence())
        return self._starts[(begin <= self._starts) & (self._starts < end)], end

    def explain_absence(self) -> str:
        """Say why no start was found."""
        return (
            f"the recording ends before the training that starts at sample {self._starts[-1]} does"
        )


class TrainingSearch:
    """Finds every occurrence of a sequence, at any level and phase and beside other signals."""

    def __init__(self, training: NDArray, sps: int, min_match: float | None = None) -> None:
        if np.all(training == training[0]):
            raise ValueError(
                "the training symbols are all the same, so nothing marks their start; "
                "give it with --training-start"
            )
        # The mean of an on-off sequence matches anywhere, so only the rest is searched for.
        self._is_unipolar = abs(training.mean()) ** 2 > _UNIPOLAR * np.mean(abs(training) ** 2)
        self._sequence = training - training.mean() if self._is_unipolar else training
        self._sps, self._min_match = sps, min_match
        self._matcher = Matcher(self._sequence, sps, min_match)
        self.margin = (REACH + interference.FILTER_LENGTH // 2) * sps
        self._has_found = False
        self._mirrors: dict[str, Matcher] = {}
        self._hint = ""

    def locate(
        self, samples: NDArray, origin: int, begin: int, end: int, total: int | None
    ) -> tuple[NDArray, int]:
        """See `GivenStarts`."""
        received = slice(max(-origin, 0), None if total is None else total - origin)
        # Interference may take half of the power that a match can leave unexplained.
        share = (1 - self._matcher.min_match) / 2
        clean = interference.cleaned(samples[received], self._sps, share, self._is_unipolar)
        views = [] if self._is_unipolar and clean is not None else [samples]
        if clean is not None:
            views.append(np.zeros_like(samples))
            views[-1][received] = clean
        stretch = (views, origin, begin, end, total is not None)
        starts, settled = self._matcher.scan(*stretch)
        self._has_found |= len(starts) > 0
        if not self._has_found and not self._hint:
            self._mirrors = self._mirrors or self._make_mirrors()
            hints = (hint for hint, one in self._mirrors.items() if len(one.scan(*stretch)[0]))
            self._hint = next(hints, "")
        return starts, settled

    def explain_absence(self) -> str:
        """See `GivenStarts`."""
        absent = "the training sequence is not in the recording"
        if self._hint:
            return f"{absent}, but {self._hint}"
        best, needed = self._matcher.best_refused, self._matcher.min_match
        if best:
            absent += f" (best match {best:.2f}; it needs {needed:.2f} throughout)"
        return f"{absent}; check --sps and --format, or give --training-start"

    def _make_mirrors(self) -> dict[str, Matcher]:
        """Return the usual mistakes. A pipe cannot be read again, so they are sought alongside."""
        sequence = self._sequence
        mirrors = {"its mirror image is: reverse the order of the symbols": sequence[::-1]}
        if sequence.imag.any():
            mirrors |= {
                "its conjugate is: I and Q are swapped or the spectrum is inverted; "
                "give --conjugate": sequence.conj(),
                "its conjugate in reverse is: give the symbols as sent, "
                "not a matched filter's taps": sequence[::-1].conj(),
            }
        return {hint: Matcher(one, self._sps, self._min_match) for hint, one in mirrors.items()}
