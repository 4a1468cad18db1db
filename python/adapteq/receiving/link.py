"""One transmission, from its confirmed start to its end."""

import numpy as np

from ..front_end.patterns import LEAST_KNOWN, Entry
from ..front_end.search import Candidate
from ..front_end.soundings import REACH
from ..front_end.tracker import OUTPUT_SPS, Stretch, Tracker
from . import quality
from .burst import Burst
from .detector import Detector

#: Symbols in a piece of a continuous link, at least. It has at most twice as many.
PIECE = 4096
#: Symbols for which a continuous link waits for its known symbols to come back: 7 s on HF.
PATIENCE = 16384


class Link:
    """Steps a tracker, has its samples equalized, and cuts the result into bursts."""

    def __init__(
        self,
        found: Candidate,
        entry: Entry,
        tracker: Tracker,
        detector: Detector,
        sample_rate: float,
        symbol_rate: float,
    ) -> None:
        self.found, self.schedule, self.tracker = found, entry.schedule, tracker
        self._entry, self._detector = entry, detector
        self._sample_rate, self._symbol_rate = sample_rate, symbol_rate
        self._waiting: list[Stretch] = []  # for the equalizer
        self._stretches: list[Stretch] = []  # that it has had, and that are not yet given
        self._given = 0  # symbols
        self.has_ended = False
        length, period = self.schedule.length, self.schedule.period
        #: Without known symbols in its loop, only the data tell where it ends.
        self._is_blind = period > 0 and not self.schedule.known(length - period, length).any()

    def step(self, tape_end: float) -> list[Burst]:
        """Take a step, given where the stream ends if it has."""
        tracker, schedule = self.tracker, self.schedule
        if tracker.window > 0 and tracker.time < tape_end:
            self._waiting.append(tracker.step())
        may_go_on = not schedule.period or self._is_blind
        self.has_ended = (
            tracker.window <= 0
            or tracker.time >= tape_end
            or not (may_go_on or tracker.position < tracker.heard_until + PATIENCE)
        )
        # The equalizer gets the noise after a link only if the link comes back.
        end = np.inf if may_go_on else self._end_of_heard() + REACH
        while self._waiting and (self._waiting[0].end <= end or self.has_ended):
            stretch = self._waiting.pop(0)
            if (count := int(min(stretch.end, end)) - stretch.begin) > 0:
                self._detector.take(stretch.samples[:, : OUTPUT_SPS * count])
                self._stretches.append(stretch)
        if self.has_ended:
            self._detector.flush()
        if not schedule.period:
            return [self._burst(schedule.length)] if self.has_ended else []
        return self._pieces()

    def fit_of_data(self) -> float:
        """Take one step as a trial, and return the log-likelihood of a data symbol's estimate."""
        self._detector.take(self.tracker.step().samples)
        self._detector.flush()
        count = min(self.tracker.position, self.tracker.heard_until)
        widths = self.schedule.widths(
            0, count if count > self.schedule.preamble_length else self.tracker.position
        )
        errors = self.schedule.errors(self._detector.estimates[: len(widths)], 0)
        return (
            quality.likelihood(errors[widths > 0], widths[widths > 0]) if widths.any() else -np.inf
        )

    def _pieces(self) -> list[Burst]:
        pieces, ready = [], self._detector.ready
        if not self._is_blind:
            ready = min(ready, self._end_of_heard())
        while ready - self._given >= 2 * PIECE or (self.has_ended and ready > self._given):
            end = self._cut() if ready - self._given >= 2 * PIECE else ready
            if self._is_blind and (last := self._end_of_data(ready)) < end:
                self.has_ended, end, ready = True, last, last
            if end > self._given:
                pieces.append(self._burst(end))
        return [piece for piece in pieces if len(piece.data)]

    def _end_of_heard(self) -> int:
        """Data that close a pass through the frame count as heard with the probe before them."""
        heard, schedule = self.tracker.heard_until, self.schedule
        rest = (schedule.length - heard) % schedule.period
        return heard if schedule.known(heard, heard + rest).any() else heard + rest

    def _end_of_data(self, ready: int) -> int:
        widths = self.schedule.widths(self._given, ready)
        told = np.cumsum(
            np.append(
                0,
                quality.information_of(self._detector.soft_bits[: widths.sum()])
                - quality.LEAST_INFORMATION,
            )
        )
        by_symbol = told[np.cumsum(np.append(0, widths))]
        return self._given + len(widths) - int(by_symbol[::-1].argmax())

    def _cut(self) -> int:
        """Where a loop ends, or else where data resume, or else anywhere."""
        least, schedule = self._given + PIECE, self.schedule
        if (rest := (schedule.length - least) % schedule.period) < PIECE:
            return least + rest
        is_data = schedule.widths(least - 1, least + PIECE) > 0
        return least + int(np.argmax(is_data[1:] & ~is_data[:-1]))

    def _burst(self, end: int) -> Burst:
        begin, self._given, schedule = self._given, end, self.schedule
        estimates, soft_bits = self._detector.give(end - begin, schedule.widths(begin, end).sum())
        stretches = [s for s in self._stretches if s.begin < end]
        self._stretches = [s for s in self._stretches if s.end > end]
        times = np.concatenate([s.times for s in stretches])[begin - stretches[0].begin :]
        period = (
            float(np.median(np.diff(times[: end - begin])))
            if len(times) > 1 < end - begin
            else self.tracker.period
        )
        frequency = np.average(
            [s.frequency for s in stretches], weights=[len(s.times) for s in stretches]
        )

        known, errors = schedule.known(begin, end), schedule.errors(estimates, begin)
        information = float(quality.information_of(soft_bits).mean()) if len(soft_bits) else 1.0
        # The preamble was what the search looked for, so the probes prove more.
        probes = schedule.probes(begin, end)
        witnesses = probes if np.count_nonzero(probes) >= LEAST_KNOWN else known
        trusted = (
            information >= quality.LEAST_INFORMATION
            and (schedule.period > 0 or not self.tracker.has_dropped)
            and quality.is_borne_out(soft_bits, estimates, witnesses)
            and quality.fits_as_data_do(errors[witnesses != 0], errors[known == 0], schedule.power)
        )
        return Burst(
            start=float(times[0] / self._sample_rate),
            duration=(end - begin) * period / self._sample_rate,
            frame=self._entry.whole.frame,
            first_symbol=begin + self._entry.first_symbol,
            data=schedule.descramble(estimates, begin),
            soft_bits=soft_bits,
            information=information,
            trusted=trusted,
            snr_db=quality.snr_db(errors[known != 0] if known.any() else errors, schedule.power),
            frequency=float(frequency * self._sample_rate),
            clock_ppm=(self._sample_rate / (period * self._symbol_rate) - 1) * 1e6,
            mirrored=self.found.pattern.mirrored,
            channel=np.concatenate(
                [s.channel[(s.sounded >= begin) & (s.sounded < end)] for s in stretches]
            ),
        )
