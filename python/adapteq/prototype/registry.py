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

    def _factory(self, rule: str, arguments: dict[str, Any]) -> Callable[[], Any]:
        if rule not in _PROTOTYPES:
            raise ValueError(
                f"rule is {rule!r}, but must be one of {', '.join(sorted(_PROTOTYPES))}"
            )
        return partial(_PROTOTYPES[rule], self.dtype.kind == "c", **arguments)
