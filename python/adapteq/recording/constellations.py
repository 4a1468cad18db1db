"""Work out the constellation from a name, a list of points or known symbols."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from ..constellations import NAMES, constellation
from .text_table import parse_number

MAX_POINTS = 256


@dataclass(frozen=True)
class Constellation:
    """The points that the payload is decided against."""

    name: str
    points: NDArray
    may_turn: bool = False  #: a PSK whose points may as well lie half a step on


def choose(text: str | None, symbols: NDArray) -> Constellation:
    """Return the constellation that `text` names or lists, or else the one that `symbols` use."""
    if text is not None and text.lower().replace("-", "") not in NAMES:
        points = [parse_number(cell) for cell in text.split(",")]
        if None in points or not 2 <= len(set(points)) == len(points) <= MAX_POINTS:
            raise ValueError(
                f"--constellation is {text!r}; it must be one of {', '.join(NAMES)}, "
                f"or 2 to {MAX_POINTS} different points such as =-3,-1,1,3"
            )
        return Constellation("custom", np.array(points))
    if text is not None:
        name = text.lower().replace("-", "")
        return _scale_named(name, symbols)
    if are_indices(symbols):
        raise ValueError(
            "the known symbols are all whole numbers from 0 up, like bits or indices; "
            "give the points that they stand for with --constellation"
        )
    return _infer(symbols)


def are_indices(symbols: NDArray) -> bool:
    """Tell bits and indices from points, which lie on both sides of zero."""
    return len(symbols) > 0 and bool(np.all(symbols == np.abs(np.round(symbols.real))))


def _scale_named(name: str, symbols: NDArray) -> Constellation:
    points = constellation(name).astype(complex)
    is_psk = np.ptp(np.abs(points)) < 0.1
    if len(symbols) == 0 or are_indices(symbols):
        if not points.imag.any():  # levels are whole numbers
            points = np.round(points / np.abs(points[points != 0]).min())
        return Constellation(name, points)
    distinct = _distinct(symbols)
    may_turn = is_psk and len(distinct) <= len(points) // 2
    # Symbols of one size, such as a QPSK preamble, say nothing of which ring they lie on.
    if np.ptp(np.abs(distinct)) > 0.1 * _rms(distinct) or is_psk:
        fitted = _fit(points, distinct)
        if fitted is not None and (len(distinct) > 2 or len(points) == 2):
            return Constellation(name, fitted, may_turn)
    return Constellation(name, points * _rms(symbols), may_turn)


def _infer(symbols: NDArray) -> Constellation:
    distinct = _distinct(symbols)
    for name, points in ((name, constellation(name)) for name in NAMES):
        # A short sequence may miss some points by chance, but a long one misses none.
        unseen = len(points) * (1 - 1 / len(points)) ** len(symbols)
        is_likely = 0 <= len(points) - len(distinct) <= 2 * unseen + 2 * (unseen > 1e-3)
        if is_likely and len(distinct) > 1 and (fitted := _fit(points, distinct)) is not None:
            return Constellation(name, fitted)
    if not 2 <= len(distinct) <= min(MAX_POINTS, len(symbols) // 6):
        raise ValueError(
            "the known symbols do not show the payload's constellation; give --constellation, "
            "and check that they are symbols and not samples"
        )
    return Constellation("custom", distinct)


def _fit(points: NDArray, distinct: NDArray) -> NDArray | None:
    """Return the points, scaled and turned so that they include all of `distinct`, if they can."""
    outermost = distinct[np.argmax(np.abs(distinct))]
    for gain in sorted(
        outermost / points[points != 0],
        key=lambda gain: (round(abs(gain / outermost), 4), abs(np.angle(gain))),
    ):
        fitted = gain * points
        nearest = metrics.nearest_indices(distinct, fitted)
        if np.max(np.abs(fitted[nearest] - distinct)) < 0.01 * abs(outermost):
            fitted[nearest] = distinct  # as given, rounding included
            return fitted
    return None


def _distinct(symbols: NDArray) -> NDArray:
    """Return the different values up to rounding, stopping once there are too many."""
    values = np.unique(symbols).astype(complex)
    tolerance = 2e-3 * np.max(np.abs(values))
    found: list[complex] = []
    while len(values) and len(found) <= MAX_POINTS:
        found.append(values[0])
        values = values[np.abs(values - values[0]) > tolerance]
    return np.array(found)


def _rms(values: NDArray) -> float:
    return float(np.sqrt(np.mean(np.abs(values.astype(complex)) ** 2)))
