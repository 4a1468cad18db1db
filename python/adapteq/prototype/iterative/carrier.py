"""The phase that all sensors share. How fast it and its frequency walk is learnt."""

import numpy as np

from ..dsp.smoother import Motions
from .model_choice import ModelChoice
from .window import CELL, CELLS, WINDOW, slid

_PHASE, _FREQUENCY = np.tile(range(5), 5), np.repeat(range(5), 5)
_PHASE_WALKS = np.array([1e-7, 2e-5, 2e-4, 1.5e-3, 1e-2])[_PHASE]
_FREQUENCY_WALKS = np.array([1e-12, 1e-9, 1e-7, 3e-6, 1e-4])[_FREQUENCY]
_MOTIONS = Motions(np.ones(25), np.column_stack([_PHASE_WALKS, _FREQUENCY_WALKS]))
_COSTS = abs(_PHASE - 2) + abs(_FREQUENCY - 2) + 8 * np.maximum(_FREQUENCY - 2, 0)


class Carrier:
    """The frequency is in radians a symbol; the phase is 0 at `time`. Real samples have none."""

    def __init__(self, is_complex: bool, frequency: float = 0, variance: float = 0, time: int = 0):
        self._is_complex, self._choice = is_complex, ModelChoice(_COSTS)
        tilt = np.array([-time, CELL])
        self._start = frequency * tilt, variance * np.outer(tilt, tilt) + np.diag([1e-2, 0])
        self._phases = frequency * (CELL * np.arange(CELLS) - time)
        self._variances = np.zeros(CELLS)
        self._swing = self._usual_swing = self._fading = 0.0

    @property
    def turns(self) -> np.ndarray:
        if not self._is_complex:
            return np.ones((WINDOW, 1))
        within = np.outer(np.gradient(self._phases) / CELL, np.arange(CELL) - (CELL - 1) / 2)
        return np.exp(1j * (self._phases[:, None] + within)).reshape(-1, 1)

    @property
    def variances(self) -> np.ndarray:
        """The part of each cell's error that the fading's gains do not make up for."""
        return np.maximum(self._variances - self._fading / 2, 0)

    def frequency(self, cells: int) -> float:
        return (self._phases[cells - 1] - self._phases[0]) / (CELL * (cells - 1))

    def fit(
        self, match: np.ndarray, energy: np.ndarray, onward: np.ndarray, power: np.ndarray
    ) -> None:
        """Take the evidence of `Sensor.evidence`."""
        # Fading moves the phase as much as the amplitude. So much of it is not the carrier's.
        energy, level = energy.real, np.log(power.real + 1e-9) / 2
        self._swing = float(np.cov(level, aweights=np.minimum(energy, 1) + 1e-12, ddof=0))
        self._fading = 16 * max(self._swing, self._usual_swing)

        clear, faint = (energy > 4) & (abs(match) > energy / 2), (energy > 0) & (energy <= 4)
        angles = np.zeros(len(match))
        angles[clear] = np.unwrap(np.angle(match[clear]))
        angles[faint] = match.imag[faint] / energy[faint]
        precisions = 2 * np.where(clear, np.minimum(energy, abs(match)), energy * faint)
        values = self._phases[: len(match)] + np.cumsum(np.angle(onward)) + angles
        weights = precisions / (1 + precisions * self._fading)
        self._values, self._weights = (np.pad(x, (0, CELLS - len(x))) for x in (values, weights))
        self._follow(learn=True)

    def advance(self, cells: int) -> None:
        if self._is_complex:
            self._choice.advance()
            self._usual_swing += (self._swing - self._usual_swing) / 4
            mean, covariance = self._forecasts[cells]
            self._start = mean[self._choice.best], covariance[self._choice.best]
            self._values, self._weights = slid(self._values, cells), slid(self._weights, cells)
            self._follow(learn=False)

    def _follow(self, learn: bool) -> None:
        costs, self._forecasts = _MOTIONS.filter(self._start, self._values, self._weights)
        if learn:
            self._choice.judge(costs)
        self._phases, self._variances = _MOTIONS.smooth(
            self._choice.best, self._forecasts, self._values, self._weights
        )
