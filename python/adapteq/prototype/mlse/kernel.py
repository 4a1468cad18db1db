"""The sequence detector's arguments and limits."""

from math import inf
from typing import Any

import numpy as np

from ...frames import Frame
from ..adaptive.control import Control
from ..adaptive.controlled_kernel import ControlledKernel
from ..core.checks import in_range, require, whole_number
from ..frame.layout import State, Symbol
from ..registry import register
from .detector import Detector, Plan


class SequenceDetector(ControlledKernel):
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
        frame: Frame | None = None,
    ):
        link = (constellation, training_sequence, training_start_tag, adapt_after_training)
        super().__init__(is_complex, sps, *link, frame)
        require(sps == 1, "sps", sps, "1: the sequence detector takes one sample a symbol")
        in_range("the length of constellation", len(self.alphabet.points), 2, 64)
        bits = self.alphabet.bits_per_symbol
        fewest = -(-4 // bits)
        max_states = whole_number("max_states", max_states, 2 ** (fewest * bits), 4096)
        most = min(max_states.bit_length() - 1, 14 - bits) // bits
        length = whole_number("channel_length", channel_length, 1, max(2 * most, 3))
        if training := self.layout.preamble_length:
            in_range("the length of training_sequence", training, 4 * length, inf)

        white = min(max(length - 1, fewest), most)
        coloured, depth = max(white, min(6 // bits, most)), -(-5 * length // 32) * 32
        self._plan = Plan(length, white, coloured, max(length - 1, 5), depth)
        self.training_lag = self._plan.most_lag
        self.output_delay = self.training_lag + depth + 32
        self.ports = self.decision_ports()
        self.reset()

    def forget(self) -> None:
        self._detector = Detector(self.number, self.alphabet, self._plan)
        self.control = Control(self._detector, self.layout)

    def produce(self, symbol: Symbol) -> dict[str, Any]:
        # The carrier is followed even when the channel is not.
        self._detector.learns = {
            True: self.adapts(State.TRAINING),
            False: self.adapts(State.TRACKING),
        }
        return self.drive(symbol, symbol.state != State.IDLE)

    def channel(self) -> np.ndarray:
        """The channel's taps, earliest first; zeros before training."""
        return self._detector.channel.taps * self._detector.level / self.alphabet.power**0.5


register("mlse", SequenceDetector)
