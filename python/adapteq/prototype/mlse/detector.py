"""The sequence detector: it runs the search block by block, and learns from its decisions."""

from dataclasses import replace
from math import inf, nan
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.checks import in_range, is_missing, require, whole_number
from ..frame.symbol_kernel import State, Symbol, SymbolKernel
from ..registry import register
from .channel import (
    CARRIER_BLOCK,
    CarrierFollower,
    ChannelFit,
    ChannelTracker,
    fit_channel,
    kernel_size_for,
    rotated,
    typical_magnitude,
    usable_or_missing,
)
from .noise_density import LEAST_POWER, fit_density, median_of
from .noise_fit import BLOCK, NoiseLearner, NoiseModel
from .trellis import MAX_SOFT_BIT, Trellis


class _Ring:
    """The recent part of a stream, indexed by ranges of symbol numbers."""

    def __init__(self, dtype: type, *shape: int):
        self._items: np.ndarray = np.zeros((2048, *shape), dtype)

    def __getitem__(self, span: slice) -> np.ndarray:
        return self._items[np.arange(span.start, span.stop) % len(self._items)]

    def write(self, first: int, values: Any) -> None:
        self._items[(first + np.arange(len(values))) % len(self._items)] = values


class SequenceDetector(SymbolKernel):
    """The prototype of `mlse_equalizer_ff` and `_cc`, with the same arguments."""

    def __init__(
        self,
        is_complex: bool,
        channel_length: int = 3,
        constellation: Any = None,
        training_sequence: Any = None,
        training_start_tag: str = "",
        adapt_after_training: bool = True,
        max_states: int = 256,
        sps: int = 1,
    ):
        super().__init__(
            is_complex,
            sps,
            constellation,
            training_sequence,
            training_start_tag,
            adapt_after_training,
        )
        require(sps == 1, "sps", sps, "1: the sequence detector takes one sample a symbol")
        in_range("the length of constellation", len(self.alphabet.points), 2, 64)
        bits = self.alphabet.bits_per_symbol
        fewest = -(-4 // bits)
        max_states = whole_number("max_states", max_states, 2 ** (fewest * bits), 4096)
        most = min(max_states.bit_length() - 1, 14 - bits) // bits
        self._length = length = whole_number("channel_length", channel_length, 1, max(2 * most, 3))
        if training := len(self.training_sequence):
            in_range("the length of training_sequence", training, 4 * length, inf)

        self._state_symbols = min(max(length - 1, fewest), most)
        self._state_symbols_with_colour = max(self._state_symbols, min(6 // bits, most))
        self._most_lag = max(length - 1, 5)
        self._depth = -(-5 * length // BLOCK) * BLOCK
        self._scale = 1 / np.sqrt(self.alphabet.power)
        self.output_delay, self.training_lag = BLOCK + self._depth + self._most_lag, 0
        self.ports = {
            "symbols": (self.number, ()),
            "soft_bits": (float, (bits,) if bits > 1 else ()),
            "state": (np.uint16, ()),
        }
        self.reset()

    def channel(self) -> np.ndarray:
        """The channel's taps, earliest first; zeros before training."""
        if not self._has_channel:
            return np.zeros(self._length, self.number)
        return self._channel.taps * self._fit.gain * self._scale

    def forget(self) -> None:
        # A steady sample is aligned with the first tap, and has no gain or carrier.
        self._raw, self._steady, self._symbols = (_Ring(self.number) for _ in range(3))
        self._indices, self._states = _Ring(int), _Ring(int)
        self._soft = _Ring(float, self.alphabet.bits_per_symbol)
        self._has_channel = False
        self._taken = self._searched = self._decided = self._known_run = 0

    def push(self, sample: complex) -> None:
        self._raw.write(self._taken, [sample])

    def produce(self, symbol: Symbol) -> dict[str, Any]:
        now, is_training = self._taken, symbol.state == State.TRAINING
        if not is_training and self._known_run >= 4 * self._length:
            self._learn_from_known(min(self._known_run, 256 if self.is_complex else 1024))
        if symbol.starts and not is_training:
            self._decide_all()
            self._has_channel, self._decided = False, now

        self._states.write(now, [symbol.state])
        self._symbols.write(now, [0])
        self._soft.write(now, [[0]])
        if is_missing(symbol.known):
            self._known_run = 0
        else:
            self._known_run = 1 if symbol.starts else self._known_run + 1
            self._set_known(now, symbol.known)

        self._taken += 1
        if self._has_channel:
            if self._taken == self._searched + BLOCK + self._most_lag:
                self._run_block()
        elif symbol.state != State.TRACKING:
            self._decided = self._taken
        elif self._taken == self._decided + self.output_delay:
            self._start_without_training()

        due = slice(now - self.output_delay, now - self.output_delay + 1)
        rings = self._symbols, self._soft, self._states
        return {name: ring[due] for name, ring in zip(self.ports, rings, strict=True)}

    def _set_known(self, k: int, symbol: complex) -> None:
        bits = self.alphabet.bits[self.alphabet.nearest_index(symbol)]
        self._symbols.write(k, [symbol])
        self._soft.write(k, [MAX_SOFT_BIT * (2 * bits - 1)])

    def _fit_latest(self, count: int) -> ChannelFit | None:
        span = slice(self._taken - count, self._taken)
        in_branch = min(self._length, self._state_symbols + 1)
        symbols = self._symbols[span] * self._scale
        return fit_channel(self._raw[span], symbols, self._length, in_branch, self._most_lag)

    def _learn_from_known(self, count: int) -> None:
        self._decide_all()
        if self.adapts(State.TRAINING) or not self._has_channel:
            fit = self._fit_latest(count)
            if fit and not (self._has_channel and self._is_still_valid(fit, count)):
                self._adopt(fit)
        if self._has_channel:
            self._start_after_known(count)

    def _start_without_training(self) -> None:
        first, self._decided = self._decided, self._taken
        samples = self._raw[first : self._taken]
        if magnitude := typical_magnitude(samples):
            for k, sample in enumerate(samples / (magnitude * self._scale), first):
                self._set_known(k, self.alphabet.nearest(sample))
            if fit := self._fit_latest(len(samples)):
                self._adopt(fit)
                self._start_after_known(len(samples))

    def _is_still_valid(self, fit: ChannelFit, count: int) -> bool:
        """Whether the channel in use explains the known symbols about as well as `fit`."""
        # Noise far stronger than the training's was learnt from something else, such as a gap.
        noise_power = self._noise.median_power * (self._fit.gain / fit.gain) ** 2
        if noise_power > 4 * (fit.median_power + LEAST_POWER):
            return False
        first = self._taken - count
        steady = self._steady[first + self._length - 1 : self._searched]
        symbols = self._symbols[first : self._taken] * self._scale
        signal = np.convolve(symbols, self._channel.taps, "valid")[: len(steady)]
        old = abs((steady - signal)[~np.isnan(steady)] * self._fit.gain / fit.gain) ** 2
        new = abs(fit.residuals) ** 2
        ceiling = kernel_size_for(median_of(new)) ** 2
        allowed = (1.1 + self._length / count) * np.minimum(new, ceiling).mean() + LEAST_POWER
        return len(old) > 0 and bool(np.minimum(old, ceiling).mean() <= allowed)

    def _adopt(self, fit: ChannelFit) -> None:
        self._has_channel, self._fit, self._searched = True, fit, self._taken
        self._channel = ChannelTracker(fit, self.alphabet.min_distance * self._scale)
        self._noise, self._carrier = NoiseLearner(fit.residuals), CarrierFollower(fit)

    def _start_after_known(self, count: int) -> None:
        first = self._taken - BLOCK
        symbols = self._symbols[first : self._taken]
        indices = [self.alphabet.nearest_index(symbol) for symbol in symbols]
        self._indices.write(first, indices)
        # What training symbols outside the constellation add to the samples.
        excess = (symbols - self.alphabet.points[indices]) * self._scale
        self._overhang = np.convolve(excess, self._channel.taps)

        self._carrier.phase += self._carrier.frequency * (first - self._searched)
        self._searched = first
        steady = self._align(BLOCK)
        # Leave out samples that depend on earlier symbols, or have not come yet.
        steady[: max(BLOCK - count, 0) + self._length - 1] = nan
        steady[BLOCK - max(self._fit.lag, 0) :] = nan
        self._steady.write(first, steady)
        self._decided, self._blocks_learnt = self._taken, 0
        self._restart_search()

    def _restart_search(self) -> None:
        """Replay the last decided block, which fills the survivors' memory, and what follows."""
        model, first = self._noise.model, self._decided - BLOCK
        size = self._state_symbols_with_colour if len(model.predictor) else self._state_symbols
        self._trellis = Trellis(self.alphabet, size, self._channel.taps, model)
        steady, regressors = self._steady[first : self._decided], self._decided_regressors(first)
        if model.density.impulse_rate > 0:
            # An empty memory cannot tell impulses from strong coloured noise, so their size must.
            residuals = steady - regressors @ self._channel.taps
            steady[abs(residuals) > kernel_size_for(self._noise.median_power)] = nan
        for sample, index in zip(steady, self._indices[first : self._decided], strict=True):
            self._trellis.advance(sample, index)
        for sample in self._steady[self._decided : self._searched]:
            self._trellis.advance(sample)

    def _run_block(self) -> None:
        cost, learns = 0.0, self.adapts(State.TRACKING)
        for _ in range(BLOCK // CARRIER_BLOCK):
            cost += self._search(CARRIER_BLOCK)
            if self.is_complex:
                self._follow_carrier()
        latest = self._steady[self._searched - BLOCK : self._searched]
        if learns and self._is_informative(self._searched - BLOCK) and not np.isnan(latest).any():
            self._noise.watch(cost)
        if self._searched - self._decided < BLOCK + self._depth:
            return

        first = self._decided
        self._decide(BLOCK)
        if learns and self._is_informative(first):
            regressors = self._decided_regressors(first)
            residuals = self._steady[first : self._decided] - regressors @ self._channel.taps
            self._channel.update(regressors, np.nan_to_num(residuals))
            self._trellis.taps = self._channel.taps
            if self._noise.learn(residuals[~np.isnan(residuals)]):
                self._restart_search()
        self._blocks_learnt += learns
        if learns and self._blocks_learnt % 8 == 0:
            self._check_level()

    def _check_level(self) -> None:
        """Recover from a step in the signal's level, if the new gain proves itself on a trial."""
        last_block, taps = self._decided - BLOCK, self._channel.taps
        steady = self._steady[self._decided - 3 * BLOCK : self._decided]
        good_power = self._channel.min_distance**2 / 80
        residuals = steady[-BLOCK:] - self._decided_regressors(last_block) @ taps
        is_bad = np.sum(abs(residuals) ** 2 > good_power) > BLOCK / 2
        is_payload = self._states[last_block : last_block + 1] == State.TRACKING
        ratio = typical_magnitude(steady) / float(np.linalg.norm(taps))
        if not (is_bad and is_payload) or ratio == 0 or 0.8 < ratio < 1.25:
            return

        density = fit_density(np.array([2 * good_power]), 1 + self.is_complex, True)
        tolerant = NoiseModel(density, entry=np.array([[0, 2], [0, 2]]))
        trial = Trellis(self.alphabet, self._state_symbols, taps, tolerant)
        for sample in steady / ratio:
            trial.advance(sample)
        indices = trial.trace(len(steady))
        symbols = self.alphabet.points[indices] * self._scale
        fit = fit_channel(steady / ratio, symbols, self._length, self._length, 0)
        if fit and fit.median_power < good_power / 2:
            gain = ratio * fit.gain
            self._fit = replace(self._fit, gain=self._fit.gain * gain)
            self._steady.write(last_block, self._steady[last_block : self._searched] / gain)
            self._indices.write(self._decided - len(indices), indices)
            self._channel = ChannelTracker(fit, self._channel.min_distance)
            self._noise = NoiseLearner(fit.residuals)
        self._restart_search()

    def _align(self, count: int) -> np.ndarray:
        """Return the next samples without the lag, the gain and the carrier."""
        first, carrier = self._searched + self._fit.lag, self._carrier
        angles = carrier.phase + carrier.frequency * np.arange(count)
        raw = self._raw[first : first + count]
        with np.errstate(invalid="ignore"):
            steady = usable_or_missing(rotated(raw, -angles) / self._fit.gain)
        steady[: len(self._overhang)] -= self._overhang[:count]
        self._overhang = self._overhang[count:]
        self._steady.write(self._searched, steady)
        carrier.phase += carrier.frequency * count
        self._searched += count
        return steady

    def _search(self, count: int) -> float:
        return sum(self._trellis.advance(sample) for sample in self._align(count))

    def _follow_carrier(self) -> None:
        """Uses the best path as it stands, since the decisions come too late for the loop."""
        steady = self._steady[self._searched - CARRIER_BLOCK : self._searched]
        regressors = self._regressors(self._trellis.trace(CARRIER_BLOCK + self._length - 1))
        self._carrier.correct(steady, steady - regressors @ self._channel.taps, self._channel)

    def _regressors(self, indices: Any) -> np.ndarray:
        points = self.alphabet.points[indices] * self._scale
        return sliding_window_view(points, self._length)[:, ::-1]

    def _decided_regressors(self, first: int) -> np.ndarray:
        return self._regressors(self._indices[first - self._length + 1 : first + BLOCK])

    def _is_informative(self, first: int) -> bool:
        """Whether a block is payload and holds a signal, rather than a gap between bursts."""
        loud = np.sum(abs(self._steady[first : first + BLOCK]) ** 2 > 0.1)
        ends = self._states[first : first + BLOCK][[0, -1]]
        return bool(loud >= BLOCK / 4) and all(ends == State.TRACKING)

    def _decide(self, count: int) -> None:
        first, pending = self._decided, self._searched - self._decided
        indices, soft = self._trellis.trace(pending)[:count], self._trellis.soft_bits(pending)
        self._indices.write(first, indices)
        for i in np.flatnonzero(self._states[first : first + count] == State.TRACKING):
            self._symbols.write(first + i, [self.alphabet.points[indices[i]]])
            self._soft.write(first + i, [soft[i]])
        self._decided += count

    def _decide_all(self) -> None:
        if self._has_channel:
            self._search(max(self._taken - max(self._fit.lag, 0) - self._searched, 0))
            self._decide(self._searched - self._decided)


register("mlse", SequenceDetector)
