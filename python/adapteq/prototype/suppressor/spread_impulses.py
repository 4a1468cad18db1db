"""Impulses that a radio's low-pass filter has spread over many samples.

Interpolation fails on them, because the neighbours are hit too. But such an impulse is a sinc
with three unknowns: bandwidth, delay and amplitude. The best fit is subtracted.
"""

import numpy as np

from .spectrum_model import ORDER, SpectrumModel
from .window import INNER, tail_factor

REACH, MAX_PEAKS, FADE, MAX_VOTES = 11, 12, 0.95, 4
#: Powers relative to the level, for complex samples: of a peak, and of what a fit explains.
PEAK, EXPLAINED, SURE_PEAK, SURE_EXPLAINED = 3.5, 10, 14, 60

_TIMES = np.arange(-REACH, REACH + 1) - np.linspace(-0.5, 0.5, 9)[:, None]
_TAPER = np.cos(np.pi * _TIMES / (2 * REACH + 2)) ** 2
SHAPES = np.vstack([np.sinc(band * _TIMES) * _TAPER for band in np.linspace(0.45, 1, 12)])
_CORE = slice(REACH - 4, REACH + 5)


class SpreadImpulses:
    """Subtracts them, once most peaks too strong to be signal have had their shape."""

    def __init__(self) -> None:
        self._votes = 0.0  # sincs less other peaks, fading by the frame

    def subtract_from(
        self, window: np.ndarray, level: np.ndarray, model: SpectrumModel
    ) -> np.ndarray:
        """Change the window, and return where."""
        self._votes *= FADE
        precision, unit = model.softened().precision, level * tail_factor(window)
        stiffness = [shape @ np.convolve(shape, precision.real, "same") for shape in SHAPES]
        marks, untried = np.zeros((2, len(window)), bool)
        untried[INNER] = True
        for _ in range(MAX_PEAKS):
            heights = untried * abs(window) ** 2 / unit
            k = int(np.argmax(heights))
            if heights[k] <= (PEAK if self._are_present() else SURE_PEAK):
                break
            untried[k - 2 : k + 3] = False
            span = slice(k - REACH, k + REACH + 1)
            residual = np.convolve(window, precision, "same")[span]
            amplitudes = SHAPES @ residual / stiffness
            explained = abs(amplitudes) ** 2 * stiffness / unit[k]
            best = np.argmax(explained)
            rest = window[span] - amplitudes[best] * SHAPES[best]

            by_one_sample = abs(residual[REACH]) ** 2 / precision[ORDER].real / unit[k]
            is_spread = explained[best] > max(1.1 * by_one_sample + 2, EXPLAINED)
            before, after = (np.sum(abs(x[_CORE]) ** 2) for x in (window[span], rest))
            if heights[k] > SURE_PEAK and explained[best] > SURE_EXPLAINED:
                is_sinc = is_spread and after < 20 * level[k] + 0.03 * before
                self._votes = min(self._votes + (1 if is_sinc else -1), MAX_VOTES)
            if not self._are_present():
                break
            if is_spread and after < 0.6 * before:
                window[span], marks[span] = rest, True
        return marks

    def _are_present(self) -> bool:
        return self._votes > 0.1
