"""Kinds of option that several commands have."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

DEFAULT = "(default: %(default)s)"


def within(kind: type, lowest: float, highest: float) -> Callable[[str], Any]:
    """Return the `type` of an option that is a number in a range."""

    def number(text: str) -> Any:
        if not lowest <= (value := kind(text)) <= highest:
            raise argparse.ArgumentTypeError(f"{text} is not from {lowest} to {highest}")
        return value

    return number


def picture(text: str) -> Path:
    """Refuse a name under which no plot can be saved, before the work that it would show."""
    from matplotlib.backend_bases import FigureCanvasBase

    if Path(text).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise argparse.ArgumentTypeError(f"{text} is not a picture such as .png, .svg or .pdf")
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder of {text} does not exist")
    return Path(text)


def add_runs(parser: argparse.ArgumentParser, default: int, least: int, most: int) -> None:
    """Declare how often a simulation runs, and on which random numbers."""
    text = f"{least} to {most} {DEFAULT}"
    parser.add_argument("--runs", type=within(int, least, most), default=default, help=text)
    parser.add_argument("--seed", type=within(int, 0, 2**32), default=0, help=DEFAULT)
