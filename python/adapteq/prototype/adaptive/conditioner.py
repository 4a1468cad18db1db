"""Gain, carrier, DC offset and impulse screen: all between the samples and a filter."""

import numpy as np

from ..core.checks import SILENCE_POWER
from ..dsp.tracker import Reading, Tracker
from .learner import Learner
from .record import MAX_POWER, Evidence


class Conditioner:
    def __init__(self, learner: Learner):
        self._filter, self._stream = learner, learner.stream
        self.turn: complex = 1  # at the start of the open block
        self.offset: complex = 0
        self.carrier, self.gain = Tracker(1), Tracker(0.01)
        self.level, self._outlier_ratio = 0.0, 5.0
        self._dc: np.ndarray = np.zeros(3, self._stream.number)

    @property
    def frequency(self) -> float:
        return self.carrier.slope if self._filter.tracks_carrier else 0

    @property
    def outlier_power(self) -> float:
        return min(self._outlier_ratio * self.level or MAX_POWER, MAX_POWER)

    def shift_offset(self, change: complex) -> None:
        """Take more DC out, also from the samples that are kept."""
        if change:
            kept = self._stream.fresh(self._stream.latest(self._stream.window))
            self._stream.subtract(range(kept.start - self._stream.line, kept.stop), change)
            self.offset += change
            self._dc[:] = 0

    def measure_level(self, symbols: range) -> None:
        self.level = self._stream.level(symbols)
        self._stream.screen(symbols, self.outlier_power)

    def watch_level(self, block: range) -> bool:
        """Return whether the level has leapt, in which case the block is screened again."""
        powers = self._stream.powers[self._stream.fresh(block)]
        power = np.where(powers < np.inf, np.minimum(powers, 5 * self.level), 0).mean()
        if leapt := self.level == 0 or power > 3 * self.level:
            self.measure_level(block)
        elif power > SILENCE_POWER:
            self.level += (power - self.level) / 8
        return leapt

    def suit_screen(self, usable_share: float) -> None:
        self._outlier_ratio = np.clip(self._outlier_ratio * (1.125 - usable_share / 4), 5, 1e4)

    def rewrite_turns(self, symbols: range, last: complex, slope: float) -> None:
        self._stream.turns[symbols] = last * self._stream.phasor(
            slope * np.arange(-len(symbols), 0)
        )

    def advance(
        self, count: int, phase: Reading | None = None, size: Reading | None = None
    ) -> None:
        if self._filter.tracks_carrier:
            self.turn *= np.exp(1j * self.carrier.step(count, phase))
        if size:
            self.turn *= 1 + np.clip(self.gain.step(count, size), -0.5, 0.5)
        elif self.gain.slope:
            self.gain.restart(0, 1e-3)

    def watch_offset(self, facts: Evidence) -> None:
        """Sum the DC of the errors until it is beyond doubt: most signals have none."""
        self._dc *= 0.5 if self._dc[1].real > 4096 else 1
        self._dc += facts.drift / abs(self.turn), facts.weight, facts.scatter
        drift, (weight, variance) = self._dc[0], self._dc[1:].real
        if weight > 2 * self._stream.line + 32 and abs(drift) ** 2 > 25 * variance:
            self.shift_offset(self._filter.offset_for(drift / (weight * abs(self.turn))))
