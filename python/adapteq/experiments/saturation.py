"""A link with a saturating amplifier, and the neural equalizer's losses side by side on it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import links, metrics
from ..array_api import equalize

UNIT_PAM4 = links.PAM4 / np.float32(np.sqrt(5))
LOSSES: dict[str, dict[str, Any]] = {
    "MSE": {"loss": "mse"},
    "cross-entropy": {"loss_order": 1},
    "nCE n=2": {"loss_order": 2},
    "nCE n=4": {"loss_order": 4},
}
TRAINING_LENGTHS = (2_000, 20_000, 200_000)
SCORED_SYMBOLS = 100_000
LINEAR = "least-squares linear"


def saturated_link(
    num_symbols: int,
    seed: int = 0,
    *,
    constellation: ArrayLike = UNIT_PAM4,
    channel: ArrayLike = links.H1,
    **noise: Any,
) -> links.Link:
    """Return symbols through a channel, then tanh of the amplitude, then noise.

    The noise keywords are those of `links.paper_link`, but there are no impulses by default.
    """
    noise.setdefault("impulse_rate", 0)
    link = links.paper_link(
        num_symbols, seed, constellation=constellation, channel=channel, **noise
    )
    linear = np.convolve(link.symbols, np.asarray(channel))[:num_symbols]
    amplitude = np.maximum(abs(linear), 1e-9)
    distortion = (linear * (np.tanh(amplitude) / amplitude - 1)).astype(link.samples.dtype)
    return replace(
        link, samples=link.samples + distortion, impulse_free=link.impulse_free + distortion
    )


def _with_best_gain(estimates: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Scale for the fewest errors in training: saturation moves the best thresholds."""

    def error_rate(gain: float) -> float:
        return metrics.symbol_error_rate(gain * estimates[: len(training)], training, UNIT_PAM4)

    return min(np.linspace(0.9, 1.1, 21), key=error_rate) * estimates


def error_rates(seed: int) -> Iterator[tuple[str, int, float]]:
    """Yield (equalizer, training symbols, symbol error rate on the symbols that follow)."""
    link = saturated_link(max(TRAINING_LENGTHS) + SCORED_SYMBOLS, seed)
    for length in TRAINING_LENGTHS:
        samples, training = link.samples[: length + SCORED_SYMBOLS], link.symbols[:length]
        taps = metrics.least_squares_taps(samples, training, num_taps=11, delay=6)
        estimates = {LINEAR: _with_best_gain(metrics.apply_taps(samples, taps, 6), training)}
        for name, loss in LOSSES.items():
            estimates[name] = equalize(
                samples, "neural", constellation=UNIT_PAM4, training_sequence=training, **loss
            ).symbols
        # The last symbols have not fully left the channel.
        scored = slice(length, len(samples) - 2)
        for name, symbols in estimates.items():
            rate = metrics.symbol_error_rate(symbols[scored], link.symbols[scored], UNIT_PAM4)
            yield name, length, rate
