"""How the sequence detector learns the channel and the carrier, and then follows them."""

from dataclasses import dataclass

import numpy as np

from ..core.checks import MAX_SAMPLE
from ..dsp.trackers import CarrierLoop, InputLevel, RecursiveLeastSquares, correntropy_weight
from .noise_density import LEAST_POWER, median_of
from .noise_fit import BLOCK

CARRIER_BLOCK = 16
_MOST_FREQUENCY = 0.1


def kernel_size_for(median_power: float) -> float:
    return 4 * np.sqrt(max(median_power, LEAST_POWER))


def usable_or_missing(samples: np.ndarray) -> np.ndarray:
    """Samples of 100 times the signal's RMS say nothing of the symbols."""
    return np.where(abs(samples) <= 100, samples, np.nan)


def typical_magnitude(samples: np.ndarray) -> float:
    """About the RMS without impulses; 0 if the samples are silent or missing."""
    level, present = InputLevel(), samples[abs(samples) <= MAX_SAMPLE]
    if len(present):
        level.restart(abs(present) ** 2)
    return np.sqrt(level.power)


def rotated(values: np.ndarray, angles: np.ndarray | float) -> np.ndarray:
    return values * np.exp(1j * angles) if np.iscomplexobj(values) else values


@dataclass(frozen=True)
class ChannelFit:
    """x[k + lag] = gain exp(j frequency (k - end)) (sum(taps[i] symbol[k - i]) + residual)"""

    taps: np.ndarray
    lag: int
    gain: float
    frequency: float
    median_power: float
    residuals: np.ndarray


class _TrainingFit:
    """Taps for a range of lags, fitted to the samples that depend on known symbols alone."""

    def __init__(self, samples: np.ndarray, symbols: np.ndarray):
        self.samples, self.symbols = samples, symbols
        self.weights = np.nan_to_num(1 / np.maximum(1, abs(samples) ** 2 / 3))
        self.frequency = 0.0

    def set_lags(self, first: int, count: int) -> None:
        self.rows = np.arange(max(first + count - 1, 0), len(self.samples) + min(first, 0))
        self.regressors = self.symbols[self.rows[:, None] - first - np.arange(count)]

    def search_frequency(self) -> None:
        """The peak of the periodogram of sample * conj(symbol), summed over the lags."""
        weighted = np.nan_to_num(self.weights * self.samples)[self.rows]
        products, groups = weighted[:, None] * self.regressors.conj(), len(self.rows) // 4
        sums = products[: 4 * groups].reshape(groups, 4, -1).sum(axis=1)
        spacing = 1.5 / len(self.rows)
        reach = int(_MOST_FREQUENCY / spacing)
        trials = spacing * np.arange(-reach, reach + 1)
        spectra = np.exp(-4j * np.outer(trials, np.arange(groups))) @ sums
        # To a chirp a frequency offset looks like a delay: of equal peaks take the nearest.
        scores = np.sum(abs(spectra) ** 2, axis=1) * (1 + abs(trials) / spacing) ** -0.15
        self.frequency = trials[np.argmax(scores)]

    def improve(self, refines_frequency: bool) -> bool:
        """One run of recursive least squares, weighted by the correntropy of the last errors."""
        present = ~np.isnan(self.samples[self.rows])
        rows, regressors = self.rows[present], self.regressors[present]
        steady = rotated(self.samples[rows], -self.frequency * (rows - len(self.samples)))
        length = regressors.shape[1]
        solver, self.taps = RecursiveLeastSquares(length, 1e4), np.zeros(length, steady.dtype)
        for sample, regressor, weight in zip(steady, regressors, self.weights[rows], strict=True):
            if weight > 0:
                self.taps += solver.update(regressor, weight, 1) * (sample - self.taps @ regressor)
        if len(rows) <= length:
            return False

        signal = regressors @ self.taps
        self.residuals = steady - signal
        powers = abs(self.residuals) ** 2
        # A fit to few samples hides part of the noise.
        self.hidden = (len(rows) + length) / (len(rows) - length)
        self.median_power = median_of(powers) * self.hidden
        weights = self.weights[rows] = correntropy_weight(
            powers, kernel_size_for(self.median_power)
        )
        if refines_frequency:
            times = rows - self.rows.mean()
            slope = weights @ (times * (self.residuals * signal.conj()).imag)
            self.frequency += slope / (weights @ abs(times * signal) ** 2 + 1e-6)
            self.frequency = np.clip(self.frequency, -_MOST_FREQUENCY, _MOST_FREQUENCY)
        return True


def fit_channel(
    samples: np.ndarray, symbols: np.ndarray, length: int, taps_in_branch: int, most_lag: int
) -> ChannelFit | None:
    """Fit by maximum correntropy; sample k belongs to symbol k. None if they are unrelated."""
    scale, is_complex = typical_magnitude(samples), np.iscomplexobj(samples)
    if scale == 0:
        return None
    # The training may be aligned with the first tap or the strongest, or be a few samples off.
    spare = max(length - 1, len(samples) // 4 - length)
    early = min(most_lag, max(length - 1, spare // 2))
    late = min(most_lag, spare - early)
    fit = _TrainingFit(usable_or_missing(samples / scale), symbols)
    fit.set_lags(-early, early + length + late)
    if is_complex:
        fit.search_frequency()
    if not all(fit.improve(is_complex) for _ in range(4)):
        return None

    # Most signal for the noise and the taps left out; of equal choices, the earliest energy.
    energy, noise = abs(fit.taps) ** 2, 2 * fit.median_power + LEAST_POWER
    ratios = [
        1.05**i
        * energy[i:][:taps_in_branch].sum()
        / (noise + energy.sum() - energy[i:][:length].sum())
        for i in range(early + late + 1)
    ]
    lag = int(np.argmax(ratios)) - early
    fit.set_lags(lag, length)
    fit.improve(is_complex)
    fit.improve(False)

    norm = float(np.linalg.norm(fit.taps))
    # After a false tag the symbols explain next to nothing.
    if 2 * norm**2 <= fit.median_power + LEAST_POWER:
        return None
    taps = rotated(fit.taps, fit.frequency * lag) / norm
    residuals = fit.residuals * np.sqrt(fit.hidden) / norm
    return ChannelFit(taps, lag, scale * norm, fit.frequency, fit.median_power / norm**2, residuals)


class ChannelTracker:
    """The zero-error-probability rule with one block as its window.

    The step falls as 1/n, and rises while successive gradients agree.
    """

    def __init__(self, fit: ChannelFit, min_distance: float):
        self.taps, self.usual_power = fit.taps, fit.median_power
        self.min_distance = min_distance
        self._step, self._trend, self._blocks = BLOCK / len(fit.residuals), 0 * fit.taps, 0

    @property
    def kernel_size(self) -> float:
        return max(kernel_size_for(self.usual_power), self.min_distance / 4)

    def update(self, regressors: np.ndarray, residuals: np.ndarray) -> None:
        if self._step < 1 / 40:
            self._blocks += 1
            if self._blocks % 4:
                return
        # It rises slowly, so that a long burst of noise cannot drag the taps away.
        powers = abs(residuals) ** 2
        growth = 1.03 if np.sum(powers > self.usual_power) > BLOCK / 2 else 0.92
        self.usual_power = np.clip(self.usual_power * growth, LEAST_POWER, 1)

        gradient = (residuals * correntropy_weight(powers, self.kernel_size)) @ regressors.conj()
        self._step = np.clip(self._step / (1 + self._step), 1 / 128, min(0.3, 0.8 / len(gradient)))
        self.taps = self.taps + self._step / BLOCK * gradient
        sizes = np.linalg.norm(gradient) * np.linalg.norm(self._trend) + 1e-10
        self._step *= 1 + 0.3 * np.vdot(self._trend, gradient).real / sizes
        self._trend = self._trend + (gradient - self._trend) / 8


class CarrierFollower:
    """The shared loop, narrowed for as long as its errors show no trend."""

    def __init__(self, fit: ChannelFit):
        self._loop, self.phase, self._width, self._trend = CarrierLoop(), 0.0, 1.0, 0.0
        self._loop.frequency = fit.frequency
        # The fit has done the work of the loop's first, large steps.
        for _ in range(CARRIER_BLOCK, len(fit.residuals), CARRIER_BLOCK):
            self._loop.correct(0, CARRIER_BLOCK)

    @property
    def frequency(self) -> float:
        return self._loop.frequency

    def correct(self, samples: np.ndarray, residuals: np.ndarray, channel: ChannelTracker) -> None:
        present = ~np.isnan(residuals)
        signal, residuals = (samples - residuals)[present], residuals[present]
        weights = correntropy_weight(abs(residuals) ** 2, 2 * channel.kernel_size)
        error = weights @ (residuals * signal.conj()).imag / (weights @ abs(signal) ** 2 + 1e-3)

        # Jitter does not matter in weak noise, and makes the loop slip in strong noise.
        margin = channel.min_distance**2 / channel.usual_power
        width = self._width * (1.12 if error * self._trend > 0 else 0.87)
        self._width = width = min(max(width, 1 / 8, margin / 400), margin / 60, 1)
        self._trend += (error - self._trend) / 4
        trust = weights.sum() / CARRIER_BLOCK
        self.phase += self._loop.correct(error * width**2, CARRIER_BLOCK, trust) / width
