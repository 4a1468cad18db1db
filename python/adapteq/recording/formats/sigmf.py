"""SigMF recordings and archives of one channel.

The sigmf package reads the metadata. The samples are located here, because the package takes the
header bytes of later captures for samples and counts indices without ``core:offset``.
"""

import json
import os
import sys
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from ..samples import Encoding, Recording, hertz, joined, pieces

#: Where a CMake installation keeps its own copy of the package, since Debian has none.
_BUNDLED = str(Path(__file__).parents[2] / "_bundled")


def open_recording(path: str, scaled: bool, stack: ExitStack) -> Recording:
    """Read the recording that any of its files names."""
    if _BUNDLED not in sys.path:
        sys.path.append(_BUNDLED)
    try:
        import sigmf
    except ModuleNotFoundError:
        raise ValueError("SigMF needs the sigmf package: pip install sigmf") from None
    if path == "-":
        raise ValueError("SigMF cannot come from standard input")

    try:
        names = sigmf.sigmffile.get_sigmf_filenames(path)
        if Path(path).suffix.lower() not in (".sigmf-meta", ".sigmf-data") and os.path.isfile(path):
            metadata, data = _open_archive(path, stack)
            files = [path]
        else:
            metadata = _parse(names["meta_fn"].read_bytes())
            found = sigmf.sigmffile.get_dataset_filename_from_metadata(names["meta_fn"], metadata)
            if found is None:
                raise ValueError("it has no SigMF data file beside it")
            data = stack.enter_context(open(found, "rb"))  # noqa: SIM115
            files = [path, str(names["meta_fn"]), str(found)]
        return replace(_read(path, sigmf.SigMFFile(metadata), data, scaled), files=tuple(files))
    except (sigmf.error.SigMFError, tarfile.TarError, ValueError) as error:
        raise ValueError(f"{path} cannot be read as SigMF: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} has invalid SigMF metadata, with a field missing or of the wrong type: {error}"
        ) from None


def _parse(text: bytes) -> dict[str, Any]:
    def number(spelling: str) -> float:  # to the schema, 1e6 is an integer
        return int(value) if (value := float(spelling)).is_integer() else value

    try:
        return json.loads(text, parse_float=number)
    except json.JSONDecodeError as error:
        raise ValueError(f"its metadata is not JSON: {error}") from None


def _open_archive(path: str, stack: ExitStack) -> tuple[dict[str, Any], IO[bytes]]:
    if not tarfile.is_tarfile(path):
        raise ValueError("it is not a tar archive")
    archive = stack.enter_context(tarfile.open(path))  # noqa: SIM115
    # macOS adds a "._" file for each that it packs.
    members = {m.name: m for m in archive if m.isfile() and not Path(m.name).name.startswith("._")}
    names = [Path(name) for name in members if name.endswith(".sigmf-meta")]
    if len(names) != 1:
        raise ValueError(f"it holds {len(names)} recordings; unpack it with tar and name one")

    def member(wanted: Path) -> IO[bytes]:
        found = next((members[name] for name in members if Path(name) == wanted), None)
        if found is None or (file := archive.extractfile(found)) is None:
            raise ValueError(f"it lacks {wanted}")
        return file

    metadata = _parse(member(names[0]).read())
    dataset = metadata["global"].get("core:dataset", f"{names[0].stem}.sigmf-data")
    return metadata, member(names[0].parent / dataset)


def _read(name: str, metadata: Any, data: IO[bytes], scaled: bool) -> Recording:
    import sigmf

    field = metadata.get_global_field
    if field("core:num_channels") != 1:
        raise ValueError(f"it has {field('core:num_channels')} channels, and must have one")
    info = sigmf.sigmffile.dtype_info(field("core:datatype"))
    encoding = Encoding(info["component_dtype"], info["is_complex"], scaled)
    spans = _spans(metadata, data.seek(0, os.SEEK_END), encoding.size)
    data.seek(0)
    checksum = field("core:sha512")
    if checksum and checksum.lower() != sigmf.hashing.calculate_sha512(fileobj=data):
        raise ValueError("the hash of its data is not core:sha512")

    def body() -> Iterator[bytes]:
        for start, size in spans:
            data.seek(start)
            yield from pieces(cast(BinaryIO, data), name, size, may_end=True)

    tunings = {capture.get("core:frequency") for capture in metadata.get_captures()} - {None}
    return replace(
        encoding.recording(name, joined(body()), sum(size for _, size in spans)),
        sample_rate=hertz(field("core:sample_rate")),
        centre_frequency=hertz(tunings.pop()) if len(tunings) == 1 else None,
    )


def _spans(metadata: Any, total: int, sample_size: int) -> list[tuple[int, int]]:
    """Return where each run of samples starts in a dataset of `total` bytes, and its size."""
    captures, notes = metadata.get_captures(), metadata.get_annotations()
    offset = metadata.get_global_field("core:offset")
    if any(item["core:sample_start"] < offset for item in (*captures, *notes)):
        offset = 0  # its writer counted from this file's start
    headers = [capture.get("core:header_bytes", 0) for capture in captures]
    trailer = metadata.get_global_field("core:trailing_bytes", 0)
    length, remainder = divmod(total - sum(headers) - trailer, sample_size)
    firsts = [0, *(capture["core:sample_start"] - offset for capture in captures), length]
    ends = (note["core:sample_start"] + note.get("core:sample_count", 0) for note in notes)
    if remainder or length < max(firsts[-2], max(ends, default=0) - offset):
        raise ValueError("its data is truncated: it ends within a sample, capture or annotation")
    if firsts != sorted(firsts) or not all(type(n) is int and n >= 0 for n in firsts + headers):
        raise ValueError("its captures must be in order, and count in whole numbers")
    spans, position = [], 0
    for header, (first, end) in zip([0, *headers], pairwise(firsts), strict=True):
        spans.append((position + header, (end - first) * sample_size))
        position = sum(spans[-1])
    return spans
