"""The search in time and frequency.

Correlating at every time and every frequency would cost too much, so there are two stages. The
band is cut into overlapping channels, and in each the *products* of neighbouring symbols are
correlated, which a carrier offset only turns. Each place that scores well is then correlated at
all frequencies of its channel.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from numpy.typing import NDArray

from ..waveforms.waveform import pulse_spectrum
from .patterns import SPAN, Pattern
from .spectra import LEVEL_SYMBOLS, level_out, power_of, spectrum_of, without_tones
from .tape import Tape

SPS = 2
BLOCK, MARGIN = 8192, 32  #: symbols, about, in one FFT; and those at its ends that wrap round
#: In parts of the symbol rate: between channels, and how far from a hint the carrier may be.
SPACING, HINT_REACH = 1 / 3, 1 / 4
#: Symbols that are correlated coherently: 50 ms on HF, in which a fading channel holds still.
SEGMENT = 128
#: The second stage's effort in noise: the segments that it correlates for each symbol's time.
EFFORT = 1 / 4
#: A bound on what Gaussian noise gets through both stages, for each symbol's time and the band.
FALSE_ALARMS = 1e-7
_BATCH = 8  #: channels at a time, which stay in the cache


@dataclass(frozen=True)
class Candidate:
    time: float  #: in samples
    frequency: float  #: in cycles a sample
    pattern: Pattern
    score: float  #: the share of the power that matches, times the root of the pattern's length
    power: float  #: of its channel, over the block


class Search:
    """Searches the tape block by block. `horizon` is the time up to which it has."""

    def __init__(
        self, tape: Tape, patterns: list[Pattern], sps: float, rolloff: float, hint: float | None
    ) -> None:
        self._tape, self._sps, self._hint = tape, sps, hint
        self._size, self._length = _fft_sizes(sps)
        self._starts = self._length - SPS * (SPAN + 2 * MARGIN)
        self._hop = int(self._starts * sps / SPS)
        self.horizon = -int(MARGIN * sps)

        if hint is not None:
            centres = hint + np.array([-0.5, 0.5]) * SPACING / sps
        else:
            # A real signal's lower edge may touch 0 Hz, but its carrier cannot.
            low, high = (0.5 / sps, 0.5 - 0.5 / sps) if tape.is_real else (-0.5, 0.5)
            count = max(int(np.ceil((high - low) * sps / SPACING)), 1)
            centres = low + (np.arange(count) + 0.5) * (high - low) / count
        self._centres = np.rint(centres * self._size).astype(int)
        self._bins = np.rint(scipy.fft.fftfreq(self._length) * self._length).astype(int)
        self._filter = pulse_spectrum(self._bins * SPS / self._length, rolloff)
        self._correlators = [
            _Correlator(pattern, self._length, len(centres), len(patterns), tape.sensors)
            for pattern in patterns
        ]

    @property
    def needs(self) -> int:
        """The tape's length at which the next block is whole."""
        return self.horizon - int(MARGIN * self._sps) + self._size

    def step(self) -> list[Candidate]:
        """Search the next block."""
        origin = self.needs - self._size
        self.horizon += self._hop
        spectrum = without_tones(spectrum_of(self._tape, origin, self._size), self._length / SPS)
        # Far below the strongest signal there are only its own rounding errors.
        floor = 1e-7 * float(np.vdot(spectrum, spectrum).real)
        found = []
        for first in range(0, len(self._centres), _BATCH):
            centres = self._centres[first : first + _BATCH]
            samples = self._channels(spectrum, centres)
            powers = level_out(samples, SPS, floor).sum(axis=(1, 2))
            products = samples * np.roll(samples, SPS, axis=2).conj()
            products = products[:, 0] if samples.shape[1] == 1 else products.sum(axis=1)
            products = scipy.fft.fft(products, overwrite_x=True)
            for correlator in self._correlators:
                for channel, start, offset, score in correlator.find(
                    samples, products, self._starts
                ):
                    time = origin + start * self._size / self._length
                    frequency = centres[channel] / self._size + offset / self._sps
                    if self._hint is None or abs(frequency - self._hint) * self._sps < HINT_REACH:
                        found.append(
                            Candidate(
                                time, frequency, correlator.pattern, score, float(powers[channel])
                            )
                        )
        return found

    def _channels(self, spectrum: NDArray, centres: NDArray) -> NDArray:
        """Return samples behind the matched filter, by channel, sensor and time."""
        bands = np.empty((len(centres), len(spectrum), self._length), np.complex64)
        half = self._length // 2
        for band, centre in zip(bands, centres, strict=True):
            centre %= self._size
            if half <= centre <= self._size - half:
                band[:, :half], band[:, half:] = (
                    spectrum[:, centre:][:, :half],
                    spectrum[:, centre - half : centre],
                )
            else:
                spectrum.take(centre + self._bins, 1, band, mode="wrap")
        bands *= self._filter
        return scipy.fft.ifft(bands, norm="forward", overwrite_x=True)


class _Correlator:
    """Both stages, for one pattern."""

    def __init__(self, pattern: Pattern, length: int, channels: int, patterns: int, sensors: int):
        self.pattern = pattern
        products = np.zeros(length, complex)
        products[SPS : SPS * SPAN : SPS] = pattern.symbols[1:] * pattern.symbols[:-1].conj()
        # A tone's products are constant, and then add up to nothing.
        products[products != 0] -= products[products != 0].mean()
        products /= np.linalg.norm(products) * np.sqrt(sensors) + 1e-30
        self._products = scipy.fft.fft(products).conj().astype(np.complex64)

        segments = pattern.symbols.reshape(-1, SEGMENT)
        energies = power_of(segments).sum(axis=1)
        used = energies > energies.max() / 8
        self._places = SPS * np.arange(SPAN).reshape(-1, SEGMENT)[used]
        self._segments = (segments[used].conj() / np.sqrt(energies.max())).astype(np.complex64)
        self._frequencies = scipy.fft.fftfreq(2 * SEGMENT)
        self._near = np.flatnonzero(abs(self._frequencies) <= 0.8 * SPACING)

        shares = np.cumsum(energies[used] ** 2) / np.sum(energies[used] ** 2)
        self._head = int(np.argmax(shares > 1 / 2)) + 1
        self._head_share = shares[self._head - 1]
        self._scale = (
            energies.max() / np.sum(energies[used] ** 2) * np.sqrt(np.count_nonzero(segments))
        )

        rate = min(EFFORT / (used.sum() * patterns * SPS * channels), 1 / 32)
        self._first_threshold, self._most = -np.log(rate), int(8 * rate * length * _BATCH) + 8
        trials = SPS * channels * patterns * len(self._near)
        weights = np.tile(energies[used] / energies.max(), sensors)
        self._threshold = _rarely_exceeded(weights, FALSE_ALARMS / trials)

    def find(
        self, samples: NDArray, products: NDArray, count: int
    ) -> Iterator[tuple[int, int, float, float]]:
        """Yield channel, start, offset in cycles a symbol, and score, for `count` starts."""
        scores = abs(scipy.fft.ifft(products * self._products, overwrite_x=True))
        scores[:, : SPS * MARGIN] = scores[:, SPS * MARGIN + count :] = 0
        places = np.flatnonzero(scores > np.sqrt(self._first_threshold))
        places = places[np.argsort(-scores.ravel()[places], kind="stable")[: self._most]]
        channels, starts = np.divmod(places, scores.shape[1])

        _, sensors, length = samples.shape
        rows = (channels[:, None] * sensors + np.arange(sensors)) * length + starts[:, None]
        stripped = samples.ravel()[rows[..., None, None] + self._places] * self._segments
        parts = power_of(scipy.fft.fft(stripped, 2 * SEGMENT)[..., self._near]).sum(axis=1)
        powers = parts.sum(axis=1)
        for i in np.flatnonzero(powers.max(axis=1) > self._threshold):
            best = powers[i].argmax()
            # The probes of a strong signal match anywhere in it, but its preamble does not.
            if parts[i, : self._head, best].sum() > 0.3 * self._head_share * powers[i, best]:
                offset = self._frequencies[self._near[best]]
                yield channels[i], starts[i], offset, float(powers[i, best] * self._scale)


def _rarely_exceeded(weights: NDArray, probability: float) -> float:
    """Chernoff's bound for a sum of exponential variables with these means, which are at most 1."""
    slopes = np.linspace(0.02, 0.99, 98)
    cumulants = -np.log1p(-np.outer(slopes, weights)).sum(axis=1)
    return float(np.min((cumulants - np.log(probability)) / slopes))


def _fft_sizes(sps: float) -> tuple[int, int]:
    """Return fast sizes for a block at `sps` and at `SPS`, as nearly in that ratio as there are."""
    cell = SPS * LEVEL_SYMBOLS
    lengths = range(SPS * BLOCK * 3 // 4, SPS * BLOCK * 3 // 2, cell)
    pairs = [
        (scipy.fft.next_fast_len(int(length * sps / SPS * (1 - 1e-4))), length)
        for length in lengths
        if scipy.fft.next_fast_len(length) == length
    ]
    # An error of 100 ppm costs the search nothing.
    return min(
        pairs,
        key=lambda p: (max(abs(p[0] * SPS / (p[1] * sps) - 1), 1e-4), abs(p[1] - SPS * BLOCK)),
    )
