"""Any prototype as a GNU Radio block."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._native import callback_block
from .registry import Equalizer

_STREAM_TYPES = {float: np.float32, complex: np.complex64}


class _Worker:
    """The block's work, apart from the block so that neither keeps the other alive."""

    def __init__(self, equalizer: Equalizer, num_outputs: int, has_known_symbols: bool):
        self.equalizer, self.has_known_symbols = equalizer, has_known_symbols
        self.types = {}
        for name in equalizer.output_names()[:num_outputs]:
            kind, shape = equalizer.ports[name]
            self.types[name] = np.dtype((_STREAM_TYPES.get(kind, kind), shape))

    def work(self, inputs: list[memoryview], outputs: list[memoryview], starts: list[int]) -> None:
        samples, *others = (np.frombuffer(items, self.equalizer.dtype) for items in inputs)
        reference = others[0] if others else None
        results = self.equalizer.process_all(samples, reference, starts, list(self.types))
        for items, (name, dtype) in zip(outputs, self.types.items(), strict=True):
            np.frombuffer(items, dtype.base)[:] = results[name].ravel()

    def restart(self) -> None:
        if self.has_known_symbols:
            self.equalizer.reset()


class equalizer_block(callback_block):
    """Runs `prototype.Equalizer(rule, dtype, **arguments)` in a flowgraph.

    Its ports are fixed: `reference` adds the reference input, and `num_outputs` is how many of
    the outputs it has. The equalizer, with its setters, is `.equalizer`.
    """

    def __init__(
        self,
        rule: str = "smzep",
        dtype: DTypeLike = np.float32,
        reference: bool = False,
        num_outputs: int = 1,
        **arguments: Any,
    ):
        self.equalizer = equalizer = Equalizer(rule, dtype, **arguments)
        known = (arguments.get(name) for name in ("frame", "training_sequence"))
        has_known_symbols = any(given is not None and np.size(given) > 0 for given in known)
        worker = _Worker(equalizer, num_outputs, has_known_symbols)
        super().__init__(
            f"{rule}_prototype",
            input_sizes=[equalizer.dtype.itemsize] * (2 if reference else 1),
            output_sizes=[dtype.itemsize for dtype in worker.types.values()],
            decimation=equalizer.sps(),
            delay=equalizer.delay(),
            start_tag=arguments.get("training_start_tag", ""),
            worker=worker,
        )
