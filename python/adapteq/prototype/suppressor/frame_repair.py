"""Which samples of a window are impulses.

`own_pulses` first raises the level where the signal has pulses, and `spread_impulses` takes out
filtered impulses. Then:

1. *Loud* samples, far above the local level, are blanked, and then interpolated with an
   autoregressive model of the signal. One that its neighbours predict is a peak of the signal.
2. If loud impulses have lately stood alone, there will be *quiet* ones too. The samples that
   fit the model worst join the interpolated ones, one at a time, unless such repairs have
   lately failed to lower the signal's power.
3. The model learns from the repaired window. If it changes much, the window is done again.
"""

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up

from ..core.checks import MAX_SAMPLE, SILENCE_POWER
from .evidence import Evidence
from .interpolator import Interpolator
from .own_pulses import OwnPulses
from .spectrum_model import SpectrumModel
from .spread_impulses import SpreadImpulses
from .window import CELL, INNER, OWN, tail_factor

MAX_LOUD, MAX_QUIET, MAX_PASSES = 128, 32, 3
LOUD_TRUST, QUIET_TRUST = 0.01, 0.25
MAX_ESTIMATE_POWER, MAX_COUNTED_POWER = 4, 40  #: relative to the level


class FrameRepair:
    def __init__(self) -> None:
        self._model, self._seen = SpectrumModel(), Evidence()
        self._own, self._spread = OwnPulses(), SpreadImpulses()
        self._level = np.zeros(0)

    def run(self, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the window's frame, repaired, and its marks."""
        self._missing = subtracted = ~(abs(window) <= MAX_SAMPLE)
        self._window = np.where(self._missing, 0, window)
        if not self._measure_levels():
            return self._window[OWN], self._missing[OWN]
        self._level = self._own.raise_levels(self._window, self._loud(), self._level, self._model)
        if not self._missing.any():
            subtracted = self._spread.subtract_from(self._window, self._level, self._model)

        model = self._model
        for _ in range(MAX_PASSES):
            repaired, marks, seen = self._repair(model)
            used, (model, fresh) = model, self._model.learn(repaired[INNER])
            has_settled = used.prediction_error(fresh) <= 1.15 * model.prediction_error(fresh)
            if has_settled or not marks.any():
                break
        self._model, self._seen = model, seen
        return repaired[OWN], (marks | subtracted)[OWN]

    def _measure_levels(self) -> bool:
        """From the 12th largest power of each 32, scaled for a Gaussian. False in silence."""
        cells = np.sort(abs(self._window.reshape(-1, CELL)) ** 2)[:, -12]
        cells *= 1.0 if np.iscomplexobj(self._window) else 1.2
        if self._seen.total() > 1.5:
            # Among impulses, a noise burst that fills one cell must not pass for the level.
            cells = scipy.ndimage.median_filter(cells, 3, mode="nearest")
        # The louder side counts, so that an onset or a step is no impulse.
        self._level = np.maximum(scipy.ndimage.maximum_filter1d(cells, 3), cells.mean()).repeat(
            CELL
        )
        self._usual_level = np.sort(cells)[len(cells) // 2]
        return cells.mean() > SILENCE_POWER

    def _loud(self) -> np.ndarray:
        limit = self._seen.threshold() * tail_factor(self._window) * self._level
        return abs(self._window) ** 2 > limit

    def _repair(self, model: SpectrumModel) -> tuple[np.ndarray, np.ndarray, Evidence]:
        window, level, loud = self._window, self._level, self._loud()
        blanked, taken = np.where(loud, 0, window), loud | self._missing
        if taken.sum() > MAX_LOUD:
            return blanked, taken, self._seen
        solver = Interpolator(blanked, model)
        for k in np.flatnonzero(taken).tolist():
            solver.distrust(k, LOUD_TRUST)
        estimates = solver.solve()
        marks = taken & (abs(window - estimates) ** 2 >= 0.1 * abs(window) ** 2)

        # It stands alone if the four samples on either side, unless blanked, have the usual power.
        excess = np.where(blanked != 0, abs(blanked) ** 2 - 1.7 * self._usual_level, 0)
        alone = np.convolve(excess, np.ones(9), "same") < 0
        seen = self._seen.faded()
        seen.alone += np.sum((loud & alone)[OWN])
        seen.crowded += np.sum((loud & ~alone)[OWN])
        counted = np.minimum(abs(estimates) ** 2 / level, MAX_COUNTED_POWER)
        seen.estimate_power += np.sum((loud * counted)[OWN])

        if seen.favours_search():
            self._search(solver, seen)
            quiet, refined = solver.distrusted() & ~taken, solver.solve()
            audited = self._bounded(refined)
            drop, change = abs(window) ** 2 - abs(audited) ** 2, abs(window - audited) ** 2
            seen.add_audit(*(np.sum((quiet * part / level)[OWN]) for part in (drop, change)))
            if seen.trusts_search():
                estimates, marks = refined, marks | quiet
        return np.where(marks, self._bounded(seen.shrinkage() * estimates), window), marks, seen

    def _search(self, solver: Interpolator, seen: Evidence) -> None:
        """Distrust the samples that misfit the model, the worst first."""
        smallest_change = max(0.25, 4 / seen.alone)
        threshold = seen.threshold() * tail_factor(self._window)
        for _ in range(MAX_QUIET):
            taken = solver.distrusted()
            # Impulses often last longer than a sample, so a neighbour needs less proof.
            thresholds = np.where(scipy.ndimage.binary_dilation(taken), threshold / 2, threshold)
            stiffness = solver.stiffness + QUIET_TRUST
            misfit = abs(solver.residual) ** 2 / stiffness
            needed = self._level * np.maximum(thresholds, smallest_change * stiffness)
            passed = np.where(~taken & (misfit > needed), misfit, 0)[INNER]
            if not passed.any():
                return
            solver.distrust(CELL + int(np.argmax(passed)), QUIET_TRUST)

    def _bounded(self, estimates: np.ndarray) -> np.ndarray:
        """Interpolating between noisy samples can overshoot."""
        most = MAX_ESTIMATE_POWER * self._level
        return estimates * np.sqrt(most / np.maximum(abs(estimates) ** 2, most))
