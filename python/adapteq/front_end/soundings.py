"""The channel's response, measured on one group of known symbols after another."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from numpy.typing import NDArray

from .spectra import power_of

SPS = 4  #: lags a symbol, at which a power is not aliased
GROUP = 64  #: symbols that a group may span
REACH = 32  #: symbols before and after the strongest path in which others are seen


@dataclass(frozen=True)
class Soundings:
    begins: NDArray  #: each group's first symbol
    ends: NDArray
    counts: NDArray  #: the energy of its known symbols
    responses: NDArray  #: by group, sensor and lag; noise has unit power

    @property
    def times(self) -> NDArray:
        return (self.begins + self.ends - 1) / 2

    def excess(self) -> NDArray:
        """Return the power above the noise by group and lag. Noise has unit variance."""
        powers = power_of(self.responses).mean(axis=1)
        # Tones and coloured noise raise all lags alike, and paths only a few.
        mean = powers.mean(axis=1, keepdims=True)
        return (powers - mean) / np.maximum(mean, 1) * np.sqrt(self.responses.shape[1])


def sound(samples: NDArray, known: NDArray, early: int = REACH) -> Soundings:
    """Correlate at lags from `early` symbols early to `REACH` late.

    `samples` have unit power and `SPS` to a symbol, from `early` symbols before `known[0]` to
    `REACH` after its last. `known` has zeros for data.
    """
    places, firsts = np.flatnonzero(known), []
    index = 0
    while index < len(places):
        firsts.append(index)
        index = int(np.searchsorted(places, places[index] + GROUP))
    begins = places[firsts]
    ends = places[np.array([*firsts[1:], len(places)], int)[: len(firsts)] - 1] + 1
    groups = np.pad(known, (0, GROUP))[begins[:, None] + np.arange(GROUP)]
    energies = power_of(groups).sum(axis=1)

    lags = early + REACH
    size = scipy.fft.next_fast_len(GROUP + lags)
    padded = np.pad(samples, [(0, 0), (0, SPS * size)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, SPS * size, axis=1)[:, SPS * begins]
    taps = np.tile(scipy.fft.fft(groups / np.sqrt(energies[:, None]), size).conj(), SPS)
    responses = scipy.fft.ifft(scipy.fft.fft(windows) * taps)[..., : SPS * lags]
    return Soundings(begins, ends, energies, responses.swapaxes(0, 1))


def path_weights(profile: NDArray) -> NDArray:
    """Return a power by lag without what is too weak to be a path, scaled for `matches`."""
    weights = np.maximum(profile - 0.25 * profile.max(), 0).astype(np.float32)
    # Noise is alike at about three neighbouring lags.
    return weights / (np.sqrt(3) * np.linalg.norm(weights) + np.float32(1e-30))


def matches(excess: NDArray, weights: NDArray) -> NDArray:
    """Return how well the paths fit, by group and shift, in standard deviations of noise."""
    paths = np.flatnonzero(weights)
    shifts = excess.shape[1] - len(weights) + 1
    if shifts == 1:
        return excess @ weights[:, None]
    return sum(
        (weights[lag] * excess[:, lag : lag + shifts] for lag in paths), 0 * excess[:, :shifts]
    )
