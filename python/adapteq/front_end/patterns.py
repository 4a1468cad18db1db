"""What the search looks for: the known symbols that a family of frames has in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from numpy.typing import NDArray

from ..frames import Frame, Known
from ..prototype.core.checks import require
from ..waveforms.schedule import Schedule
from ..waveforms.waveform import Waveform

#: Symbols from a frame's start that are searched. A clock 1000 ppm off slips by less than one.
SPAN = 768
#: Fewer known symbols in a row cannot be told from noise in an hour, however strong they are.
LEAST_KNOWN = 48
#: A preamble echoes where this share of the pattern comes again, as in a countdown.
ECHO_SHARE, MAX_ECHOES = 0.6, 64


@dataclass(frozen=True)
class Entry:
    """A place at which a frame can be joined: its start, its loop's, or a part of its preamble."""

    whole: Schedule
    first_symbol: int = 0

    @property
    def recurs(self) -> bool:
        return 0 < self.whole.period == self.whole.length - self.first_symbol

    def known(self, count: int) -> NDArray:
        return self.whole.known(self.first_symbol, self.first_symbol + count)

    @cached_property
    def schedule(self) -> Schedule:
        """The frame from this place on."""
        frame = self.whole.frame
        if not self.first_symbol:
            return self.whole
        if self.recurs:
            return Schedule(Frame(frame.segments[frame.repeat_from :], 0))
        skipped = len(list(takewhile(lambda part: isinstance(part, Known), frame.segments)))
        rest = Known(self.known(self.whole.preamble_length - self.first_symbol))
        repeat_from = frame.repeat_from and frame.repeat_from - skipped + 1
        return Schedule(Frame([rest, *frame.segments[skipped:]], repeat_from))


@dataclass
class Pattern:
    symbols: NDArray  #: 0 where they are unknown, or differ among the entries
    entries: list[Entry]
    mirrored: bool = False


def patterns_of(waveform: Waveform, mirrored: bool | None) -> list[Pattern]:
    """Return as few patterns as cover all entries, the right way round, mirrored or both."""
    patterns: list[Pattern] = []
    for entry in _entries(waveform):
        symbols = entry.known(SPAN) * (np.arange(SPAN) < entry.whole.length - entry.first_symbol)
        for pattern in patterns:
            common = np.where(abs(pattern.symbols - symbols) < 1e-4, symbols, 0)
            most = max(np.count_nonzero(symbols), np.count_nonzero(pattern.symbols))
            if pattern.entries[0].recurs == entry.recurs and _pairs(common) >= max(
                most / 2, LEAST_KNOWN - 1
            ):
                pattern.symbols = common
                pattern.entries.append(entry)
                break
        else:
            patterns.append(Pattern(symbols, [entry]))
    for pattern in patterns:
        pattern.entries += [later for entry in pattern.entries for later in _echoes(entry, pattern)]
    mirrors = [
        Pattern(pattern.symbols.conj(), pattern.entries, True)
        for pattern in patterns
        if mirrored or not all(map(_is_own_mirror, pattern.entries))
    ]
    return mirrors if mirrored else patterns + mirrors if mirrored is None else patterns


def _entries(waveform: Waveform) -> Iterator[Entry]:
    for index, frame in enumerate(waveform.frames):
        schedule = Schedule(frame)
        count = _pairs(schedule.known(0, min(SPAN, schedule.length))) + 1
        name = f"the number of known symbols at the start of frame {frame.name or index}"
        require(
            count >= LEAST_KNOWN,
            name,
            count,
            f"at least {LEAST_KNOWN}, in runs, in its first {SPAN}",
        )
        yield Entry(schedule)
        loop = frame.segments[frame.repeat_from :] if frame.repeat_from else ()
        if loop and isinstance(loop[0], Known) and np.size(loop[0].symbols) >= LEAST_KNOWN:
            yield Entry(schedule, schedule.length - schedule.period)


def _echoes(entry: Entry, pattern: Pattern) -> list[Entry]:
    """Return the later places in a preamble where the search may find the pattern too."""
    whole = entry.whole
    if entry.first_symbol or whole.preamble_length > whole.length - whole.period:
        return []
    count = whole.preamble_length - LEAST_KNOWN
    size = scipy.fft.next_fast_len(whole.preamble_length + SPAN)
    spectra = scipy.fft.fft(whole.known(0, size)) * scipy.fft.fft(pattern.symbols, size).conj()
    shares = abs(scipy.fft.ifft(spectra)[: max(count, 0)]) / np.sum(abs(pattern.symbols) ** 2)
    places = np.flatnonzero(shares > ECHO_SHARE)
    return [Entry(whole, int(place)) for place in places[places >= LEAST_KNOWN][:MAX_ECHOES]]


def _pairs(symbols: NDArray) -> int:
    return np.count_nonzero(symbols[1:] * symbols[:-1])


def _is_own_mirror(entry: Entry) -> bool:
    """Whether the known symbols lie on one line, so that they cannot tell a mirror image."""
    known = entry.known(SPAN)
    return bool(abs(np.sum(known**2)) > 0.9 * np.sum(abs(known) ** 2))
