"""The output of GNU Radio's File Meta Sink: segments of samples, each with a PMT header.

The headers lie between the segments, or detached in a file of the same name plus ``.hdr``.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from ..samples import Encoding, Recording, bytes_left, hertz, joined, pieces

#: A serialized dictionary whose first key is "strt", tagged as a dictionary or as a pair.
_SIGNATURES = (b"\x09\x07\x02\x00\x04strt", b"\x07\x07\x02\x00\x04strt")
_FIXED_SIZE = 149
#: The PMT type tag and the layout of each value. The tag of true is 0, and that of false is 1.
_FIELDS = {
    "strt": (b"\x0b", ">Q"),
    "bytes": (b"\x0b", ">Q"),
    "cplx": (b"", "B"),
    "type": (b"\x03", ">i"),
    "size": (b"\x03", ">i"),
    "rx_rate": (b"\x04", ">d"),
    "rx_freq": (b"\x04", ">d"),
}
#: By gr_file_types.
_NUMBERS = ("i1", "<i2", "<i4", "<i4", "<i8", "<f4", "<f8")
_MAX_EXTRA_SIZE = 2**24


def has_headers(path: str, head: bytes) -> bool:
    """Tell whether the file at `path`, which begins with `head`, is the sink's."""
    if os.path.isfile(f"{path}.hdr") and not head.startswith(_SIGNATURES):
        with open(f"{path}.hdr", "rb") as file:
            head = file.read(_FIXED_SIZE)
    return head.startswith(_SIGNATURES)


def open_recording(
    file: BinaryIO, name: str, path: str, scaled: bool, stack: ExitStack
) -> Recording:
    """Read the segments as one stream."""
    head = file.read(_FIXED_SIZE)
    is_detached = not head.startswith(_SIGNATURES) and os.path.isfile(f"{path}.hdr")
    if is_detached:
        headers = stack.enter_context(open(f"{path}.hdr", "rb"))  # noqa: SIM115
        first = _header(headers.read(_FIXED_SIZE), headers, name)
        file.seek(0)
    else:
        first = _header(head, file, name)
    encoding = Encoding(np.dtype(_NUMBERS[first["type"]]), not first["cplx"], scaled)
    if first["size"] % encoding.size:
        raise ValueError(
            f"the File Meta Sink header of {name} gives items of {first['size']} bytes, "
            f"but a type whose samples have {encoding.size}"
        )
    parts = pieces(file, name, None) if is_detached else _segments(file, name, first["bytes"])
    return replace(
        encoding.recording(name, joined(parts), bytes_left(file)),
        sample_rate=hertz(first["rx_rate"]),
        centre_frequency=hertz(first.get("rx_freq")),
        files=(f"{path}.hdr",) if is_detached else (),
    )


def _segments(file: BinaryIO, name: str, size: int) -> Iterator[bytes]:
    while True:
        yield from pieces(file, name, size)
        head = file.read(_FIXED_SIZE)
        # The sink fills in a segment's size at its end, so a killed one leaves the last at 0.
        if not head or (size == 0 and not head.startswith(_SIGNATURES)):
            yield head
            yield from pieces(file, name, None)
            return
        size = _header(head, file, name)["bytes"]


def _header(head: bytes, file: BinaryIO, name: str) -> dict[str, Any]:
    """Return the fields that are wanted of the header that begins with `head`."""
    damaged = ValueError(f"{name} has no File Meta Sink header where one is due, or a damaged one")
    if len(head) < _FIXED_SIZE or not head.startswith(_SIGNATURES):
        raise damaged
    fields = _fields(head)
    if fields.keys() != _FIELDS.keys() - {"rx_freq"} or not 0 <= fields["type"] < len(_NUMBERS):
        raise damaged
    if not 0 <= (extra_size := fields["strt"] - _FIXED_SIZE) <= _MAX_EXTRA_SIZE:
        raise damaged
    return _fields(file.read(extra_size)) | fields


def _fields(data: bytes) -> dict[str, Any]:
    """Pick values out by their keys: one wrong byte can make `pmt` allocate gigabytes."""
    found = {}
    for key, (tag, layout) in _FIELDS.items():
        _, _, rest = data.partition(struct.pack(">BH", 2, len(key)) + key.encode() + tag)
        if len(rest) >= struct.calcsize(layout):
            (found[key],) = struct.unpack_from(layout, rest)
    return found
