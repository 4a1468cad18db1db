"""What happens to a transmission on its way, for the receiver's tests."""

import numpy as np
from gnuradio import adapteq
from scipy import signal


def random_bits(count, seed=0):
    return np.random.default_rng(seed).integers(2, size=count)


def noise(count, rng):
    return rng.normal(size=(count, 2)) @ [1, 1j] / 2**0.5


def on_air(waveform, bits, rate, snr_db=25, ppm=0, echo=0.0, seed=0, lead=2000, **options):
    """Complex samples after `lead` of noise. The SNR is Es/N0; the echo is 3 symbols late."""
    waveform = adapteq.load_waveform(waveform)
    sps = rate / waveform.symbol_rate
    x = np.pad(adapteq.transmit(waveform, bits, rate / (1 + ppm / 1e6), **options), lead)
    x = (x + echo * np.roll(x, round(3 * sps))) / np.hypot(1, abs(echo))
    return x + noise(len(x), np.random.default_rng(seed)) * (sps / 10 ** (snr_db / 10)) ** 0.5


def audio(x):
    """The real part, with the same SNR if the signal lies above 0 Hz."""
    spectrum = np.fft.fft(x)
    spectrum[len(x) // 2 :] = 0
    return np.fft.ifft(spectrum).real.astype(np.float32)


def warped(x, times):
    """The samples at other times, which need not be whole."""
    fine = signal.resample_poly(x, 16, 1)
    return np.interp(16 * times, np.arange(len(fine)), fine)


def soft_bits(bursts):
    return np.concatenate([burst.soft_bits for burst in bursts])


def wrong_bits(bursts, bits):
    return np.flatnonzero((soft_bits(bursts)[: len(bits)] > 0) != bits)
