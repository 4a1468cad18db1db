"""Write result files whole or not at all, and never over an input."""

import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from . import readers


class OutputFile:
    """A file that gets its name only at `commit`. Devices and pipes are written directly."""

    def __init__(self, path: str) -> None:
        self.name = "standard output" if path == "-" else path
        self.is_standard_output = path in ("-", "/dev/stdout")
        self._target = Path(os.path.realpath(path))
        self._partial: Path | None = None
        self._file: BinaryIO
        with self._named_errors():
            if self.is_standard_output:
                self._file = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
            elif os.path.exists(path) and not os.path.isfile(path):
                self._file = open(path, "wb")  # noqa: SIM115
            elif os.path.exists(path) and not os.access(path, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            else:
                self._partial = self._target.with_name(f"adapteq-{os.urandom(6).hex()}.partial")
                self._file = self._partial.open("xb")

    @property
    def is_file(self) -> bool:
        """Whether this is a regular file, in which `write` can go back."""
        return self._partial is not None

    def write(self, data: bytes | memoryview, at_start: bool = False) -> None:
        """Append `data`, or replace the file's first bytes with it."""
        with self._named_errors():
            if at_start:
                self._file.seek(0)
            self._file.write(data)
            self._file.flush()

    def close(self) -> None:
        """Close the file, which is when a network file system reports a full disk."""
        with self._named_errors():
            self._file.close()

    def commit(self) -> None:
        """Give the closed file its name."""
        if self._partial is not None:
            with self._named_errors():
                if self._target.exists():
                    self._partial.chmod(self._target.stat().st_mode)
                self._partial.replace(self._target)

    def discard(self) -> None:
        """Remove the file unless it was committed."""
        with suppress(OSError):
            self._file.close()
        if self._partial is not None:
            self._partial.unlink(missing_ok=True)

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.name) from None


@contextmanager
def create_outputs(
    paths: Iterable[str | None], inputs: Iterable[str]
) -> Iterator[dict[str | None, OutputFile]]:
    """Open every path that is not None, and name the files only if the body succeeds."""
    wanted = [path for path in paths if path is not None]
    protected = {_identity("/dev/stdin" if source == "-" else source) for source in inputs}
    identities = [_identity("/dev/stdout" if path == "-" else path) for path in wanted]
    for path, identity in zip(wanted, identities, strict=True):
        if identity is not None and identity in protected:
            raise ValueError(f"writing to {path} would overwrite an input")
        if wanted.count(path) > 1 or (identity is not None and identities.count(identity) > 1):
            raise ValueError(f"two outputs go to {path}")
    files: dict[str | None, OutputFile] = {}
    try:
        for path in wanted:
            files[path] = OutputFile(path)
        yield files
        for file in files.values():
            file.close()
        for file in files.values():
            file.commit()
    finally:
        for file in files.values():
            file.discard()


def _identity(path: str) -> object:
    """Return what all names of a regular file share, or None for a device or a pipe."""
    if not os.path.exists(path):
        return os.path.realpath(path)
    status = os.stat(path)
    return (status.st_dev, status.st_ino) if os.path.isfile(path) else None


class SymbolWriter:
    """Writes symbols or bits raw, or as .npy if that is the file's suffix."""

    def __init__(self, file: OutputFile, dtype: np.dtype, what: str = "symbols") -> None:
        self._file, self._dtype, self._count = file, dtype, 0
        kind, raw = readers.format_of(file.name), {"c": "cf32", "f": "f32", "u": "u8"}[dtype.kind]
        self._is_npy = kind == "npy" and file.is_file
        if kind in (*readers.FORMATS, "txt", "csv") and kind != raw and not self._is_npy:
            raise ValueError(f"cannot write {file.name}: the {what} go to a .{raw} or .npy file")
        self.finish()

    def write(self, symbols: NDArray) -> None:
        """Append symbols."""
        self._file.write(np.ascontiguousarray(symbols).data)
        self._count += len(symbols)

    def finish(self) -> None:
        """Write the .npy header, which has the same size for any count."""
        if self._is_npy:
            header = io.BytesIO()
            fields = {"descr": self._dtype.str, "fortran_order": False, "shape": (self._count,)}
            np.lib.format.write_array_header_1_0(header, fields)
            self._file.write(header.getvalue(), at_start=True)
