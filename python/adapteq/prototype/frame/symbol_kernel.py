"""The timing that all equalizers share: decimation, delay, training starts and the reference."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from math import inf, nan
from typing import Any

import numpy as np

from ...frames import Frame, frame_of
from ..core.checks import MAX_SPS, require, values_of, whole_number
from .layout import Layout
from .layout import State as State
from .layout import Symbol as Symbol


class SymbolKernel(ABC):
    """Output k is computed from inputs up to sample k * sps and estimates symbol k - delay().

    A subclass sets `output_delay`, `training_lag` (known symbol j is handed to output
    j + training_lag) and `ports`, and then calls `reset()`.
    """

    output_delay: int
    training_lag: int
    ports: dict[str, tuple[type, tuple[int, ...]]]
    """The type and the shape of one item of each output, "symbols" first."""

    def __init__(
        self,
        is_complex: bool,
        sps: int,
        constellation: Any,
        training_sequence: Any,
        training_start_tag: str,
        adapt_after_training: bool,
        frame: Frame | None,
    ):
        self.is_complex = is_complex
        self.number: type = complex if is_complex else float
        self.samples_per_symbol = whole_number("sps", sps, 1, MAX_SPS)
        values_of("training_sequence", training_sequence, is_complex)
        self.layout = Layout(frame_of(frame, training_sequence, constellation), is_complex)
        self.alphabet = self.layout.largest
        self.training_start_tag = training_start_tag
        self.adapt_after_training = adapt_after_training
        self._adapt = True

    @abstractmethod
    def push(self, sample: complex) -> None:
        """Take one raw sample."""

    @abstractmethod
    def produce(self, symbol: Symbol) -> dict[str, Any]:
        """Return one item of every output."""

    @abstractmethod
    def forget(self) -> None:
        """Return to the state before the first sample."""

    def delay(self) -> int:
        return self.output_delay

    def sps(self) -> int:
        return self.samples_per_symbol

    def output_names(self) -> list[str]:
        return list(self.ports)

    def set_adapt(self, adapt: bool) -> None:
        self._adapt = adapt

    def adapts(self, state: State) -> bool:
        after_training = state == State.TRACKING and self.adapt_after_training
        return self._adapt and (state == State.TRAINING or after_training)

    def reset(self) -> None:
        self._samples_taken = 0
        waits = self.training_start_tag and self.layout.has_known
        self._starts = set() if waits else {self.training_lag}
        self._cursor: Iterator[Symbol] = iter(())
        self._interrupted: Iterator[Symbol] = iter(())
        self._references: deque[complex] = deque(maxlen=self.training_lag + 1)
        self._reference_outputs = range(0)
        self.forget()

    def process(
        self,
        samples: np.ndarray,
        reference: np.ndarray | None,
        training_starts: Sequence[int],
        outputs: Sequence[str],
        out: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        sps = self.samples_per_symbol
        require(reference is None or sps == 1, "sps", sps, "1 with a reference")
        for start in training_starts:
            tagged = bool(self.training_start_tag)
            require(tagged, "training_start_tag", "empty", "set when training_starts are given")
            whole_number("an item of training_starts", start, 0, len(samples) - 1)
        for start in training_starts:
            self._starts.add(-(-(self._samples_taken + int(start)) // sps) + self.training_lag)

        items = []
        for i, sample in enumerate(samples):
            self.push(self.number(sample))
            output, phase = divmod(self._samples_taken, sps)
            self._samples_taken += 1
            if phase == 0:
                self._delay_reference(output, None if reference is None else reference[i])
                items.append(self.produce(self._symbol_of(output)))
        results: dict[str, np.ndarray] = {
            name: np.array([item[name] for item in items], dtype).reshape(-1, *shape)
            for name, (dtype, shape) in self.ports.items()
            if name == "symbols" or name in outputs
        }
        if out is not None:
            out[: len(items)] = results["symbols"]
            results["symbols"] = out[: len(items)]
        return results

    def _delay_reference(self, output: int, symbol: complex | None) -> None:
        self._references.append(nan if symbol is None else self.number(symbol))
        if symbol is not None:
            trained, due = self._reference_outputs, output + self.training_lag
            unbroken = trained and output <= trained.stop
            self._reference_outputs = range(trained.start if unbroken else due, due + 1)

    def _symbol_of(self, output: int) -> Symbol:
        if starts := output in self._starts:
            self._starts.remove(output)
            self._interrupted, self._cursor = self._cursor, self.layout.walk()
        next(self._interrupted, None)
        symbol, trained = (
            next(self._cursor, Symbol(State.IDLE, self.alphabet)),
            self._reference_outputs,
        )
        if output in trained:
            starts |= output == trained.start
            return Symbol(State.TRAINING, symbol.points, starts, self._references[0], inf)
        if symbol.state == State.IDLE and trained and output >= trained.stop:
            return symbol._replace(state=State.TRACKING)
        return symbol._replace(starts=starts)

    def ignore_start(self) -> None:
        """The latest start was false: the frame that it interrupted goes on."""
        self._cursor, self._interrupted = self._interrupted, iter(())

    def decision_ports(self) -> dict[str, tuple[type, tuple[int, ...]]]:
        bits = self.alphabet.bits_per_symbol
        soft_bits = (float, (bits,) if bits > 1 else ())
        return {"symbols": (self.number, ()), "soft_bits": soft_bits, "state": (np.uint16, ())}
