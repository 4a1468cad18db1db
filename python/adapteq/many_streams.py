"""One equalizer for each row of an array."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

#: Below this many samples in a call, starting threads costs more than it saves.
WORTH_THREADS = 1 << 18


class ManyStreams:
    """Stands in for a kernel. Setters apply to every stream; getters give one item a stream."""

    def __init__(
        self,
        make_kernel: Callable[[], Any],
        num_streams: int,
        early_calls: Sequence[Callable[[Any], None]],
    ):
        self._model = model = make_kernel()
        self.delay, self.sps, self.output_names = model.delay, model.sps, model.output_names
        self._kernels = [make_kernel() for _ in range(num_streams)]
        for kernel in self._kernels:
            for call in early_calls:
                call(kernel)

    def process(
        self,
        samples: np.ndarray,
        reference: np.ndarray | None,
        training_starts: Sequence[int],
        outputs: Sequence[str],
        out: np.ndarray | None,
    ) -> dict[str, np.ndarray]:
        def run(row: int) -> dict[str, np.ndarray]:
            known = None if reference is None else reference[row]
            return self._kernels[row].process(samples[row], known, training_starts, outputs)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            each = pool.map if samples.size >= WORTH_THREADS else map
            rows = list(each(run, range(len(samples))))
        buffers = {} if out is None else {"symbols": out[:, : len(rows[0]["symbols"])]}
        return {
            name: np.stack([row[name] for row in rows], out=buffers.get(name)) for name in rows[0]
        }

    def taps(self) -> np.ndarray:
        return np.array([kernel.taps() for kernel in self._kernels])

    def set_taps(self, taps: Any) -> None:
        """Take one set of taps for all streams, or one row for each."""
        rows, count = np.asarray(taps), len(self._kernels)
        if rows.ndim == 2 and len(rows) != count:
            raise ValueError(f"taps has {len(rows)} rows, but must have {count}")
        rows = rows if rows.ndim == 2 else np.array([rows] * count)
        for row in rows:
            self._model.set_taps(row)  # refuses before any stream has changed
        for kernel, row in zip(self._kernels, rows, strict=True):
            kernel.set_taps(row)

    def __getattr__(self, name: str) -> Callable[..., list[Any]]:
        if name.startswith("_"):
            raise AttributeError(name)
        on_model = getattr(self._model, name)

        def on_every_stream(*arguments: Any, **keywords: Any) -> list[Any]:
            on_model(*arguments, **keywords)
            return [getattr(kernel, name)(*arguments, **keywords) for kernel in self._kernels]

        return on_every_stream
