"""The channel's response and the noise, measured on known symbols."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

#: The response is sought this many symbols after the known one, and half as many before it.
LONGEST_ECHO = 40
#: Samples of each symbol that are used. More would add time and no information.
MOST_PHASES = 4
#: The errors of all taps together may have this share of the noise power.
MOST_FIT_ERROR = 0.8
#: A residual of this many times the median power is an impulse: 3 deviations of real noise.
IMPULSE = 20
#: A tap is real if its power is this many times its variance.
SIGNIFICANT = 6
#: The largest carrier offset is a quarter turn in so many symbols.
COHERENT_SYMBOLS = 8
#: The carrier's phase gets one more degree of freedom in so many symbols.
SYMBOLS_A_BEND = 128
#: The least noise, as a share of the signal: no equalizer in float32 tracks better.
NOISE_FLOOR = 1e-5
PASSES = 4


@dataclass(frozen=True)
class Sounding:
    """Symbol 0 leaves ``response[i, p]`` in sample ``(first + i) * sps + phases[p]``.

    The scale is that of white noise of power 1.
    """

    response: NDArray
    first: int
    phases: NDArray
    worth: float  #: the number of random symbols that would have taught as much
    impulse_rate: float  #: the share of samples with an impulse that is stronger than the signal


def sound(samples: NDArray, known: NDArray) -> Sounding | None:
    """Fit the channel to `samples`, which has a row for each of the `known` symbols.

    Impulses, missing samples, DC and the carrier are fitted too. Return None if the symbols are
    too few or too regular to tell, or the samples do not follow them.
    """
    scale = np.sqrt(np.mean(_power(known)))
    plan = _widest_window(known / scale) if scale > 0 else None
    if plan is None:
        return None
    symbols, inverse, late = plan
    phases = np.arange(0, samples.shape[1], -(-samples.shape[1] // MOST_PHASES))
    fit = _robust_fit(samples[late : late + len(symbols), phases], symbols, inverse)
    if fit is None:
        return None

    taps, residual = fit[0][:-1], fit[1]
    freedom = 1 - len(inverse) / len(symbols)
    variances = inverse.diagonal().real[:-1]
    errors = variances * np.mean(_power(residual)) / freedom
    taps = taps * (_power(taps).mean(axis=1) > SIGNIFICANT * errors)[:, None]
    if not taps.any():
        return None
    # Behind a matched filter the noise is not white; what counts is its density under the signal.
    signal, noise = (_power(np.fft.fft(part.ravel(), residual.size)) for part in (taps, residual))
    density = signal @ noise / signal.sum() / residual.size / freedom
    density += NOISE_FLOOR * _power(taps).sum()
    response = taps / (scale * np.sqrt(density))
    return Sounding(response, -(late // 2), phases, len(taps) + 1 / variances.mean(), fit[2])


def _power(values: NDArray) -> NDArray:
    return (values * values.conj()).real


def _widest_window(known: NDArray) -> tuple[NDArray, NDArray, int] | None:
    """Return the symbols behind each sample and a 1, the inverse of their Gram matrix, and the
    latest lag. The window is the widest that these symbols determine."""
    late = min(LONGEST_ECHO, len(known) // 6)
    while late >= 2:
        rows = np.lib.stride_tricks.sliding_window_view(known, late + late // 2 + 1)
        symbols = np.ones((len(rows), rows.shape[1] + 1), known.dtype)
        symbols[:, :-1] = rows[:, ::-1]
        gram = symbols.conj().T @ symbols
        inverse = np.linalg.inv(gram + 1e-3 * np.eye(len(gram)))
        if 0 < inverse.diagonal().real[:-1].sum() <= MOST_FIT_ERROR:
            return symbols, inverse, late
        late = 2 * late // 3
    return None


def _robust_fit(
    samples: NDArray, symbols: NDArray, inverse: NDArray
) -> tuple[NDArray, NDArray, float] | None:
    """Return the taps, the residual without impulses and missing samples, and the impulse rate."""
    present = np.isfinite(samples)
    if present.mean() < 0.5:
        return None
    samples = np.where(present, samples, 0).astype(np.result_type(samples, np.float64))
    samples -= np.median(samples.real[present])
    if np.iscomplexobj(samples):
        samples -= 1j * np.median(samples.imag[present])
    level = np.sqrt(np.quantile(_power(samples[present]), 0.8))
    if not level > 0:
        return None
    samples /= level
    clean = np.where(present & (_power(samples) < IMPULSE), samples, 0)

    adjoint, has_carrier = symbols.conj().T, np.iscomplexobj(samples)
    turn = _carrier(clean, symbols)[:, None] if has_carrier else np.ones((1, 1))
    time = np.linspace(-1, 1, len(samples))
    bends = np.polynomial.legendre.legvander(time, 1 + len(time) // SYMBOLS_A_BEND)
    offset = 0.0
    for _ in range(PASSES):
        taps = inverse @ (adjoint @ (clean * turn.conj()).astype(symbols.dtype))
        signal = symbols @ taps.astype(symbols.dtype) * turn
        residual = samples - offset - signal
        power = _power(residual)
        residual *= present & (power <= IMPULSE * np.median(power[present]))
        offset += residual.mean()
        residual -= residual.mean()
        clean = signal + residual
        if has_carrier:
            lead = (residual * signal.conj()).imag.sum(axis=1)
            lead /= _power(signal).sum(axis=1).mean() + NOISE_FLOOR
            turn = turn * np.exp(1j * bends @ (lead @ bends / (bends**2).sum(axis=0)))[:, None]
    strong = max(IMPULSE * np.median(power[present]), np.mean(_power(signal)))
    return taps, residual, float(np.mean(power[present] > strong))


def _carrier(samples: NDArray, symbols: NDArray) -> NDArray:
    """Return the carrier, at the frequency where some lag correlates best."""
    count = len(samples) // COHERENT_SYMBOLS

    def blocks(values: NDArray) -> NDArray:
        centred = values[: count * COHERENT_SYMBOLS] - values.mean(axis=0)
        return centred.astype(symbols.dtype).reshape(count, COHERENT_SYMBOLS, -1)

    sums = (blocks(symbols).conj().transpose(0, 2, 1) @ blocks(samples)).reshape(count, -1)
    strongest = np.argsort(_power(sums).sum(axis=0))[-8:]
    size = 8 << count.bit_length()
    spectrum = _power(np.fft.fft(sums[:, strongest].T, size)).sum(axis=0)
    frequencies = np.fft.fftfreq(size, 1.0)
    best = frequencies[np.argmax(spectrum * (abs(frequencies) <= 0.25))]
    return np.exp(2j * np.pi * best / COHERENT_SYMBOLS * np.arange(len(samples)))
