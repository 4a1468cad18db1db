"""WAV and RF64, mono or with I and Q as left and right.

libsndfile decodes the samples, but the chunks are followed here: it stops at the size that the
first data chunk declares, which recorders leave stale, wrap at 4 GiB or follow with more chunks.
"""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

from numpy.typing import NDArray

from ..samples import Recording, bytes_left, joined, pieces, sample_type

#: libsndfile's name for each format code and number of bytes.
_SUBTYPES = {
    (1, 1): "PCM_U8",
    (1, 2): "PCM_16",
    (1, 3): "PCM_24",
    (1, 4): "PCM_32",
    (3, 4): "FLOAT",
    (3, 8): "DOUBLE",
    (6, 1): "ALAW",
    (7, 1): "ULAW",
}
_EXTENSIBLE = 0xFFFE
#: These may follow the samples even where the RIFF size leaves them out.
_USUAL_CHUNKS = (b"data", b"kiwi", b"auxi", b"LIST", b"JUNK", b"id3 ", b"ID3 ", b"cue ", b"PEAK")
_ID3_TAGS = (b"ID3\x02\0", b"ID3\x03\0", b"ID3\x04\0")
#: The fields that are wanted of a chunk lie this near its start.
_HEAD_SIZE = 40


def open_recording(file: BinaryIO, name: str, stack: ExitStack) -> Recording:
    """Read the WAV file that begins here."""
    import soundfile

    riff = file.read(12)
    if riff[:4] not in (b"RIFF", b"RF64", b"BW64") or riff[8:] != b"WAVE":
        return _open_other_coding(file, name, stack)
    heads, position = {}, len(riff)
    while len(header := file.read(8)) == 8 and header[:4] != b"data":
        size = _size(header) + _size(header) % 2
        heads[header[:4]] = file.read(min(size, _HEAD_SIZE))
        _skip(file, size - _HEAD_SIZE)
        position += 8 + size
    if len(header) < 8 or len(heads.get(b"fmt ", b"")) < 14:
        raise ValueError(f"{name} is not a whole WAV file: it lacks the fmt or the data chunk")
    code, channels, rate, _, frame = struct.unpack_from("<HHIIH", heads[b"fmt "])
    if code == _EXTENSIBLE:
        code = int.from_bytes(heads[b"fmt "][24:26], "little")
    _check_channels(channels, name)
    if (subtype := _SUBTYPES.get((code, frame / channels))) is None:
        return _open_other_coding(file, name, stack)

    riff_size, size = _size(riff), _size(header)
    if len(heads.get(b"ds64", b"")) >= 16:
        riff_size, size = struct.unpack_from("<QQ", heads[b"ds64"])
    room = 0 if _is_placeholder(riff_size) else riff_size - position
    left, dtype = bytes_left(file), sample_type(channels == 2)
    read_bytes = joined(_sample_bytes(file, name, size, room))

    def read(count: int) -> NDArray:
        data = io.BytesIO(read_bytes(count * frame))
        layout = {"format": "RAW", "subtype": subtype, "endian": "LITTLE", "channels": channels}
        return soundfile.read(data, dtype="float32", samplerate=1, **layout)[0].ravel().view(dtype)

    length = None if left is None else left // frame
    return Recording(name, dtype, length, read, rate or None, _frequency(heads.get(b"auxi", b"")))


def _sample_bytes(file: BinaryIO, name: str, size: int, room: int) -> Iterator[bytes]:
    """Yield all samples, from a data chunk of `size` bytes on; the RIFF chunk ends in `room`."""
    kind = b"data"
    while True:
        if kind == b"data":
            yield from pieces(file, name, size, may_end=_is_placeholder(size))
        else:
            _skip(file, size)
        following = file.read(size % 2 + 8)
        if size % 2 and following[:4] in _USUAL_CHUNKS:  # its writer forgot the byte of padding
            return
        header, room = following[size % 2 :], room - size - len(following)
        if len(header) < 8 or header.startswith(_ID3_TAGS):
            return
        is_named = all(32 <= letter < 127 for letter in header[:4])
        if not (header[:4] in _USUAL_CHUNKS or (is_named and _size(header) <= room)):
            break
        kind, size = header[:4], _size(header)
    # What follows the samples and is no chunk is samples that the header does not count.
    if kind == b"data":
        yield following
        yield from pieces(file, name, None)


def _is_placeholder(size: int) -> bool:
    """A program that writes to a pipe cannot know the size, and declares about 2 or 4 GiB."""
    return abs(size - 2**31) <= 2**16 or 2**32 - 2**16 <= size < 2**32 or size == 2**64 - 1


def _size(header: bytes) -> int:
    return int.from_bytes(header[4:8], "little")


def _skip(file: BinaryIO, size: int) -> None:
    for _ in pieces(file, "", max(size, 0), may_end=True):
        pass


def _frequency(auxi: bytes) -> float | None:
    """SDR#, HDSDR and SpectraVue store it behind two dates. Other programs put XML there."""
    if len(auxi) < 36:
        return None
    month, frequency = struct.unpack_from("<2xH28xI", auxi)
    return frequency if month <= 12 and frequency else None


def _check_channels(channels: int, name: str) -> None:
    if channels not in (1, 2):
        raise ValueError(f"{name} has {channels} channels; it must have 1, or 2 for I and Q")


def _open_other_coding(file: BinaryIO, name: str, stack: ExitStack) -> Recording:
    """Leave compressed and big-endian files to libsndfile, from their start."""
    import soundfile

    if bytes_left(file) is None:
        raise ValueError(f"{name} is not a WAV file of uncompressed samples")
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    try:
        # libsndfile closes the descriptor when it fails, so it gets one of its own.
        sound = stack.enter_context(soundfile.SoundFile(os.dup(file.fileno())))
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{name} is not a WAV file: {error.error_string}") from None
    _check_channels(sound.channels, name)
    dtype = sample_type(sound.channels == 2)

    def read(count: int) -> NDArray:
        return sound.read(count, "float32").ravel().view(dtype)

    return Recording(name, dtype, sound.frames, read, sound.samplerate)
