"""What every file format comes down to: stored numbers, read block by block as samples."""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

#: Returns that many bytes, or fewer at the end.
ReadBytes = Callable[[int], bytes]
_PIECE_SIZE = 2**20


@dataclass(frozen=True)
class Recording:
    """An open stream of float32 or complex64 samples or symbols."""

    name: str
    dtype: np.dtype
    length: int | None  #: at most; unknown in a pipe
    read: Callable[[int], NDArray]  #: returns fewer items than asked for only at the end
    sample_rate: float | None = None  #: in hertz, if the file tells
    centre_frequency: float | None = None
    files: tuple[str, ...] = ()  #: all that it is read from

    def blocks(self, size: int) -> Iterator[NDArray]:
        """Yield all the samples, `size` at a time."""
        block = self.read(size)
        if not len(block):
            raise ValueError(f"{self.name} is empty")
        while len(block):
            yield block
            block = self.read(size)


@dataclass(frozen=True)
class Encoding:
    """How a sample is stored: as one number, or as two for I and Q."""

    number: np.dtype
    is_complex: bool
    scaled: bool  #: whether integers are a converter's codes, to be mapped to between -1 and 1

    @property
    def size(self) -> int:
        """The bytes of a sample."""
        return self.number.itemsize * (1 + self.is_complex)

    def decode(self, data: bytes) -> NDArray:
        """Return the whole samples in `data`."""
        numbers = np.frombuffer(data, self.number, len(data) // self.size * (1 + self.is_complex))
        is_code = self.scaled and self.number.kind in "iu"
        half_range = 2.0 ** (8 * self.number.itemsize - 1)
        if is_code and self.number.kind == "u":
            numbers = numbers - (half_range - 0.5)  # an RTL-SDR's zero lies between 127 and 128
        with np.errstate(over="ignore", invalid="ignore"):
            values = numbers.astype(np.float32, copy=False)
        if is_code:
            values *= 1 / half_range
        return values.view(sample_type(self.is_complex))

    def recording(self, name: str, read: ReadBytes, size: int | None) -> Recording:
        """Return the recording whose `size` bytes come from `read`."""
        length = None if size is None else size // self.size
        dtype = sample_type(self.is_complex)
        return Recording(name, dtype, length, lambda count: self.decode(read(count * self.size)))


def sample_type(is_complex: bool) -> np.dtype:
    """Return float32 or complex64."""
    return np.dtype(np.complex64 if is_complex else np.float32)


def hertz(value: float | None) -> float | None:
    """Return a rate or frequency from a file's header, or None if it is not a finite number."""
    return float(value) if value is not None and np.isfinite(float(value)) else None


def bytes_left(file: BinaryIO) -> int | None:
    """Return how many bytes are still to be read, or None for a pipe."""
    status = os.fstat(file.fileno())
    return status.st_size - file.tell() if stat.S_ISREG(status.st_mode) else None


def pieces(file: BinaryIO, name: str, size: int | None, may_end: bool = False) -> Iterator[bytes]:
    """Yield the next `size` bytes, or with None all. Fewer are a fault unless it `may_end`."""
    left = None if size is None or may_end else bytes_left(file)
    if size is not None and left is not None and left < size:
        raise truncated(name, left, size)
    done = 0
    while piece := file.read(_PIECE_SIZE if size is None else min(size - done, _PIECE_SIZE)):
        done += len(piece)
        yield piece
    if size is not None and done < size and not may_end:
        raise truncated(name, done, size)


def joined(parts: Iterator[bytes]) -> ReadBytes:
    """Return a function that reads the parts as one stream."""
    rest = b""

    def read(count: int) -> bytes:
        nonlocal rest
        taken, size = [rest], len(rest)
        while size < count and (part := next(parts, None)) is not None:
            taken.append(part)
            size += len(part)
        data = b"".join(taken)
        rest = data[count:]
        return data[:count]

    return read


def truncated(name: str, found: int, declared: int, unit: str = "bytes") -> ValueError:
    """Return the error for a file that ends early."""
    return ValueError(f"{name} is truncated: it has {found} of the {declared} {unit} it declares")
