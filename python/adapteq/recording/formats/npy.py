"""NumPy's .npy: one row of numbers, or columns of I and Q."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from tokenize import TokenError
from typing import BinaryIO

import numpy as np

from ..samples import Encoding, Recording, bytes_left, joined, pieces, truncated

_ROWS_AT_ONCE = 2**17


def open_recording(file: BinaryIO, name: str, scaled: bool, stack: ExitStack) -> Recording:
    """Read the array that begins here, without holding it in memory."""
    npy = np.lib.format
    try:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, by_column, number = read_header(file)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise ValueError(f"{name} is not a whole .npy file: {error}") from None
    length, *columns = [size for size in shape if size != 1] or [1]
    has_iq_columns = columns == [2] and number.kind != "c"
    if number.kind not in "biufc" or (columns and not has_iq_columns):
        raise ValueError(
            f"{name} holds {number} of shape {shape}; it must hold one row of numbers, "
            "or two columns for I and Q"
        )
    # No converter has these widths: they are what NumPy makes of a list of any integers.
    is_plain = number.itemsize == 8 or (number.kind, number.itemsize) == ("u", 4)
    part = np.zeros(0, number).real.dtype
    encoding = Encoding(part, has_iq_columns or number.kind == "c", scaled and not is_plain)
    size, is_split = length * encoding.size, has_iq_columns and by_column
    if is_split and bytes_left(file) is None:  # all of I comes before the first Q
        pipe, file = file, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(pipe, file)
        file.seek(0)
    if (left := bytes_left(file)) is not None and left < size:
        raise truncated(name, left // encoding.size, length, "samples")

    def body() -> Iterator[bytes]:
        yield from _interleaved(file, part, length) if is_split else pieces(file, name, size)
        if file.read(1):
            raise ValueError(f"{name} goes on after its array of shape {shape}; save one array")

    return encoding.recording(name, joined(body()), size)


def _interleaved(file: BinaryIO, number: np.dtype, length: int) -> Iterator[bytes]:
    start = file.tell()
    for row in range(0, length, _ROWS_AT_ONCE):
        columns = []
        for first in (row, length + row):
            file.seek(start + first * number.itemsize)
            data = file.read(min(_ROWS_AT_ONCE, length - row) * number.itemsize)
            columns.append(np.frombuffer(data, f"V{number.itemsize}"))
        yield np.stack(columns, axis=1).tobytes()
