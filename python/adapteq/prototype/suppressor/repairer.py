"""The impulse suppressor in NumPy.

The stream is repaired one frame at a time, in a window with a margin on either side.
`pulse_train` first spares the signal's own pulses, and `spread_impulses` takes out filtered ones.

1. *Loud* samples, far above the local level, are blanked, and then interpolated with an
   autoregressive model of the signal. One that its neighbours predict is a peak of the signal.
2. If loud impulses have lately stood alone, there will be *quiet* ones too. The samples that
   fit the model worst join the interpolated ones, one at a time, unless such repairs have
   lately failed to lower the signal's power.
3. The model learns from the repaired window. If it changes much, the window is done again.
"""

from dataclasses import astuple, dataclass

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from numpy.typing import ArrayLike, DTypeLike

from ..core.checks import MAX_SAMPLE, SILENCE_POWER
from .pulse_train import PulseTrain
from .spread_impulses import SpreadImpulses

FRAME, MARGIN, CELL, ORDER = 256, 64, 32, 11
WINDOW = FRAME + 2 * MARGIN
OWN = slice(MARGIN, MARGIN + FRAME)
INNER = slice(CELL, WINDOW - CELL)
MAX_LOUD, MAX_QUIET, MAX_PASSES = 128, 32, 3
FADE = 0.95
EXTREME_POWER, MAX_FRAME_CHANGE = 40, 8  #: relative to the level


class SpectrumModel:
    """An autoregressive model of the signal, scaled to unit power."""

    def __init__(self, autocorrelation: np.ndarray | None = None, floor: float = 1e-4):
        self.autocorrelation = np.zeros(ORDER + 1) if autocorrelation is None else autocorrelation
        power = self.autocorrelation[0].real
        lags = self.autocorrelation / power if power else np.eye(ORDER + 1)[0]
        lags[0] += floor  # bounds the dynamic range, for float32
        whitener = np.append(1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]))
        #: The autocorrelation of the whitening filter, lags -ORDER to ORDER.
        self.whitener_lags = np.convolve(whitener, whitener[::-1].conj())
        #: One row of the inverse covariance matrix.
        self.precision = self.whitener_lags / np.vdot(lags, whitener).real

    def learn(self, samples: np.ndarray) -> tuple["SpectrumModel", np.ndarray]:
        """Return the next model, and the autocorrelation of the samples alone."""
        tapered = samples * np.sin(np.pi * (np.arange(len(samples)) + 0.5) / len(samples))
        fresh = np.correlate(np.pad(tapered, (0, ORDER)), tapered, "valid")
        if fresh[0].real <= SILENCE_POWER:
            return self, fresh
        # The second bound lets go of a much louder past at once.
        share = fresh[0].real / max(self.autocorrelation[0].real, SILENCE_POWER)
        keep = min(0.75, (8 * share) ** 3)
        blended, anew = SpectrumModel(fresh + keep * self.autocorrelation), SpectrumModel(fresh)
        # A past of another spectrum, such as loud noise, would take many frames to fade.
        has_changed = anew.prediction_error(fresh) < 0.7 * blended.prediction_error(fresh)
        return anew if has_changed else blended, fresh

    def softened(self) -> "SpectrumModel":
        """With a high white floor, so that a shape need not be exact where the signal is absent."""
        return SpectrumModel(self.autocorrelation, 0.1) if self.autocorrelation[0] else self

    def prediction_error(self, autocorrelation: np.ndarray) -> float:
        """The energy that the predictor leaves of a signal with this autocorrelation."""
        terms = (self.whitener_lags[ORDER:] * autocorrelation.conj()).real
        return float(2 * terms.sum() - terms[0])


class Interpolator:
    """The most probable values of some samples, given the others: a growing Cholesky solution."""

    def __init__(self, samples: np.ndarray, model: SpectrumModel):
        self._samples = samples
        self._precision = np.pad(model.precision, WINDOW)
        self.residual = np.convolve(samples, model.precision, "same")
        #: Trusting sample k no longer would change it by residual[k] / stiffness[k].
        self.stiffness = np.full(WINDOW, model.precision[ORDER].real)
        self._positions: list[int] = []
        self._columns = np.zeros((0, WINDOW))
        self._pivots: list[float] = []
        self._gains: list[complex] = []

    def distrust(self, k: int, trust: float) -> None:
        """Give sample k noise of 1 / `trust` times the signal's power."""
        pivot = np.sqrt(self.stiffness[k] + trust)
        column = self._precision[WINDOW + ORDER - k :][:WINDOW]
        column = (column - self._columns[:, k].conj() @ self._columns) / pivot
        gain = self.residual[k] / pivot
        self.residual = self.residual - gain * column
        self.stiffness = np.maximum(self.stiffness - abs(column) ** 2, 0)
        self._columns = np.vstack([self._columns, column])
        self._positions.append(k)
        self._pivots.append(pivot)
        self._gains.append(gain)

    def distrusted(self) -> np.ndarray:
        return np.isin(np.arange(WINDOW), self._positions)

    def solve(self) -> np.ndarray:
        """Return the samples with the distrusted ones interpolated."""
        repaired = self._samples.copy()
        if self._positions:
            factor = np.triu(self._columns[:, self._positions].conj(), 1) + np.diag(self._pivots)
            repaired[self._positions] -= scipy.linalg.solve_triangular(factor, self._gains)
        return repaired


@dataclass
class Evidence:
    """Fading sums of what the last frames held."""

    alone: float = 0.0  #: loud impulses in quiet surroundings
    crowded: float = 0.0  #: loud impulses amid more noise
    power_drop: float = 0.0  #: what repairs of quiet impulses took away, relative to the level
    change: float = 0.0  #: the power of the changes that they made
    estimate_power: float = 0.0  #: of the loud impulses' replacements, relative to the level

    def faded(self) -> "Evidence":
        return Evidence(*(FADE * value for value in astuple(self)))

    def add_audit(self, power_drop: float, change: float) -> None:
        """Where a burst ends, the model fails for a frame. That must not outvote many others."""
        weight = MAX_FRAME_CHANGE / max(change, MAX_FRAME_CHANGE)
        self.power_drop += weight * power_drop
        self.change += weight * change

    def total(self) -> float:
        return self.alone + self.crowded

    def rate(self) -> float:
        return self.alone * (1 - FADE) / FRAME

    def impulses_are_rare(self) -> bool:
        return self.total() < 8

    def shrinkage(self) -> float:
        """Estimates louder than the signal come from noisy neighbours, and are scaled down."""
        plausible = 1.2 * self.total() + 6
        return plausible / max(plausible, self.estimate_power)

    def favours_search(self) -> bool:
        """Repairing a part of a coloured noise burst does harm, so many must stand alone."""
        return self.alone > max(0.3, 0.7 * self.crowded)

    def trusts_search(self) -> bool:
        """Removing added noise lowers the power by as much as it changes the signal.

        Smoothing an edge that belongs to the signal, as between OFDM symbols, does not.
        """
        return self.power_drop + 0.2 * self.alone > 0.55 * self.change


class Suppressor:
    """Output k is input ``k - delay()``, repaired if it was hit."""

    def __init__(self, dtype: DTypeLike = np.float32):
        self._is_complex = np.dtype(dtype).kind == "c"
        self._dtype = complex if self._is_complex else float
        self.reset()

    def delay(self) -> int:
        return FRAME + MARGIN

    def reset(self) -> None:
        self._model, self._evidence = SpectrumModel(), Evidence()
        self._pulses, self._spread = PulseTrain(), SpreadImpulses()
        self._input = np.zeros(self.delay(), self._dtype)
        self._output, self._marks = np.zeros(MARGIN, self._dtype), np.zeros(MARGIN, bool)

    def process(self, x: ArrayLike) -> np.ndarray:
        """Take the next samples and return as many."""
        return self.process_marked(x)[0]

    def process_marked(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Like `process`, and also return which outputs were repaired."""
        x = np.asarray(x)
        self._input = np.append(self._input, x)
        pieces = [(self._output, self._marks)]
        while len(self._input) >= WINDOW:
            pieces.append(self._repair_frame(self._input[:WINDOW]))
            self._input = self._input[FRAME:]
        output, marks = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
        self._output, self._marks = output[len(x) :], marks[len(x) :]
        return output[: len(x)], marks[: len(x)]

    def _repair_frame(self, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        missing = ~(abs(window) <= MAX_SAMPLE)
        window = np.where(missing, 0, window)
        cells = self._cell_levels(abs(window) ** 2)
        if cells.mean() <= SILENCE_POWER:
            return window[OWN], missing[OWN]
        # The louder side counts, so that an onset or a step is no impulse.
        level = np.repeat(np.maximum(scipy.ndimage.maximum_filter1d(cells, 3), cells.mean()), CELL)
        # Among the signal's own pulses, only what is well above them counts as loud.
        peak = self._pulses.observe(window, self._loud(window, level), level)
        if peak:
            level, self._spread = np.maximum(level, peak / 4), SpreadImpulses()
        subtracted = missing
        if not missing.any():
            precision = self._model.softened().precision
            window, subtracted = self._spread.subtract(window, level, precision, INNER)

        model = self._model
        for _ in range(MAX_PASSES):
            repaired, marks, evidence = self._repair(window, missing, cells, level, model)
            used, (model, fresh) = model, self._model.learn(repaired[INNER])
            if not marks.any() or used.prediction_error(fresh) <= 1.15 * model.prediction_error(
                fresh
            ):
                break
        # While impulses are rare, a repair must make the window fit its own spectrum better.
        if marks.any() and not missing.any() and self._evidence.impulses_are_rare():
            rival, untouched = self._model.learn(window[INNER])
            if rival.prediction_error(untouched) < rival.prediction_error(fresh):
                repaired, marks, model, evidence = window, missing, rival, self._evidence.faded()
                evidence.crowded += np.sum((abs(window) ** 2 > EXTREME_POWER * level)[OWN])
        self._model, self._evidence = model, evidence
        return repaired[OWN], (marks | subtracted)[OWN]

    def _cell_levels(self, power: np.ndarray) -> np.ndarray:
        """The 12th largest power of each 32, scaled to the mean power of a Gaussian signal."""
        cells = np.sort(power.reshape(-1, CELL))[:, -12] * (1.0 if self._is_complex else 1.2)
        if self._evidence.total() > 1.5:
            # Among impulses, one loud cell is more likely a noise burst than a short packet.
            return scipy.ndimage.median_filter(cells, 3, mode="nearest")
        return cells

    def _repair(
        self,
        window: np.ndarray,
        missing: np.ndarray,
        cells: np.ndarray,
        level: np.ndarray,
        model: SpectrumModel,
    ) -> tuple[np.ndarray, np.ndarray, Evidence]:
        loud = self._loud(window, level)
        blanked = np.where(loud, 0, window)
        if np.sum(loud | missing) > MAX_LOUD:
            return blanked, loud | missing, self._evidence

        interpolator = Interpolator(blanked, model)
        for k in np.flatnonzero(loud | missing).tolist():
            interpolator.distrust(k, trust=0.01)
        estimates = interpolator.solve()
        rare = self._evidence.impulses_are_rare()
        predicted = abs(window - estimates) ** 2 < (0.25 if rare else 0.1) * abs(window) ** 2
        suspect = loud & (~predicted | (abs(window) ** 2 > EXTREME_POWER * level))
        marks = missing | (loud & ~predicted if rare else suspect)

        evidence = self._evidence.faded()
        alone = _stands_alone(blanked, usual_level=np.sort(cells)[len(cells) // 2])
        estimate_power = np.minimum(abs(estimates) ** 2 / level, EXTREME_POWER)
        evidence.alone += np.sum((suspect & alone)[OWN])
        evidence.crowded += np.sum((suspect & ~alone)[OWN])
        evidence.estimate_power += np.sum((suspect * estimate_power)[OWN])

        if evidence.favours_search():
            self._search(interpolator, level, evidence)
            quiet = interpolator.distrusted() & ~loud & ~missing
            refined = interpolator.solve()
            audited = _bounded(refined, level)
            drop, change = abs(window) ** 2 - abs(audited) ** 2, abs(window - audited) ** 2
            evidence.add_audit(*(np.sum((quiet * part / level)[OWN]) for part in (drop, change)))
            if evidence.trusts_search():
                estimates, marks = refined, marks | quiet
        estimates = _bounded(evidence.shrinkage() * estimates, level)
        return np.where(marks, estimates, window), marks, evidence

    def _loud(self, window: np.ndarray, level: np.ndarray) -> np.ndarray:
        return abs(window) ** 2 > self._threshold(self._evidence) * level

    def _threshold(self, evidence: Evidence) -> float:
        """How many times its expected power makes an impulse: more, the rarer impulses are."""
        surprise = -np.log(max(evidence.rate(), 1e-9))
        return (1 if self._is_complex else 1.85) * min(4.5 + surprise, 14)

    def _search(self, interpolator: Interpolator, level: np.ndarray, evidence: Evidence) -> None:
        """Distrust the samples that misfit the model, the worst first."""
        smallest_change = max(0.25, 4 / evidence.alone)
        threshold = self._threshold(evidence)
        trust = 0.25
        for _ in range(MAX_QUIET):
            taken = interpolator.distrusted()
            # Impulses often last longer than a sample, so a neighbour needs less proof.
            thresholds = np.where(scipy.ndimage.binary_dilation(taken), threshold / 2, threshold)
            stiffness = interpolator.stiffness + trust
            misfit = abs(interpolator.residual) ** 2 / stiffness
            passes = ~taken & (misfit > level * np.maximum(thresholds, smallest_change * stiffness))
            if not passes[INNER].any():
                return
            interpolator.distrust(CELL + int(np.argmax((misfit * passes)[INNER])), trust)


def _stands_alone(blanked: np.ndarray, usual_level: float) -> np.ndarray:
    """Where the four samples on either side, if not blanked, have about the usual power."""
    excess = np.where(blanked != 0, abs(blanked) ** 2 - 1.7 * usual_level, 0)
    return np.convolve(excess, np.ones(9), "same") < 0


def _bounded(estimates: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Interpolating between noisy samples can overshoot."""
    return estimates * np.sqrt(4 * level / np.maximum(abs(estimates) ** 2, 4 * level))
