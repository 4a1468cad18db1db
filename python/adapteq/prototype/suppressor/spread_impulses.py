"""Impulses that a radio's low-pass filter has spread over many samples.

Interpolation fails on them, because the neighbours are hit too. But such an impulse is a sinc
with three unknowns: bandwidth, delay and amplitude. The best fit is subtracted.
"""

import numpy as np

REACH, MAX_PEAKS, FADE = 11, 12, 0.95
#: Powers relative to the level, for complex samples: of a peak, and of what a fit explains.
PEAK, EXPLAINED, SURE_PEAK, SURE_EXPLAINED = 5, 10, 14, 60

_TIMES = np.arange(-REACH, REACH + 1) - np.linspace(-0.5, 0.5, 9)[:, None]
_TAPER = np.cos(np.pi * _TIMES / (2 * REACH + 2)) ** 2
SHAPES = np.vstack([np.sinc(band * _TIMES) * _TAPER for band in np.linspace(0.45, 1, 12)])
_CORE = slice(REACH - 4, REACH + 5)


class SpreadImpulses:
    """Subtracts them, once most peaks too strong to be signal have had their shape."""

    def __init__(self) -> None:
        self._spread = self._other = 0.0  # fading counts of such peaks
        self._recency = 0.0  # 1 at a spread one, fading by the frame

    def subtract(
        self, window: np.ndarray, level: np.ndarray, precision: np.ndarray, allowed: slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the window without those that peak in `allowed`, and the samples changed.

        `precision` is a row of the signal's inverse covariance matrix.
        """
        self._recency *= FADE
        window, marks = window.copy(), np.zeros(len(window), bool)
        unit = level * (1 if np.iscomplexobj(window) else 1.85)
        order = len(precision) // 2
        stiffness = [shape @ np.convolve(shape, precision.real, "same") for shape in SHAPES]
        untried = np.zeros(len(window), bool)
        untried[allowed] = True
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

            by_one_sample = abs(residual[REACH]) ** 2 / precision[order].real / unit[k]
            is_spread = explained[best] > max(1.1 * by_one_sample + 2, EXPLAINED)
            before, after = (np.sum(abs(x[_CORE]) ** 2) for x in (window[span], rest))
            if heights[k] > SURE_PEAK and explained[best] > SURE_EXPLAINED:
                self._vote(is_spread and after < 20 * level[k] + 0.03 * before)
            if not self._are_present():
                break
            if is_spread and after < 0.6 * before:
                window[span], marks[span] = rest, True
        return window, marks

    def _vote(self, is_sinc: bool) -> None:
        self._spread = 0.9 * self._spread + is_sinc
        self._other = 0.9 * self._other + (not is_sinc)
        self._recency = 1 if is_sinc else self._recency

    def _are_present(self) -> bool:
        """It takes four, which leaves time to recognize a train of the signal's own pulses."""
        return self._spread > max(3.2, self._other) and self._recency > 0.1
