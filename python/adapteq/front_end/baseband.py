"""One carrier's samples, at any times."""

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from numpy.typing import NDArray

from ..waveforms.waveform import pulse_spectrum
from .spectra import LEVEL_SYMBOLS, level_out, spectrum_of, without_tones
from .tape import Tape

#: Symbols on either side in which the filters settle.
MARGIN = 64
#: Samples a symbol, from which a cubic spline interpolates to -70 dB.
_SPS = 8
#: In cycles a symbol, how far beyond the signal's band the flat filter reaches.
_TRANSITION = 0.3


class Baseband:
    """The band around `frequency`, from time `begin` to `end`.

    Times are in samples of the tape and frequencies in cycles a sample. The mixer's phase is 0 at
    the first of the times that are asked for.
    """

    def __init__(
        self, tape: Tape, begin: float, end: float, frequency: float, sps: float, rolloff: float
    ) -> None:
        self._origin, self._rolloff = int(begin - MARGIN * sps), rolloff
        size = scipy.fft.next_fast_len(int(end + MARGIN * sps) - self._origin)
        self._symbols = size / sps
        centre = round(frequency * size)
        self._frequency, self._centre = frequency, centre / size
        reach = min(int(self._symbols * ((1 + rolloff) / 2 + _TRANSITION)), (size - 1) // 2)
        self._bins = np.arange(-reach, reach + 1)
        self._offsets = (self._bins + centre - frequency * size) / self._symbols
        self._spectrum = spectrum_of(tape, self._origin, size).take(
            centre + self._bins, 1, mode="wrap"
        )
        self._size = size
        if tape.is_real and frequency * sps > 1 / 4:  # its mirror image may be within reach
            self._spectrum *= (centre + self._bins > 0) & (centre + self._bins < size / 2)

    def matched(self, times: NDArray) -> NDArray:
        """Behind the matched filter and without tones, for correlating."""
        cleaned = without_tones(self._spectrum, self._symbols)
        return self._at(cleaned * pulse_spectrum(self._offsets, self._rolloff), times)

    def flat(self, times: NDArray) -> NDArray:
        """With the signal's band as it came, for equalizing."""
        edge = np.clip((abs(self._offsets) - (1 + self._rolloff) / 2) / _TRANSITION, 0, 1)
        return self._at(self._spectrum * np.cos(np.pi / 2 * edge).astype(np.float32) ** 2, times)

    def _at(self, band: NDArray, times: NDArray) -> NDArray:
        size = scipy.fft.next_fast_len(int(_SPS * self._symbols))
        spectrum = np.zeros((len(band), size), np.complex64)
        # Dividing by the B-spline's response turns samples into its coefficients.
        spectrum[:, self._bins] = band * (3 / (2 + np.cos(2 * np.pi / size * self._bins)))
        knots = scipy.fft.ifft(spectrum, norm="forward", overwrite_x=True)
        places = (times - self._origin) * (size / self._size)
        whole = np.floor(places).astype(int)
        t = (places - whole).astype(np.float32)
        u = 1 - t
        weights = u * u * u, 4 + t * t * (3 * t - 6), 4 + u * u * (3 * u - 6), t * t * t
        values = sum(w * knots.take(whole + i, 1, mode="wrap") for i, w in enumerate(weights, -1))
        turns = self._centre * (times - self._origin) - self._frequency * (times - times[0])
        return values * phasors(turns) / np.float32(6)


def phasors(turns: NDArray) -> NDArray:
    """Return exp(2 pi j turns) in single precision."""
    angles = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.cos(angles) + np.complex64(1j) * np.sin(angles)


def levelled(samples: NDArray, sps: int) -> NDArray:
    """Return a copy with its level taken out."""
    size = samples.shape[1]
    padded = np.pad(samples, [(0, 0), (0, -size % (sps * LEVEL_SYMBOLS))], mode="reflect")
    level_out(padded, sps)
    return padded[:, :size]
