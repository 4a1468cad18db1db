"""Resample a recording to a whole number of samples a symbol, following the symbols' clock."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from numpy.typing import NDArray

from ..front_end.baseband import levelled
from ..front_end.clock import Clock, timing_tone
from ..front_end.soundings import SPS
from ..front_end.tape import Tape
from ..front_end.tracker import MEMORY, STEP, WINDOW
from ..prototype.core.checks import MAX_SAMPLE

#: Samples on either side in which the interpolation settles.
_MARGIN = 32
#: Samples a symbol from which a cubic spline interpolates well.
_FINE_SPS = 8


def retimed(
    blocks: Iterable[NDArray], sps: float, new_sps: int, dtype: np.dtype
) -> Iterator[NDArray]:
    """Yield blocks at `new_sps`. The first sample stays where it is."""
    tape, clock, time = Tape(1, dtype), Clock(np.ones(1), MEMORY), 0.0
    for block in chain(blocks, [None]):
        if block is not None:
            tape.append(np.where(abs(block) <= MAX_SAMPLE, block, 0)[None])
        steps = []
        while time + (0 if block is None else (WINDOW + 1) * sps + _MARGIN) <= tape.end - 1:
            origin, factor = int(time) - _MARGIN, int(np.ceil(_FINE_SPS / sps))
            samples = tape.read(origin, origin + int(WINDOW * sps) + 2 * _MARGIN)[0]
            fine = scipy.signal.resample_poly(samples, factor, 1, window=("kaiser", 8))

            times = time + sps / SPS * np.arange(SPS * WINDOW)
            seen = scipy.ndimage.map_coordinates(
                fine, [factor * (times[times < tape.end] - origin)], order=1
            )
            tones, tone_times = timing_tone(
                levelled((seen - seen.mean()).astype(np.complex64)[None], SPS), SPS
            )
            drift = clock.sure_drift(tones, tone_times)
            clock.learn(tones[tone_times < STEP], tone_times[tone_times < STEP], drift)
            sps *= 1 + drift

            times = time + sps / new_sps * np.arange(new_sps * STEP)
            steps.append(
                scipy.ndimage.map_coordinates(
                    fine, [factor * (times[times <= tape.end - 1] - origin)]
                )
            )
            time += STEP * sps
        tape.forget_before(int(time) - _MARGIN)
        if steps:
            yield np.concatenate(steps).astype(dtype)
