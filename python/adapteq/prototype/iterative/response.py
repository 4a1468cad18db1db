"""The steady part of a sensor's response: each tap is fitted, and shrunk if it may be noise."""

from typing import Any

import numpy as np

from .scene import Scene
from .window import CELL, GROUP, LAGS, sums_over

EVERY = slice(None)


def excess_of(powers: np.ndarray, shared: Scene) -> np.ndarray:
    """Return by how much each power, alone or with its neighbours, exceeds the noise's 1."""
    excess, powers = np.zeros(len(powers)), powers.copy()
    for lags in (0, 1, 4, 16):
        half, variance = lags * shared.sps, 1 / shared.symbols.half_parts / (2 * lags + 1)
        means = np.convolve(np.pad(powers, half), np.ones(2 * half + 1), "valid") / (2 * half + 1)
        found = (excess == 0) & (means > 1 + 3.3 * np.sqrt(variance) + 4 * variance)
        excess[found], powers[found] = means[found] - 1, np.minimum(powers[found], 2.5)
    return excess


class Drifting:
    """What earlier windows and this one say of numbers that may drift."""

    def __init__(self, size: int, number: type):
        self.past: np.ndarray = np.zeros(size, number)
        self.seen = self.past.copy()
        self.past_precision, self.seen_precision = np.zeros((2, size))
        self._drift, self._usual_drift = np.zeros((2, size))

    def _remembered(self, n: Any) -> np.ndarray:
        return self.past_precision[n] / (1 + self.past_precision[n] * self._drift[n])

    def precision(self, n: Any) -> np.ndarray:
        return self._remembered(n) + self.seen_precision[n] + 1e-300

    def mean(self, n: Any) -> np.ndarray:
        share = self.seen_precision[n] / self.precision(n)
        return self.past[n] + (self.seen[n] - self.past[n]) * share

    def _change_precision(self, n: Any) -> np.ndarray:
        past, seen = self.past_precision[n], self.seen_precision[n]
        return past * seen / (past + seen + 1e-300)

    def change(self, n: Any) -> np.ndarray:
        return abs(self.seen[n] - self.past[n]) ** 2 * self._change_precision(n)

    def allow(self, n: Any, excess: Any) -> None:
        precision = self._change_precision(n)
        drift = excess * (precision > 0) / (precision + 1e-30)
        self._drift[n] = np.maximum(self._usual_drift[n], drift)

    def advance(self) -> None:
        self.past = self.mean(EVERY)
        self.past_precision = 0.97 * self._remembered(EVERY) + self.seen_precision / 2
        self.seen_precision[:] = 0
        self._usual_drift = self._drift / 2
        self._drift = self._usual_drift.copy()


class SteadyResponse:
    def __init__(self, shared: Scene):
        self._shared, size = shared, LAGS * shared.sps
        self.taps: np.ndarray = np.zeros(size, shared.number)
        self._excess = np.zeros(size)
        self.forget()

    def forget(self) -> None:
        """The taps stay, as a first guess."""
        self.fits = Drifting(len(self.taps), self._shared.number)

    def add(self, change: np.ndarray) -> None:
        self.taps += change
        self.fits.past += change

    def variance(self) -> float:
        """Return the power of the error in the taps, at one sample a symbol."""
        n = self._shared.taps_of(self._shared.span)
        excess, precision = self._excess[n], self.fits.precision(n)
        return np.sum((excess / (1 + excess) / precision)[precision > 1e-30]) / self._shared.sps

    def sweep(
        self,
        residual: np.ndarray,
        weights: np.ndarray,
        present: np.ndarray,
        sought: range,
        by_size: bool,
    ) -> np.ndarray:
        """Fit one tap after the other, and take each change out of the residual.

        Return each group's weighted sums of residual * conj(probe), by tap.
        """
        shared, fits, times = self._shared, self.fits, len(residual)
        symbols, sps, all_taps = shared.symbols, shared.sps, shared.taps_of(sought)
        slopes: np.ndarray = np.zeros((times // GROUP, len(self.taps)), shared.number)
        offsets = np.arange(len(self.taps)) // sps
        credits = np.where(
            (offsets >= shared.span.start - 4) & (offsets < shared.span.stop + 2), 1, 0.5
        )
        clear = 8.3 if shared.number is complex else 13.7

        def measure(n: int) -> None:
            m, seen = sps - 1 - n % sps, slice(n // sps, n // sps + times)
            products = weights[:, m] * residual[:, m] * symbols.probes[seen].conj()
            slopes[:, n] = sums_over(GROUP, products)
            precision = weights[:, m] @ symbols.probe_powers[seen]
            precision *= credits[n] == 1 or present[:, m] @ symbols.probe_powers[seen] >= CELL
            fits.seen_precision[n] = precision * (precision > 1e-12)
            fits.seen[n] = self.taps[n] + (products.sum() / precision if precision > 1e-12 else 0)

        def strength(n: Any) -> Any:
            return abs(fits.mean(n)) ** 2 * fits.precision(n) * credits[n]

        order = list(range(all_taps.start, all_taps.stop))
        if by_size:
            for n in order:
                measure(n)
            order.sort(key=lambda n: -strength(n))
        for n in order:
            measure(n)
            if fits.change(n) * credits[n] > clear:
                fits.allow(n, fits.change(n) - 1)
            excess = strength(n) - 1 if strength(n) > clear else min(self._excess[n], clear)
            change = fits.mean(n) * excess / (1 + excess) - self.taps[n]
            residual[:, sps - 1 - n % sps] -= change * symbols.regressors.mean[n // sps :][:times]
            self.taps[n] += change
        fits.allow(all_taps, excess_of(fits.change(all_taps) * credits[all_taps], shared))
        self._excess[all_taps] = excess_of(strength(all_taps), shared)
        return slopes
