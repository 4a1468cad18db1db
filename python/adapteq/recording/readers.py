"""Open a recording of any format, from a file or a pipe."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import cast

from .formats import meta_sink, npy, raw, sigmf, wav
from .samples import Recording, bytes_left

FORMATS = (*raw.FORMATS, "wav", "npy", "sigmf", "meta")
_OTHER_SUFFIXES = {
    "cfile": "cf32",
    "fc32": "cf32",
    "i16": "s16",
    "ci16": "cs16",
    "sc16": "cs16",
    "ci8": "cs8",
    "sigmf-meta": "sigmf",
    "sigmf-data": "sigmf",
}
_SIGNATURES = {b"RIFF": "wav", b"RF64": "wav", b"\x93NUMPY": "npy"}


def format_of(path: str) -> str:
    """Return the format that a file's suffix names, which may not be one of `FORMATS`."""
    suffix = Path(path).suffix[1:].lower()
    return _OTHER_SUFFIXES.get(suffix, suffix)


@contextmanager
def open_recording(path: str, kind: str | None = None, scaled: bool = True) -> Iterator[Recording]:
    """Open a file in one of `FORMATS`, by default that of its suffix; "-" is standard input.

    With `scaled`, integers are taken as a converter's codes and mapped to between -1 and 1.
    """
    kind = kind or format_of(path)
    if kind not in FORMATS:
        raise ValueError(f"the name {path} tells no format; give --format ({', '.join(FORMATS)})")
    with ExitStack() as stack:
        if kind == "sigmf":
            yield sigmf.open_recording(path, scaled, stack)
            return
        name = "standard input" if path == "-" else path
        standard_input = cast(io.BufferedReader, sys.stdin.buffer) if path == "-" else None
        file = standard_input or stack.enter_context(open(path, "rb"))
        head = file.peek()
        if bytes_left(file) == 0 or not head:
            raise ValueError(f"{name} is empty")
        # File Meta Sink has no suffix of its own, so its files are named like raw ones.
        if kind == "meta" or meta_sink.has_headers(path, head):
            recording = meta_sink.open_recording(file, name, path, scaled, stack)
        elif kind == "wav":
            recording = wav.open_recording(file, name, stack)
        elif kind == "npy":
            recording = npy.open_recording(file, name, scaled, stack)
        elif other := next((_SIGNATURES[key] for key in _SIGNATURES if head.startswith(key)), None):
            raise ValueError(f"{name} is not raw: it has the header of the {other} format")
        else:
            recording = raw.open_recording(file, name, kind, scaled)
        yield replace(recording, files=(path, *recording.files))
