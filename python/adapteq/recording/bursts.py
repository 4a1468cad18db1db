"""Relate an equalizer's output to the training starts and to the samples that it came from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .interference import without_impulses
from .pipeline import Block, symbol_at

#: The most training symbols that set a burst's level and phase before equalizing.
_GAIN_SYMBOLS = 2048


@dataclass(frozen=True)
class Selection:
    """Some of the output symbols, in order."""

    index: NDArray  #: counted from the first start
    burst: NDArray  #: which start came last before each, counted from 0
    position: NDArray  #: counted from that start
    before: NDArray  #: the symbol's own sample, at the training's level and phase
    after: NDArray


class Bursts:
    """Follows the starts. A burst lasts until the next one, or for `length` symbols if given."""

    def __init__(self, training: NDArray, points: NDArray, sps: int, length: int | None) -> None:
        self._training, self._sps, self.length = training[:_GAIN_SYMBOLS], sps, length
        self._power = np.mean(np.abs(self._training if len(training) else points) ** 2)
        # The starts whose symbols may still come, after `_finished` others.
        self._starts, self._gains = np.zeros(0, np.int64), np.zeros(0, training.dtype)
        self._finished = 0
        self._begin = self._end = 0
        self.first_start: int | None = None

    @property
    def count(self) -> int:
        """The number of starts so far."""
        return self._finished + len(self._starts)

    def advance(self, block: Block, output: NDArray) -> None:
        """Move on to the next block and its output."""
        self._block, self._output = block, output
        self._begin, self._end = self._end, self._end + len(output)
        done = max(int(np.sum(symbol_at(self._starts, self._sps) <= self._begin)) - 1, 0)
        self._finished += done
        self._starts = np.concatenate([self._starts[done:], block.starts])
        self._gains = np.concatenate([self._gains[done:], self._gains_of(block)])
        if self.first_start is None and len(block.starts):
            self.first_start = int(block.starts[0])

    def kept_output(self) -> NDArray:
        """Return this block's output, less what comes before the first start or between bursts."""
        if self.first_start is None:
            return self._output[:0]
        if self.length is None:
            return self._output[max(symbol_at(self.first_start, self._sps) - self._begin, 0) :]
        lows, highs = self._ranges(0, None)
        parts = [self._output[low:high] for low, high in zip(lows, highs, strict=True)]
        return np.concatenate(parts)

    def size(self, low: int) -> int:
        """Return how many symbols of this block have a position of `low` or more."""
        lows, highs = self._ranges(low, None)
        return int(np.sum(highs - lows))

    def select(
        self, low: int, high: int | None = None, stride: int = 1, burst_limit: int | None = None
    ) -> Selection:
        """Return every `stride`-th symbol of this block whose position is from `low` to `high`."""
        lows, highs = self._ranges(low, high)
        sizes = (highs - lows)[
            : None if burst_limit is None else max(burst_limit - self._finished, 0)
        ]
        ends = np.cumsum(sizes)
        ranks = np.arange(0, sizes.sum(), stride)
        burst = np.repeat(np.arange(len(sizes)), np.diff(-(-ends // stride), prepend=0))
        offsets = ranks + (lows[: len(sizes)] - ends + sizes)[burst]
        position = offsets + (self._begin - symbol_at(self._starts, self._sps))[burst]
        samples = self._block.samples[
            (self._starts - self._block.origin)[burst] + self._sps * position
        ]
        with np.errstate(all="ignore"):
            before = self._gains[burst] * samples
        before[~np.isfinite(before)] = 0  # missing, as it is to the equalizers
        index = offsets + self._begin - symbol_at(self.first_start or 0, self._sps)
        return Selection(index, burst + self._finished, position, before, self._output[offsets])

    def _ranges(self, low: int, high: int | None) -> tuple[NDArray, NDArray]:
        """Return where those positions of each burst begin and end in this block's output."""
        firsts = symbol_at(self._starts, self._sps) - self._begin
        highs = np.minimum(
            np.append(firsts[1:], len(self._output))[: len(firsts)], len(self._output)
        )
        for limit in (high, self.length):
            if limit is not None:
                highs = np.minimum(highs, firsts + limit)
        lows = np.maximum(firsts + low, 0)
        return lows, np.maximum(highs, lows)

    def _gains_of(self, block: Block) -> NDArray:
        if not len(block.starts):
            return self._gains[:0]
        offsets = self._sps * np.arange(len(self._training) or _GAIN_SYMBOLS)
        # A blind start has no sequence's length in hand.
        offsets = offsets[offsets < len(block.samples) - (block.starts[-1] - block.origin)]
        received, kept, limits = without_impulses(
            block.samples[(block.starts - block.origin)[:, None] + offsets]
        )
        power = np.sum(np.abs(received) ** 2, axis=1) / np.maximum(kept.sum(axis=1), 1)
        gains = np.sqrt(self._power / np.maximum(power, 1e-6)) / limits[:, 0]
        if len(self._training):
            turns = np.exp(-1j * np.angle(received @ self._training.conj()))
            gains = gains * (turns if np.iscomplexobj(received) else turns.real)
        return gains.astype(self._training.dtype)
