"""The equalizers on NumPy arrays, without a scheduler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from .many_streams import ManyStreams

MAX_STREAMS = 4096


def sample_type(dtype: DTypeLike) -> np.dtype:
    """The type that the kernels use for samples of `dtype`: float32 or complex64."""
    kind = np.dtype(dtype).kind
    if kind not in "iufc":
        raise ValueError(f"dtype is {np.dtype(dtype)}, but must be a real or complex number type")
    return np.dtype(np.complex64 if kind == "c" else np.float32)


def as_samples(name: str, values: ArrayLike, dtype: np.dtype) -> np.ndarray:
    """Return `values` as an array, refusing what would lose its imaginary part in `dtype`."""
    array = np.asarray(values)
    if array.dtype.kind not in ("iufc" if dtype.kind == "c" else "iuf"):
        raise ValueError(f"{name} is of type {array.dtype}, but must fit dtype={dtype}")
    return array


class Equalizer:
    """A streaming equalizer that gives the same values as the block.

    `rule` is "smzep", "smee", "lms", "rmc", "mlse" or "neural". The other arguments and methods
    (`taps()`, `set_step_size()`, `reset()`, `delay()` and so on) are those of the block.

    Given arrays of shape (streams, samples), it runs one equalizer on each row.
    """

    def __init__(self, rule: str = "smzep", dtype: DTypeLike = np.float32, **arguments: Any):
        self.dtype = sample_type(dtype)
        kernels = self._kernels()
        if rule not in kernels:
            raise ValueError(f"rule is {rule!r}, but must be one of {', '.join(sorted(kernels))}")
        self._make_kernel = partial(kernels[rule], **arguments)
        self._kernel = self._make_kernel()
        self._early_calls: list[Callable[[Any], None]] = []
        self._shortcut: Callable[[Any, Any], np.ndarray | None] | None = None
        self._stream_shape: tuple[int, ...] | None = None

    def _kernels(self) -> dict[str, Callable[..., Any]]:
        suffix = "_kernel_cc" if self.dtype.kind == "c" else "_kernel_ff"
        return {
            name.removesuffix(suffix): kernel
            for name, kernel in vars(_native).items()
            if name.endswith(suffix) and not name.startswith(("symbol_", "adaptive_"))
        }

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        method = getattr(self._kernel, name)
        if self._stream_shape is not None or not name.startswith(("set_", "load_")):
            return method

        # Until the first samples show how many streams there are, setters apply to all to come.
        def set_for_all(*arguments: Any, **keywords: Any) -> None:
            getattr(self._kernel, name)(*arguments, **keywords)
            if self._stream_shape is None:
                self._early_calls.append(methodcaller(name, *arguments, **keywords))

        return set_for_all

    def process(
        self,
        x: ArrayLike,
        reference: ArrayLike | None = None,
        training_starts: Sequence[int] = (),
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """Take the next samples and return the symbols that they complete.

        `reference` holds the symbol that belongs to each sample (sps 1). `training_starts` are
        indices into `x` that act as training tags; they need a `training_start_tag`. The symbols
        go into `out`, if given: one item for each `sps` samples, rounded up.
        """
        if self._shortcut and out is None and len(training_starts) == 0:
            symbols = self._shortcut(x, reference)
            if symbols is not None:
                return symbols
        return self.process_all(x, reference, training_starts, (), out)["symbols"]

    def process_all(
        self,
        x: ArrayLike,
        reference: ArrayLike | None = None,
        training_starts: Sequence[int] = (),
        outputs: Sequence[str] = (),
        out: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        """Like `process`, but return "symbols" and the named ones of `output_names()`."""
        samples = as_samples("x", x, self.dtype)
        if reference is not None:
            reference = as_samples("reference", reference, self.dtype)
            if reference.shape != samples.shape:
                raise ValueError(
                    f"the shape of reference is {reference.shape}, "
                    f"but must be that of x, {samples.shape}"
                )
        for name in outputs:
            if name not in (names := self._kernel.output_names()):
                raise ValueError(f"an item of outputs is {name!r}, but must be one of {names}")
        for start in training_starts:
            if start < 0:
                raise ValueError(f"an item of training_starts is {start}, but must be 0 or more")
        if out is not None:
            self._check_out(out, samples, reference)
        if samples.shape[:-1] != self._stream_shape or samples.ndim == 0:
            self._take_shape(samples.shape)
        return self._kernel.process(samples, reference, training_starts, outputs, out)

    def _check_out(self, out: np.ndarray, samples: np.ndarray, reference: ArrayLike | None) -> None:
        shape = (*samples.shape[:-1], -(-samples.shape[-1] // self._kernel.sps()))
        if out.shape != shape:
            raise ValueError(f"the shape of out is {out.shape}, but must be {shape}")
        if any(
            np.may_share_memory(out, other) for other in (samples, reference) if other is not None
        ):
            raise ValueError("out shares memory with the input, but must be another array")

    def _take_shape(self, shape: tuple[int, ...]) -> None:
        if self._stream_shape is not None:
            expected = ", ".join([*map(str, self._stream_shape), "samples"])
            raise ValueError(f"the shape of x is {shape}, but must stay ({expected})")
        if len(shape) == 2:
            # An audio library's (samples, channels) would pass for many very short streams.
            if not 0 < shape[0] <= MAX_STREAMS or (shape[1] <= 2 and shape[0] > 64):
                raise ValueError(
                    f"the shape of x is {shape}, but must be (streams, samples) with 1 to "
                    f"{MAX_STREAMS} streams; time runs along the last axis, so pass x.T for columns"
                )
            self._kernel = ManyStreams(self._make_kernel, shape[0], self._early_calls)
        elif len(shape) != 1:
            raise ValueError(
                f"the shape of x is {shape}, but must be (samples) or (streams, samples)"
            )
        else:
            self._shortcut = getattr(self._kernel, "process_if_plain", None)
        self._stream_shape = shape[:-1]

    def flush_all(self, outputs: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """Like `flush`, with the outputs of `process_all`."""
        missing = np.full(
            (*(self._stream_shape or ()), self.delay() * self.sps()), np.nan, self.dtype
        )
        return self.process_all(missing, outputs=outputs)

    def flush(self) -> np.ndarray:
        """End the stream and return its last `delay()` symbols."""
        return self.flush_all()["symbols"]


@dataclass(frozen=True)
class Equalized:
    """A whole equalized recording: item j of each array belongs to symbol j."""

    symbols: np.ndarray
    outputs: dict[str, np.ndarray]
    """The optional outputs that were asked for."""
    equalizer: Equalizer
    """The equalizer as the recording left it, for `taps()` and the like."""

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> np.ndarray:
        return self.symbols.astype(dtype or self.symbols.dtype, copy=bool(copy))

    def __len__(self) -> int:
        return len(self.symbols)


def equalize(
    x: ArrayLike,
    rule: str = "smzep",
    *,
    reference: ArrayLike | None = None,
    training_starts: Sequence[int] | None = None,
    outputs: Sequence[str] = (),
    **arguments: Any,
) -> Equalized:
    """Equalize a whole recording, with the delay removed and no symbol lost.

    The arguments are those of `Equalizer` and of its `process_all`.
    """
    samples = np.asarray(x)
    arguments.setdefault("dtype", samples.dtype)
    if training_starts is None:
        training_starts = ()
    elif not arguments.get("training_start_tag"):
        arguments["training_start_tag"] = "training"
    equalizer = Equalizer(rule, **arguments)
    body = equalizer.process_all(samples, reference, training_starts, outputs)
    tail = equalizer.flush_all(outputs)
    time_axis = samples.ndim - 1
    after_delay = (slice(None),) * time_axis + (slice(equalizer.delay(), None),)
    whole = {
        name: np.concatenate([body[name], tail[name]], axis=time_axis)[after_delay] for name in body
    }
    return Equalized(whole.pop("symbols"), whole, equalizer)
