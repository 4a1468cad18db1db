"""Read symbols from text: a list of numbers, or a table with columns for I and Q."""

import csv
import re
import unicodedata
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

#: Text is read whole, unlike the binary formats.
MAX_BYTES = 16 * 2**20

_REAL_HEADINGS = ("i", "re", "real", "inphase", "symbol", "symbols", "value", "level")
_IMAGINARY_HEADINGS = ("q", "im", "imag", "imaginary", "quadrature")
_NO_VALUE = re.compile(r"[-+]?(nan|inf(inity)?)|n/?a|#\S+", re.IGNORECASE)
# A spreadsheet's #N/A or #DIV/0! is a faulty cell and no comment.
_COMMENT = re.compile(r"^\s*(#(?!N/A|[A-Z/0]+[!?])|%|//|```).*|\s# .*")
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "[": " ", "]": " "})


def parse_number(cell: str) -> complex | None:
    """Return the finite number that a cell spells in Python's or MATLAB's way, or None."""
    spelling = re.sub(r"[iI](?=\)?$)", "j", "".join(cell.translate(_SIGNS).split()))
    # "I" alone is a heading, and a spreadsheet may write -1 as (1).
    if not re.search(r"\d", spelling) or ("(" in spelling and "j" not in spelling):
        return None
    try:
        number = complex(spelling.lstrip("'").replace(",", "."))
    except ValueError:
        return None
    return number if abs(number) < 1e38 else None


def read_text(path: str) -> NDArray:
    """Return the symbols in a UTF-8 text or CSV file, as complex numbers."""
    rows = _rows(path)
    first = _first_data_line(rows)
    if first is None:
        raise ValueError(f"{path} holds no numbers")
    headings = next((cells for n, cells in reversed(rows.items()) if n < first), [])
    rows = {n: cells for n, cells in rows.items() if n >= first}
    columns = _named_columns(headings) if len(headings) >= len(rows[first]) else []
    numbers = [
        [_number(path, n, cells, column) for column in columns or range(len(cells))]
        for n, cells in rows.items()
    ]
    if columns:
        return _join(path, np.array(numbers))
    widths = [len(row) for row in numbers]
    if len(numbers) == 1 or widths[0] > 3:  # one list, perhaps wrapped over lines
        return np.concatenate(numbers)
    for n, width in zip(rows, widths, strict=True):
        if width != widths[0]:
            raise ValueError(f"{path}, line {n}: {width} numbers, but line {first} has {widths[0]}")
    table = np.array(numbers)
    if widths[0] > 1 and np.all(np.diff(table[:, 0]) == 1):  # row numbers
        table = table[:, 1:]
    if table.shape[1] == 3:
        raise ValueError(f"{path} has three columns; head those that hold the symbols I and Q")
    left, right = table[:, 0].real, table[:, -1].real
    if table.shape[1] == 2 and np.signbit(left).any() and right.min() >= 0 and right.any():
        raise ValueError(
            f"{path}: {','.join(rows[first])} on line {first} may be I and Q or have a decimal "
            "comma; use decimal points, or head the columns I and Q"
        )
    return _join(path, table)


def _rows(path: str) -> dict[int, list[str]]:
    """Return the cells of each line that is neither empty nor a comment, by line number."""
    with Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path} is over the {MAX_BYTES >> 20} MiB allowed for text; use .npy")
    try:
        text = unicodedata.normalize("NFKC", data.decode("utf-8-sig")).translate(_SIGNS)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    lines = [_COMMENT.sub("", line) for line in text.splitlines()]
    # Titles and headings may hold any punctuation, so only lines of numbers decide.
    numeric = "\n".join(line.strip() for line in lines if re.match(r"[\W]*\d", line))
    delimiter = next((mark for mark in ";\t|," if mark in numeric), None)
    rows = {}
    for number, line in enumerate(lines, 1):
        if delimiter is None:
            # NumPy and MATLAB print spaces inside a complex number.
            line = re.sub(r"(?<=[\d.])\s*([-+])\s*(?=[\d.]+(?:e[-+]?\d+)?[ij])", r"\1", line)
            cells = [cell.strip('",;') for cell in line.split()]
        else:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            except csv.Error as error:
                raise ValueError(f"{path}, line {number}: {error}") from None
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows[number] = [cell.strip() for cell in cells]
    margin = min(
        (next(n for n, c in enumerate(cells) if c) for cells in rows.values() if any(cells)),
        default=0,
    )
    return {number: cells[margin:] for number, cells in rows.items()}


def _first_data_line(rows: dict[int, list[str]]) -> int | None:
    """Skip titles and headings, but no line of data, however faulty."""
    lines = list(rows.values())
    for index, (number, cells) in enumerate(rows.items()):
        are_numbers = [parse_number(cell) is not None for cell in cells]
        if cells == ["", "0", "1"][: len(cells)]:  # the headings that pandas makes up
            continue
        is_as_wide = len(cells) == len(lines[min(index + 1, len(lines) - 1)])
        if are_numbers[0] or (any(are_numbers) and is_as_wide) or _NO_VALUE.fullmatch(cells[0]):
            return number
        if index and _named_columns(lines[index - 1]) and re.search(r"\d", "".join(cells)):
            return number
    return None


def _named_columns(headings: list[str]) -> list[int]:
    names = [re.sub(r"\(.*|[^a-z(]", "", heading.lower()) for heading in headings]
    real, imaginary = (
        next(([names.index(name)] for name in known if name in names), [])
        for known in (_REAL_HEADINGS, _IMAGINARY_HEADINGS)
    )
    # Without a Q beside it, "i" may as well be an index.
    is_clear = real and (imaginary or names[real[0]] != "i")
    return real + imaginary if is_clear else []


def _number(path: str, line: int, cells: list[str], column: int) -> complex:
    cell = cells[column] if column < len(cells) else ""
    number = parse_number(cell)
    if number is None:
        raise ValueError(f"{path}, line {line}: {cell[:40]!r} is not a finite number")
    return number


def _join(path: str, table: NDArray) -> NDArray:
    if table.shape[1] == 1:
        return table[:, 0]
    if table.imag.any():
        raise ValueError(f"{path} has two columns of complex numbers; it must have one")
    return table[:, 0] + 1j * table[:, 1]
