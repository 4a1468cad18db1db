"""Receives one burst or link, hop by hop: it iterates between channel, noise and symbols."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from .frequency_search import find_carrier
from .lock import LockJudge
from .scene import Scene
from .search import refine
from .sensor import Sensor
from .solver import solve
from .symbols import UNKNOWN, Slot
from .window import (
    CELL,
    DELAY,
    GROUP,
    HOP,
    LAGS,
    LOOKBACK,
    PLACES,
    RUN,
    RUNS,
    TAIL,
    slid,
    whole_groups,
)

Verdict = tuple[complex, float, bool]
"""An estimate, its variance, and whether it is locked."""


@dataclass
class Outlook:
    """The stream from LOOKBACK symbols before the hop: samples by sensor, and the link's slots."""

    samples: np.ndarray
    slots: Sequence[Slot]
    """From TAIL symbols earlier still, to the link's end."""
    gap: int
    """The symbols from there to the next start, whose preamble would pass for an echo."""


class Receiver:
    def __init__(
        self, number: type, sps: int, sensors: int, longest: int | None, iterations: int | None
    ):
        self._shared = Scene(number, sps)
        self._sensors = [Sensor(self._shared) for _ in range(sensors)]
        self._longest, self._iterations = longest or LAGS, iterations
        self._lock, self._is_open, self._is_new = LockJudge(), np.zeros(RUNS, bool), True

    def receive(self, stream: Outlook) -> tuple[list[Verdict], bool]:
        """Return the hop's verdicts, and whether the channel is still followed."""
        shared = self._shared
        if self._is_new:
            self._load(stream, 0, min(TAIL, stream.gap))
            if not self._acquire():
                return [], False
        else:
            self._advance()
        self._load(stream, shared.end + TAIL, max(TAIL - shared.span.start, 0))
        self._iterate()
        self._is_new = False
        return self._conclude(), not self._lock.is_lost((shared.first + TAIL) // RUN)

    def _advance(self) -> None:
        shared = self._shared
        times = shared.first + HOP - LOOKBACK
        for sensor in self._sensors:
            sensor.advance(times)
        shared.phase.advance(times // CELL)
        shared.symbols.advance(times)
        self._lock.advance(times)
        self._is_open = slid(self._is_open, times // RUN)
        shared.first, shared.end = LOOKBACK, shared.end - times

    def _load(self, stream: Outlook, first_new: int, last_lag: int) -> None:
        shared = self._shared
        slots = list(stream.slots[LOOKBACK - shared.first :])
        shared.symbols.load(slots + [Slot()] * (PLACES - len(slots)), first_new)
        shared.end = len(slots) - TAIL
        end = min(shared.end + last_lag, shared.first + DELAY)
        shared.times = whole_groups(end)
        for sensor, samples in zip(self._sensors, stream.samples, strict=True):
            seen = samples[(LOOKBACK - shared.first) * shared.sps :][: end * shared.sps]
            sensor.load(
                np.pad(seen, (0, shared.times * shared.sps - len(seen)), constant_values=np.nan)
            )

    def _acquire(self) -> bool:
        """Find the carrier and the response from the first known symbols."""
        shared, sensors = self._shared, self._sensors
        known = np.flatnonzero(shared.symbols.is_known[TAIL:])
        if len(known) == 0 or known[0] >= shared.hop_end:
            for sensor in sensors:
                sensor.guess()
            is_found = self._choose_reach()
            self._is_open[(shared.first + TAIL) // RUN] = True
        else:
            end = known[0]
            for time in known:
                end = time + 1 if time < known[0] + 320 or time == end else end
            until = min(whole_groups(end + TAIL), shared.times)
            shared.symbols.measure_excitation()
            for sensor in sensors:
                sensor.build_rows()
                sensor.prepare_fit()
            if shared.number is complex:
                shared.phase = find_carrier(sensors, shared, known[0], end, until)
            for _ in range(6):
                for sensor in sensors:
                    sensor.acquire_response(until)
                is_found = self._choose_reach()
                for sensor in sensors:
                    sensor.acquire_noise(until)
        for sensor in sensors:
            sensor.start_following()
        return is_found

    def _choose_reach(self) -> bool:
        """Choose the stretch of taps whose power is worth their cost."""
        profile = np.array([sensor.profile() for sensor in self._sensors]).sum(axis=0)
        running = np.append(0, np.cumsum(profile - 0.002 * len(self._sensors)))
        worth = np.tril(np.triu(running - running[:, None]), self._longest)
        first, end = divmod(int(worth.argmax()), LAGS + 1)
        if end > first:
            self._shared.span = span = range(first, end)
            self._shared.centre = round(np.average(span, weights=profile[span]))
        for sensor in self._sensors:
            sensor.change_responses(np.asarray)
        return end > first

    def _fit(self, survey: bool) -> bool:
        """A survey also looks for new taps and for colour. Return whether it found colour."""
        shared, sensors = self._shared, self._sensors
        shared.symbols.measure_excitation()
        for sensor in sensors:
            sensor.prepare_fit()
        if shared.number is complex:
            shared.phase.fit(*np.sum([sensor.evidence() for sensor in sensors], axis=0))
        for sensor in sensors:
            sensor.fit(range(LAGS) if survey else shared.span)
        if survey:
            self._choose_reach()
        recoloured = False
        for sensor in sensors:
            sensor.build_rows()
            sensor.fit_background(shared.times, 2)
            recoloured |= survey and sensor.follow_colour()
        return recoloured

    def _uncertainty(self, r: int) -> float:
        """Return the error in the response's gains, over its power, where a run is heard."""
        c = np.clip(r * RUN + RUN // 2 - self._shared.centre, 0, self._shared.times - 1) // CELL
        error = sum(own.gain_errors[c] / own.noise.background for own in self._sensors)
        return error / sum((own.powers[c] / own.noise.background for own in self._sensors), 1e-20)

    def _open_runs(self) -> bool:
        """Let data be decided where the channel is certain enough, and next to such places.

        Return whether any in the hop must wait.
        """
        symbols, before, waiting = self._shared.symbols, self._is_open.copy(), False
        self._is_open |= symbols.is_known.reshape(RUNS, RUN).any(axis=1)
        spacings = (
            np.where(symbols.is_seen_data, symbols.spacings, np.inf).reshape(RUNS, RUN).min(axis=1)
        )
        last_open = (self._shared.first + TAIL) // RUN
        for r in range(1, RUNS - 1):
            last_open = r if before[r] else last_open
            if spacings[r] < np.inf and not self._is_open[r]:
                limit = min(spacings[r], 2) / 32
                limit = min(limit, limit / 10 + 2 * self._uncertainty(last_open))
                is_certain = self._uncertainty(r) < limit
                self._is_open[r] = before[r - 1] or before[r + 1] or is_certain
                waiting |= (
                    not self._is_open[r] and r * RUN < self._shared.first + HOP + 2 * GROUP + TAIL
                )
        return waiting

    def _weigh_noise(self) -> int:
        """Judge the noise anew. Return how many of the hop's samples weigh quite differently."""
        shared, changes = self._shared, 0
        hop = slice(shared.first, shared.hop_end)
        for own in self._sensors:
            before = own.noise.variances[hop].copy()
            own.noise.weigh(shared.times, shared.first)
            low, high = np.sort([before, own.noise.variances[hop]], axis=0)
            changes += np.sum(high > 3 * low + 2 * own.by_time(own.errors)[hop])
        return changes

    def _iterate(self) -> None:
        shared, symbols, is_new = self._shared, self._shared.symbols, self._is_new
        first = shared.first + TAIL
        counted, stalls, least_doubt = 0, 0, np.inf
        # Fading that is not yet learnt would pass for coloured noise and for far taps.
        for _ in range(3 if is_new else 0):
            self._fit(False)
        for number in count():
            survey = number & (number - 1) == 0 and (is_new or number == 0 or number >= 4)
            rounds = next(n for n in count() if not self._fit(survey and n < 2))
            if rounds:
                self._fit(False)
            if rounds or number == 0:
                for sensor in self._sensors:
                    sensor.screen(shared.times)
                    sensor.noise.weigh(shared.times, shared.first)

            first_heard = first - shared.span.stop - len(shared.span)
            solve(self._sensors, shared, max(first_heard - GROUP, 0) // CELL * CELL)
            is_calm = self._weigh_noise() <= 2 * shared.sps * (len(self._sensors) - 1)
            is_calm &= not is_new or number >= 2
            waiting = self._open_runs()
            for r in range(first // RUN, RUNS):
                if self._is_open[r]:
                    symbols.update(r, min(0.3 + 0.05 * counted, 0.8))
            if waiting and number < 48:
                continue

            counted += 1
            doubts = symbols.is_seen_data * symbols.doubts / symbols.spacings
            doubt = doubts[first : shared.hop_end + GROUP + TAIL].sum()
            stalls, least_doubt = (
                0 if doubt < 0.95 * least_doubt else stalls + 1,
                min(doubt, least_doubt),
            )
            is_done = stalls >= (2 if is_calm else 4) or (is_calm and doubt < 0.01)
            if counted == (self._iterations or 16) or (is_done and not self._iterations):
                return

    def _conclude(self) -> list[Verdict]:
        shared, estimates = self._shared, self._shared.symbols.estimates
        first, end = shared.first + TAIL, shared.hop_end + TAIL
        self._lock.count(shared.symbols, self._is_open)
        whole = self._lock.between(first // RUN, (first + HOP) // RUN)
        if whole.errors < 0.15 * whole.data and self._iterations != 1:
            refine(self._sensors, shared, first, end)
        verdicts = []
        for p in range(first, end):
            if p % RUN == 0:
                is_trusted, is_locked = self._lock.rule_on(p // RUN, self._uncertainty(p // RUN))
            verdicts.append(
                (estimates.mean[p], estimates.variance[p] if is_trusted else UNKNOWN, is_locked)
            )
        return verdicts
