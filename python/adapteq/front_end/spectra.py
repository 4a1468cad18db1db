"""What the search and the tracker both do to samples before they correlate them."""

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from numpy.typing import NDArray

from .tape import Tape

#: A tone is what stands this many times above the median power of its surroundings.
TONE_POWER = 4
#: In parts of the symbol rate: the width of a notch, and of the surroundings.
NOTCH_WIDTH, CELLS_AROUND = 1 / 128, 32
#: Samples are weighted in cells of this many symbols: short enough to isolate an impulse.
LEVEL_SYMBOLS = 8


def spectrum_of(tape: Tape, begin: int, size: int) -> NDArray:
    """Return the FFT of each sensor, without DC."""
    samples = tape.read(begin, begin + size)
    present = samples[:, max(-begin, 0) : max(tape.end - begin, 0)]
    if present.size:
        present -= present.mean(axis=1, keepdims=True)
    return scipy.fft.fft(samples, norm="forward", overwrite_x=True)


def power_of(values: NDArray) -> NDArray:
    return values.real**2 + values.imag**2


def without_tones(spectrum: NDArray, bins_a_symbol_rate: float) -> NDArray:
    """Return the spectrum with narrow interferers turned down."""
    sensors, size = spectrum.shape
    width = max(round(NOTCH_WIDTH * bins_a_symbol_rate), 8)
    padded = np.pad(spectrum, [(0, 0), (0, -size % (width * CELLS_AROUND))], mode="wrap")
    cells = padded.reshape(sensors, -1, CELLS_AROUND, width)
    parts = cells.view(np.float32)
    powers = np.einsum("...i,...i", parts, parts)
    # The louder side counts, so that the edge of a band is no tone.
    usual = scipy.ndimage.maximum_filter1d(np.median(powers, axis=2), 3, mode="wrap")
    limits = TONE_POWER * usual[..., None] + np.float32(1e-37)
    parts *= (limits / np.maximum(powers, limits))[..., None]
    return padded[:, :size]


def level_out(samples: NDArray, sps: int, floor: float = 0) -> NDArray:
    """Scale each cell along the last axis to unit power, in place, and return its old power.

    That takes out the level, and gives impulses and crashes the little weight that they deserve.
    """
    parts = samples.view(np.float32).reshape(*samples.shape[:-1], -1, 2 * sps * LEVEL_SYMBOLS)
    powers = np.einsum("...i,...i", parts, parts) / np.float32(sps * LEVEL_SYMBOLS)
    parts /= np.sqrt(powers + np.float32(floor + 1e-37))[..., None]
    return powers
