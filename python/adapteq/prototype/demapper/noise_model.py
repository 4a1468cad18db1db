"""What the demapper learns: the symbols' level, and their noise as a mixture of Gaussians.

The mixture's weights depend on a symbol's *context*: how large its neighbours' errors are.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dsp.alphabet import Alphabet

#: The components' variances, over that of the background.
WIDTHS = np.array([1, 3, 9, 30, 100, 400, 2500, 30_000.0])
#: Their weights before anything is known.
FIRST_WEIGHTS = np.array([1, 0.01, 0.005, 0.003, 0.002, 0.001, 0.001, 0.001])
LEAST_WEIGHT = 1e-6
#: The background is favoured by this factor, or Gaussian noise would long keep a false tail.
FAVOUR = np.array([1.15, 1, 1, 1, 1, 1, 1, 1])
#: An error of this many times the background says nothing of the symbol.
LARGEST_ERROR = 2.0**17 - 1
#: Context c stands for neighbours' errors of about 2^(c / 2) times the background.
NUM_CONTEXTS = 12
#: A context's weights start from a guess that is worth so many symbols. By this share it supposes
#: that the symbol is as noisy as its neighbours, and else that they say nothing.
GUESS_WORTH, BURST_SHARE = 8, 0.7
#: Estimates remember a share of the symbols that they have learnt from, within limits: the older
#: ones were judged by a worse model.
MEMORY_SHARE, LEAST_MEMORY, MOST_MEMORY = 1 / 8, 32, 1024
#: Of the squared distance between points. Less noise than this changes no decision.
LEAST_VARIANCE = 1 / 200

_RATIOS = 2 ** (np.arange(NUM_CONTEXTS)[:, None] / 2) / WIDTHS
_IN_BURST = _RATIOS * np.exp(-np.minimum(2 * _RATIOS, 60))


def _memory(learnt: Any) -> Any:
    return np.minimum(LEAST_MEMORY + MEMORY_SHARE * learnt, MOST_MEMORY)


def _shares(values: NDArray) -> NDArray:
    return values / (values.sum(axis=-1, keepdims=True) + 1e-30)


class NoiseModel:
    """symbol = gain * (point + noise), fitted by online expectation maximisation."""

    def __init__(self, is_complex: bool):
        # A component of variance v has the density v^-shape exp(-shape |noise|^2 / v).
        self.shape = 1 if is_complex else 0.5
        self._counts = np.zeros((NUM_CONTEXTS, len(WIDTHS)))
        self._learnt = np.zeros(NUM_CONTEXTS)
        self.set_level(1, 1)
        self._update_weights()

    def set_level(self, gain: float, variance: float) -> None:
        """Forget what was learnt of these two."""
        self.gain, self.variance, self.level_learnt = gain, variance, 0.0
        self._sums, self._new_sums = np.zeros(4), np.zeros(4)
        self._new_counts = np.zeros_like(self._counts)

    def observe(self, z: NDArray, known: NDArray, contexts: NDArray, points: Alphabet) -> None:
        """Note symbols, divided by the gain; `known` is NaN for data."""
        z, sent = z[:, None], np.where(np.isnan(known)[:, None], points.points, known[:, None])
        distances = abs(z - sent) ** 2
        shares = (
            self._densities(distances / self.variance) * (self._weights * FAVOUR)[contexts, None]
        )
        shares /= shares.sum(axis=(1, 2), keepdims=True)
        np.add.at(self._new_counts, contexts, shares.sum(axis=1))
        trust = shares @ (1 / WIDTHS)
        terms = distances * self.gain**2, (z * sent.conj()).real * self.gain, abs(sent) ** 2
        self._new_sums += [len(z), *((trust * term).sum() for term in terms)]

    def is_due(self) -> bool:
        return bool(self._new_sums[0] >= _memory(self.level_learnt) / 2)

    def update_level(self, points: Alphabet) -> None:
        kept = np.exp(-self._new_sums[0] / _memory(self.level_learnt))
        self._sums = kept * self._sums + self._new_sums
        self.level_learnt += self._new_sums[0]
        self._new_sums = np.zeros(4)
        count, error, fit, power = self._sums
        if fit > 0:
            self.gain = fit / power
            self.variance = max(error / count / self.gain**2, least_variance(points))

    def update(self, points: Alphabet) -> None:
        self.update_level(points)
        arrivals = self._new_counts.sum(axis=1)
        kept = np.exp(-arrivals / _memory(self._learnt))
        self._counts = kept[:, None] * self._counts + self._new_counts
        self._learnt += arrivals
        self._new_counts = np.zeros_like(self._counts)
        self._update_weights()

    def log_density(self, distances: NDArray, contexts: NDArray, points: Alphabet) -> NDArray:
        """Return ln p(symbol | a bit's value), from the nearest point that has this value."""
        # A wide component also reaches the symbol from the other points with this value.
        reach = self.variance * WIDTHS / (self.variance * WIDTHS + 2 * points.power)
        crowd = (1 + ((len(points.points) / 2) ** (1 / self.shape) - 1) * reach) ** self.shape
        densities = self._densities(np.minimum(distances / self.variance, LARGEST_ERROR))
        return np.log((densities * (self._weights * crowd)[contexts, None]).sum(axis=-1))

    def _densities(self, errors: NDArray) -> NDArray:
        return np.exp(-self.shape * errors[..., None] / WIDTHS) / WIDTHS**self.shape

    def _update_weights(self) -> None:
        overall = _shares(self._learnt @ _shares(self._counts) + GUESS_WORTH * FIRST_WEIGHTS)
        guess = BURST_SHARE * _shares(overall * _IN_BURST) + (1 - BURST_SHARE) * overall
        self._weights = _shares(self._counts + GUESS_WORTH * guess) + LEAST_WEIGHT


def least_variance(points: Alphabet) -> float:
    return LEAST_VARIANCE * points.min_distance**2
