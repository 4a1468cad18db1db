"""A view of the samples without what would hide a training sequence from the search.

That is whatever lies outside the signal's band, and whatever stands out within it: a neighbouring
channel, a tone, DC. The equalizer gets the samples as they came.
"""

import numpy as np
from numpy.typing import NDArray

#: The filter's length in symbols. A notch then takes about 4% of the signal's band.
FILTER_LENGTH = 128
#: The band is whole up to the first of these shares of the symbol rate, and ends at the second.
_BAND_EDGES = (0.5, 0.75)
#: Power this far above the band's median is not the signal's, nor chance in the estimate.
_PEAK = 4
_SEGMENTS = 32
#: From so many samples a symbol on, even white noise outside the band is worth the filter's time.
_WIDE_SPS = 4
#: Impulses are measured against this many samples around them.
_ROW = 256


def impulse_limits(sizes: NDArray) -> NDArray:
    """Return, for each row of magnitudes, where its outliers begin."""
    rank = 3 * sizes.shape[-1] // 4
    # The upper quartile is 1.15 sigma of a Gaussian signal, and the size of a clean PSK.
    limits = 2.3 * np.partition(sizes, rank, axis=-1)[..., rank, None]
    limits[~((limits > 1e-30) & (limits < 1e30))] = 1
    return limits


def without_impulses(received: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Zero the outliers of each row, and divide it by the magnitude at which they begin.

    Return the result, which samples were kept, and those magnitudes.
    """
    with np.errstate(all="ignore"):
        sizes = np.abs(received)
        limits = impulse_limits(sizes)
        kept = sizes <= limits
        return np.where(kept, received, 0) * (1 / limits), kept, limits


def cleaned(samples: NDArray, sps: int, least_share: float, blocks_dc: bool) -> NDArray | None:
    """Return the samples filtered without delay, or None if under `least_share` of them would go.

    `blocks_dc` removes DC in any case, since that of a unipolar burst may be too brief to show.
    """
    size = min(FILTER_LENGTH * sps, len(samples) // 4) // 2 * 2
    if size < 8 * sps:
        return None
    firsts = np.linspace(0, len(samples) - size, _SEGMENTS).astype(int)
    segments = _clipped(samples[firsts[:, None] + np.arange(size)])
    window = np.hanning(size + 1)[:-1]
    spectra = np.abs(np.fft.fft(segments * window)) ** 2
    power, weights = spectra.mean(axis=0), spectra.mean(axis=1) / (spectra.max() + 1e-300)
    # A burst may fill so few segments that the mean is rough, and chance makes higher peaks.
    roughness = weights @ weights / (weights.sum() ** 2 + 1e-300)
    frequency = np.abs(np.fft.fftfreq(size, 1 / sps))
    usual = np.median(power[frequency <= _BAND_EDGES[0]]) + 1e-9 * power.max() + 1e-300
    # The window on the taps would fill a notch of one bin, so each takes its neighbours too.
    peaks = np.max([np.roll(power, shift) for shift in (-1, 0, 1)], axis=0)
    gain = np.interp(frequency, _BAND_EDGES, (1, 0))
    gain *= np.where(
        peaks > _PEAK * (1 + 4 * roughness) * usual, usual / np.maximum(peaks, usual), 1
    )
    floor = np.quantile(power, 0.25) if sps < _WIDE_SPS else 0
    if blocks_dc:
        gain[np.arange(-2, 3)] = 0
    elif (1 - gain**2) @ np.maximum(power - floor, 0) <= least_share * power.sum():
        return None
    taps = np.fft.fftshift(np.fft.ifft(gain)) * window
    return _filtered(samples, taps if np.iscomplexobj(samples) else taps.real)


def _clipped(rows: NDArray) -> NDArray:
    """A filter would smear an impulse over many symbols."""
    with np.errstate(all="ignore"):
        sizes = np.abs(rows)
        limits = impulse_limits(sizes)
        limits[:-1] = np.maximum(limits[:-1], limits[1:])  # a burst's onset is no impulse
        clipped = rows * np.minimum(limits / sizes, 1)
    clipped[~np.isfinite(sizes)] = 0
    return clipped


def _filtered(samples: NDArray, taps: NDArray) -> NDArray:
    """Convolve by overlap and save, with the middle tap at no delay."""
    from scipy import fft

    count, half = len(samples), len(taps) // 2
    clipped = _clipped(np.pad(samples, (0, -count % _ROW), "reflect").reshape(-1, _ROW)).ravel()
    # Left in, DC would be a step at both ends.
    centred = clipped[:count] - clipped.mean()
    size = 1 << (8 * len(taps) - 1).bit_length()
    step = size - len(taps)
    padded = np.pad(centred, (half, half + -count % step))
    frames = np.lib.stride_tricks.sliding_window_view(padded, size)[::step]
    forward, back = (fft.fft, fft.ifft) if np.iscomplexobj(samples) else (fft.rfft, fft.irfft)
    spectra = forward(frames)
    spectra *= forward(taps.astype(samples.dtype), size)
    return back(spectra, overwrite_x=True)[:, len(taps) :].ravel()[:count]
