"""One equalizer for each row of an array."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _native


class ManyStreams:
    """Stands in for a kernel. Setters apply to every stream; getters give one item a stream.

    A published rule that trains on a reference runs in a bank, one stream to a vector lane.
    Whatever a bank cannot do moves the streams, with their taps, into a kernel each.
    """

    def __init__(
        self,
        make_kernel: Callable[[], Any],
        num_streams: int,
        early_calls: Sequence[Callable[[Any], None]],
    ):
        self._make_kernel = make_kernel
        self._num_streams = num_streams
        model = make_kernel()
        self.delay, self.sps, self.output_names = model.delay, model.sps, model.output_names
        self._model = model
        self._bank: Any = None
        self._kernels: list[Any] = []
        self._recent: list[np.ndarray] = []
        is_adaptive = isinstance(model, _native.adaptive_kernel_ff)
        if is_adaptive and not early_calls and _native.equalizer_bank.suits(model):
            self.reset()
        else:
            self._leave_bank()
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
        fits_bank = reference is not None and set(outputs) <= {"symbols", "error"}
        if self._bank and fits_bank and len(training_starts) == 0:
            symbols, errors = self._bank.process(samples, reference, "error" in outputs, out)
            self._remember(samples, np.asarray(reference))
            return {"symbols": symbols, **({"error": errors} if "error" in outputs else {})}

        self._leave_bank()
        results: dict[str, np.ndarray] = {}
        for row, kernel in enumerate(self._kernels):
            known = None if reference is None else reference[row]
            for name, values in kernel.process(
                samples[row], known, training_starts, outputs
            ).items():
                if row == 0 and name == "symbols" and out is not None:
                    results[name] = out[:, : len(values)]
                elif row == 0:
                    results[name] = np.empty((self._num_streams, *values.shape), values.dtype)
                results[name][row] = values
        return results

    def taps(self) -> np.ndarray:
        if self._bank:
            return self._bank.taps().reshape(self._num_streams, -1)
        return np.array([kernel.taps() for kernel in self._kernels])

    def set_taps(self, taps: Any) -> None:
        """Take one set of taps for all streams, or one row for each."""
        rows = np.asarray(taps)
        if rows.ndim == 2 and len(rows) != self._num_streams:
            raise ValueError(f"taps has {len(rows)} rows, but must have {self._num_streams}")
        rows = rows if rows.ndim == 2 else np.array([rows] * self._num_streams)
        for row in rows:
            self._model.set_taps(row)  # refuses before any stream has changed
        self._leave_bank()
        for kernel, row in zip(self._kernels, rows, strict=True):
            kernel.set_taps(row)

    def status(self) -> list[dict[str, Any]]:
        if self._bank:
            return [{"divergences": count} for count in self._bank.divergences()]
        return [kernel.status() for kernel in self._kernels]

    def reset(self) -> None:
        for kernel in self._kernels:
            kernel.reset()
        if not self._kernels:
            self._bank = _native.equalizer_bank(self._model, self._num_streams)
            self._recent = [np.empty((self._num_streams, 0), np.float32)] * 2

    def __getattr__(self, name: str) -> Callable[..., list[Any]]:
        if name.startswith("_"):
            raise AttributeError(name)
        on_model = getattr(self._model, name)

        def on_every_stream(*arguments: Any, **keywords: Any) -> list[Any]:
            on_model(*arguments, **keywords)
            self._leave_bank()
            return [getattr(kernel, name)(*arguments, **keywords) for kernel in self._kernels]

        return on_every_stream

    def _remember(self, *arrays: np.ndarray) -> None:
        """Keep enough of the samples and the reference to fill a kernel's delay lines."""
        length = len(self._model.taps()) + self.delay()
        self._recent = [
            np.hstack([old, new[:, -length:]])[:, -length:]
            for old, new in zip(self._recent, arrays, strict=True)
        ]

    def _leave_bank(self) -> None:
        if self._kernels:
            return
        self._kernels = [self._make_kernel() for _ in range(self._num_streams)]
        if self._bank and self._recent[0].size:
            streams = zip(self._kernels, self.taps(), *self._recent, strict=True)
            for kernel, taps, samples, reference in streams:
                kernel.set_adapt(False)
                kernel.process(samples, reference, (), ())
                kernel.set_taps(taps)
                kernel.set_adapt(True)
        self._bank = None
