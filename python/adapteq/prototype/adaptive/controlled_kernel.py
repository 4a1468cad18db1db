"""A kernel whose lock, level, DC offset and carrier are in the hands of the shared control."""

from typing import Any

import numpy as np

from ..frame.symbol_kernel import Symbol, SymbolKernel
from .control import Control


class ControlledKernel(SymbolKernel):
    control: Control

    def push(self, sample: complex) -> None:
        self.control.filter.stream.push(sample)

    def drive(self, symbol: Symbol, adapts: bool) -> dict[str, Any]:
        # Diverging taps overflow before they are reset, and silence divides by zero.
        with np.errstate(all="ignore"):
            outputs = self.control.produce(symbol, adapts)
        if self.control.start_was_false:
            self.control.start_was_false = False
            self.ignore_start()
        return outputs

    def produce(self, symbol: Symbol) -> dict[str, Any]:
        return self.drive(symbol, self.adapts(symbol.state))

    def status(self) -> dict[str, Any]:
        return self.control.status()
