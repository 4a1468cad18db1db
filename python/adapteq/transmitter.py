"""From bits to samples: the inverse of `receive`."""

import os

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from numpy.typing import ArrayLike, NDArray

from .links import root_raised_cosine
from .prototype.core.checks import require
from .waveforms.files import load_waveform
from .waveforms.schedule import Schedule
from .waveforms.waveform import Waveform, number_in

#: Symbols before the first one's centre and after the last one's, in which their pulses die away.
TAIL = 16
MAX_SAMPLES = 2**28
_SPS = 8  # from which a cubic spline interpolates to -80 dB


def transmit(
    waveform: Waveform | str | os.PathLike,
    bits: ArrayLike,
    sample_rate: float,
    carrier: float | None = None,
    frame: str | int = 0,
) -> NDArray:
    """Return one transmission as complex samples. Their real part is the audio.

    `frame` is the variant's name or index, and `carrier` is by default the waveform's. Zeros fill
    a frame that the bits do not, and a continuous link ends with the known symbols that follow the
    last bit. The samples have the power of the symbols, and the first symbol, of the lead-in if
    there is one, is centred 16 symbols after the first sample.

    >>> audio = transmit("stanag4285-qpsk", [1, 0] * 1000, 9600).real
    >>> len(audio) // 4
    2160
    """
    waveform = load_waveform(waveform)
    number_in("sample_rate", sample_rate, waveform.bandwidth, 1e13)
    carrier = waveform.carrier if carrier is None else carrier
    number_in("carrier", carrier, -sample_rate / 2, sample_rate / 2)
    values = np.asarray(bits)
    fits = values.ndim == 1 and values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all()
    require(bool(fits), "bits", f"{bits!r:.40}", "a flat sequence of 0 and 1")

    schedule = Schedule(waveform.frame(frame))
    count = _symbols_for(schedule, len(values))
    sps = sample_rate / waveform.symbol_rate
    size = int((np.size(waveform.lead_in) + count + 2 * TAIL) * sps)
    require(size <= MAX_SAMPLES, "the transmission", f"{size} samples", f"at most {MAX_SAMPLES}")
    symbols = np.concatenate([waveform.lead_in, schedule.modulate(values.astype(int), count)])
    pulse = np.sqrt(_SPS) * root_raised_cosine(_SPS, waveform.rolloff, 2 * TAIL)
    shaped, times = scipy.signal.upfirdn(pulse, symbols, _SPS), np.arange(size)
    samples = scipy.ndimage.map_coordinates(shaped, [times * (_SPS / sps)])
    return (samples * np.exp(2j * np.pi * carrier / sample_rate * times)).astype(np.complex64)


def _symbols_for(schedule: Schedule, num_bits: int) -> int:
    room = int(schedule.widths(0, schedule.length).sum())
    a_loop = int(schedule.widths(schedule.length - schedule.period, schedule.length).sum())
    if not a_loop:
        require(num_bits <= room, "the number of bits", num_bits, f"at most {room} in this frame")
        return schedule.length
    loops = max(0, -((room - num_bits) // a_loop)) + 2
    widths = schedule.widths(0, schedule.length + loops * schedule.period)
    last = np.searchsorted(np.cumsum(widths), max(num_bits, 1))
    resumptions = last + 1 + np.flatnonzero((widths[last + 1 :] > 0) & (widths[last:-1] == 0))
    return int(resumptions[0] if len(resumptions) else last + 1)
