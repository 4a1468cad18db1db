"""Read symbols from text: a list as programs spell it, or a table with columns for I and Q."""

import csv
import re
import unicodedata
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .text_table import MINUS_SIGNS, Row, named_columns, numbers_in, read_table, unheaded

#: Text is read whole, unlike the binary formats.
MAX_BYTES = 16 * 2**20

# A spreadsheet's #N/A or #DIV/0! is a faulty cell and no comment.
_COMMENT = re.compile(r"^[ \t]*(?:#(?!N/A|[A-Z/0]+[!?])|%|//|```)(.*)|(?<=\s)(?:#|%|//) .*", re.M)
_SIZE = r"(?<![\d.])(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_BOTH_PARTS = re.compile(rf"({_SIZE}) *([-+]) *({_SIZE})\*?([ij])")
_PAIR = rf"\s*([-+]?{_SIZE})f?\s*(?:,\s*|\s+)([-+]?)({_SIZE})f?\s*"
_TYPE_NAME = r"(?:\b(?:np\.|std::|gr_)?(?:complex|float|int)\d*(?:<\w+>)?)"
#: What may stand around a list without changing its values.
_LIST = re.compile(
    r"\s*(?:[^=]*=\s*)?(?:(?:np\.|numpy\.)?(?:as)?array\()?(?:(?:std::)?vector<.*>\s*\w*\s*)?"
    r"[\[{(]+(?P<body>[^\[\]{}()]*)[\]})]+(?P<after>[^\[\]{}]*)"
)
_HARMLESS = re.compile(r"(,\s*(dtype=)?[\w.'\"]+\))?\s*(\.?')?\s*;?\s*")


def read_text(path: str) -> NDArray:
    """Return the symbols in a UTF-8 text or CSV file, as complex numbers."""
    with Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path} is over the {MAX_BYTES >> 20} MiB allowed for text; use .npy")
    try:
        text = unicodedata.normalize("NFKC", data.decode("utf-8-sig")).translate(MINUS_SIGNS)
        return _symbols("\n".join(text.splitlines()))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


def _symbols(text: str) -> NDArray:
    if len(re.findall(r"^# name: ", text, re.M)) > 1:
        raise ValueError("it holds several of Octave's variables; save one")
    text = _COMMENT.sub(_keep_heading, text)
    text = re.sub(r"(?s)/\*((?!/\*).)*?\*/", lambda match: "\n" * match[0].count("\n"), text)
    text = re.sub(rf"{_TYPE_NAME}\(([^(),]*)\)", r"\1", text)
    text = re.sub(rf"{_TYPE_NAME}?\({_PAIR}\)", _as_complex, text)
    text = re.sub(r"\(([^(),]*[\d.][ij])\)", r"\1", text)
    if re.search(
        r"(?m)(^[ \t]*|=[^=\[{(\n]*|array\(|> *\w* *)(?!\([\d.]+\))[\[{(]\s*[-+.\d\[{(]", text
    ):
        return _list(text)
    return read_table(_closed_up(text))


def _closed_up(text: str) -> str:
    """NumPy and MATLAB print spaces inside a complex number, but 1 -1j may be two numbers."""
    others = _BOTH_PARTS.sub("", text).split("\n")
    if not any(re.search(r"\d", line) and not re.search("[A-Za-z]{2}", line) for line in others):
        return _BOTH_PARTS.sub(r"\1\2\3\4", text)
    return re.sub(r"(?<=[\d.]) +([-+]) +(?=[\d.]+(?:e[-+]?\d+)?[ij])", r"\1", text)


def _keep_heading(comment: re.Match) -> str:
    """``numpy.savetxt`` puts the heading behind a #."""
    cells = re.split(r"[,;\s]+", (comment[1] or "").strip())
    is_heading = len(named_columns(cells)) == 2 and len(cells) <= 3
    return comment[1] if is_heading else ""


def _as_complex(pair: re.Match) -> str:
    return f" {pair[1]}{pair[2] or '+'}{pair[3]}j "


def _list(text: str) -> NDArray:
    """Read one list in brackets, whose items may be pairs of I and Q."""
    text = re.sub(rf"[\[{{]{_PAIR}[\]}}]", _as_complex, text)
    found = _LIST.fullmatch(text)
    if not found or not _HARMLESS.fullmatch(found["after"]):
        raise ValueError("text with brackets must be one list of numbers or pairs, and no formula")
    body = re.sub(r"\.\.\.[ \t]*\n", ",\n", _closed_up(found["body"]))
    rows: list[Row] = []
    for number, line in enumerate(body.split("\n"), text.count("\n", 0, found.start("body")) + 1):
        parts = (part.replace(",", " ").split() for part in line.split(";"))
        rows += [(number, cells) for cells in parts if cells]
    # MATLAB ends a matrix's row with a semicolon, or with a line that has no comma at its end.
    is_matrix = ";" in body or not re.search(r",[ \t]*\n|[ij]", body)
    values = unheaded(rows) if is_matrix else np.concatenate([numbers_in(row) for row in rows])
    return values.conj() if found["after"].lstrip().startswith("'") else values
