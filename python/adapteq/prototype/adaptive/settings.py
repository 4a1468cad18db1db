"""The checked arguments of an adaptive equalizer."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from ..core.checks import MAX_TAPS, in_range, require, values_of, whole_number
from ..frame.symbol_kernel import State
from .rules import Rule

MAX_WINDOW = 64


@dataclass
class Settings:
    rule: Rule
    is_complex: bool
    sps: int
    num_taps: int
    num_feedback_taps: int
    delay: Any
    step_size: float | None
    tracking_step_size: float | None
    kernel_size: float | None
    initial_taps: Any
    track_carrier: bool | None
    window: Any

    def __post_init__(self) -> None:
        rule = self.rule
        most_taps = 1024 if rule.is_recursive else MAX_TAPS
        self.num_taps = whole_number("num_taps", self.num_taps, 1, most_taps)
        self.num_feedback_taps = whole_number(
            "num_feedback_taps", self.num_feedback_taps, 0, most_taps
        )
        if self.delay is None:
            self.delay = (self.num_taps - 1) // (2 * self.sps)
        self.delay = whole_number("delay", self.delay, 0, 2 * MAX_TAPS)
        if self.window is None:
            self.window = 2 if rule.has_window else 1
        else:
            require(rule.has_window, "window", self.window, "left out for this rule")
            self.window = whole_number("window", self.window, 2, MAX_WINDOW)
        allowed = self.is_complex or not self.track_carrier
        require(allowed, "track_carrier", True, "left out for real samples")
        if self.initial_taps is not None and len(self.initial_taps) > 0:
            self.initial_taps = self.checked_taps("initial_taps", self.initial_taps)
        else:
            self.initial_taps = None
        for name in ("step_size", "tracking_step_size", "kernel_size"):
            self.check_rate(name, getattr(self, name))

    @property
    def all_taps(self) -> int:
        return self.num_taps + self.num_feedback_taps

    @property
    def tracks_carrier(self) -> bool:
        wanted = self.step_size is None if self.track_carrier is None else self.track_carrier
        return self.is_complex and wanted

    def given_step(self, state: State) -> float | None:
        if state == State.TRAINING:
            return self.step_size
        if self.tracking_step_size is None and self.step_size is not None:
            return self.step_size / 10
        return self.tracking_step_size

    def checked_taps(self, name: str, taps: Any) -> np.ndarray:
        values = values_of(name, taps, self.is_complex)
        expected = f"num_taps + num_feedback_taps, {self.all_taps}"
        require(len(values) == self.all_taps, f"the length of {name}", len(values), expected)
        return values

    def check_rate(self, name: str, value: float | None) -> None:
        if value is None:
            return
        if name != "kernel_size":
            in_range(name, value, 0, 0.2 if self.rule.is_recursive else 1e12)
            return
        require(self.rule.has_kernel, name, value, "left out for this rule")
        if not (self.rule.is_recursive and value == inf):
            in_range(name, value, 1e-6, 1e6)
