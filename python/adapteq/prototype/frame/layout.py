"""A frame, symbol by symbol."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import chain, count, cycle, islice, takewhile
from math import inf, nan
from typing import NamedTuple

import numpy as np

from ...frames import Data, Frame, Known
from ..core.checks import values_of
from ..dsp.alphabet import Alphabet


class State(IntEnum):
    IDLE = 0
    TRAINING = 1
    TRACKING = 2


class Symbol(NamedTuple):
    """What is known of the symbol that the next output learns from."""

    state: State
    points: Alphabet  # of these data, or else of the next
    starts: bool = False
    known: complex = nan
    known_left: float = 0  # from here to the next symbol that is not known
    scrambler: complex = 1
    bit_scrambler: int = 0


class Layout:
    def __init__(self, frame: Frame, is_complex: bool):
        self._frame, self._is_complex = frame, is_complex
        data = [part for part in frame.segments if isinstance(part, Data)] or [Data()]
        alphabets = [Alphabet(part.constellation, is_complex) for part in data]
        same = {points.points.tobytes(): points for points in alphabets[::-1]}
        self._points = {p: same[a.points.tobytes()] for p, a in zip(data, alphabets, strict=True)}
        self.alphabets = list(self._points.values())
        self.largest = max(self.alphabets, key=lambda alphabet: len(alphabet.points))
        self.preamble_length = self._known_run(0)
        runs = [self._known_run(i + 1) for i, part in enumerate(frame.segments) if part in data]
        self.shortest_midamble = min(filter(None, runs), default=inf)
        self.has_known = self.preamble_length > 0 or self.shortest_midamble < inf

    def _onwards(self, first: int) -> list[Known | Data]:
        segments, again = list(self._frame.segments), self._frame.repeat_from
        return segments[first:] + ([] if again is None else segments[again:])

    def _known_run(self, first: int) -> float:
        onwards = self._onwards(first)
        run = list(takewhile(lambda part: isinstance(part, Known), onwards))
        if len(run) == len(onwards) and self._frame.repeat_from is not None:
            return 2.0**62
        return sum(np.size(part.symbols) for part in run if isinstance(part, Known))

    def walk(self) -> Iterator[Symbol]:
        """Yield the symbols from a start to the end of the burst."""
        indices, again = range(len(self._frame.segments)), self._frame.repeat_from
        for i in chain(indices, cycle(() if again is None else indices[again:])):
            part = self._frame.segments[i]
            ahead = (self._points[later] for later in self._onwards(i) if isinstance(later, Data))
            points = next(ahead, self.largest)
            if isinstance(part, Known):
                left = self._known_run(i)
                for k, known in enumerate(values_of("segment", part.symbols, self._is_complex)):
                    yield Symbol(State.TRAINING, points, False, known, left - k)
                continue
            turns = cycle([1] if part.scrambler is None else np.asarray(part.scrambler))
            flips = cycle([0] if part.bit_scrambler is None else np.asarray(part.bit_scrambler))
            for _ in islice(count(), part.length):
                yield Symbol(State.TRACKING, points, False, nan, 0, next(turns), next(flips))
