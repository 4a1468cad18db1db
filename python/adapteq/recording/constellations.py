"""Work out the constellation from a name, a list of points or known symbols."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from .text import parse_number

MAX_POINTS = 256


def _pam(order: int) -> NDArray:
    return np.arange(1 - order, order, 2).astype(complex)


def _qam(side: int) -> NDArray:
    return np.add.outer(1j * _pam(side), _pam(side)).ravel()


#: Smallest first, so that the first to hold some symbols is the simplest that does.
NAMED = {
    "bpsk": _pam(2),
    "4pam": _pam(4),
    "qpsk": _qam(2),
    "8pam": _pam(8),
    "8psk": np.exp(2j * np.pi * np.arange(8) / 8),
    "16qam": _qam(4),
    "64qam": _qam(8),
    "256qam": _qam(16),
}


@dataclass(frozen=True)
class Constellation:
    """The points that the payload is decided against."""

    name: str
    points: NDArray


def choose(text: str | None, symbols: NDArray) -> Constellation:
    """Return the constellation that `text` names or lists, or else the one that `symbols` use."""
    if text is not None and text.lower().replace("-", "") not in NAMED:
        points = [parse_number(cell) for cell in text.split(",")]
        if None in points or not 2 <= len(set(points)) == len(points) <= MAX_POINTS:
            raise ValueError(
                f"--constellation is {text!r}; it must be one of {', '.join(NAMED)}, "
                f"or 2 to {MAX_POINTS} different points such as =-3,-1,1,3"
            )
        return Constellation("custom", np.array(points))
    if text is not None:
        name = text.lower().replace("-", "")
        return Constellation(name, _scale_named(name, symbols))
    if are_indices(symbols):
        raise ValueError(
            "the known symbols are all whole numbers from 0 up, like bits or indices; "
            "give the points that they stand for with --constellation"
        )
    return _infer(symbols)


def are_indices(symbols: NDArray) -> bool:
    """Tell bits and indices from points, which lie on both sides of zero."""
    return len(symbols) > 0 and bool(np.all(symbols == np.abs(np.round(symbols.real))))


def better_fit(payload: NDArray, points: NDArray) -> str | None:
    """Name a larger constellation on which the symbols that miss `points` cluster, if any.

    Noise and impulses make symbols miss too, but do not make them cluster.
    """
    is_complex = np.iscomplexobj(payload)
    outermost = np.max(np.abs(points))
    misses = np.abs(payload - metrics.decide(payload, points))
    for name, rival in NAMED.items():
        if not len(points) < len(rival) <= 64 or (rival.imag.any() and not is_complex):
            continue
        # The training may have the payload's power, or use its outer or its inner points.
        sizes = np.abs(rival)
        for scale in (_rms(points) / _rms(rival), outermost / sizes.max(), outermost / sizes.min()):
            for turn in np.exp(0.125j * np.pi * np.arange(3)) if is_complex else [1]:
                moved = scale * turn * rival
                spacing = np.abs(moved[1:] - moved[0]).min()
                strays = payload[misses > 0.3 * spacing]
                nearest = metrics.nearest_indices(strays, moved)
                # Chance puts a quarter of the strays, at most, so near a point.
                near = np.abs(strays - moved[nearest]) < (0.25 if is_complex else 0.12) * spacing
                is_spread = len(set(nearest[near])) >= (len(rival) - len(points)) / 2
                if len(strays) >= 40 and near.mean() > 0.65 and is_spread:
                    return name
    return None


def _scale_named(name: str, symbols: NDArray) -> NDArray:
    points = NAMED[name]
    if len(symbols) == 0 or are_indices(symbols):
        return points if name.endswith("pam") else points / _rms(points)
    distinct = _distinct(symbols)
    # Symbols of one size, such as a QPSK preamble, say nothing of which ring they lie on.
    if np.ptp(np.abs(distinct)) > 0.1 * _rms(distinct) or np.ptp(np.abs(points)) < 0.1:
        fitted = _fit(points, distinct)
        if fitted is not None and (len(distinct) > 2 or name == "bpsk"):
            return fitted
    return points * _rms(symbols) / _rms(points)


def _infer(symbols: NDArray) -> Constellation:
    distinct = _distinct(symbols)
    for name, points in NAMED.items():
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
        outermost / points, key=lambda gain: (round(abs(gain / outermost), 6), abs(np.angle(gain)))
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
