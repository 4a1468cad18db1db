"""The error that is used while no symbol can be decided."""

import numpy as np

from ..dsp.alphabet import Alphabet


class BlindTarget:
    """The multi-modulus error, or the constant-modulus error if the constellation has no
    preferred axes; both are scaled to act like a distance."""

    def __init__(self, alphabet: Alphabet):
        points, self._power = alphabet.points, alphabet.power
        second, fourth = np.mean(points**2), np.mean(points**4)
        self.sees_phase = True
        self._frame = 1.0
        if np.iscomplexobj(points) and abs(second) > 0.5 * self._power:
            self._frame = np.exp(-0.5j * np.angle(second))
        elif np.iscomplexobj(points):
            self.sees_phase = bool(abs(fourth) > 0.3 * self._power**2)
            self._frame = np.exp(-0.25j * np.angle(-fourth))
        self._points = points * self._frame

    def errors(self, outputs: np.ndarray) -> np.ndarray:
        if not self.sees_phase:
            return self._pull(outputs, self._points)
        turned = outputs * self._frame
        errors = self._pull(turned.real, self._points.real)
        if np.iscomplexobj(outputs):
            errors = errors + 1j * self._pull(turned.imag, self._points.imag)
        return errors * np.conj(self._frame)

    def _pull(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        second, fourth = np.mean(abs(levels) ** 2), np.mean(abs(levels) ** 4)
        if second <= 1e-3 * self._power:
            return -values
        return values * (1 - abs(values) ** 2 * second / fourth) / 2
