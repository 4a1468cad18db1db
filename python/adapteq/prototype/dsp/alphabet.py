"""A checked constellation."""

from typing import Any

import numpy as np

from ...constellations import points_of
from ..core.checks import in_range, values_of

_QPSK = np.array([-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j]) / np.sqrt(2)


class Alphabet:
    """The points of a constellation. A point's bits are its index, most significant first."""

    def __init__(self, constellation: Any, is_complex: bool):
        if constellation is None:
            constellation = _QPSK if is_complex else [-1, 1]
        self.points = points = values_of("constellation", points_of(constellation), is_complex)
        in_range("the length of constellation", len(points), 2, 4096)
        self.power = float(np.mean(abs(points) ** 2))
        self.has_one_amplitude = bool(np.all(abs(abs(points) ** 2 / self.power - 1) < 0.01))
        closest = min(abs(points[:i] - points[i]).min() for i in range(1, len(points)))
        self.min_distance = in_range(
            "the least distance between points of constellation", closest, 1e-6, 1e6
        )
        self.bits_per_symbol = (len(points) - 1).bit_length()
        self.bits = np.arange(len(points))[:, None] >> np.arange(self.bits_per_symbol)[::-1] & 1

    def nearest_index(self, value: complex) -> int:
        return int(np.argmin(abs(self.points - value)))

    def nearest(self, value: complex) -> complex:
        return self.points[self.nearest_index(value)]
