"""The prototypes by name, behind the same `Equalizer` as the kernels."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import array_api
from .frame.symbol_kernel import SymbolKernel

_PROTOTYPES: dict[str, Callable[..., SymbolKernel]] = {}


def register(name: str, make: Callable[..., SymbolKernel]) -> None:
    """Make `Equalizer(name, ...)` call `make(is_complex, ...)`."""
    _PROTOTYPES[name] = make


class Equalizer(array_api.Equalizer):
    """`adapteq.Equalizer` on the prototypes; it computes in and returns double precision."""

    def _kernels(self) -> dict[str, Callable[..., Any]]:
        return {name: partial(make, self.dtype.kind == "c") for name, make in _PROTOTYPES.items()}
