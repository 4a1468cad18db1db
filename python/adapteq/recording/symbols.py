"""What is known of the sent symbols: the training sequence, and perhaps all the others."""

import io
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from . import constellations, readers, text

FORMATS = (*readers.FORMATS, "text")
#: The longest training sequence, and the longest burst whose symbols can repeat.
MAX_TRAINING = 2**20


class SymbolFile:
    """A file of symbols whose head is kept and whose rest is read once, in order."""

    def __init__(self, path: str, kind: str | None, stack: ExitStack) -> None:
        self.name = path
        self.files: tuple[str, ...] = (path,)
        self.convert: Callable[[NDArray], NDArray] = lambda values: values
        kind = kind or readers.format_of(path)
        if kind in ("text", "txt", "csv", "tsv"):
            data = io.BytesIO(text.read_text(path).astype(np.complex64).tobytes())
            self._read = lambda count: np.frombuffer(data.read(8 * count), np.complex64)
        elif kind in readers.FORMATS:
            recording = stack.enter_context(readers.open_recording(path, kind, scaled=False))
            self._read, self.files = recording.read, recording.files
        else:
            raise ValueError(f"the suffix of {path} names no format; give --symbol-format")
        self.head = self._read_finite(MAX_TRAINING + 1)
        if not len(self.head):
            raise ValueError(f"{path} is empty")
        self._window, self._origin = self.head, 0

    def take(self, indices: NDArray) -> NDArray:
        """Return the symbols at `indices` as far as the file goes; no later call may go back."""
        if len(self.head) > MAX_TRAINING and len(indices):
            missing = indices[-1] + 1 - self._origin - len(self._window)
            if missing > 0:
                window = np.concatenate([self._window, self._read_finite(missing)])
                self._window, self._origin = window[indices[0] - self._origin :], indices[0]
        indices = indices - self._origin
        return self.convert(self._window[indices[indices < len(self._window)]])

    def _read_finite(self, count: int) -> NDArray:
        values = self._read(count)
        if not np.isfinite(values).all():
            raise ValueError(f"{self.name} holds a symbol that is NaN or infinite")
        return values


class SentSymbols:
    """The training sequence and the constellation, and the symbols to score against if given."""

    def __init__(
        self,
        training: SymbolFile | None,
        training_length: int | None,
        symbols: SymbolFile | None,
        known: SymbolFile | None,
        constellation: str | None,
        dtype: np.dtype,
    ) -> None:
        self._symbols, self._known = symbols, known
        source = training or symbols
        values = _first(source, training_length) if source else np.zeros(0)
        evidence = np.concatenate([values, self._trusted_head()])
        chosen = constellations.choose(constellation, evidence)
        self.constellation_name, self.may_turn = chosen.name, chosen.may_turn
        self.points = _cast(chosen.points, dtype, "the constellation")
        for file in filter(None, (training, symbols)):
            file.convert = _converter(file, self.points)
        self.training = source.convert(values) if source else values.astype(dtype)
        self.lead = self._find_lead(symbols) if training and symbols else 0

    @property
    def count(self) -> int:
        """How many symbols there are to score against; any number over the limit means more."""
        return len(self._symbols.head) if self._symbols else 0

    def take(self, indices: NDArray) -> tuple[NDArray, NDArray]:
        """Return the symbols at `indices` as far as their file goes, and which are known."""
        assert self._symbols is not None
        symbols = self._symbols.take(self.lead + indices)
        if self._known is None:
            return symbols, np.ones(len(symbols), bool)
        known = self._known.take(self.lead + indices) != 0
        self._check_mask(len(known), len(symbols))
        return symbols, known

    def _trusted_head(self) -> NDArray:
        if self._symbols is None:
            return np.zeros(0, np.float32)
        if self._known is None:
            return self._symbols.head
        self._check_mask(len(self._known.head), len(self._symbols.head))
        return self._symbols.head[self._known.head != 0]

    def _check_mask(self, flags: int, symbols: int) -> None:
        if flags != symbols:
            raise ValueError("--known must have as many entries as --symbols")

    def _find_lead(self, symbols: SymbolFile) -> int:
        """Return how many of the symbols come before the training sequence."""
        wanted, head = (
            metrics.nearest_indices(values, self.points).astype(np.uint8).tobytes()
            for values in (self.training, symbols.convert(symbols.head))
        )
        if (lead := head.find(wanted)) < 0:
            raise ValueError(
                f"{symbols.name} must hold the training sequence as well as the payload"
            )
        return lead


def _first(file: SymbolFile, length: int | None) -> NDArray:
    if length is not None and length > len(file.head):
        raise ValueError(
            f"--training-length is {length}, but {file.name} has {len(file.head)} symbols"
        )
    values = file.head[:length]
    if len(values) > MAX_TRAINING:
        raise ValueError(f"{file.name} has over {MAX_TRAINING} symbols; give --training-length")
    return values


def _converter(file: SymbolFile, points: NDArray) -> Callable[[NDArray], NDArray]:
    """Return the function that turns a file's values into points of the samples' type."""
    if not constellations.are_indices(file.head) or np.isin(file.head, points).all():
        return lambda values: _cast(values, points.dtype, file.name)

    def look_up(values: NDArray) -> NDArray:
        indices = values.real.astype(np.intp)
        if np.any((indices < 0) | (indices >= len(points))):
            raise ValueError(
                f"{file.name} has an index outside the {len(points)} constellation points"
            )
        return points[indices]

    return look_up


def _cast(values: NDArray, dtype: np.dtype, name: str) -> NDArray:
    if dtype.kind == "f" and np.any(np.abs(values.imag) > 1e-6 * np.abs(values.real)):
        raise ValueError(f"{name} is complex, but the recording is real; check --format")
    return (values.real if dtype.kind == "f" else values).astype(dtype)
