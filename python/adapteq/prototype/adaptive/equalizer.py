"""The arguments and methods of an adaptive equalizer."""

from typing import Any

import numpy as np

from ...frames import Frame
from .control import Control
from .controlled_kernel import ControlledKernel
from .rule_learner import RuleLearner
from .rules import Rule
from .settings import Settings


class AdaptiveEqualizer(ControlledKernel):
    """A linear or decision-feedback equalizer with any `Rule`; the arguments are the blocks'."""

    def __init__(
        self,
        rule: Rule,
        is_complex: bool,
        num_taps: int = 11,
        sps: int = 1,
        constellation: Any = None,
        training_sequence: Any = (),
        training_start_tag: str = "",
        delay: int | None = None,
        step_size: float | None = None,
        kernel_size: float | None = None,
        adapt_after_training: bool = True,
        initial_taps: Any = None,
        tracking_step_size: float | None = None,
        num_feedback_taps: int = 0,
        track_carrier: bool | None = None,
        window: int | None = None,
        frame: Frame | None = None,
    ):
        link = (sps, constellation, training_sequence, training_start_tag, adapt_after_training)
        super().__init__(is_complex, *link, frame)
        self._settings = Settings(
            rule=rule,
            is_complex=is_complex,
            sps=self.sps(),
            num_taps=num_taps,
            num_feedback_taps=num_feedback_taps,
            delay=delay,
            step_size=step_size,
            tracking_step_size=tracking_step_size,
            kernel_size=kernel_size,
            initial_taps=initial_taps,
            track_carrier=track_carrier,
            window=window,
        )
        self.output_delay = self.training_lag = self._settings.delay
        self.ports = {
            "symbols": (self.number, ()),
            "error": (self.number, ()),
            "taps": (self.number, (self._settings.all_taps,)),
            "state": (np.uint16, ()),
        }
        self.reset()

    def forget(self) -> None:
        self._filter = RuleLearner(self._settings)
        self.control = Control(self._filter, self.layout)
        if self._settings.initial_taps is not None:
            self.control.trust_taps()

    def taps(self) -> np.ndarray:
        return self._filter.read_taps(self.control.turn)

    def set_taps(self, taps: Any) -> None:
        values = self._settings.checked_taps("taps", taps)
        self.control.interrupt()
        self._filter.write_taps(values)
        self.control.trust_taps()

    def set_step_size(self, step_size: float | None) -> None:
        self._retune("step_size", step_size)

    def set_tracking_step_size(self, tracking_step_size: float | None) -> None:
        self._retune("tracking_step_size", tracking_step_size)

    def set_kernel_size(self, kernel_size: float | None) -> None:
        self._retune("kernel_size", kernel_size)

    def _retune(self, name: str, value: float | None) -> None:
        self._settings.check_rate(name, value)
        if value != getattr(self._settings, name):
            self.control.interrupt()
            setattr(self._settings, name, value)
