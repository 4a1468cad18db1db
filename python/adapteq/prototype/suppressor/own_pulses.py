"""Pulses that belong to the signal: sparse keying, radar, short packets, unscrambled OFDM.

A quantile of the power misses a signal that is mostly off, and measures the noise. What tells the
signal's pulses from impulses is that they are wider than a sample, and not random: they recur in
height or spacing, or are smooth or flat inside. Wide pulses are trusted until they prove random,
because the first one counts too. Where they are trusted, they set the level.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from .spectrum_model import ORDER, SpectrumModel
from .window import CELL, FRAME, OWN, tail_factor

SKIRT, SKIRT_POWER = 4, 2  #: a pulse goes on while so many samples average so many times the level
LONE_SHARE = 0.96  #: of a pulse's energy, in one sample
CREST = 3  #: the level in a pulse is its peak power over this
BODY_CREST = 8  #: what is this far above a pulse's median may be an impulse on top of it
REGULAR, SURELY_REGULAR = 2, 6  #: regularities that noise seldom has, and next to never
#: About one random pulse in eight recurs by chance, and a sparse signal's weak pulses are narrow.
OWN_VOTE, MAX_TRUSTED_DOUBT, MAX_DOUBT = -3, 5, 24
DOUBT_FADE, HEIGHT_FADE = 0.995, 0.99  #: by the frame
MEMORY = 8  #: pulses, as one OFDM symbol may have
LONG_GAP = 200  #: samples; shorter gaps agree by chance too easily


class Pulse(NamedTuple):
    begin: int
    end: int
    onset: int  #: the first sample above half the height
    height: float  #: the peak power
    is_wide: bool
    is_regular: bool = False
    num_peaks: int = 0
    sure_height: float = 0  #: up to which it is signal, however much else is noise


class OwnPulses:
    def __init__(self) -> None:
        self._doubt = 0.0  # votes for noise, less those for a pulsed signal
        self._height = 0.0  # the fading peak power of the signal's pulses
        self._last_onset = 0
        self._past = deque([(0, 0.0)], MEMORY)  # the gaps and heights of wide pulses

    def raise_levels(
        self, window: np.ndarray, loud: np.ndarray, level: np.ndarray, model: SpectrumModel
    ) -> np.ndarray:
        pulses, end = [], 0
        for k in np.flatnonzero(loud).tolist():
            if k >= end:
                pulses.append(pulse := self._measure(window, k, end, level[k], model))
                end = pulse.end
                if OWN.start <= pulse.onset < OWN.stop:
                    self._vote(pulse)
        trusted = self._doubt < MAX_TRUSTED_DOUBT
        self._height *= HEIGHT_FADE * trusted
        self._doubt *= DOUBT_FADE
        self._last_onset -= FRAME

        cells = np.maximum(level[::CELL], self._height / CREST)
        for pulse in pulses:
            if pulse.is_wide:
                span = slice(pulse.begin // CELL, (pulse.end - 1) // CELL + 1)
                height = pulse.height if trusted else pulse.sure_height
                cells[span] = np.maximum(cells[span], height / CREST)
        return cells.repeat(CELL)

    def _vote(self, pulse: Pulse) -> None:
        is_own = pulse.is_wide and (self._recurs(pulse) or pulse.is_regular)
        vote = OWN_VOTE if is_own else max(1, pulse.num_peaks - 1)
        self._doubt = np.clip(self._doubt + vote, -MAX_DOUBT, MAX_DOUBT)
        self._height = max(self._height, is_own * pulse.height)

    def _recurs(self, pulse: Pulse) -> bool:
        """As high as the last one, or after the same gap as an earlier one. Remembers it, too."""
        gap, self._last_onset = pulse.onset - self._last_onset, pulse.onset
        gaps, heights = np.array(self._past).T
        self._past.append((gap, pulse.height))
        low, high = np.minimum(heights, pulse.height), np.maximum(heights, pulse.height)
        on_time = abs(gaps - gap) <= 1 if gap > LONG_GAP else (gaps == gap) & (high < 2 * low)
        return bool(high[-1] < 1.1 * low[-1] or on_time.any())

    def _measure(
        self, window: np.ndarray, k: int, first: int, level: float, model: SpectrumModel
    ) -> Pulse:
        """The pulse around loud sample k, which begins at `first` or later."""
        x = np.pad(window, (0, CELL))  # zeros beyond either end, as negative indices wrap
        power, limit = abs(x) ** 2, SKIRT * SKIRT_POWER * level * tail_factor(x)
        begin, end = k, k + 1
        while begin > first and power[np.arange(begin - SKIRT, begin)].sum() > limit:
            begin -= 1
        while power[end : end + SKIRT].sum() > limit:
            end += 1
        span = np.arange(begin, end)
        peak, height = begin + int(np.argmax(power[span])), power[span].max()
        if height > LONE_SHARE * power[span].sum():
            # Skirts may hide in the signal. Then the neighbours still predict much of the peak.
            misfit = np.convolve(x, model.precision, "same")[peak] / model.precision[ORDER]
            is_wide = self._doubt < MAX_DOUBT / 2 and abs(misfit) ** 2 < height / 2
            return Pulse(begin, end, peak, height, is_wide)
        onset = begin + int(np.argmax(power[span] > height / 2))
        num_peaks = np.sum((power[span] > height / 4) & (power[span - 1] <= height / 4))
        body = min(height, BODY_CREST * np.sort(power[span])[len(span) // 2])
        is_regular = _regularity(x[span]) > REGULAR
        is_sure = _regularity(x[span] * (power[span] <= body)) > SURELY_REGULAR
        return Pulse(begin, end, onset, height, True, is_regular, num_peaks, is_sure * body)


def _regularity(x: np.ndarray) -> float:
    """A pulse's width in samples, times its squared correlation with itself. Flat counts half."""
    energy, squares = np.sum(abs(x) ** 2), np.sum(abs(x) ** 4)
    # A real carrier at a quarter of the sample rate shows only at lag 2.
    smooth = max(abs(np.vdot(x[:-lag], x[lag:])) ** 2 for lag in (1, 2))
    flat = energy**2 / 2 * (squares * len(x) < 1.2 * energy**2)  # for Gaussian noise 2, not 1.2
    return max(smooth, flat) / squares if squares else 0
