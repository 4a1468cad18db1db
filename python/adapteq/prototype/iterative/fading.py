"""The varying part of a sensor's response: a few directions, each with a smooth gain."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..dsp.smoother import Motions
from .directions import Scatter
from .model_choice import ModelChoice
from .response import excess_of
from .scene import Scene
from .window import CELL, CELLS, GROUP, HOP, LAGS, output_of, rows_of, sums_over

#: A gain is white noise through three equal poles, whose bandwidth is chosen.
_KEEPS = 1 / (1 + 0.002 * 1.7 ** np.arange(12))
_NOISES = np.outer(1 / Motions(_KEEPS, np.tile([0, 0, 1], (12, 1))).at_rest()[:, 0, 0], [0, 0, 1])


@dataclass
class Path:
    direction: np.ndarray
    power: float
    gains: np.ndarray
    variances: np.ndarray


class FadingResponse:
    def __init__(self, shared: Scene):
        self._shared = shared
        self._bandwidth = ModelChoice([3, 2.5, 2, 1.5, 1, 0.5, 0, 0.5, 1, 2, 3, 4])
        self._past, self._hop, self._now = Scatter([]), Scatter([]), Scatter([])
        self.paths: list[Path] = []
        self.direction_error = 0.0

    def start(self, response: np.ndarray, noise: float) -> None:
        """Until more is known, the gain of the whole response may vary."""
        self._past = Scatter([response * np.sqrt(0.2 * GROUP / noise)], 0, GROUP / noise)
        self._now = self._past.condensed(len(self._shared.span) * self._shared.sps, 0)

    def responses(self) -> np.ndarray:
        """Return the response in each cell."""
        nothing: np.ndarray = np.zeros((CELLS, LAGS * self._shared.sps), self._shared.number)
        return sum((np.outer(path.gains, path.direction) for path in self.paths), nothing)

    def fit(self, residual: np.ndarray, weights: np.ndarray) -> None:
        """Fit the gains to the residual, one after the other, and take them out of it."""
        self._take_directions()
        span, times, symbols = (
            self._shared.span,
            len(residual),
            self._shared.symbols.regressors.mean,
        )
        costs = np.zeros(len(_KEEPS))
        for _ in range(3 if len(self.paths) > 1 else 1):
            costs[:] = 0
            for path in self.paths:
                output = output_of(rows_of(path.direction, span)[None], symbols, span, times)
                residual += path.gains.repeat(CELL)[:times, None] * output
                match, energy = (
                    np.pad(sums_over(CELL, weights * x * output.conj()), (0, CELLS - times // CELL))
                    for x in (residual, output)
                )
                seen = match / np.maximum(energy.real, 1e-12), energy.real
                motions = Motions(_KEEPS, _NOISES * path.power)
                cost, forecasts = motions.filter((np.zeros(3), motions.at_rest()), *seen)
                costs += cost
                path.gains, path.variances = motions.smooth(self._bandwidth.best, forecasts, *seen)
                residual -= path.gains.repeat(CELL)[:times, None] * output
        self._bandwidth.judge(costs)

    def learn_directions(self, weights: np.ndarray, slopes: np.ndarray) -> None:
        """Each group's gains, with what is left in its residual, are a sighting of the response."""
        shared, responses = self._shared, self.responses()
        taps, powers = shared.taps_of(shared.span), shared.symbols.probe_powers
        self._hop, ahead = Scatter([]), Scatter([])
        for t in range(shared.first, shared.times, GROUP):
            own = weights[t : t + GROUP]
            precision = max(
                own.mean(axis=1) @ powers[t + shared.centre :][:GROUP],
                *(own[:, 0] @ powers[t + shared.span[i] :][:GROUP] for i in (0, -1)),
            )
            if precision > 1e-9:
                column = responses[t // CELL + 1 : t // CELL + 3].mean(axis=0)
                column[taps] += slopes[t // GROUP, taps] / precision
                ahead = ahead.joined(Scatter([column * np.sqrt(precision)], 1, precision), 1)
            if t < shared.first + HOP:
                self._hop = ahead
        self._now = self._past.joined(ahead, 1).condensed(taps.stop - taps.start, 0)

    def advance(self) -> np.ndarray:
        """Return the share of the gains' mean that goes to the steady response."""
        self._bandwidth.advance()
        if self._hop.columns:
            taps = len(self._shared.span) * self._shared.sps
            self._past = self._past.joined(self._hop, 15 / 16).condensed(taps, 1)
        self._hop = Scatter([])
        return self.responses()[self._shared.first // CELL :][: HOP // CELL].mean(axis=0) / 8

    def change_responses(self, change: Callable[[np.ndarray], np.ndarray]) -> None:
        self._past, self._hop, self._now = (
            Scatter([change(column) for column in held.columns], held.sightings, held.precision)
            for held in (self._past, self._hop, self._now)
        )
        for path in self.paths:
            path.direction = change(path.direction)

    def _take_directions(self) -> None:
        """A direction's taps are shrunk where they may be noise, as the steady ones are."""
        self.paths, self.direction_error = [], 0.0
        shared, now = self._shared, self._now
        taps = shared.taps_of(shared.span)
        for column in now.columns:
            excess = excess_of(abs(column[taps]) ** 2, shared)
            shrunk = np.zeros_like(column)
            shrunk[taps] = column[taps] * excess / (1 + excess)
            self.direction_error += np.sum(excess / (1 + excess)) / (now.precision * shared.sps)
            if (kept := np.sum(abs(shrunk) ** 2)) > 0:
                share = max(1 - now.sightings / np.sum(abs(column[taps]) ** 2), 0.25)
                still = np.zeros(CELLS, column.dtype), np.zeros(CELLS)
                self.paths.append(
                    Path(shrunk / np.sqrt(kept), kept * share / now.precision, *still)
                )
