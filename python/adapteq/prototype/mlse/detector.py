"""Searches for the likeliest symbols block by block, and learns from its decisions."""

from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from ..adaptive.learner import Fitted, Learner, Lesson, Task
from ..adaptive.record import LONGEST_BLOCK, Record
from ..core.history import History
from ..dsp.alphabet import Alphabet
from ..dsp.robust_fit import RobustFit
from ..frame.layout import State
from .channel import ChannelModel
from .noise_density import LEAST_POWER
from .noise_fit import BLOCK, NoiseLearner
from .trellis import MAX_SOFT_BIT, Trellis

MAX_USEFUL_POWER = 1e4


class Plan(NamedTuple):
    length: int
    state_symbols: int
    state_symbols_with_colour: int
    most_lag: int
    depth: int  # steps that the search runs ahead of a decision


class Detector(Learner):
    """The control sees the samples as the outputs, and the best path's signal as their target."""

    can_explain_silence, replay_cost, most_symbols, ample_symbols = True, 1, LONGEST_BLOCK, 192
    learns: dict[bool, bool]  # from known symbols, and from data

    def __init__(self, number: type, largest: Alphabet, plan: Plan):
        super().__init__(stream := Record(number, 1, 2 * plan.most_lag + 1, 64, 256))
        stream.reach, stream.reference = 1, stream.desired
        self._largest, self._plan, self._unit = largest, plan, largest.power**-0.5
        self._steady, self._symbols = (History(stream.length, number) for _ in range(2))
        self._points = History(stream.length, number, 2**largest.bits_per_symbol)  # for each digit
        self._states = History(stream.length, int)
        self._soft_bits = History(stream.length, float, largest.bits_per_symbol)
        self._noise, self.level = NoiseLearner(number), 0.0
        self._searched = self._decided = self._learnt = self._taught = self._misleading = 0
        self._other_channel = self._plain_channel()
        self._set_channel(self._plain_channel())

    def _plain_channel(self) -> ChannelModel:
        centre = (self._plan.length - 1) // 2
        return ChannelModel(
            np.eye(self._plan.length, dtype=self.stream.number)[centre], -centre, 64
        )

    def _set_channel(self, channel: ChannelModel) -> None:
        self.channel, self._is_stale = channel, True
        self.stream.lag = self._plan.most_lag - channel.lag
        self.misfit_scale = 1.2 / channel.leading_power()

    def run(self, task: Task) -> dict[str, Any]:
        k, symbol, points = self.stream.position, task.symbol, task.symbol.points
        index = np.arange(len(self._points[k])) % 2**points.bits_per_symbol ^ symbol.bit_scrambler
        sent = symbol.scrambler * points.points[np.where(index < len(points.points), index, 0)]
        self._points[k] = symbol.known if self.stream.is_known(k) else sent
        self._states[k], self._symbols[k] = symbol.state, self._points[k][0]
        due = k - self._plan.depth - BLOCK
        return {
            "symbols": self._symbols[due],
            "soft_bits": self._soft_bits[due].copy(),
            "state": self._states[due],
        }

    def _lines(self, symbols: range | np.ndarray, length: int = 0) -> np.ndarray:
        past = np.subtract.outer(symbols, np.arange(length or self._plan.length))
        return self._symbols[past] * self._unit

    def _residuals(self, first: int) -> np.ndarray:
        block = range(first, first + BLOCK)
        return self._steady[block] - self._lines(block) @ self.channel.taps

    def _condition(self, symbols: range) -> None:
        stream, n = self.stream, np.array(symbols) - self.stream.lag
        stream.forward[symbols] = x = stream.samples[n] * stream.turns[symbols]
        is_useful = (stream.powers[n] < inf) & (abs(x * self._unit) ** 2 <= MAX_USEFUL_POWER)
        self._steady[symbols] = np.where(is_useful, x * self._unit, nan)

    def _start_trellis(self, first: int, fixed: float) -> None:
        """Symbols before `fixed` are taken as given."""
        plan, noise = self._plan, self._noise.model
        size = plan.state_symbols_with_colour if len(noise.predictor) else plan.state_symbols
        self._trellis = Trellis(self._largest, size, self.channel, noise)
        self._searched, self._fixed = first, fixed

    def _meanings(self, steps: np.ndarray) -> np.ndarray:
        """What each digit stands for at these steps."""
        is_fixed = steps[:, None] < self._fixed
        return np.where(is_fixed, self._symbols[steps][:, None], self._points[steps])

    def _advance(self, samples: np.ndarray, no_impulses: bool = False) -> float:
        cost = 0.0
        for sample in samples:
            steps = self._searched - np.arange(self._trellis.state_symbols + 1)
            cost += self._trellis.advance(sample, self._meanings(steps) * self._unit, no_impulses)
            self._searched += 1
        return cost

    def _trace(self, count: int) -> np.ndarray:
        steps = np.arange(self._searched - count, self._searched)
        return self._meanings(steps)[np.arange(count), self._trellis.trace(count)]

    def _resume_search(self, end: int) -> None:
        """Go over the last decided block, which fills each survivor's memory, and what followed."""
        last = range(self._decided - BLOCK, self._decided)
        self._start_trellis(last.start, last.stop)
        limit = 16 * self._noise.median_power if self._noise.model.density.impulse_rate else inf
        is_clean = abs(self._residuals(last.start)) ** 2 <= limit
        self._advance(np.where(is_clean, self._steady[last], nan), True)
        self._advance(self._steady[range(last.stop, end)])
        self._is_stale = False

    def _compare(self, symbols: range) -> None:
        """Set the errors against the best path as it stands."""
        path = self._trace(len(symbols) + self._plan.length - 1)
        self.stream.desired[symbols] = signal = np.convolve(path, self.channel.taps, "valid")
        self.stream.errors[symbols] = signal - self.stream.forward[symbols]

    def conclude(self, symbols: range) -> None:
        self._condition(symbols)
        if self._is_stale:
            self._resume_search(symbols.start)
        self._cost = self._advance(self._steady[symbols])
        self._compare(symbols)
        self._decide(symbols.stop - self._plan.depth)

    def _decide(self, end: int) -> None:
        if not (final := range(self._decided, end)):
            return
        pending, self._decided = self._searched - final.start, end
        is_active = self._states[final] != State.IDLE
        self._symbols[final] = self._trace(pending)[: len(final)] * is_active
        last = range(end - BLOCK, end)
        has_faded = np.all(abs(self._steady[last]) < 0.1) and self._symbols[last].any()
        for k, soft in zip(final, self._trellis.soft_bits(pending), strict=False):
            self._soft_bits[k] = soft * (self._states[k] != State.IDLE and not has_faded)
            if self.stream.is_known(k):
                bits = self._largest.bits[self._largest.nearest_index(self._symbols[k])]
                self._soft_bits[k] = (2 * bits - 1) * MAX_SOFT_BIT

    def replay(self, symbols: range) -> None:
        stream, first = self.stream, symbols.start - self._plan.length
        self._condition(symbols)
        # Without a run-up the first symbols would be free to fit anything.
        run_up = stream.samples[np.arange(first, symbols.start) - stream.lag]
        self._start_trellis(first, -inf)
        self._advance(run_up * stream.turns[symbols.start] * self._unit)
        for part in (symbols[i : i + BLOCK] for i in range(0, len(symbols), BLOCK)):
            self._advance(self._steady[part])
            self._compare(part)
        unsent = stream.position - self._plan.depth - BLOCK
        self._decided, self._is_stale = min(self._decided, max(symbols.start, unsent)), True

    def is_young(self) -> bool:
        return self.channel.step > 1 / 16

    def swap_taps(self) -> None:
        if self.level:
            self._other_channel, channel = self.channel, self._other_channel
            self._set_channel(channel)

    def accept_taps(self) -> None:
        stream, self._other_channel = self.stream, self._plain_channel()
        self._noise.restart(stream.errors[stream.latest(min(stream.position, BLOCK))] * self._unit)
        self.level = 1 / (self._unit * abs(stream.turns[stream.position - 1]))

    def _solve(self, window: range, lag: int, length: int) -> RobustFit | None:
        """Fit the samples that depend on known symbols alone."""
        stream, (power, limit) = self.stream, self.stream.level_for_fit(window)
        runs = np.convolve(stream.is_known(window), np.ones(length))[: len(window)]
        n = np.array(window) + lag - self._plan.most_lag
        serves = (runs == length) & (stream.powers[n] <= MAX_USEFUL_POWER * power)
        k, n = np.array(window)[serves], n[serves]
        if len(k) <= length + 1:
            return None
        rows = np.c_[self._lines(k, length), np.ones(len(k))]
        novelty, trust = np.array([self.novelty(j, window) for j in k]), stream.powers[n] <= limit
        targets, times = stream.samples[n] / power**0.5, k - window.stop
        result = RobustFit(rows, targets, times, novelty, 1.0 * trust, length, length)
        return result if result.solve(self.tracks_carrier) else None

    def _best_offset(self, wide: RobustFit) -> int:
        """Where the taps give the trellis most signal for the noise and the taps left out."""
        plan, powers, best, best_ratio = self._plan, abs(wide.taps[:-1]) ** 2, 0, 0.0
        for offset in range(len(powers) - plan.length + 1):
            inside = powers[offset : offset + plan.length]
            noise = wide.error + LEAST_POWER + powers.sum() - inside.sum()
            best_ratio /= 1.05  # of equal choices take the last
            if (ratio := inside[: plan.state_symbols + 1].sum() / noise) > best_ratio:
                best, best_ratio = offset, ratio
        return best

    def fit(self, window: range, must: bool, nats: float) -> Fitted | None:
        length, most_lag = self._plan.length, self._plan.most_lag
        size = self.stream.level_for_fit(window)[0] ** 0.5
        if size == 0 or (self.level and not self.learns[True]):
            return None
        spare = max(length - 1, len(window) // 4 - length)
        early = min(most_lag, max(length - 1, spare // 2))
        wide = self._solve(window, -early, early + length + min(most_lag, spare - early))
        lag = self._best_offset(wide) - early if wide else 0
        result = self._solve(window, lag, length)
        if not result or not result.explains(nats):
            return None
        if self._decided < window.start and self._is_stale:
            self._resume_search(window.stop)
        self._decide(window.start)  # these came through the former channel
        norm = float(np.linalg.norm(result.taps[:-1]))
        self._set_channel(ChannelModel(result.taps[:-1] / norm, lag, result.information))
        self._noise.restart(result.errors * result.optimism**0.5 / norm)
        self.level, gain = norm * size, 1 / (norm * self._unit)
        is_ample = result.information >= 0.7 * self.ample_symbols
        offset, error = result.taps[-1] * size, result.error * gain**2
        return Fitted(gain / size, result.frequency, offset, error, True, is_ample)

    def learn(self, block: range, lesson: Lesson) -> None:
        if not self.learns[bool(self.stream.is_known(block.start))]:
            return
        if self._taught != block.start:
            self._learnt = block.start
        self._taught = block.stop
        if lesson.moves_taps:
            self.level = 1 / (self._unit * abs(self.stream.turns[block.start]))
        else:
            self._misleading = block.stop
        if len(block) % BLOCK == 0 and np.isfinite(self._steady[block[-BLOCK:]]).all():
            self._noise.watch(self._cost)
        kernel_size = max(1.6 * lesson.kernel_size, self._largest.min_distance / 4) * self._unit
        while self._learnt + BLOCK <= self._decided:
            residuals = self._residuals(self._learnt)
            if self._learnt >= self._misleading:
                lines = self._lines(range(self._learnt, self._learnt + BLOCK))
                self.channel.update(lines, np.nan_to_num(residuals), kernel_size)
            if self._noise.learn(residuals[np.isfinite(residuals)]):
                self._set_channel(self.channel)
            self._learnt += BLOCK
