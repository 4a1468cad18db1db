"""Numbers with no header, as GNU Radio's File Sink and the SDR tools write them."""

from typing import BinaryIO

import numpy as np

from ..samples import Encoding, Recording, bytes_left

#: The stored number type of each format. With a leading "c", numbers pair up as I and Q.
_NUMBERS = {"f32": "<f4", "f64": "<f8", "s16": "<i2", "s8": "i1", "u8": "u1"}
FORMATS = (*_NUMBERS, *(f"c{name}" for name in _NUMBERS))


def open_recording(file: BinaryIO, name: str, kind: str, scaled: bool) -> Recording:
    """Read the rest of `file` in one of `FORMATS`."""
    encoding = Encoding(np.dtype(_NUMBERS[kind.removeprefix("c")]), kind.startswith("c"), scaled)
    done = 0

    def check_size(size: int) -> None:
        if size % encoding.size:
            raise ValueError(
                f"{name} is truncated or in another format: its {size} bytes are not a whole "
                f"number of {encoding.size}-byte samples"
            )

    def read(count: int) -> bytes:
        nonlocal done
        data = file.read(count)
        check_size(done + len(data))
        if done == 0 and encoding.number.kind == "f":
            _check_floats(np.frombuffer(data, encoding.number), name)
        done += len(data)
        return data

    size = bytes_left(file)
    check_size(size or 0)
    return encoding.recording(name, read, size)


def _check_floats(numbers: np.ndarray, name: str) -> None:
    """The bytes of integers, read as floats, spread over every exponent."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(numbers[numbers != 0])
        plausible = np.count_nonzero((sizes > 1e-20) & (sizes < 1e20))
    if 2 * plausible < len(sizes):
        raise ValueError(
            f"{name} does not hold {numbers.dtype.name} numbers: "
            "read that way, most are NaN, tiny or huge"
        )
