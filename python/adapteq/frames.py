"""Frames: which symbols of a link are known, and what the others may be."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, cast

import numpy as np
from gnuradio import digital
from numpy.typing import ArrayLike, NDArray

from . import _native
from .constellations import points_of


@dataclass(frozen=True, eq=False)
class Known:
    """Symbols that the receiver knows, as they are sent. They need not be constellation points.

    If they are the points as typed into a `digital.constellation` of the frame, which normalised
    them, they are scaled with them.
    """

    symbols: ArrayLike


@dataclass(frozen=True, eq=False)
class Data:
    """`length` symbols to be decided, or with None all until the next start.

    `constellation` is a list of points, a name such as "16qam", or a `digital.constellation`;
    None is BPSK for real samples and QPSK for complex ones. The k-th value of `scrambler`
    multiplies the k-th point, and that of `bit_scrambler` is XORed with its index. Both start
    again with the segment, and repeat if they are shorter.
    """

    length: int | None = None
    constellation: Any = None
    scrambler: ArrayLike | None = None
    bit_scrambler: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Frame:
    """The segments that follow a training start.

    `repeat_from` is the index of the segment that follows the last one on a continuous link.
    With None the burst ends there, and the equalizer is idle until the next start.

    >>> preamble, pilot = [1, -1, 1, 1] * 8, [1]
    >>> frame = Frame([Known(preamble), Data(31, "16qam"), Known(pilot)], repeat_from=1)
    """

    segments: Sequence[Known | Data]
    repeat_from: int | None = None
    name: str = ""

    def __post_init__(self) -> None:
        is_list = isinstance(self.segments, Sequence)
        if not is_list or not all(isinstance(part, Known | Data) for part in self.segments):
            raise ValueError(
                f"segments is {self.segments!r:.60}, but must be a list of Known and Data"
            )
        _native.check_frame(self)
        used = {id(p.constellation): p.constellation for p in self.segments if isinstance(p, Data)}
        segments = [
            Known(as_sent(part.symbols, used.values())) if isinstance(part, Known) else part
            for part in self.segments
        ]
        object.__setattr__(self, "segments", tuple(segments))


def as_sent(known: ArrayLike, constellations: Iterable[Any]) -> ArrayLike:
    """Scale known symbols that are the points as typed into a normalising constellation object.

    Symbols that are not, or whose power is then further from the data's, were sent as they are.
    """
    for given in constellations:
        if not isinstance(given, digital.constellation) or np.size(known) == 0:
            continue
        factor, points = _native._normalising_factor(given), np.array(given.points())
        values, power = np.unique(known) * factor, np.mean(abs(points) ** 2)
        # Typed numbers are often rounded to three digits.
        if all(abs(points - value).min() < 2e-3 * np.sqrt(power) for value in values):
            scaled = np.asarray(known) * factor
            before, after = (np.mean(np.abs(x) ** 2) / power for x in (known, scaled))
            if after > 0 and abs(np.log(after)) < abs(np.log(before)):
                return scaled
    return known


def frame_of(frame: Frame | None, training_sequence: ArrayLike | None, constellation: Any) -> Frame:
    """Return `frame`, or else the one for which the other two are short."""
    if frame is not None:
        return frame
    has_training = training_sequence is not None and np.size(training_sequence) > 0
    known = [Known(np.asarray(training_sequence))] if has_training else []
    return Frame([*known, Data(None, constellation)])


def preamble_of(frame: Frame) -> NDArray:
    """Return the known symbols with which the frame begins."""
    known = takewhile(lambda part: isinstance(part, Known), frame.segments)
    return np.concatenate([[], *(np.asarray(cast(Known, part).symbols) for part in known)])


def points_in(data: Data, is_complex: bool) -> NDArray:
    """Return the segment's points in the order of their bits."""
    default = "qpsk" if is_complex else "bpsk"
    return np.asarray(points_of(default if data.constellation is None else data.constellation))
