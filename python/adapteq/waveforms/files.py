"""Waveform files, as docs/waveforms.md describes them, and the presets among them."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..constellations import constellation
from ..frames import Data, Frame, Known
from ..prototype.core.checks import require
from .schedule import MAX_LENGTH
from .waveform import Waveform

FORMAT_VERSION = 1
MAX_FILE_SIZE, MAX_ITEMS, MAX_DEPTH = 2**22, 200_000, 32
PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yml"))}

Segment = Known | Data


def load_waveform(given: Waveform | str | os.PathLike) -> Waveform:
    """Return the waveform of a preset's name or of a file. A `Waveform` comes back as it is.

    A preset's name may go on with that of its frames, which leaves out the others.

    >>> [frame.name for frame in load_waveform("hfdl-300").frames]
    ['300-single', '300-double']
    """
    if isinstance(given, Waveform):
        return given
    name = given.lower() if isinstance(given, str) else ""
    if name in PRESETS:
        return _preset(name)
    if isinstance(given, str | os.PathLike) and os.path.exists(given):
        return _read(Path(given))
    allowed = f"a Waveform, a waveform file or one of {', '.join(PRESETS)}"
    for stem in (stem for stem in PRESETS if name.startswith(f"{stem}-")):
        whole = _preset(stem)
        if frames := [f for f in whole.frames if f"{stem}-{f.name}-".startswith(f"{name}-")]:
            return replace(whole, frames=frames, name=name)
        allowed = f"{stem}, alone or with one of {', '.join(f'-{f.name}' for f in whole.frames)}"
    raise ValueError(f"waveform is {given!r:.200}, but must be {allowed}")


@cache
def _preset(name: str) -> Waveform:
    return _read(PRESETS[name])


def _read(path: Path) -> Waveform:
    import yaml

    try:
        with path.open("rb") as file:
            text = file.read(MAX_FILE_SIZE + 1)
        require(len(text) <= MAX_FILE_SIZE, "the file", "too large", "at most 4 MiB")
        # This loader leaves every value as text, so that 0101 stays four digits.
        return _Reader(yaml.load(text, yaml.BaseLoader)).waveform(path.stem)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise ValueError(f"{path} is no valid waveform file: {error}") from None


def _mapping(what: str, given: Any, needed: str, optional: str) -> dict[str, Any]:
    keys = f"{needed} {optional}".split()
    require(isinstance(given, dict), what, f"{given!r:.40}", f"a mapping of {', '.join(keys)}")
    for key in given:
        require(key in keys, f"a key of {what}", f"{key!r:.40}", f"one of {', '.join(keys)}")
    for key in needed.split():
        require(key in given, f"{key} of {what}", "missing", "given")
    return given


def _number(name: str, text: Any, kind: Callable[[str], Any] = float) -> Any:
    try:
        return kind(text.replace(" ", ""))
    except (ValueError, AttributeError):
        allowed = "a whole number" if kind is int else "a number"
        raise ValueError(f"{name} is {text!r:.40}, but must be {allowed}") from None


def _count(name: str, text: Any, highest: int = MAX_LENGTH) -> int:
    require(
        1 <= (count := _number(name, text, int)) <= highest, name, count, f"from 1 to {highest}"
    )
    return count


def _length(part: Segment) -> int:
    return np.size(part.symbols) if isinstance(part, Known) else part.length or 0


class _Reader:
    def __init__(self, document: Any) -> None:
        version = document.get("format_version") if isinstance(document, dict) else None
        require(version == str(FORMAT_VERSION), "format_version", version, str(FORMAT_VERSION))
        optional = "rolloff carrier phases lead_in names"
        self._file = _mapping("the file", document, "format_version symbol_rate frames", optional)
        self._phases = _count("phases", document.get("phases", "2"), 10)
        self._items = self._symbols = 0  # so far, as names and repeats can multiply without end

    def waveform(self, name: str) -> Waveform:
        file = self._file
        require(isinstance(file["frames"], list), "frames", f"{file['frames']!r:.40}", "a list")
        frames = [self._frame(frame) for frame in file["frames"]]
        self._use_names({})
        numbers = {
            k: _number(k, file[k]) for k in ("symbol_rate", "rolloff", "carrier") if k in file
        }
        lead_in = self._sequence("lead_in", file["lead_in"], 0) if "lead_in" in file else ()
        return Waveform(frames, lead_in=lead_in, name=name, **numbers)

    def _use_names(self, frame: dict[str, Any]) -> None:
        self._names: dict[str, Any] = {}
        for names in (self._file.get("names", {}), frame.get("names", {})):
            require(isinstance(names, dict), "names", f"{names!r:.40}", "a mapping")
            self._names |= names

    def _frame(self, given: Any) -> Frame:
        frame = _mapping("a frame", given, "", "name names once loop")
        self._use_names(frame)
        once, loop = (list(_joined(self._parts(frame.get(key, []), 0))) for key in ("once", "loop"))
        return Frame(once + loop, len(once) if loop else None, str(frame.get("name", "")))

    def _meaning(self, item: Any) -> Any:
        for _ in range(MAX_DEPTH):
            item = self._names.get(item, item) if isinstance(item, str) else item
        return item

    def _parts(self, item: Any, depth: int) -> list[Segment]:
        require(depth < MAX_DEPTH, "the nesting of items", "circular or too deep", "shallower")
        item = self._meaning(item)
        if isinstance(item, list):
            self._spend([], 1)
            return [part for inner in item for part in self._parts(inner, depth + 1)]
        if isinstance(item, dict) and "of" in item:
            return self._group(item, depth + 1)
        if isinstance(item, dict) and "data" in item:
            part: Segment = self._data(item, depth + 1)
        else:
            part = Known(self._values(item))
        self._spend([part], 1)
        return [part]

    def _spend(self, parts: list[Segment], times: int) -> None:
        self._items += max(len(parts), 1) * times
        self._symbols += sum(map(_length, parts)) * times
        fits = self._items <= MAX_ITEMS and self._symbols <= 8 * MAX_LENGTH
        require(fits, "the waveform", "too long", f"at most {MAX_ITEMS} items when written out")

    def _values(self, item: Any) -> NDArray:
        """Return the symbols of digits, or of a mapping of `symbols`."""
        if isinstance(item, dict):
            values = _mapping("an item", item, "", "symbols data of").get("symbols")
            require(isinstance(values, list), "symbols", f"{values!r:.40}", "a list of numbers")
            return np.array([_number("a symbol", text, complex) for text in values or ()], complex)
        digits = "".join(item.split())
        fits = digits and set(digits) <= set("0123456789"[: self._phases])
        require(bool(fits), "an item", f"{item!r:.40}", f"a name, or digits below {self._phases}")
        return np.exp(2j * np.pi / self._phases * np.array(list(digits), int)).round(15)

    def _sequence(self, name: str, item: Any, depth: int) -> NDArray:
        parts = list(_joined(self._parts(item, depth)))
        if len(parts) != 1 or not isinstance(parts[0], Known) or not _length(parts[0]):
            raise ValueError(f"{name} is {item!r:.40}, but must be known symbols")
        return np.asarray(parts[0].symbols)

    def _data(self, item: dict[str, Any], depth: int) -> Data:
        _mapping("a data item", item, "data points", "bit_scrambler")
        length, points = self._meaning(item["data"]), self._meaning(item["points"])
        is_named = isinstance(points, str) and any(letter.isalpha() for letter in points)
        masks = self._meaning(item.get("bit_scrambler", []))
        require(isinstance(masks, list), "bit_scrambler", f"{masks!r:.40}", "a list of numbers")
        return Data(
            None if length == "endless" else _count("data", length),
            constellation(points) if is_named else self._sequence("points", points, depth),
            bit_scrambler=[_number("bit_scrambler", text, int) for text in masks] or None,
        )

    def _group(self, item: dict[str, Any], depth: int) -> list[Segment]:
        _mapping("a group", item, "of", "repeat scrambler data_scrambler")
        parts = self._parts(item["of"], depth)
        repeat = _count("repeat", self._meaning(item.get("repeat", "1")))
        self._spend(parts, repeat - 1)
        parts *= repeat
        for key in ("scrambler", "data_scrambler"):
            if key in item:
                values = self._sequence(key, item[key], depth)
                parts = list(_scrambled(parts, values, key == "scrambler"))
        return parts


def _scrambled(parts: list[Segment], values: NDArray, known_too: bool) -> Iterator[Segment]:
    """Multiply the symbols by `values`, which run on from one part to the next and repeat."""
    done = 0
    for part in parts:
        if isinstance(part, Known) and not known_too:
            yield part
            continue
        length = _length(part)
        if isinstance(part, Known):
            yield Known(part.symbols * values[(done + np.arange(length)) % len(values)])
        else:
            own = np.asarray([1] if part.scrambler is None else part.scrambler)
            require(length > 0 or part.scrambler is None, "endless data", "scrambled twice", "once")
            places = np.arange(length or len(values))
            factors = values[(done + places) % len(values)] * own[places % len(own)]
            yield replace(part, scrambler=factors)
        done = (done + length) % len(values)


def _joined(parts: list[Segment]) -> Iterator[Segment]:
    """Make one segment of known symbols that follow each other."""
    for is_known, run in groupby(parts, lambda part: isinstance(part, Known)):
        if is_known:
            yield Known(np.concatenate([cast(Known, part).symbols for part in run]))
        else:
            yield from run
