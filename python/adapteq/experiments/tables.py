"""Tables for the terminal, as Markdown and as CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path


def format_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], markdown: bool = False
) -> str:
    """Return the first column flush left and the others flush right."""
    lines = [list(map(str, row)) for row in (header, *rows)]
    if markdown:
        lines.insert(1, ["---", *["--:"] * (len(header) - 1)])
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])])
        for first, *others in lines
    )


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], markdown: bool = False
) -> None:
    """Print the table, then an empty line."""
    print(format_table(header, rows, markdown), end="\n\n", flush=True)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
