"""How to judge errors against a constellation."""

import numpy as np

from .alphabet import Alphabet


class Gauge:
    """A symbol's *misfit* is its error's squared share of the way to a wrong decision, at most 1,
    over what chance would give. For PSK the error is taken along and across the point."""

    def __init__(self, alphabet: Alphabet):
        self.alphabet, points, power = alphabet, alphabet.points, alphabet.power
        is_complex = np.iscomplexobj(points)
        self.radius, self.peak = alphabet.min_distance / 2, abs(points).max()
        self.modulus, self.fourth = np.mean(abs(points) ** 4) / power, np.mean(points**4)
        self.is_line = abs(np.mean(points**2)) > 0.9 * power
        self.is_centred = abs(points.mean()) < 0.1 * self.radius
        self.sector = 2 * np.pi
        for order in (2, 3, 4, 6, 8, 16, 32) if is_complex else (2,):
            turned = points * np.exp(2j * np.pi / order)
            if abs(turned[:, None] - points).min(axis=1).max() <= 0.1 * self.radius:
                self.sector = 2 * np.pi / order
        self._is_polar = is_complex and alphabet.has_one_amplitude
        self._chance = 0.45 if is_complex else 1 / 3
        if self._is_polar:
            half = np.arcsin(min(self.radius / self.peak, 1))
            spinning = (0.5 - np.sin(2 * half) / (4 * half)) * (self.peak / self.radius) ** 2
            self._chance = max(spinning, 1 / 3)

    def misfits(self, errors: np.ndarray, desired: np.ndarray, scale: float) -> np.ndarray:
        along, across = errors.real / self.radius, errors.imag / self.radius
        if self._is_polar:
            local, power = errors * desired.conj(), self.alphabet.power
            along, across = local.real / power, local.imag / (power**0.5 * self.radius)
        return np.fmin(scale * np.maximum(along**2, across**2), 1) / self._chance
