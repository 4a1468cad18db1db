"""Stream samples through the suppressor, the training search and the equalizer."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array_api import Equalizer
from .bits import BitWriter
from .matcher import REACH
from .search import GivenStarts, TrainingSearch

#: Samples in a block: enough to make Python's share small, few enough to stay in the cache.
BLOCK_SIZE = 2**19
#: The symbols before the first start that the equalizer gets, to fill it and show it the noise.
RUN_UP = 4096


@dataclass(frozen=True)
class Block:
    """The samples from `begin` to `end`, with some of those around them.

    Indices count from the stream's start, and ``samples[0]`` has index `origin`.
    """

    samples: NDArray
    origin: int
    begin: int
    end: int
    starts: NDArray  #: where training starts, from `begin` to `end`
    is_last: bool


def without_delay(
    blocks: Iterable[NDArray], process: Callable[[NDArray], NDArray], delay: int, dtype: np.dtype
) -> Iterator[NDArray]:
    """Pass blocks through a streaming filter, so that output k belongs to input k."""
    for block in chain(blocks, [np.zeros(delay, dtype)]):
        output = process(block)
        yield output[delay:]
        delay = max(delay - len(output), 0)


def mark_training(
    blocks: Iterable[NDArray],
    locator: GivenStarts | TrainingSearch,
    span: int,
    history: int,
    sps: int,
    dtype: np.dtype,
    ahead: int = 0,
) -> Iterator[Block]:
    """Hold samples back until it is known where in them training starts.

    Each block keeps `history` earlier samples, the `span` samples after each of its starts, and
    `ahead` more as far as the stream goes.
    """
    spare = 2 * locator.margin
    history += locator.margin
    # The channel's delay may push the very end of the training out of the recording.
    padding = np.zeros(spare + REACH * sps, dtype)
    samples, begin, found = np.zeros(history, dtype), 0, False
    for fresh in chain(blocks, [None]):
        origin, last = begin - history, fresh is None
        total = origin + len(samples)
        samples = np.concatenate([samples, padding if fresh is None else fresh])
        searchable = origin + len(samples) - span - spare - (0 if last else ahead)
        if searchable <= begin and not last:
            continue
        starts, end = locator.locate(samples, origin, begin, searchable, total if last else None)
        found |= len(starts) > 0
        if last and not found:
            raise ValueError(locator.explain_absence())
        yield Block(samples, origin, begin, total if last else end, starts, last)
        samples, begin = samples[end - begin :], end


def equalize_blocks(
    blocks: Iterable[Block], equalize: Callable[[Block], NDArray]
) -> Iterator[tuple[Block, NDArray]]:
    """Yield each block with its output, equalizing in a second thread while this one goes on."""
    pending: deque[tuple[Block, Future]] = deque()
    with ThreadPoolExecutor(1) as worker:
        for block in blocks:
            pending.append((block, worker.submit(equalize, block)))
            # Two are queued, so that the worker never waits for this thread.
            while pending and (len(pending) > 2 or block.is_last or pending[0][1].done()):
                finished, output = pending.popleft()
                yield finished, output.result()


class BlockEqualizer:
    """Runs an equalizer with its delay removed: output k belongs to sample ``k * sps``.

    A symbol-spaced equalizer gets one sample in `sps`, counted from the latest start. What lies
    more than `RUN_UP` before the first start goes past it, since that start decides its size.
    """

    def __init__(self, training_length: int, sps: int, bits: BitWriter | None = None) -> None:
        self._training_length, self._sps, self._bits = training_length, sps, bits
        self._is_running = False
        self._passed = self._phase = 0
        self._samples_to_taps: int | None = None
        #: As the first training left them; those at the end may have followed noise for long.
        self.taps: NDArray | None = None

    def use(self, equalizer: Equalizer) -> None:
        """Give the equalizer, before the block with the first start."""
        self.equalizer, self._unwanted = equalizer, equalizer.delay()
        self._decimation = self._sps // equalizer.sps()

    def __call__(self, block: Block) -> NDArray:
        """Return the symbols that this block completes."""
        if self._is_running:
            return self._equalize(block)
        first = block.starts[0] if len(block.starts) else block.end
        begin, self._passed = self._passed, max(first // self._sps - RUN_UP, 0) * self._sps
        lead_in = block.samples[begin - block.origin : self._passed - block.origin : self._sps]
        lead_in = np.where(np.isfinite(lead_in), lead_in, 0)
        if not len(block.starts):
            return lead_in
        self._is_running = True
        return np.concatenate([lead_in, self._equalize(replace(block, begin=self._passed))])

    def _equalize(self, block: Block) -> NDArray:
        if self._decimation == 1:
            samples = block.samples[block.begin - block.origin : block.end - block.origin]
            starts = block.starts - block.begin
        else:
            samples, starts = self._decimate(block)
        output = self._process(samples, starts)
        if block.is_last:
            self._keep_taps()
            missing = np.full(self.equalizer.delay() * self.equalizer.sps(), np.nan, samples.dtype)
            output = np.concatenate([output, self._run(missing, starts[:0])])
        unwanted, self._unwanted = self._unwanted, max(self._unwanted - len(output), 0)
        return output[unwanted:]

    def _process(self, samples: NDArray, starts: NDArray) -> NDArray:
        if self._samples_to_taps is None and len(starts) and self._training_length:
            symbols = self._training_length + self.equalizer.delay()
            self._samples_to_taps = starts[0] + symbols * self.equalizer.sps()
        cut = self._samples_to_taps
        if cut is not None:
            self._samples_to_taps = cut - len(samples)
        if cut is None or not 0 <= cut < len(samples):
            return self._run(samples, starts)
        head = self._run(samples[:cut], starts[starts < cut])
        self._keep_taps()
        tail = self._run(samples[cut:], starts[starts >= cut] - cut)
        return np.concatenate([head, tail])

    def _run(self, samples: NDArray, starts: NDArray) -> NDArray:
        trainings = starts.tolist() if self._training_length else []
        wanted = self._bits.outputs if self._bits else []
        outputs = self.equalizer.process_all(samples, None, trainings, wanted)
        if self._bits:
            self._bits.take(outputs, len(samples), starts)
        return outputs["symbols"]

    def _keep_taps(self) -> None:
        for name in ("taps", "channel"):
            if self.taps is None and hasattr(self.equalizer, name):
                self.taps = np.asarray(getattr(self.equalizer, name)())

    def _decimate(self, block: Block) -> tuple[NDArray, NDArray]:
        sps = self._decimation
        edges = symbol_at(np.r_[block.begin, block.starts, block.end], sps)
        phases = np.r_[self._phase, -block.starts % sps]
        self._phase = phases[-1]
        indices = sps * np.arange(edges[0], edges[-1]) - np.repeat(phases, np.diff(edges))
        return block.samples[indices - block.origin], edges[1:-1] - edges[0]


def symbol_at(sample: Any, sps: int) -> Any:
    """Return the symbol that a training start at `sample` stands for."""
    return -(-sample // sps)
