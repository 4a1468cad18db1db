"""The neural equalizer's arguments and limits."""

from typing import Any

from ...frames import Frame
from ..adaptive.control import Control
from ..adaptive.controlled_kernel import ControlledKernel
from ..core.checks import in_range, require, whole_number
from ..registry import register
from .learner import NeuralLearner

MAX_TAPS = 512


class NeuralKernel(ControlledKernel):
    """The arguments are those of `neural_equalizer_ff`, without its files."""

    def __init__(
        self,
        is_complex: bool,
        num_taps: int = 11,
        hidden_units: int = 32,
        loss_order: int = 1,
        constellation: Any = None,
        training_sequence: Any = None,
        training_start_tag: str = "",
        delay: int | None = None,
        sps: int = 1,
        loss: str = "nce",
        step_size: float | None = None,
        adapt_after_training: bool = True,
        frame: Frame | None = None,
    ):
        link = (constellation, training_sequence, training_start_tag, adapt_after_training)
        super().__init__(is_complex, sps, *link, frame)
        self.num_taps = whole_number("num_taps", num_taps, 1, MAX_TAPS)
        self.hidden_units = whole_number("hidden_units", hidden_units, 1, 1024)
        require(loss in ("nce", "mse"), "loss", loss, "nce or mse")
        self.order = whole_number("loss_order", loss_order, 1, 8) * (loss == "nce")
        delay = (self.num_taps - 1) // (2 * self.sps()) if delay is None else delay
        self.output_delay = self.training_lag = whole_number("delay", delay, 0, 2 * MAX_TAPS)

        in_range("the length of constellation", len(self.alphabet.points), 2, 256)
        self.ports, self._step_size = self.decision_ports(), step_size
        self.reset()

    def set_step_size(self, step_size: float | None) -> None:
        allowed = step_size is None or 0 < step_size <= 1
        require(allowed, "step_size", step_size, "above 0 and at most 1")
        self._learner.step_size = self._step_size = step_size

    def symbols_learnt(self) -> int:
        return self._learner.symbols_learnt

    def forget(self) -> None:
        shape = self.sps(), self.num_taps, self.delay(), self.hidden_units
        self._learner = NeuralLearner(self.number, shape, self.order, self.layout)
        self.control = Control(self._learner, self.layout)
        self.set_step_size(self._step_size)


register("neural", NeuralKernel)
