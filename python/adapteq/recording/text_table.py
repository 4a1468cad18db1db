"""Find the symbols in rows of cells. Whatever could be read in two ways is refused."""

import csv
import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

#: A line's number, and its cells.
Row = tuple[int, list[str]]

_REAL_HEADINGS = ("i", "re", "real", "inphase", "symbol", "symbols", "value", "level")
_IMAGINARY_HEADINGS = ("q", "im", "imag", "imaginary", "quadrature")
MINUS_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})
_NO_VALUE = re.compile(r"[-+]?(nan|inf(inity)?)|n/?a|#\S+", re.IGNORECASE)


@lru_cache(1024)
def parse_number(cell: str) -> complex | None:
    """Return the finite number that a cell spells as Python, MATLAB or C does, or None."""
    spelling = re.sub(r"\s*([-+])\s*", r"\1", cell.strip().translate(MINUS_SIGNS).lstrip("'"))
    spelling = re.sub(r"(?<=[\d.])f$", "", re.sub(r"[iI](?=\)?$)", "j", spelling))
    # "I" alone is a heading, and a spreadsheet may write -1 as (1).
    if not re.search(r"\d", spelling) or ("(" in spelling and "j" not in spelling):
        return None
    try:
        number = complex(spelling.replace(",", "."))
    except ValueError:
        return None
    return number if abs(number) < 1e38 else None


def _rows(text: str) -> list[Row]:
    lines = text.split("\n")
    # Titles and headings may hold any punctuation, so only lines of numbers decide.
    numeric = "\n".join(line.strip() for line in lines if re.match(r"\W*\d", line))
    delimiter = next((mark for mark in ";\t|," if mark in numeric), None)
    rows = []
    for number, line in enumerate(lines, 1):
        if delimiter:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        else:
            cells = re.split(r"[\s,;]+", line.replace('"', "").strip())
        while cells and not cells[-1].strip():
            cells.pop()
        if line.strip() == '""':
            raise ValueError(f"line {number}: the cell is empty")
        if cells:
            rows.append((number, [cell.strip() for cell in cells]))
    margin = min((next(n for n, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    return [(number, cells[margin:]) for number, cells in rows]


def read_table(text: str) -> NDArray:
    """Skip titles and headings, but no line of data, however faulty."""
    rows = _rows(text)
    headings: list[str] = []
    for index, (_, cells) in enumerate(rows):
        are_numbers = [parse_number(cell) is not None for cell in cells]
        is_as_wide = len(cells) == len(rows[min(index + 1, len(rows) - 1)][1])
        is_data = are_numbers[0] or (any(are_numbers) and is_as_wide)
        is_data |= bool(_NO_VALUE.fullmatch(cells[0]) or re.match(r"[-+.]+\d", cells[0]))
        is_data |= bool(named_columns(headings) and re.search(r"\d", "".join(cells)))
        if is_data and cells != ["", "0", "1"][: len(cells)]:  # pandas makes these headings up
            break
        if named_columns(cells) or not named_columns(headings):  # a row of units may follow
            headings = cells
    else:
        raise ValueError("it holds no numbers")
    rows = rows[index:]
    if len(headings) >= len(cells) and (columns := named_columns(headings)):
        return _join(np.array([numbers_in(row, columns) for row in rows]))
    if len(headings) != len(cells) or headings[0] == "":
        headings = []
    return unheaded(rows, headings)


def unheaded(rows: list[Row], headings: list[str] | None = None) -> NDArray:
    """Read rows of which nothing names the columns."""
    if not rows:
        raise ValueError("it holds no numbers")
    numbers, (line, first) = [numbers_in(row) for row in rows], rows[0]
    if len(rows) == 1:
        return np.array(numbers[0])
    if len(rows) == 2 and len(first) == len(rows[1][1]) > 2:
        raise ValueError("its two rows may be I and Q or one list; make two columns, or one row")
    lefts = np.array([row[0] for row in numbers])
    steps = np.diff(lefts.real)
    # Row numbers or times. Symbols do not rise for so long.
    is_counted = len(first) > 1 and bool(np.all(steps == 1) or (len(steps) > 8 and min(steps) > 0))
    if len(first) > 3 and not is_counted and not headings:  # one list, wrapped over lines
        return np.concatenate(numbers)
    for number, cells in rows:
        if len(cells) != len(first):
            raise ValueError(
                f"line {number}: {len(cells)} numbers, but line {line} has {len(first)}"
            )
    table = np.array(numbers)[:, int(is_counted) :]
    if table.shape[1] > 2 or (table.shape[1] == 2 and headings):
        raise ValueError(f"it has {len(first)} columns; head those that hold the symbols I and Q")
    if first in (["0"], ["0", "1"]) and len(rows) > 8 and not is_counted:
        is_spelt_alike = any(cells[0] == "0" for _, cells in rows[1:])
        if not is_spelt_alike:
            raise ValueError(
                f"{','.join(first)} on line {line} may be a symbol or the heading that pandas "
                "makes up; write it like the other numbers, or remove it"
            )
    left, right = table[:, 0].real, table[:, -1].real
    if table.shape[1] == 2 and np.signbit(left).any() and right.min() >= 0 and right.any():
        raise ValueError(
            f"{','.join(first)} on line {line} may be I and Q or have a decimal comma; "
            "use decimal points, or head the columns I and Q"
        )
    return _join(table)


def named_columns(headings: list[str]) -> list[int]:
    names = [re.sub(r"[(\[].*|[^a-z(\[]", "", heading.lower()) for heading in headings]
    real, imaginary = (
        next(([names.index(name)] for name in known if name in names), [])
        for known in (_REAL_HEADINGS, _IMAGINARY_HEADINGS)
    )
    # Without a Q beside it, "i" may as well be an index.
    is_clear = real and (imaginary or names[real[0]] != "i")
    return real + imaginary if is_clear else []


def numbers_in(row: Row, columns: list[int] | None = None) -> list[complex]:
    line, cells = row
    numbers = []
    for column in columns or range(len(cells)):
        cell = cells[column] if column < len(cells) else ""
        if (number := parse_number(cell)) is None:
            raise ValueError(f"line {line}: {cell[:40]!r} is not a finite number")
        numbers.append(number)
    return numbers


def _join(table: NDArray) -> NDArray:
    if table.shape[1] == 1:
        return table[:, 0]
    if table.imag.any():
        raise ValueError("it has two columns of complex numbers; it must have one")
    return table[:, 0] + 1j * table[:, 1]
