"""How fast a signal slides against a clock."""

import numpy as np
from numpy.typing import NDArray

from .baseband import phasors
from .spectra import power_of

MAX_DRIFT = 1.5e-3  #: symbols a symbol, that are sought
#: The power of a sum over that of its terms, which noise reaches at some drift once in 100 times.
SURE_GAIN = 8
TONE_CELL = 64  #: symbols to one reading of the timing tone


class Clock:
    """Finds the drift at which readings of the signal's delay line up best.

    A reading holds, at some `frequencies` in cycles a symbol, the Fourier transform over delay of
    a power. Delaying the signal turns it by a known angle. Paths that fade leave it in line, since
    each stays where it is. Readings of the past are kept as one sum, which anchors the new ones.
    """

    def __init__(self, frequencies: NDArray, memory: float) -> None:
        self._frequencies, self._memory = frequencies, memory
        self.past = np.zeros(len(frequencies), np.complex64)

    def drift(self, readings: NDArray, times: NDArray) -> float:
        """Return the symbols of delay that each symbol adds, from time 0 on."""
        step = 0.25 / max(times[-1], 1 / MAX_DRIFT / 4)
        coarse = step * np.arange(-int(MAX_DRIFT / step), int(MAX_DRIFT / step) + 1)
        scores = self._scores(readings, times, coarse)
        fine = coarse[scores.argmax()] + step * np.linspace(-1, 1, 9)
        scores = self._scores(readings, times, fine)
        best = int(np.clip(scores.argmax(), 1, 7))
        before, peak, after = scores[best - 1 : best + 2]
        shift = (
            (after - before) / (2 * (2 * peak - before - after)) if 2 * peak > before + after else 0
        )
        return float(fine[best] + np.clip(shift, -1, 1) * step / 4)

    def sure_drift(self, readings: NDArray, times: NDArray) -> float:
        """Like `drift`, but 0 unless the readings then line up better than noise would."""
        if len(readings) < SURE_GAIN:
            return 0.0
        drift = self.drift(readings, times)
        gain = power_of(self.sum(readings, times, drift)).sum()
        return drift if gain > SURE_GAIN * power_of(readings).sum() else 0.0

    def sum(self, readings: NDArray, times: NDArray, drift: float) -> NDArray:
        return np.sum(readings * phasors(drift * np.outer(times, self._frequencies)), axis=0)

    def learn(self, readings: NDArray, times: NDArray, drift: float) -> None:
        self.past = self._memory * self.past + self.sum(readings, times, drift)

    def _scores(self, readings: NDArray, times: NDArray, drifts: NDArray) -> NDArray:
        turned = readings * phasors(np.multiply.outer(np.outer(drifts, times), self._frequencies))
        whole = (1 - self._memory) * self.past + turned.sum(axis=1)
        return power_of(whole).sum(axis=1, dtype=float)


def timing_tone(samples: NDArray, sps: int) -> tuple[NDArray, NDArray]:
    """Return readings of the ripple that symbols leave in the power, and their times."""
    cells = samples.shape[1] // (sps * TONE_CELL)
    powers = power_of(samples[:, : cells * sps * TONE_CELL]).mean(axis=0)
    readings = powers.reshape(cells, TONE_CELL, sps).sum(axis=1) @ phasors(-np.arange(sps) / sps)
    return readings[:, None], TONE_CELL * (np.arange(cells) + 0.5)
