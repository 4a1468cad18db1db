"""Soft bits from an equalizer's outputs, on NumPy arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .frames import Frame
from .rules import KERNELS
from .samples import as_samples, sample_type

#: The outputs of an equalizer that say how sure it is.
RELIABILITY_OUTPUTS = ("soft_bits", "variance")


class Demapper:
    """A streaming `soft_demapper_cf` or `_ff`, which gives the same values in nats.

    The frame starts with the first symbol or, with a `training_start_tag`, at `training_starts`.
    One thread may use it at a time.

    >>> demapper = Demapper(np.float32, constellation=[-1, 1])
    >>> demapper.process([0.5, -1.0], variance=[0.5, 0.25], flush=True)
    array([ 2., -8.], dtype=float32)
    """

    def __init__(
        self,
        dtype: DTypeLike = np.complex64,
        *,
        frame: Frame | None = None,
        constellation: Any = None,
        training_sequence: ArrayLike | None = None,
        training_start_tag: str = "",
    ):
        self.dtype = sample_type(dtype)
        make = KERNELS["demapper_cc" if self.dtype.kind == "c" else "demapper_ff"]
        self._kernel = make(frame, constellation, training_sequence, training_start_tag)

    def process(
        self,
        symbols: ArrayLike,
        variance: ArrayLike | None = None,
        training_starts: Sequence[int] = (),
        flush: bool = False,
    ) -> NDArray[np.float32]:
        """Take the next symbols, and return the bits so far: up to 255 symbols wait for `flush`.

        `variance` is the mean squared error of each symbol, or of all, which are then taken to be
        unbiased. Without it the level and the noise are learnt.
        """
        symbols = as_samples("symbols", symbols, self.dtype)
        if symbols.ndim != 1:
            raise ValueError(f"the shape of symbols is {symbols.shape}, but must be (symbols,)")
        if variance is not None:
            variance = as_samples("variance", variance, np.dtype(np.float32))
            if variance.shape not in ((), symbols.shape):
                raise ValueError(
                    f"the shape of variance is {variance.shape}, but must be {symbols.shape} or ()"
                )
            variance = np.broadcast_to(variance, symbols.shape)
        for start in training_starts:
            if start != int(start) or not 0 <= start < len(symbols):
                raise ValueError(
                    f"an item of training_starts is {start}, but must be an index into the symbols"
                )
        return self._kernel.process(symbols, variance, sorted(map(int, training_starts)), flush)

    def process_outputs(
        self,
        outputs: Mapping[str, NDArray],
        training_starts: Sequence[int] = (),
        flush: bool = False,
    ) -> NDArray[np.float32]:
        """Like `process`, for an equalizer's "symbols" and any "variance" or "soft_bits" it has."""
        if "soft_bits" in outputs:
            return self._kernel.select(outputs["soft_bits"], sorted(training_starts))
        return self.process(outputs["symbols"], outputs.get("variance"), training_starts, flush)

    def flush(self) -> NDArray[np.float32]:
        """Return the bits of the symbols that wait."""
        return self.process([], flush=True)

    def reset(self) -> None:
        """Forget the stream and all that was learnt."""
        self._kernel.reset()


def soft_bits_of(frame: Frame, starts: Sequence[int], outputs: Mapping[str, NDArray]) -> NDArray:
    """Return the data's bits from a whole recording's outputs; the frame begins at each start."""
    symbols = outputs["symbols"]
    if symbols.ndim == 2:
        rows = ({name: part[i] for name, part in outputs.items()} for i in range(len(symbols)))
        return np.stack([soft_bits_of(frame, starts, row) for row in rows])
    demapper = Demapper(symbols.dtype, frame=frame, training_start_tag="start")
    return demapper.process_outputs(outputs, [k for k in starts if k < len(symbols)], flush=True)
