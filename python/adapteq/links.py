"""Seeded simulated links, for tests, experiments and trying the blocks.

Each link takes the keyword arguments of ``impulsive_noise_source_f`` (``impulse_rate``,
``background_variance``, ``burst_length``, ``model`` and so on). ``added_noise`` adds an array
of your own, such as a recording, and ``level`` scales signal and noise together.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .prototype.channel.filter import H1 as H1
from .prototype.channel.filter import H2 as H2
from .sample_streams import NoiseSource

PAM4 = np.array([-3, -1, 1, 3], np.float32)
#: QPSK and 16-QAM have unit power.
QPSK = (np.array([-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j]) / np.sqrt(2)).astype(np.complex64)
QAM16 = (np.add.outer(1j * PAM4, PAM4).ravel() / np.sqrt(10)).astype(np.complex64)

#: Half-symbol-spaced echoes of the QPSK links, which scale them to unit energy.
MULTIPATH = (0.25j, 0, 1, 0, 0.45 * np.exp(1j), 0, 0.2)


@dataclass(frozen=True)
class Link:
    """What a receiver gets and what was sent. Symbol k belongs to sample ``k * sps``."""

    samples: NDArray
    impulse_free: NDArray  #: the samples with the Gaussian background as their only noise
    symbols: NDArray
    constellation: NDArray
    sps: int = 1


@dataclass(frozen=True)
class BurstLink(Link):
    """Bursts: ``symbols[b, k]`` belongs to sample ``starts[b] + k * sps``."""

    starts: tuple[int, ...] = ()
    preamble_length: int = 0

    @property
    def preamble(self) -> NDArray:
        """The symbols with which every burst begins."""
        return self.symbols[0, : self.preamble_length]


def paper_link(
    num_symbols: int = 10_000,
    seed: int = 0,
    *,
    channel: ArrayLike = H1,
    constellation: ArrayLike = PAM4,
    **noise: Any,
) -> Link:
    """Return the symbol-spaced link of Kim and Kwon: by default 4-PAM, H1 and 3% impulses.

    The channel is causal, as in ``fir_channel_ff``, so a delay of 6 centres 11 taps on H1.
    The samples are complex if the channel or the constellation is.
    """
    points, taps = np.asarray(constellation), np.asarray(channel)
    is_complex = np.iscomplexobj(points) or np.iscomplexobj(taps)
    points = points.astype(np.complex64 if is_complex else np.float32)
    symbols = np.random.default_rng(seed).choice(points, num_symbols)
    signal = np.convolve(symbols, taps)[:num_symbols]
    return Link(*add_noise(signal, seed, **noise), symbols, points)


def qpsk_link(
    num_symbols: int = 10_000,
    seed: int = 0,
    *,
    matched: bool = True,
    channel: ArrayLike = MULTIPATH,
    constellation: ArrayLike = QPSK,
    **noise: Any,
) -> Link:
    """Return root-raised-cosine QPSK at 2 samples a symbol, with multipath and 3% impulses.

    The background variance defaults to 0.0025. ``matched=False`` gives the samples ahead of
    the matched filter. Either way, sample 2k is the centre of symbol k on the strongest path.
    """
    points = np.asarray(constellation, np.complex64)
    symbols = np.random.default_rng(seed).choice(points, num_symbols)
    received = add_noise(_modulate(symbols, channel), seed, **{**_QPSK_NOISE, **noise})
    link = Link(*received, symbols, points, sps=2)
    return _after_matched_filter(link) if matched else link


def qpsk_bursts(
    num_bursts: int = 20,
    seed: int = 0,
    *,
    matched: bool = True,
    preamble_length: int = 128,
    payload_length: int = 1000,
    levels: tuple[float, float] = (0.5, 3.0),
    gaps: tuple[int, int] = (50, 5000),
    max_offset: float = 5e-4,
    channel: ArrayLike = MULTIPATH,
    constellation: ArrayLike = QPSK,
    **noise: Any,
) -> BurstLink:
    """Return bursts of the QPSK link, by default with an impulse rate of 0.002.

    Each has a random phase, an amplitude within `levels` and a carrier offset of up to
    `max_offset` cycles a sample. A gap of noise, within `gaps` symbols, lies on either side.
    """
    rng = np.random.default_rng(seed)
    points = np.asarray(constellation, np.complex64)
    symbols = rng.choice(points, (num_bursts, preamble_length + payload_length))
    symbols[:, :preamble_length] = symbols[0, :preamble_length]
    gap_lengths = rng.integers(*gaps, size=num_bursts + 1, endpoint=True)
    starts = 2 * (np.cumsum(gap_lengths) + symbols.shape[1] * np.arange(num_bursts + 1))
    margin = len(root_raised_cosine()) + np.size(channel)  # symbols of room for the pulse tails
    signal = np.zeros(starts[-1] + 4 * margin, complex)
    for start, burst_symbols in zip(starts[:-1], symbols, strict=True):
        burst = _modulate(np.pad(burst_symbols, margin), channel)
        cycles = rng.uniform() + rng.uniform(-max_offset, max_offset) * np.arange(len(burst))
        burst *= rng.uniform(*levels) * np.exp(2j * np.pi * cycles)
        signal[start : start + len(burst)] += burst
    noise = {**_QPSK_NOISE, "impulse_rate": 0.002, **noise}
    received = add_noise(signal[2 * margin : -2 * margin], seed, **noise)
    link = BurstLink(*received, symbols, points, 2, tuple(starts[:-1].tolist()), preamble_length)
    return _after_matched_filter(link) if matched else link


def root_raised_cosine(sps: int = 2, rolloff: float = 0.35, span: int = 16) -> NDArray:
    """Return a root-raised-cosine pulse of unit energy that lasts `span` symbols."""
    t = np.arange(-(span * sps // 2), span * sps // 2 + 1) / sps
    # A sum of sincs, unlike the usual quotient, has no singular points.
    pulse = (1 - rolloff) * np.sinc((1 - rolloff) * t)
    for quarter in (0.25, -0.25):
        pulse += rolloff * np.sinc(rolloff * t + quarter) * np.cos(np.pi * (t + quarter))
    return pulse / np.linalg.norm(pulse)


def matched_filter(samples: ArrayLike) -> NDArray:
    """Apply the QPSK links' matched filter and remove its delay."""
    samples, pulse = np.asarray(samples), root_raised_cosine()
    return np.convolve(samples, pulse)[len(pulse) // 2 :][: len(samples)].astype(samples.dtype)


_QPSK_NOISE = {"background_variance": 0.0025}
_AnyLink = TypeVar("_AnyLink", bound=Link)


def _after_matched_filter(link: _AnyLink) -> _AnyLink:
    return replace(
        link, samples=matched_filter(link.samples), impulse_free=matched_filter(link.impulse_free)
    )


def _modulate(symbols: NDArray, channel: ArrayLike) -> NDArray:
    """Shape the symbols and pass them through the channel, with no delay on its main path."""
    taps, pulse = np.asarray(channel), root_raised_cosine()
    response = np.convolve(pulse, taps / np.linalg.norm(taps))
    delay = len(pulse) // 2 + int(np.argmax(np.abs(taps)))
    return np.convolve(np.kron(symbols, [1, 0]), response)[delay:][: 2 * len(symbols)]


def add_noise(
    signal: NDArray,
    seed: int,
    level: float = 1.0,
    added_noise: ArrayLike | None = None,
    **noise: Any,
) -> tuple[NDArray, NDArray]:
    """Return the signal with all its noise, and with the same background alone."""
    dtype = np.complex64 if np.iscomplexobj(signal) else np.float32
    quiet = {**noise, "model": "bernoulli_gaussian", "impulse_rate": 0.0}
    samples, impulse_free = (
        signal + NoiseSource(seed=seed, dtype=dtype, **arguments).generate(len(signal))
        for arguments in (noise, quiet)
    )
    if added_noise is not None:
        samples = samples + np.resize(added_noise, len(signal))  # repeats a short recording
    return (level * samples).astype(dtype), (level * impulse_free).astype(dtype)
