"""The receiver as a stream, and on whole recordings."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..front_end import confirm
from ..front_end.patterns import SPAN, Entry, patterns_of
from ..front_end.search import Candidate, Search
from ..front_end.soundings import REACH
from ..front_end.tape import Tape
from ..front_end.tracker import MAX_DROP, WINDOW, Tracker
from ..prototype.core.checks import require
from ..sample_streams import Suppressor
from ..samples import sample_type
from ..waveforms.files import load_waveform
from ..waveforms.waveform import Waveform, number_in
from .burst import Burst
from .detector import Detector, takes_raw_samples
from .link import Link

MAX_SPS, MAX_SENSORS = 2048, 16
#: Samples that are taken in at a time, so that a long array is not copied whole.
_PIECE = 2**17
#: In symbols: what a link reads before its start, and after it before its first step.
_BEHIND, _AHEAD = MAX_DROP + 8 * REACH, WINDOW + 8 * REACH
#: A start with this many times less power than another at that time is a spur of its pulses.
_SPURS = 1e6
_HARMONICS = np.array([-5, -4, -3, -2, -1, 2, 3, 4, 5])


class _Claim(NamedTuple):
    """A start that is accounted for, and the times until which it has its channel."""

    found: Candidate
    preamble_end: float
    end: float


class Receiver:
    """Takes a stream in pieces of any size, and returns the bursts that they complete.

    The arguments are those of `receive`.
    """

    def __init__(
        self,
        sample_rate: float,
        waveform: Waveform | str | os.PathLike,
        carrier: float | None = None,
        rule: str = "iterative",
        *,
        mirrored: bool | None = None,
        **arguments: Any,
    ) -> None:
        self.waveform = waveform = load_waveform(waveform)
        rate = number_in(
            "sample_rate", sample_rate, waveform.bandwidth, MAX_SPS * waveform.symbol_rate
        )
        self._sample_rate, self._sps = rate, rate / waveform.symbol_rate
        self._hint = (
            None if carrier is None else number_in("carrier", carrier, -rate / 2, rate / 2) / rate
        )
        require(mirrored in (None, False, True), "mirrored", mirrored, "None, False or True")
        self._patterns = patterns_of(waveform, mirrored)
        self._rule, self._arguments = rule, arguments
        # This refuses a bad argument at once.
        Detector(waveform.frames[0], rule, 1, arguments)
        self._kind: tuple[tuple[int, ...], np.dtype] | None = None

    def process(self, x: ArrayLike) -> list[Burst]:
        """Take the next samples, of shape (samples,) or (sensors, samples)."""
        return list(self._process(x))

    def flush(self) -> list[Burst]:
        """End the stream and return its last bursts. The next samples begin a new one."""
        if self._kind is None:
            return []
        self._record(np.array([suppressor.flush() for suppressor in self._suppressors]))
        bursts: list[Burst] = []
        while self._search.horizon < self._tape.end:
            bursts += self._advance(self._search.step(), self._search.horizon, self._tape.end)
        bursts += self._advance([], np.inf, self._tape.end)
        self._kind = None
        return bursts

    def _process(self, x: ArrayLike) -> Iterator[Burst]:
        samples = np.asarray(x)
        kind = samples.shape[:-1], sample_type(samples.dtype)
        if self._kind is None:
            self._begin(samples.shape, kind[1])
        elif kind != self._kind or samples.ndim == 0:
            before = f"{self._kind[1]} of shape ({''.join(f'{n}, ' for n in self._kind[0])}samples)"
            raise ValueError(f"x is {kind[1]} of shape {samples.shape}, but must stay {before}")
        self._kind = kind
        for begin in range(0, samples.shape[-1], _PIECE):
            rows = np.atleast_2d(samples[..., begin : begin + _PIECE])
            self._record(
                np.array([s.process(row) for s, row in zip(self._suppressors, rows, strict=True)])
            )
            # Everything happens at the search's block edges, so that cuts change nothing.
            while self._search.needs <= self._tape.end:
                yield from self._advance(self._search.step(), self._search.horizon, np.inf)

    def _begin(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        fits = len(shape) == 1 or (len(shape) == 2 and 1 <= shape[0] <= MAX_SENSORS)
        allowed = f"(samples,) or (sensors, samples), with at most {MAX_SENSORS} sensors"
        require(
            fits, "the shape of x", shape, f"{allowed}; for I and Q in columns pass x @ [1, 1j]"
        )
        sensors = shape[0] if len(shape) == 2 else 1
        require(
            sensors == 1 or takes_raw_samples(self._rule),
            "rule",
            self._rule,
            "iterative, for several sensors",
        )
        if dtype.kind == "f" and self._hint != 0:
            least = 2 * self.waveform.symbol_rate
            require(
                self._sps > 2, "sample_rate", self._sample_rate, f"above {least:g} for real samples"
            )
        hint = abs(self._hint) if self._hint and dtype.kind == "f" else self._hint
        self._suppressors = [Suppressor(dtype) for _ in range(sensors)]
        self._unwanted = self._suppressors[0].delay()
        self._tape = Tape(sensors, dtype)
        self._search = Search(self._tape, self._patterns, self._sps, self.waveform.rolloff, hint)
        self._candidates: list[Candidate] = []
        self._claims: list[_Claim] = []
        self._links: list[Link] = []

    def _record(self, samples: NDArray) -> None:
        self._tape.append(samples[:, self._unwanted :])
        self._unwanted = max(self._unwanted - samples.shape[1], 0)

    def _advance(self, found: list[Candidate], horizon: float, tape_end: float) -> list[Burst]:
        """Open links and step them, as far as the search has come."""
        settled = horizon - _AHEAD * self._sps
        self._candidates += found
        self._candidates.sort(key=lambda candidate: candidate.time)
        bursts: list[Burst] = []
        while self._candidates and self._candidates[0].time < settled:
            bursts += self._step_links(self._candidates[0].time, horizon, tape_end)
            self._settle_first()
        bursts += self._step_links(settled, horizon, tape_end)
        past = settled - SPAN * self._sps
        self._claims = [c for c in self._claims if max(c.found.time, c.preamble_end, c.end) > past]
        oldest = min([settled, self._tape.end, *(link.tracker.time for link in self._links)])
        self._tape.forget_before(int(oldest - _BEHIND * self._sps))
        return sorted(bursts, key=lambda burst: burst.start)

    def _step_links(self, settled: float, horizon: float, tape_end: float) -> Iterator[Burst]:
        """A continuous link must not look past a start that may yet end it."""
        for link in self._links:
            while not link.has_ended and link.tracker.needs < (
                settled if link.schedule.period else horizon
            ):
                yield from link.step(tape_end)
        self._links = [link for link in self._links if not link.has_ended]

    def _settle_first(self) -> None:
        """Go from the first candidate to one that has no better rival. Open it, or drop it."""
        best = self._candidates[0]
        while not self._is_explained(best):
            better = [
                c for c in self._candidates if c.score > best.score and self._are_rivals(best, c)
            ]
            if not better:
                self._open(best)
                break
            best = max(better, key=lambda candidate: candidate.score)
        # Its weaker neighbours are its side lobes, and share its fate.
        self._candidates = [
            other
            for other in self._candidates
            if abs(other.time - best.time) > REACH * self._sps
            or other.pattern is not best.pattern
            or other.score > best.score
            or not self._share_a_channel(other.frequency, best.frequency)
        ]

    def _are_rivals(self, a: Candidate, b: Candidate) -> bool:
        """Whether they overlap, so that one may be a side lobe of the other."""
        reach = min(SPAN, a.pattern.entries[0].schedule.length - REACH) * self._sps
        return abs(a.time - b.time) < reach and self._share_a_channel(a.frequency, b.frequency)

    def _share_a_channel(self, a: float, b: float) -> bool:
        return abs((a - b + 0.5) % 1 - 0.5) * self._sps < 1 + self.waveform.rolloff / 2

    def _is_explained(self, found: Candidate) -> bool:
        """Whether it is a side lobe, an image or a part of something else."""
        for other, preamble_end, end in self._claims:
            # In a burst's body, its probes match a little. Another burst matches as well as it did.
            until = end if found.score < other.score / 2 else preamble_end
            is_inside = other.time < found.time < until
            if self._are_rivals(other, found) or (
                is_inside and self._share_a_channel(found.frequency, other.frequency)
            ):
                return True
        others = [*self._candidates, *(claim.found for claim in self._claims)]
        is_image = any(self._is_image(found, other) for other in others)
        if is_image or any(self._goes_on(link, found) for link in self._links):
            end = found.time + SPAN * self._sps
            self._claims.append(_Claim(found, end if is_image else found.time, end))
            return True
        return False

    def _is_image(self, found: Candidate, of: Candidate) -> bool:
        """Clipping and unequal I and Q copy a signal to other frequencies, with wrong data."""
        if abs(found.time - of.time) < SPAN * self._sps and _SPURS * found.power < of.power:
            return True
        if abs(found.time - of.time) > 4 * self._sps or 4 * found.power > of.power:
            return False
        copies = np.append(_HARMONICS * of.frequency, of.frequency + _HARMONICS / self._sps)
        is_copy = abs((found.frequency - copies + 0.5) % 1 - 0.5).min() * self._sps < 1 / 50
        return bool(is_copy and not self._share_a_channel(found.frequency, of.frequency))

    def _goes_on(self, link: Link, found: Candidate) -> bool:
        """Whether it is only the next pass through the loop of a link that is still heard."""
        tracker, length, period = link.tracker, link.schedule.length, link.schedule.period
        is_heard = period and tracker.stop == np.inf and tracker.heard_until >= tracker.position
        is_near = self._share_a_channel(found.frequency, tracker.frequency)
        if not (is_heard and is_near and found.pattern.entries[0].recurs):
            return False
        if abs(found.frequency - tracker.frequency) * self._sps > 1 / 100:
            return found.score < link.found.score  # a probe's side lobe
        # The tracker itself mends a slip in a short loop. In a long one it may miscount frames.
        symbol = tracker.position + (found.time - tracker.time) / tracker.period
        slip = abs((symbol - length + period / 2) % period - period / 2)
        return period <= MAX_DROP or slip <= 2 * REACH

    def _open(self, found: Candidate) -> None:
        entries = confirm.best_entries(self._tape, found, self._sps, self.waveform.rolloff)
        if not entries:
            return
        # Of places in one frame that look alike, the first is the likeliest.
        entries = list({id(entry.whole): entry for entry in reversed(entries)}.values())
        entry = entries[0]
        if len(entries) > 1:  # only their data tell these variants apart
            entry = max(entries, key=lambda each: self._link(found, each).fit_of_data())
        for link in self._links:
            if link.schedule.period and self._share_a_channel(
                found.frequency, link.tracker.frequency
            ):
                link.tracker.stop = min(link.tracker.stop, found.time)
        self._links.append(self._link(found, entry))
        schedule = entry.schedule
        lengths = schedule.preamble_length, schedule.length - schedule.period
        self._claims.append(_Claim(found, *(found.time + (n - REACH) * self._sps for n in lengths)))

    def _link(self, found: Candidate, entry: Entry) -> Link:
        matched, waveform = not takes_raw_samples(self._rule), self.waveform
        tracker = Tracker(self._tape, found, entry.schedule, self._sps, waveform.rolloff, matched)
        detector = Detector(entry.schedule.frame, self._rule, self._tape.sensors, self._arguments)
        return Link(found, entry, tracker, detector, self._sample_rate, waveform.symbol_rate)


def receive(
    x: ArrayLike | Iterator[ArrayLike],
    sample_rate: float,
    waveform: Waveform | str | os.PathLike,
    carrier: float | None = None,
    rule: str = "iterative",
    *,
    mirrored: bool | None = None,
    **arguments: Any,
) -> Iterator[Burst]:
    """Find the waveform's bursts in a recording, and yield each with its soft bits.

    `x` is real or complex, of shape (samples,) or (sensors, samples), or an iterator of such
    pieces. `waveform` is a `Waveform`, a preset's name or the path of a waveform file. `carrier`
    is a hint in hertz, good to a quarter of the symbol rate; None searches the band. `mirrored`
    says whether the spectrum is upside down; None finds that out if the known symbols tell. Other
    arguments go to the equalizer that `rule` names. A continuous link comes in pieces.

    >>> from gnuradio import adapteq
    >>> bits = np.random.default_rng(0).integers(2, size=4320)
    >>> audio = adapteq.transmit("hfdl", bits, 8000, frame="1200-single").real
    >>> [burst] = receive(audio, 8000, "hfdl")
    >>> burst.frame.name, round(burst.frequency), np.array_equal(burst.soft_bits > 0, bits)
    ('1200-single', 1440, True)
    """
    receiver = Receiver(sample_rate, waveform, carrier, rule, mirrored=mirrored, **arguments)

    def bursts() -> Iterator[Burst]:
        for piece in x if isinstance(x, Iterator) else [x]:
            yield from receiver._process(piece)
        yield from receiver.flush()

    return bursts()
