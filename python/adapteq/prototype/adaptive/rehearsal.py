"""The filter looking back: at its latest training symbols, and at its last good taps."""

from collections.abc import Iterator
from copy import copy
from math import inf
from typing import NamedTuple

import numpy as np

from ..dsp.trackers import CarrierLoop, correntropy_weight
from ..frame.symbol_kernel import State
from .filter import Filter, Learning
from .monitors import USUAL_STEP, Statistics
from .settings import BLOCK


class Saved(NamedTuple):
    taps: np.ndarray
    carrier: CarrierLoop
    symbol: int


class RehearsingFilter(Filter):
    saved: Saved | None = None

    def _revisit(self, count: int, mode: Learning, screens: bool = True) -> Iterator[range]:
        """Run the latest training symbols again, and yield each finished block."""
        if self.settings.tracks_carrier:
            self._scale_taps(np.exp(-1j * self.carrier.frequency * count))
        for first in range(-count, 0, BLOCK):
            block = range(first, min(first + BLOCK, 0))
            self.open(State.TRAINING, mode)
            if not screens:
                self._step, self._kernel_size = 0, inf
            for k in block:
                self.run(k, screens)
            yield block
            self.close()

    def replay(self, count: int, mode: Learning) -> None:
        for block in self._revisit(count, mode):
            self.learn(block)
        # The kernel narrows with the fit, so that the next pass leaves out the smaller impulses.
        if mode == Learning.PER_BLOCK:
            level = self.history.quantile("error", count, 0.4) * self._optimism(count) ** 2
            self.tuning.set_error_level(min(self.tuning.error_level, level))

    def refit(self, count: int) -> None:
        """A recursive rule fits the latest symbols afresh, weighted by their present errors."""
        if self.settings.tracks_carrier:
            self._fit_carrier(count)
        list(self._revisit(count, Learning.NONE))
        self.tuning.set_error_level(
            self.history.quantile("error", count, 0.4) * self._optimism(count)
        )
        kernel_size = self.settings.kernel_size or self.tuning.kernel_size
        for k in range(-count, 0):
            record = self.history[k]
            record.usable *= float(correntropy_weight(abs(record.error) ** 2, kernel_size))
        self.solver = None
        list(self._revisit(count, Learning.EACH_SYMBOL, screens=False))
        self._movement[:] = 0

    def _fit_carrier(self, count: int) -> None:
        """A straight line through the blocks' phases."""
        times, angles, _, weights = np.transpose(
            [
                (np.mean(block), *self._phase_from_decisions(block))
                for block in self._revisit(count, Learning.NONE)
            ]
        )
        if weights.sum() > 0 and np.cov(times, aweights=weights, bias=True) >= 16:
            slope, angle = np.polyfit(times, angles, 1, w=np.sqrt(weights))
            self.carrier.shift_frequency(slope)
            self._scale_taps(np.exp(1j * angle))

    def _optimism(self, count: int) -> float:
        """A fit flatters the symbols that it was made on."""
        return 1 / max(1 - self.settings.all_taps / count, 0.25)

    def has_diverged(self, block: range) -> bool:
        """Loud input gives wild errors too, but leaves the taps as they were."""
        errors, desired = (
            abs(self.history.column(name, block)) ** 2 for name in ("error", "desired")
        )
        wild = np.sum(~(errors <= 1e3 * np.maximum(desired, self.settings.alphabet.power)))
        sane_length = np.linalg.norm(self.saved.taps) if self.saved else 0
        return bool(2 * wild > len(block) and not np.linalg.norm(self.taps) <= 10 * sane_length)

    def save(self, symbol: int) -> None:
        self.saved = Saved(self.taps.copy(), copy(self.carrier), symbol)

    def _saved_taps(self, saved: Saved, symbol: int) -> np.ndarray:
        taps = saved.taps.copy()
        if self.settings.tracks_carrier:
            taps[self._forward] *= np.exp(1j * saved.carrier.frequency * (symbol - saved.symbol))
        return taps

    def restore(self, symbol: int) -> bool:
        """Go back to the saved taps, as if their carrier had run on."""
        if self.saved:
            self.write_taps(self._saved_taps(self.saved, symbol))
            self.carrier = copy(self.saved.carrier)
        return self.saved is not None

    def prefer_saved(self, count: int, symbol: int) -> None:
        """Go back to the saved taps if they fit the latest training symbols as well."""
        if not self.saved:
            return

        def low_error() -> float:
            list(self._revisit(count, Learning.NONE))
            return self.history.quantile("error", count, 1 / 3)

        present_error = low_error() * self._optimism(count) ** 2
        present = self.taps, self.carrier
        self.taps, self.carrier = self._saved_taps(self.saved, symbol), copy(self.saved.carrier)
        if (saved_error := low_error()) <= 2 * present_error:
            self.tuning.set_error_level(2 * saved_error)
            self.tuning.step = USUAL_STEP
        else:
            (self.taps, self.carrier), self.saved = present, None

    def try_saved(self, block: range, symbol: int) -> Statistics:
        """What the saved taps would have given on the latest block."""
        if not self.saved:
            return Statistics()
        present, self.taps = self.taps, self._saved_taps(self.saved, symbol - len(block) // 2)
        for k in block:
            self.run(k, screens=False)
        self.taps = present
        return self.history.measure(block, 0)
