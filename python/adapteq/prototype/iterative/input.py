"""One sensor's samples over the window: scaled, whitened, and freed of offset and carrier."""

import numpy as np

from ..core.checks import MAX_SAMPLE
from ..dsp import whitener
from .response import Drifting
from .scene import Scene
from .window import CELL

LOUDEST = 1e12
LEAST_GAIN = 0.01


class SensorInput:
    """Arrays are by time and branch: a branch holds one sample of each symbol."""

    residual: np.ndarray
    shape_weights: np.ndarray

    def __init__(self, shared: Scene):
        self.shared, self.scale, self.filter = shared, 0.0, np.ones(1)
        self._offset, self._offset_fit = shared.number(), Drifting(1, shared.number)

    def load(self, samples: np.ndarray) -> None:
        raw = np.where(abs(samples) <= MAX_SAMPLE, samples, np.nan)
        powers = np.sort(abs(raw[abs(raw) > 1e-12]) ** 2)
        if self.scale == 0 and len(powers):
            self.scale = 1 / np.sqrt(powers[len(powers) * 2 // 3])
        self._raw = np.where(abs(raw * self.scale) ** 2 <= LOUDEST, raw * self.scale, np.nan)
        self._whiten()

    def turn_back(self) -> None:
        self.turns = self.shared.phase.turns[: self.shared.times]
        self.samples = (self.whitened - self._offset) * self.turns.conj() * self.present

    def fit_offset(self) -> None:
        """Fit the offset to the residual, and take the change out of it."""
        fit, precision = self._offset_fit, self.shape_weights.sum()
        if precision > 0:
            slope = np.sum(self.residual * self.turns * self.shape_weights)
            fit.seen[0], fit.seen_precision[0] = self._offset + slope / precision, precision
            fit.allow(0, fit.change(0) * (fit.change(0) > 6))
            offset = fit.mean(0) * (abs(fit.mean(0)) ** 2 * fit.precision(0) > 6)
            self.residual -= (offset - self._offset) * self.turns.conj() * self.present
            self._offset = offset
            self.turn_back()

    def recolour(self, background: float) -> float | None:
        """Take a new whitener if the residual is clearly coloured and a new one does better.

        Return the noise's power with the new one over that with the old.
        """
        # What is unknown of the symbols is coloured too, so such samples count little.
        weights, sps = np.minimum(self.shape_weights * background, 1).ravel() ** 3, self.shared.sps
        count = min(weights.sum() ** 2 / (weights @ weights + 1e-300), 30 * weights.sum())
        most_order = min(8 + 4 * sps, int(count / (16 * sps)))
        scaled = self.residual.ravel() * np.sqrt(weights)
        if most_order == 0 or not scaled.any():
            return None
        lags = range(1, most_order + 1)
        likeness = abs(
            np.array([np.vdot(scaled[:-d], scaled[d:]) for d in lags]) / np.vdot(scaled, scaled)
        )
        if (
            np.maximum(likeness**2 - 4 / (self.shared.symbols.half_parts * count), 0).sum()
            <= LEAST_GAIN
        ):
            return None

        predicted = (self.whitened - self._offset - self.residual * self.turns) * self.present
        noise = np.nan_to_num(self._raw - whitener.undo(self.filter, predicted.ravel()))
        mean = weights @ noise / weights.sum()
        fresh = whitener.fit(noise - mean, weights, most_order)
        for _ in range(max(len(fresh), len(self.filter)) - 1):
            weights = np.minimum(weights, np.append(0, weights[:-1]))
        new, old = (
            weights @ abs(whitener.apply(f, noise - mean)) ** 2 for f in (fresh, self.filter)
        )
        if not new < old * (1 - LEAST_GAIN - 2 * (len(fresh) - 1) / count):
            return None
        self.filter, self._offset = fresh, mean * fresh.sum()
        self._offset_fit = Drifting(1, self.shared.number)
        self._whiten()
        return new / old

    def turned_filter(self) -> np.ndarray:
        """Return the whitener as it acts once the carrier is removed."""
        step = self.shared.phase.frequency(self.shared.times // CELL) / self.shared.sps
        return self.filter * (np.exp(-1j * step * np.arange(len(self.filter))) if step else 1)

    def _whiten(self) -> None:
        white = whitener.apply(self.filter, self._raw)
        white[: len(self.filter) - 1] = np.nan
        white = white.reshape(-1, self.shared.sps)
        self.present, self.whitened = ~np.isnan(white), np.nan_to_num(white)
