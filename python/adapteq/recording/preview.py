"""Check the constellation against the first payload, before the equalizer relies on it.

An equalizer that decides against the wrong points pulls its output towards them and hides the
mistake. So the payload is seen through fixed taps, fitted to the training alone.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import constellations, metrics
from .interference import without_impulses

#: The payload symbols that are looked at.
LENGTH = 384
#: They are judged in windows, within each of which the phase is taken to be steady.
_WINDOW = 32
_MOST_TRAINING, _MOST_TAPS = 1024, 64
#: One window counts for no more than this, in nats, and a verdict needs more than two.
_WINDOW_EVIDENCE, _VERDICT = 6.0, 14.0
#: The payload's noise may be this many times that of the training.
_NOISE_RATIOS = 2.0 ** np.arange(6)
_OUTLIER_SHARE = 0.03


@dataclass(frozen=True)
class Preview:
    """The first payload symbols."""

    symbols: NDArray
    variance: float  #: of their error, as the training predicts it


def look(burst: NDArray, training: NDArray, sps: int) -> Preview | None:
    """Equalize the payload in `burst`, which begins at a start; None if it is too short."""
    skipped = max(len(training) - _MOST_TRAINING, 0)
    training, burst = training[skipped:], burst[skipped * sps :]
    count = len(training)
    stride = max(sps // 2, 1)
    half = min(count // 8, _MOST_TAPS // 2, 8 * sps // stride)
    if half < 1 or len(burst) < (count + _WINDOW) * sps:
        return None
    (samples,), (kept,), _ = without_impulses(burst[None])
    if np.iscomplexobj(samples):
        # The mean of a unipolar sequence would show DC, and not the carrier.
        tone = samples[: count * sps : sps] * (training - training.mean()).conj()
        offset = np.argmax(abs(np.fft.fft(tone, 64 * count))) / (64 * count)
        offset = (offset + 0.5) % 1 - 0.5
        samples = samples * np.exp(-2j * np.pi * offset / sps * np.arange(len(samples)))
    lags = stride * np.arange(2 * half + 1)
    rows = np.pad(samples, half * stride)[np.arange(0, len(samples), sps)[:, None] + lags]
    rows = np.column_stack([rows, np.ones(len(rows))])  # takes up DC
    fitted = kept[: count * sps : sps]
    for _ in range(3):  # each round leaves out more of the impulses
        taps = np.linalg.lstsq(rows[:count][fitted], training[fitted], rcond=1e-3)[0]
        errors = abs(rows[:count] @ taps - training) ** 2
        fitted = errors <= 8 * np.median(errors)
    # Taps fit the symbols that they were fitted to better than any others.
    freedom = max(fitted.sum() - len(taps), 1)
    variance = errors[fitted].sum() / freedom * (1 + len(taps) / freedom)
    floor = 1e-3 * np.mean(abs(training) ** 2)
    return Preview(rows[count:] @ taps, float(max(variance, floor)))


def turned(preview: Preview, points: NDArray) -> NDArray:
    """Return a PSK's points as they are or half a step on, whichever the payload begins with."""
    other = (points * np.exp(1j * np.pi / len(points))).astype(points.dtype)
    first = preview.symbols[: 2 * _WINDOW]
    misses = [np.median(abs(first - metrics.decide(first, one))) for one in (points, other)]
    return other if misses[1] < 0.8 * misses[0] else points


def better_fit(preview: Preview, points: NDArray) -> str | None:
    """Name a larger constellation that explains a stretch of the payload far better, if any."""
    windows = preview.symbols[: len(preview.symbols) // _WINDOW * _WINDOW].reshape(-1, _WINDOW)
    own = _likelihoods(windows, points, preview.variance * _NOISE_RATIOS)
    typical = _log_gaussian(windows * 0 + np.sqrt(preview.variance), np.array(preview.variance))
    shortfall = (typical - np.log(len(points))).sum(axis=1) - own.max(axis=0)
    if np.clip(shortfall, 0, _WINDOW_EVIDENCE).sum() <= _VERDICT:  # no rival can win by more
        return None
    # Noise after the burst's end, or another signal, is evidence of no constellation.
    power = np.mean(abs(windows) ** 2, axis=1, keepdims=True) + preview.variance
    without = np.maximum(own.max(axis=0), _log_gaussian(windows, power).sum(axis=1))
    outermost, evidence = abs(points).max(), {}
    for name in constellations.NAMES:
        rival = constellations.constellation(name)
        if not len(points) < len(rival) <= 64 or (rival.imag.any() and np.isrealobj(windows)):
            continue
        # The training may have the payload's power, or use its outer or its inner points.
        scales = np.sqrt(np.mean(abs(points) ** 2)), *outermost / np.sort(abs(rival))[[0, -1]]
        for scale in np.unique(np.array(scales, np.float32)):
            fits = _likelihoods(windows, scale * rival, preview.variance * _NOISE_RATIOS[:2])
            gains = fits.max(axis=0) - without
            totals = np.cumsum([0, *np.clip(gains, -_WINDOW_EVIDENCE, _WINDOW_EVIDENCE)])
            if np.max(totals - np.minimum.accumulate(totals)) > _VERDICT:
                evidence[name, scale] = np.maximum(gains, 0).sum()
    return max(evidence, key=evidence.__getitem__)[0] if evidence else None


def _likelihoods(windows: NDArray, points: NDArray, variances: NDArray) -> NDArray:
    """Return the log-likelihood for each variance and window, at an unknown phase."""
    # A quarter turn is enough, since the training has settled the phase more finely than that.
    turns = np.exp(2j * np.pi * np.arange(-8, 8) / 64) if np.iscomplexobj(windows) else np.ones(1)
    moved = turns[:, None, None] * windows
    misses = moved - metrics.decide(moved, points)
    near = _log_gaussian(misses, variances[:, None, None, None]) - np.log(len(points))
    far = _log_gaussian(windows, 4 * np.mean(abs(points) ** 2)) + np.log(_OUTLIER_SHARE)
    sums = np.logaddexp(near, far).sum(axis=-1)
    return np.logaddexp.reduce(sums, axis=1) - np.log(len(turns))


def _log_gaussian(values: NDArray, variance: NDArray) -> NDArray:
    if np.iscomplexobj(values):
        return -(abs(values) ** 2) / variance - np.log(np.pi * variance)
    return -(abs(values) ** 2) / (2 * variance) - np.log(2 * np.pi * variance) / 2
