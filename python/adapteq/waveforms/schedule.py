"""A frame laid out symbol by symbol."""

import math

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from ..frames import Data, Frame, Known, points_in
from ..prototype.core.checks import require

MAX_LENGTH = 2**22  #: symbols in one pass through a frame


class Schedule:
    """Tells of symbol j whether it is known, and else how it carries bits.

    `length` symbols make one pass. The last `period` of them repeat for ever, unless that is 0.
    """

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        lengths = [_length_of(part) for part in frame.segments]
        self.length = sum(lengths)
        require(self.length <= MAX_LENGTH, "a frame's length", self.length, f"at most {MAX_LENGTH}")
        last = frame.segments[-1]
        is_open = isinstance(last, Data) and last.length is None
        repeat_from = -1 if is_open else frame.repeat_from
        self.period = 0 if repeat_from is None else sum(lengths[repeat_from:])

        self._known = np.zeros(self.length, np.complex64)
        self._scrambler = np.ones(self.length, np.complex64)
        self._mask = np.zeros(self.length, np.int16)
        self._alphabet = np.full(self.length, -1, np.int16)  # -1 for a known symbol
        alphabets: dict[tuple[complex, ...], int] = {}
        for part, end, length in zip(frame.segments, np.cumsum(lengths), lengths, strict=True):
            span = slice(end - length, end)
            if isinstance(part, Known):
                self._known[span] = part.symbols
                continue
            points = tuple(points_in(part, True).tolist())
            self._alphabet[span] = alphabets.setdefault(points, len(alphabets))
            for target, values in (
                (self._scrambler, part.scrambler),
                (self._mask, part.bit_scrambler),
            ):
                if values is not None and np.size(values):
                    target[span] = np.resize(values, length)
        self._points = [np.array(points, complex) for points in alphabets]
        self._widths = np.array([(len(points) - 1).bit_length() for points in self._points] + [0])
        #: The mean power of the data's points, or 1 if there are none.
        self.power = float(np.mean([np.mean(abs(p) ** 2) for p in self._points] or [1]))
        #: The known symbols with which the frame begins.
        self.preamble_length = int(np.argmax(np.append(self._alphabet >= 0, True)))

    def known(self, begin: int, end: int) -> NDArray:
        """Return the known symbols, with 0 for data and outside the frame."""
        places = self._places(begin, end)
        return np.where(places >= 0, self._known[places], 0)

    def probes(self, begin: int, end: int) -> NDArray:
        """Like `known`, without the preamble."""
        return self.known(begin, end) * (self._places(begin, end) >= self.preamble_length)

    def widths(self, begin: int, end: int) -> NDArray:
        """Return the bits that each symbol carries."""
        places = self._places(begin, end)
        return np.where(places >= 0, self._widths[self._alphabet[places]], 0)

    def modulate(self, bits: NDArray, count: int) -> NDArray:
        """Return the first `count` symbols as sent. Zeros follow the bits."""
        places, widths = self._places(0, count), self.widths(0, count)
        bits, firsts = np.pad(bits, (0, widths.sum() - len(bits))), np.cumsum(widths) - widths
        symbols = self._known[places]
        for index, points in enumerate(self._points):
            width, chosen = self._widths[index], self._alphabet[places] == index
            size = len(points)
            require(size == 2**width, "the number of points", size, "a power of two, to carry bits")
            labels = bits[firsts[chosen, None] + np.arange(width)] @ 2 ** np.arange(width)[::-1]
            symbols[chosen] = points[labels ^ self._mask[places[chosen]]]
        return symbols * self._scrambler[places]

    def descramble(self, estimates: NDArray, begin: int) -> NDArray:
        """Return the data symbols among the estimates from symbol `begin` on.

        Where bits were scrambled, an estimate keeps its error and moves to the point meant.
        """
        places = self._places(begin, begin + len(estimates))
        data, masks = estimates * self._scrambler[places].conj(), self._mask[places]
        for index, points in enumerate(self._points):
            if (chosen := (self._alphabet[places] == index) & (masks > 0)).any():
                labels = metrics.nearest_indices(data[chosen], points)
                data[chosen] += points[labels ^ masks[chosen]] - points[labels]
        return data[self._alphabet[places] >= 0]

    def errors(self, estimates: NDArray, begin: int) -> NDArray:
        """Return each estimate less its known symbol, or less the nearest point."""
        places = self._places(begin, begin + len(estimates))
        errors = estimates * self._scrambler[places].conj() - self._known[places]
        for index, points in enumerate(self._points):
            chosen = self._alphabet[places] == index
            errors[chosen] -= points[metrics.nearest_indices(errors[chosen], points)]
        return errors

    def _places(self, begin: int, end: int) -> NDArray:
        """Return each symbol's place in the first pass, or a negative number for none."""
        places, loop = np.arange(begin, end), self.length - self.period
        later = loop + (places - loop) % self.period if self.period else -1
        return np.where(places < self.length, places, later)


def _length_of(part: Known | Data) -> int:
    """Data without an end is a loop as long as its scramblers take to repeat."""
    if isinstance(part, Known):
        return np.size(part.symbols)
    scramblers = (part.scrambler, part.bit_scrambler)
    return part.length or math.lcm(*(np.size(np.asarray(values)) or 1 for values in scramblers))
