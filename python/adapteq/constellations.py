"""Constellations by name, and as the lists of points that the kernels take."""

from functools import cache
from typing import Any

import numpy as np
from gnuradio import digital
from numpy.typing import ArrayLike, NDArray


def _ungray(order: int) -> NDArray:
    """For each label, its place in a Gray code."""
    places = np.arange(order)
    return np.argsort(places ^ places >> 1)


def _pam(order: int) -> NDArray:
    return 2.0 * _ungray(order) + 1 - order


def _qam(side: int) -> NDArray:
    return np.add.outer(_pam(side), 1j * _pam(side)).ravel()


def _psk(order: int) -> NDArray:
    return np.exp(2j * np.pi * _ungray(order) / order)


def _rings(radii: ArrayLike, degrees: ArrayLike) -> NDArray:
    return np.array(radii) * np.exp(1j * np.radians(degrees))


def _apsk16() -> NDArray:
    """DVB-S2's 4 + 12 points, with the ring ratio of code rate 3/4."""
    quadrants = [[angle, -angle, 180 - angle, angle - 180] for angle in (45, 15, 75, 45)]
    return _rings([2.85] * 12 + [1] * 4, np.ravel(quadrants))


def _apsk32() -> NDArray:
    """DVB-S2's 4 + 12 + 16 points, with the ring ratios of code rate 3/4."""
    degrees = [
        *(45, 75, -45, -75, 135, 105, -135, -105),
        *(22.5, 67.5, -45, -90, 135, 90, -157.5, -112.5),
        *(15, 45, -15, -45, 165, 135, -165, -135),
        *(0, 45, -22.5, -67.5, 157.5, 112.5, 180, -135),
    ]
    return _rings([2.84] * 8 + [5.27] * 8 + [2.84, 1] * 4 + [5.27] * 8, degrees)


#: Smallest first. Where GNU Radio has the constellation, the order of the points is its order.
_SHAPES = {
    "bpsk": lambda: _pam(2),
    "ook": lambda: np.array([0.0, 1.0]),
    "4pam": lambda: _pam(4),
    "qpsk": lambda: digital.constellation_qpsk().points(),
    "8pam": lambda: _pam(8),
    "8psk": lambda: digital.constellation_8psk().points(),
    "16qam": lambda: digital.constellation_16qam().points(),
    "16psk": lambda: _psk(16),
    "16apsk": _apsk16,
    "32apsk": _apsk32,
    "64qam": lambda: _qam(8),
    "256qam": lambda: _qam(16),
}
NAMES = tuple(_SHAPES)


@cache
def _named(name: str) -> NDArray:
    points = np.asarray(_SHAPES[name]())
    return points / np.sqrt(np.mean(abs(points) ** 2))


def constellation(name: str) -> NDArray:
    """Return the points of a named constellation, at a mean power of 1.

    A point's bits are its index, most significant first. Case and hyphens do not matter.

    >>> constellation("BPSK")
    array([-1.,  1.])
    """
    key = name.lower().replace("-", "")
    if key not in NAMES:
        raise ValueError(f"constellation is {name!r}, but must be one of {', '.join(NAMES)}")
    return _named(key).copy()


def points_of(given: Any) -> Any:
    """Return a name's or a `digital.constellation`'s points in the order of their bits.

    Anything else comes back as it is.
    """
    if isinstance(given, str):
        return constellation(given)
    if not hasattr(given, "points"):
        return given
    points = np.array(given.points())
    if given.dimensionality() != 1:
        raise ValueError(
            f"the dimensionality of constellation is {given.dimensionality()}, but must be 1"
        )
    return points[given.pre_diff_code()] if given.apply_pre_diff_code() else points
