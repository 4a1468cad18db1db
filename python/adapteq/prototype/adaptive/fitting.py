"""Known symbols are coming in: the filter is fitted to all of them, until they are ample."""

import numpy as np

from .learner import Fitted, Stage
from .link import Link, Report
from .record import SHORTEST_BLOCK


class Fitting:
    def __init__(self, link: Link):
        self._link = link

    def begin(self, first: int, run_length: float, expected_frequency: float) -> None:
        link = self._link
        self._first, self._must = first, not link.has_taps
        half = min(run_length, 1e9) // 2
        self._due = 16 if self._must else np.clip(half, 32, link.filter.ample_symbols)
        self._frequency, self._offset = expected_frequency, link.front.offset
        link.filter.begin_fits()

    def step(self, done: Report) -> Stage:
        stream = self._link.stream
        self._link.front.advance(len(done.block))
        count = stream.position - self._first
        if count < self._due and not done.ends_known:
            return Stage.FITTING
        self._due = count + min(count // 2, stream.window)
        found = self.fit(stream.latest(min(count, stream.window)), not done.ends_known)
        if found and found.explains and (done.ends_known or found.is_ample):
            return Stage.FOLLOWING
        return Stage.SEARCHING if done.ends_known else Stage.FITTING

    def fit(self, window: range, can_wait: bool = False) -> Fitted | None:
        """Fit the known symbols in the window, and start all estimates from the result."""
        link, front = self._link, self._link.front
        # Any taps fit so few symbols, and must not replace taps that have worked.
        if not self._must and len(window) < SHORTEST_BLOCK:
            return None
        in_use = front.offset
        front.shift_offset(self._offset - in_use)
        front.shift_offset(link.stream.clear_mean(window, 2))
        # A search finds something even in noise, so it takes more to replace taps that have worked.
        found = link.filter.fit(window, self._must, 4 if self._must else 24 if can_wait else 12)
        front.shift_offset(found.offset if found else in_use - front.offset)
        if not found:
            return None
        link.has_taps |= found.explains
        link.scale.set_variance(found.error)
        front.measure_level(window)
        front.rewrite_turns(window, found.turn, found.frequency)
        link.filter.replay(window)
        front.turn = found.turn
        if link.filter.tracks_carrier:
            front.turn *= np.exp(-1j * self._teach_carrier(window, found))

        facts, power = link.measure_known(window), link.symbol_power
        usable = max(facts.usable, 1)
        front.gain.restart(0, min(found.error / (facts.energy + 1e-30), 0.1))
        shrunk = max(power - found.error, power / 4)
        link.usual_power = facts.power / usable if link.filter.can_explain_silence else shrunk
        optimism = np.clip(found.error * usable / (facts.error + 1e-30), 1, 2)
        link.lock.restart(min(optimism * facts.misfit / usable, 1), facts.error / usable)
        link.lock.is_ambiguous = not found.explains
        return found

    def _teach_carrier(self, window: range, found: Fitted) -> float:
        """Go over the window to learn how the phase wanders; return the lag behind the fit."""
        carrier, lag = self._link.front.carrier, 0.0
        carrier.restart(self._frequency)
        for part in (window[i : i + SHORTEST_BLOCK] for i in range(0, len(window), SHORTEST_BLOCK)):
            facts = self._link.measure_known(part)
            turning = (found.frequency - carrier.slope) * (len(part) - 1) / 2
            variance = min(found.error / (2 * facts.energy + 1e-30) + 1e-7, 1e3)
            phase = float(np.angle(1 + facts.turn_error)) + lag + turning
            lag += found.frequency * len(part) - carrier.step(len(part), (phase, variance))
        return lag
