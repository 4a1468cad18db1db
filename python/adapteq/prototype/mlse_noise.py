"""How the sequence detector learns the noise. Powers are relative to the signal's.

A noise sample is a prediction from earlier ones plus an innovation. The innovation's power over a
running level has a Student-t background and Gaussian impulses, which may come in runs. Costs are
negative log-likelihoods in nats.
"""

from dataclasses import dataclass, field, replace
from math import inf, lgamma, log, log1p, pi

import numpy as np

BLOCK = 32
FORBIDDEN = 1e20
LEAST_POWER = 1e-5
MAX_ORDER = 32


def median_of(values: np.ndarray) -> float:
    return float(np.sort(values)[len(values) // 2])


def rough_log(x: np.ndarray | float) -> np.ndarray:
    """Within 0.007 of log(x), from the exponent and the mantissa."""
    mantissa, exponent = np.frexp(x)
    f = 2 * mantissa - 1
    return log(2) * (exponent - 1 + f + 0.36 * f * (1 - f))


@dataclass(frozen=True)
class Density:
    """Costs as functions of a sample's power, for samples of `parts` real numbers."""

    parts: int
    background_power: float = 1
    freedom: float = inf
    impulse_rate: float = 0
    impulse_power: float = 1

    def background_cost(self, power: np.ndarray, exact: bool = False) -> np.ndarray:
        half = self.parts / 2
        if self.freedom == inf:
            return self._gaussian_cost(power, self.background_power)
        scale = self.freedom * self.background_power / self.parts
        offset = half * log(pi * scale) + lgamma(self.freedom / 2) - lgamma(self.freedom / 2 + half)
        stretch = 1 + power / scale
        return offset + (self.freedom / 2 + half) * (np.log if exact else rough_log)(stretch)

    def impulse_cost(self, power: np.ndarray) -> np.ndarray:
        return self._gaussian_cost(power, self.impulse_power)

    def _gaussian_cost(self, power: np.ndarray, variance: float) -> np.ndarray:
        return self.parts / 2 * (log(2 * pi * variance / self.parts) + power / variance)


def entry_costs(rate: float) -> list[float]:
    """The costs of a sample being background, and of its being an impulse."""
    return [-log1p(-rate), -log(rate) if rate > 0 else FORBIDDEN]


def fit_density(powers: np.ndarray, parts: int, with_impulses: bool) -> Density:
    """Expectation-maximisation on a histogram with two bins an octave."""
    powers = np.maximum(powers, LEAST_POWER / 16)
    mantissas, exponents = np.frexp(powers)
    bins = np.unique(2 * exponents + (mantissas >= 0.75), return_inverse=True)[1]
    counts, total = np.bincount(bins), len(powers)
    power = np.bincount(bins, powers) / counts

    background = max(1.5 * power[np.argmax(counts.cumsum() >= total / 2)], LEAST_POWER)
    density = Density(parts, background, inf, 0.02 * with_impulses, _prior_power(background))
    fits = []
    for freedom in (inf, 16, 8, 4, 2):
        density = replace(density, freedom=freedom)
        for _ in range(6):
            cost, density = _improve(density, counts, power)
        fits.append((cost, density))
    least_cost, best = min(fits, key=lambda fit: fit[0])

    # Allowing for tails that are not there would cost errors in Gaussian noise.
    variance = max(powers.mean(), LEAST_POWER)
    plain = Density(parts, variance, inf, 1 / (total**2 + 4), _prior_power(variance))
    return plain if with_impulses and plain.background_cost(powers).sum() < least_cost + 6 else best


def _prior_power(background_power: float) -> float:
    return max(1, 100 * background_power)


def _improve(density: Density, counts: np.ndarray, power: np.ndarray) -> tuple[float, Density]:
    """Return the cost under `density`, and a better density."""
    entry, total = entry_costs(density.impulse_rate), counts.sum()
    background = entry[0] + density.background_cost(power, exact=True)
    impulse = entry[1] + density.impulse_cost(power)
    hits = counts / (1 + np.exp(np.clip(impulse - background, -60, 60)))
    tails = density.parts / density.freedom
    weights = (counts - hits) * (1 + tails) / (1 + tails * power / density.background_power)
    variance = max(weights @ power / max(total - hits.sum(), 1), LEAST_POWER)
    better = replace(density, background_power=variance)
    if density.impulse_rate > 0:
        # Half an imagined impulse keeps the detector ready for the first real one.
        impulses = hits.sum() + 0.5
        impulse_power = (hits @ power + 0.5 * _prior_power(variance)) / impulses
        better = replace(
            better,
            impulse_rate=min(impulses / total, 0.4),
            impulse_power=max(impulse_power, 30 * variance),
        )
    return counts @ np.minimum(background, impulse), better


def fit_predictor(noise: np.ndarray, median_power: float, parts: int) -> np.ndarray:
    """Burg's method. Each window is weighted by its inverse power, so that no burst dominates."""
    most = min(MAX_ORDER, len(noise) // 16)
    weights = 1 / np.convolve(abs(noise) ** 2 + median_power, np.ones(most + 1), "valid")
    forward = backward = noise
    predictor = best = noise[:0]
    saving, best_saving = 0.0, 5.0
    while len(predictor) < min(most, len(best) + 8):
        forward, backward = forward[1:], backward[:-1]
        f, b = forward[-len(weights) :], backward[-len(weights) :]
        power = weights @ (abs(f) ** 2 + abs(b) ** 2)
        reflection = weights @ (f * b.conj()) / (0.5005 * power + 1e-6)
        forward, backward = forward - reflection * backward, backward - reflection.conj() * forward
        predictor = np.append(predictor - reflection * predictor[::-1].conj(), reflection)
        saving -= parts * (len(weights) / 2 * log1p(-(abs(reflection) ** 2)) + 2)
        if saving > best_saving:
            best_saving, best = saving, predictor
    return best


@dataclass(frozen=True)
class NoiseModel:
    density: Density
    predictor: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Newest sample first."""
    lowest_level: float = 1
    level_varies: bool = False
    entry: np.ndarray = field(default_factory=lambda: np.zeros((2, 2)))
    """Item [a, b] is the cost of b (1 for an impulse) after a."""

    @property
    def has_runs(self) -> bool:
        return self.entry[0, 1] != self.entry[1, 1]

    @property
    def has_memory(self) -> bool:
        return len(self.predictor) > 0 or self.level_varies or self.has_runs

    def costs(
        self, innovation: np.ndarray, level: np.ndarray, after_impulse: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the costs of an innovation as background and as an impulse."""
        power = abs(innovation) ** 2 / level
        spread = self.density.parts / 2 * rough_log(level)
        return (
            spread + self.entry[after_impulse, 0] + self.density.background_cost(power),
            spread + self.entry[after_impulse, 1] + self.density.impulse_cost(power),
        )

    def remember(
        self, innovation: np.ndarray, level: np.ndarray, is_impulse: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the innovation with an impulse clipped, and the next level."""
        limit = 2 * self.density.background_power * level
        kept = innovation / np.sqrt(np.maximum(is_impulse * abs(innovation) ** 2 / limit, 1))
        if self.level_varies:
            level = 0.7 * level + 0.3 * (self.lowest_level + abs(kept) ** 2)
        return kept, level


class _Candidate:
    """One model, and how it explains the residuals."""

    def __init__(self, residuals: np.ndarray, median_power: float):
        self.residuals, self.median_power = residuals, median_power
        self.parts = 1 + np.iscomplexobj(residuals)
        self.model = NoiseModel(Density(self.parts))
        self.background = residuals.copy()
        self.is_impulse = np.zeros(len(residuals), int)
        self.feature_cost = 5 + 0.004 * len(residuals)

    def fit_colour(self) -> None:
        predictor = fit_predictor(self.background, self.median_power, self.parts)
        self.model = replace(self.model, predictor=predictor)

    def let_level_vary(self) -> None:
        old = self.model.density
        density = replace(old, background_power=old.background_power / self.median_power)
        self.model = replace(
            self.model, density=density, lowest_level=0.3 * self.median_power, level_varies=True
        )

    def fit(self, with_impulses: bool) -> tuple[float, NoiseModel, np.ndarray]:
        """Return the cost with the model's price, the model and each sample's cost."""
        innovations, levels = self._replay(finds_impulses=False)
        density = fit_density(abs(innovations) ** 2 / levels, self.parts, with_impulses)
        entry = np.array([entry_costs(density.impulse_rate)] * 2)
        self.model = model = replace(self.model, density=density, entry=entry)
        costs = np.minimum(*model.costs(*self._replay(finds_impulses=True), 0))

        features = (len(model.predictor) > 0) + model.level_varies
        price = 2 * self.parts * len(model.predictor) + features * self.feature_cost
        if with_impulses and (saving := self._fit_runs()):
            costs -= saving / len(costs)
            price += self.feature_cost
        # With so many erased samples the detector can fit the rest to wrong symbols.
        if self.is_impulse[1:].sum() > len(costs) // 3:
            price = FORBIDDEN
        return costs.sum() + price, self.model, costs

    def _replay(self, finds_impulses: bool) -> tuple[np.ndarray, np.ndarray]:
        model, innovations = self.model, self.residuals.copy()
        levels = np.full(len(innovations) + 1, model.lowest_level, float)
        for i, residual in enumerate(self.residuals):
            past = self.background[max(i - len(model.predictor), 0) : i][::-1]
            predicted = model.predictor[: len(past)] @ past
            innovations[i] = residual - predicted
            if finds_impulses:
                background, impulse = model.costs(innovations[i], levels[i], 0)
                self.is_impulse[i] = impulse < background
            kept, levels[i + 1] = model.remember(innovations[i], levels[i], self.is_impulse[i])
            self.background[i] = predicted + kept
        return innovations, levels[:-1]

    def _fit_runs(self) -> float:
        """Give an impulse its own rate after another if that pays; return what it saves."""
        impulses = self.is_impulse[1:].sum()
        repeats = self.is_impulse[1:] @ self.is_impulse[:-1]
        samples = np.array([len(self.is_impulse) - impulses, impulses])
        hits = np.array([impulses - repeats, repeats])
        entry = np.array([entry_costs(rate) for rate in (hits + 0.5) / (samples + 1)])
        saving = np.sum(np.stack([samples - hits, hits], 1) * (self.model.entry - entry))
        if saving <= self.feature_cost or entry[1, 1] >= entry[0, 1]:
            return 0
        self.model = replace(self.model, entry=entry)
        return saving


def fit_noise(residuals: np.ndarray, median_power: float) -> tuple[NoiseModel, np.ndarray]:
    """Return the likeliest model, and the cost of each residual under it."""
    # Snaps that ring: all of the noise enters the prediction and the level.
    ringing = _Candidate(residuals, median_power)
    ringing.fit_colour()
    ringing.let_level_vary()
    fits = [ringing.fit(with_impulses=False)]

    # Impulses that do not: on a white, a coloured and a varying background.
    candidate = _Candidate(residuals, median_power)
    fits.append(candidate.fit(with_impulses=True))
    candidate.fit_colour()
    if len(candidate.model.predictor):
        fits.append(candidate.fit(with_impulses=True))
        candidate.fit_colour()
        fits.append(candidate.fit(with_impulses=True))
    candidate.let_level_vary()
    fits.append(candidate.fit(with_impulses=True))
    if fits[-1][0] < fits[-2][0]:
        candidate.fit_colour()
        fits.append(candidate.fit(with_impulses=True))
    return min(fits, key=lambda fit: fit[0])[1:]


class NoiseLearner:
    """Keeps the latest residuals, and refits the model on a schedule or when surprised."""

    model: NoiseModel
    _surprise: float

    def __init__(self, residuals: np.ndarray):
        self._history, self._seen = residuals, len(residuals)
        self._refit(8192)

    def watch(self, cost: float) -> None:
        """Take the cost that one whole block added to the best path."""
        excess = (cost - self._block_cost) / self._block_deviation
        self._surprise = 0.75 * self._surprise + np.clip(excess, -4, 4)

    def learn(self, residuals: np.ndarray) -> bool:
        """Return whether the model changed."""
        self._history = np.append(self._history, residuals)[-8192:]
        self._seen += len(residuals)
        if abs(self._surprise) > 10:
            # A model that follows the level is still served by the older residuals.
            if not self.model.level_varies:
                self._history = self._history[-128:]
                self._seen = len(self._history)
        elif self._seen < self._next_fit:
            return False
        self._refit(4096 if self._seen > 65536 and not self.model.has_memory else 8192)
        return True

    def _refit(self, memory: int) -> None:
        self._history = history = self._history[-memory:]
        powers = abs(history[:: 1 + len(history) // 1024]) ** 2
        self.median_power = max(median_of(powers), LEAST_POWER)
        self.model, costs = fit_noise(history, self.median_power)
        self._block_cost = BLOCK * costs.mean()
        blocks = costs[: len(costs) // BLOCK * BLOCK].reshape(-1, BLOCK).sum(axis=1)
        variance = np.sum((blocks - self._block_cost) ** 2) / max(len(blocks) - 1, 1)
        self._block_deviation = max(np.sqrt(variance), 4)
        self._next_fit = self._seen + min(self._seen, 65536)
        self._surprise = 0.0
