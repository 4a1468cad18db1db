"""Cuts the stream into hops, which begin anew at each start of a frame."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...frames import Frame
from ..frame.symbol_kernel import State, Symbol, SymbolKernel
from ..registry import register
from .receiver import Outlook, Receiver, Verdict
from .symbols import UNKNOWN, Slot
from .window import DELAY, HOP, LOOKBACK, TAIL, WINDOW


class IterativeKernel(SymbolKernel):
    """The arguments are those of `iterative_equalizer_cc`. Its status holds only the lock."""

    def __init__(
        self,
        is_complex: bool,
        frame: Frame | None = None,
        sps: int = 1,
        channel_length: int | None = None,
        num_inputs: int = 1,
        iterations: int | None = None,
        constellation: Any = None,
        training_sequence: Any = None,
        training_start_tag: str = "",
        adapt_after_training: bool = True,
    ):
        super().__init__(
            is_complex,
            sps,
            constellation,
            training_sequence,
            training_start_tag,
            adapt_after_training,
            frame,
        )
        self._centre, self._scale = self.alphabet.points.mean(), 1 / self.alphabet.points.std()

        self._new_receiver = partial(
            Receiver, self.number, sps, num_inputs, channel_length, iterations
        )
        self.output_delay, self.training_lag, self._sensors = DELAY, 0, num_inputs
        self.ports = {
            "symbols": (self.number, ()),
            "variance": (float, ()),
            "state": (np.uint16, ()),
        }
        if num_inputs > 1:
            self.number = np.dtype(self.number).type  # it also converts a row of sensors
        self.reset()

    def forget(self) -> None:
        past = WINDOW * self.samples_per_symbol + 1
        self._samples = deque([np.full(self._sensors, np.nan)] * past, past)
        self._slots = deque([Slot()] * (WINDOW + TAIL + 1), WINDOW + TAIL + 1)
        self._due: deque[Verdict] = deque([(0, UNKNOWN, False)] * DELAY)
        self._places: Iterator[tuple[State, np.ndarray, float]] = iter(())
        self._link: Receiver | None = None
        self._link_length, self._locked = 0, False

    def status(self) -> dict[str, Any]:
        return {"locked": bool(self._locked)}

    def push(self, sample: complex) -> None:
        self._samples.append(np.atleast_1d(sample))

    def produce(self, symbol: Symbol) -> dict[str, Any]:
        if symbol.starts:
            self._places = map(self._candidates, self.layout.walk())
        state, points, distance = next(self._places, (State.IDLE, np.zeros(0), 1))
        if symbol.state == State.TRAINING and np.isfinite(symbol.known):  # from the reference
            state, points = State.TRAINING, np.array([symbol.known])
        points, spacing = (points - self._centre) * self._scale, (distance * self._scale) ** 2
        self._slots.append(Slot(state, symbol.starts, self.adapts(state), points, spacing))

        if not self._due:
            self._receive_hop()
        estimate, variance, self._locked = self._due.popleft()
        return {
            "symbols": estimate / self._scale + self._centre,
            "variance": variance / self._scale**2,
            "state": self._slots[-1 - DELAY].state,
        }

    def _candidates(self, place: Symbol) -> tuple[State, np.ndarray, float]:
        """Return the symbol's state, what it may be, and the least distance between points."""
        if place.state == State.TRAINING:
            return place.state, np.array([place.known]), self.alphabet.min_distance
        return place.state, place.points.points * place.scrambler, place.points.min_distance

    def _receive_hop(self) -> None:
        slots = list(self._slots)
        past, ahead = slots[: LOOKBACK + TAIL], slots[LOOKBACK + TAIL : -1]
        is_idle = [slot.state == State.IDLE for slot in ahead]
        breaks = (j for j in range(1, DELAY) if ahead[j].starts or is_idle[j] != is_idle[0])
        end = next(breaks, DELAY)
        if ahead[0].starts or is_idle[0]:
            self._link, self._link_length = None, 0

        verdicts: list[Verdict] = []
        if not is_idle[0]:
            strangers = max(len(past) - self._link_length, 0)
            slots = [Slot()] * strangers + past[strangers:] + ahead[:end]
            gap = next((j for j in range(end, DELAY) if ahead[j].starts), DELAY) - end
            stream, is_following = Outlook(np.array(self._samples).T, slots, gap), False
            if self._link:
                verdicts, is_following = self._link.receive(stream)
            if not is_following:
                self._link = self._new_receiver()
                fresh, is_following = self._link.receive(stream)
                verdicts, self._link = fresh or verdicts, self._link if is_following else None
        self._due.extend(verdicts or [(0, UNKNOWN, False)] * min(end, HOP))
        self._link_length += min(end, HOP)


register("iterative", IterativeKernel)
