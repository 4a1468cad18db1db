"""A framed HF link through the fading channel, and the genie that receivers are held against."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..frames import Data, Frame, Known
from ..links import root_raised_cosine
from ..metrics import symbol_errors
from ..sample_streams import FadingChannel, NoiseSource

SYMBOL_RATE, SPS = 2400, 2
PREAMBLE_LENGTH, DATA_LENGTH, PROBE_LENGTH = 287, 256, 31
#: The symbols within which a pulse dies away, through any of the presets.
REACH = 40


@dataclass(frozen=True)
class FadingLink:
    """Two samples a symbol, ahead of any matched filter. The SNR is the mean one in 3 kHz."""

    points: np.ndarray
    frame: Frame
    symbols: np.ndarray
    is_data: np.ndarray
    noise_variance: float
    preset: str
    seed: int

    def faded(self, symbols: np.ndarray, sensor: int = 0) -> np.ndarray:
        """Return what a sensor hears of these symbols, without noise."""
        channel = FadingChannel(SYMBOL_RATE * SPS, preset=self.preset, seed=16 * self.seed + sensor)
        pulse = root_raised_cosine(SPS)
        shaped = np.convolve(np.kron(symbols, np.eye(SPS)[0]), pulse)
        return channel.process(shaped)[len(pulse) // 2 + channel.delay() :][: SPS * len(symbols)]

    def samples(self, sensor: int = 0, impulse_rate: float = 0) -> np.ndarray:
        noise = NoiseSource(
            np.complex64,
            impulse_rate=impulse_rate,
            background_variance=self.noise_variance,
            seed=2**32 + 16 * self.seed + sensor,
        )
        return self.faded(self.symbols, sensor) + noise.generate(SPS * len(self.symbols))

    def errors(self, estimates: ArrayLike) -> int:
        """Return how many data symbols are decided wrongly."""
        return symbol_errors(
            np.asarray(estimates)[self.is_data], self.symbols[self.is_data], self.points
        ).sum()

    def genie(self) -> np.ndarray:
        """Return the estimates of an unbiased MMSE decision-feedback equalizer.

        It is given the true channel and the correct past symbols, and meets no impulses.
        """
        from scipy import linalg  # slow to import

        # Symbols REACH apart do not overlap, so one run shows the responses of many.
        count, early = len(self.symbols), 10 * SPS
        responses = np.zeros((count, REACH * SPS), complex)
        for first in range(REACH):
            heard = self.faded(self.is_data * (np.arange(count) % REACH == first))
            heard = np.pad(heard, (early, 2 * REACH * SPS))[first * SPS :]
            some = responses[first::REACH]
            some[:] = heard[: some.size].reshape(some.shape)
        noise = np.pad(self.samples() - self.faded(self.symbols), (early, REACH * SPS))
        windows = np.lib.stride_tricks.sliding_window_view(noise, REACH * SPS)[::SPS][:count]

        # The precision matrix is U U^H, with U upper triangular: a Cholesky factor, in reverse.
        bands = np.zeros((REACH, count), complex)
        for d in range(REACH):
            products = responses[: count - d, d * SPS :].conj() * responses[d:, : (REACH - d) * SPS]
            bands[d, : count - d] = products.sum(axis=1)[::-1] / self.noise_variance
        bands[0] += 1
        factor = linalg.cholesky_banded(bands, lower=True)
        matched = np.sum(responses.conj() * windows, axis=1) / self.noise_variance
        sent = self.symbols * self.is_data
        errors = linalg.solve_banded((REACH - 1, 0), factor, (matched - sent)[::-1])[::-1]
        gains = factor[0, ::-1].real
        return sent + (errors * gains + sent) / np.maximum(gains**2 - 1, 1e-9)

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that tell an equalizer of the link."""
        return {"frame": self.frame, "sps": SPS}


def fading_link(
    points: ArrayLike, snr_db: float, frames: int = 300, seed: int = 0, preset: str = "poor"
) -> FadingLink:
    """Return a preamble, then frames of data and a probe, as in STANAG 4539."""
    rng, points = np.random.default_rng(seed), np.asarray(points)
    known = np.exp(0.25j * np.pi * np.random.default_rng(0).integers(8, size=PREAMBLE_LENGTH))
    probe = known[-PROBE_LENGTH:]
    body = np.hstack([rng.choice(points, (frames, DATA_LENGTH)), np.tile(probe, (frames, 1))])
    is_data = np.append(known == 0, np.tile(np.arange(body.shape[1]) < DATA_LENGTH, frames))
    frame = Frame([Known(known), Data(DATA_LENGTH, points), Known(probe)], repeat_from=1)
    variance = SYMBOL_RATE / 3000 * 10 ** (-snr_db / 10)
    return FadingLink(points, frame, np.append(known, body), is_data, variance, preset, seed)
