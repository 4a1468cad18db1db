"""The arguments and methods of an adaptive equalizer."""

from typing import Any

import numpy as np

from ..frame.symbol_kernel import Symbol, SymbolKernel
from .rules import Rule
from .settings import Settings
from .supervisor import Supervisor, finite


class AdaptiveEqualizer(SymbolKernel):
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
    ):
        link = (sps, constellation, training_sequence, training_start_tag, adapt_after_training)
        super().__init__(is_complex, *link)
        self._settings = Settings(
            rule=rule,
            is_complex=is_complex,
            alphabet=self.alphabet,
            sps=self.sps(),
            adapt_after_training=adapt_after_training,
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

    def push(self, sample: complex) -> None:
        self._supervisor.history.push(sample)

    def produce(self, symbol: Symbol) -> dict[str, Any]:
        # Diverging taps overflow before they are reset.
        with np.errstate(over="ignore", invalid="ignore"):
            return self._supervisor.produce(symbol, self.adapts(symbol.state))

    def forget(self) -> None:
        self._supervisor = Supervisor(self._settings)

    def taps(self) -> np.ndarray:
        return finite(self._supervisor.filter.next_taps())

    def set_taps(self, taps: Any) -> None:
        self._supervisor.set_taps(self._settings.checked_taps("taps", taps))

    def set_step_size(self, step_size: float | None) -> None:
        self._retune("step_size", step_size)

    def set_tracking_step_size(self, tracking_step_size: float | None) -> None:
        self._retune("tracking_step_size", tracking_step_size)

    def set_kernel_size(self, kernel_size: float | None) -> None:
        self._retune("kernel_size", kernel_size)

    def status(self) -> dict[str, Any]:
        lock = self._supervisor.lock
        return {
            "symbol": lock.symbol,
            "locked": lock.locked,
            "error_db": 10 * np.log10(max(lock.error, 1e-30)),
            "divergences": lock.divergences,
        }

    def _retune(self, name: str, value: float | None) -> None:
        self._settings.check_rate(name, value)
        if value != getattr(self._settings, name):
            self._supervisor.interrupt()
            setattr(self._settings, name, value)
