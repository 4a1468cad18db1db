"""Read recordings block by block, from files or pipes, as float32 or complex64."""

import os
import re
import stat
import sys
import tarfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

#: The stored number type of each raw format. With a leading "c", numbers pair up as I and Q.
_NUMBERS = {"f32": "<f4", "f64": "<f8", "s16": "<i2", "s8": "i1", "u8": "u1"}
FORMATS = (*_NUMBERS, *(f"c{name}" for name in _NUMBERS), "wav", "npy", "sigmf")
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
_SIGNATURES = {b"RIFF": "wav", b"\x93NUMPY": "npy"}
#: A program that writes WAV to a pipe cannot know the size, and declares about 2 or 4 GiB.
_UNKNOWN_WAV_SIZE = 0x7FFF0000


@dataclass(frozen=True)
class Recording:
    """An open stream of samples or symbols."""

    name: str
    dtype: np.dtype
    length: int | None  #: unknown in a pipe
    read: Callable[[int], NDArray]  #: returns fewer items than asked for only at the end
    files: tuple[str, ...] = ()  #: all that it is read from

    def blocks(self, size: int) -> Iterator[NDArray]:
        """Yield all the samples, `size` at a time."""
        block = self.read(size)
        if not len(block):
            raise ValueError(f"{self.name} is empty")
        while len(block):
            yield block
            block = self.read(size)


def format_of(path: str) -> str:
    """Return the format that a file's suffix names, which may not be one of `FORMATS`."""
    suffix = Path(path).suffix[1:].lower()
    return _OTHER_SUFFIXES.get(suffix, suffix)


@contextmanager
def open_recording(path: str, kind: str, scaled: bool = True) -> Iterator[Recording]:
    """Open a file in one of `FORMATS`; "-" is standard input.

    With `scaled`, integers are taken as a converter's codes and mapped to between -1 and 1.
    """
    with ExitStack() as stack:
        if kind == "sigmf":
            yield _open_sigmf(path, scaled)
            return
        file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        name = "standard input" if path == "-" else path
        if _bytes_left(file) == 0:
            raise ValueError(f"{name} is empty")
        if kind == "wav":
            recording = _open_wav(file, name, stack)
        elif kind == "npy":
            recording = _open_npy(file, name, scaled)
        else:
            number = np.dtype(_NUMBERS[kind.removeprefix("c")])
            recording = _RawReader(file, name, number, kind.startswith("c"), scaled).recording()
        yield replace(recording, files=(path,))


def _bytes_left(file: BinaryIO) -> int | None:
    status = os.fstat(file.fileno())
    if not stat.S_ISREG(status.st_mode):
        return None
    return status.st_size - file.tell()


@dataclass
class _RawReader:
    """Numbers with no header, or the body of a .npy file of `declared` samples."""

    file: BinaryIO
    name: str
    number: np.dtype
    is_complex: bool
    scaled: bool
    declared: int | None = None
    done: int = 0

    @property
    def sample_size(self) -> int:
        return self.number.itemsize * (1 + self.is_complex)

    def recording(self) -> Recording:
        length = self.declared
        if (size := _bytes_left(self.file)) is not None:
            self._check_total(size)
            length = size // self.sample_size if length is None else length
        return Recording(self.name, _sample_type(self.is_complex), length, self._read)

    def _check_total(self, size: int) -> None:
        if self.declared is not None and size < self.declared * self.sample_size:
            raise _truncated(self.name, size // self.sample_size, self.declared)
        if self.declared is None and size % self.sample_size:
            raise ValueError(
                f"{self.name} is truncated or in another format: its {size} bytes are not a whole "
                f"number of {self.sample_size}-byte samples"
            )

    def _read(self, count: int) -> NDArray:
        if self.declared is not None:
            count = min(count, self.declared - self.done)
        data = self.file.read(count * self.sample_size)
        if len(data) < count * self.sample_size:
            self._check_total(self.done * self.sample_size + len(data))
        numbers = np.frombuffer(data, self.number)
        if self.done == 0 and self.declared is None:
            self._check_format(data, numbers)
        self.done += len(data) // self.sample_size
        with np.errstate(over="ignore", invalid="ignore"):
            values = numbers.astype(np.float32, copy=False)
        if self.scaled and self.number.kind in "iu":
            half_range = 2.0 ** (8 * self.number.itemsize - 1)
            if self.number.kind == "u":
                values -= half_range - 0.5  # an RTL-SDR's zero lies between 127 and 128
            values *= 1 / half_range
        return values.view(_sample_type(self.is_complex))

    def _check_format(self, data: bytes, numbers: NDArray) -> None:
        for signature, kind in _SIGNATURES.items():
            if data.startswith(signature):
                raise ValueError(f"{self.name} is not raw: it has the header of the {kind} format")
        if self.number.kind == "f":
            # The bytes of integers, read as floats, spread over every exponent.
            with np.errstate(invalid="ignore"):
                sizes = np.abs(numbers[numbers != 0])
                plausible = np.count_nonzero((sizes > 1e-20) & (sizes < 1e20))
            if 2 * plausible < len(sizes):
                raise ValueError(
                    f"{self.name} does not hold {self.number.name} numbers: "
                    "read that way, most are NaN, tiny or huge"
                )


def _open_npy(file: BinaryIO, name: str, scaled: bool) -> Recording:
    npy = np.lib.format
    try:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, by_column, number = read_header(file)
    except ValueError as error:
        raise ValueError(f"{name} is not a whole .npy file: {error}") from None
    axes = [size for size in shape if size != 1] or [1]
    has_iq_columns = axes[1:] == [2] and not by_column and number.kind != "c"
    if number.kind not in "biufc" or not (len(axes) == 1 or has_iq_columns):
        raise ValueError(
            f"{name} holds {number} of shape {shape}; it must hold one row of numbers, "
            "or columns of I and Q in C order"
        )
    is_complex = has_iq_columns or number.kind == "c"
    component = np.zeros(0, number).real.dtype
    return _RawReader(file, name, component, is_complex, scaled, axes[0]).recording()


def _open_wav(file: BinaryIO, name: str, stack: ExitStack) -> Recording:
    import soundfile

    try:
        # libsndfile closes the descriptor when it fails, so it gets one of its own.
        sound = stack.enter_context(soundfile.SoundFile(os.dup(file.fileno())))
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{name} is not a WAV file: {error.error_string}") from None
    if sound.channels > 2:
        raise ValueError(f"{name} has {sound.channels} channels; it must have 1, or 2 for I and Q")
    # libsndfile reads a truncated file without complaint; only its log has the declared size.
    sizes = re.search(r"^data : (\d+)(?: \(should be (\d+)\))?", sound.extra_info, re.MULTILINE)
    is_sized = sizes is not None and int(sizes[1]) < _UNKNOWN_WAV_SIZE
    if sizes and is_sized and sizes[2] and int(sizes[2]) < int(sizes[1]):
        raise _truncated(name, int(sizes[2]), int(sizes[1]), "bytes")
    dtype, done = _sample_type(sound.channels == 2), 0

    def read(count: int) -> NDArray:
        nonlocal done
        frames = sound.read(count, "float32")
        done += len(frames)
        if is_sized and len(frames) < count and done < sound.frames:
            raise _truncated(name, done, sound.frames)
        return frames.ravel().view(dtype)

    return Recording(name, dtype, sound.frames if sound.seekable() else None, read)


def _open_sigmf(path: str, scaled: bool) -> Recording:
    try:
        import jsonschema
        import sigmf
    except ModuleNotFoundError:
        raise ValueError("SigMF needs the sigmf package: pip install sigmf") from None

    try:
        with warnings.catch_warnings():
            # The package only warns of data that ends within a sample or an annotation.
            warnings.filterwarnings("error", "Data source")
            dataset = sigmf.fromfile(path, autoscale=scaled)
    except jsonschema.ValidationError as error:
        raise ValueError(f"{path} has invalid SigMF metadata: {error.message}") from None
    except (sigmf.error.SigMFError, tarfile.TarError, UserWarning, ValueError) as error:
        raise ValueError(f"{path} is not a whole SigMF recording: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} has invalid SigMF metadata: {error!r}") from None
    if not isinstance(dataset, sigmf.SigMFFile) or dataset.num_channels != 1:
        raise ValueError(f"{path} holds several channels or recordings; it must hold one")
    if dataset.data_file is None and dataset.data_buffer is None:
        raise ValueError(f"{path} has no SigMF data file beside it")
    dtype, done = _sample_type(dataset.is_complex_data), 0

    def read(count: int) -> NDArray:
        nonlocal done
        count = min(count, dataset.sample_count - done)
        done += count
        return dataset.read_samples(done - count, count) if count else np.zeros(0, dtype)

    metadata = sigmf.sigmffile.get_sigmf_filenames(path)["meta_fn"]
    files = (path, str(metadata), str(dataset.data_file or path))
    return Recording(path, dtype, dataset.sample_count, read, files)


def _sample_type(is_complex: bool) -> np.dtype:
    return np.dtype(np.complex64 if is_complex else np.float32)


def _truncated(name: str, found: int, declared: int, unit: str = "samples") -> ValueError:
    return ValueError(f"{name} is truncated: it has {found} of the {declared} {unit} it declares")
