"""How the sequence detector learns the noise. Powers are relative to the signal's.

A noise sample is a prediction from earlier ones plus an innovation. The innovation's power over a
running level has a Student-t background and Gaussian impulses, which may come in runs. Costs are
negative log-likelihoods in nats.
"""

from dataclasses import dataclass, field, replace
from math import inf, log1p

import numpy as np

from ..dsp.robust_scale import quantile
from .noise_density import (
    FORBIDDEN,
    LEAST_POWER,
    Density,
    entry_costs,
    fit_density,
    rough_log,
)

BLOCK = 32
MAX_ORDER = 32


def fit_predictor(noise: np.ndarray, floor: float, parts: int, most_energy: float) -> np.ndarray:
    """Burg's method. Windows count by their power up to `floor`, and louder ones no more."""
    most = min(MAX_ORDER, len(noise) // 16)
    weights = 1 / np.convolve(abs(noise) ** 2 + floor, np.ones(most + 1), "valid")
    # When a few windows decide the fit, a coefficient must show more to be believed.
    say = 1.000001 - floor * (most + 1) * weights
    evidence = say.sum() ** 2 / (say @ say)
    forward = backward = noise
    predictor = best = noise[:0]
    saving, best_saving, likeliest = 0.0, 5.0, 0
    while len(predictor) < min(most, likeliest + 8):
        forward, backward = forward[1:], backward[:-1]
        f, b = forward[-len(weights) :], backward[-len(weights) :]
        power = weights @ (abs(f) ** 2 + abs(b) ** 2 + LEAST_POWER)
        reflection = weights @ (f * b.conj()) / (0.5005 * power)
        forward, backward = forward - reflection * backward, backward - reflection.conj() * forward
        predictor = np.append(predictor - reflection * predictor[::-1].conj(), reflection)
        saving -= parts * (evidence / 2 * log1p(-(abs(reflection) ** 2)) + 2)
        if saving > best_saving:
            best_saving, likeliest = saving, len(predictor)
            if np.sum(abs(predictor) ** 2) <= most_energy:
                best = predictor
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


@dataclass(frozen=True)
class _Fit:
    model: NoiseModel
    costs: np.ndarray
    total: float
    """With the price of the model's features."""
    doubt: float
    """By how much it must beat the model without impulses."""


class _Candidate:
    """One model, and how it explains the residuals."""

    def __init__(self, residuals: np.ndarray, median_power: float):
        self.residuals, self.median_power = residuals, median_power
        self.parts = 1 + np.iscomplexobj(residuals)
        self.model = NoiseModel(Density(self.parts))
        self.background = residuals.copy()
        self.is_impulse = np.zeros(len(residuals), int)
        self.feature_cost = 5 + 0.004 * len(residuals)

    def fit_colour(self, emphasis: float = 1, most_energy: float = inf) -> None:
        floor = emphasis * self.median_power
        predictor = fit_predictor(self.background, floor, self.parts, most_energy)
        self.model = replace(self.model, predictor=predictor)

    def let_level_vary(self) -> None:
        old = self.model.density
        density = replace(old, background_power=old.background_power / self.median_power)
        self.model = replace(
            self.model, density=density, lowest_level=0.3 * self.median_power, level_varies=True
        )

    def fit(self, ringing_costs: np.ndarray | None = None) -> _Fit:
        """The model has impulses if it is given the costs under the one without them."""
        innovations, levels = self._replay(finds_impulses=False)
        powers = np.maximum(abs(innovations) ** 2, LEAST_POWER) / levels
        density = fit_density(powers, self.parts, with_impulses=ringing_costs is not None)
        entry = np.array([entry_costs(density.impulse_rate)] * 2)
        self.model = model = replace(self.model, density=density, entry=entry)
        costs = np.minimum(*model.costs(*self._replay(finds_impulses=True), 0))

        features = (len(model.predictor) > 0) + model.level_varies
        price = 2 * self.parts * len(model.predictor) + features * self.feature_cost
        doubt = 0.0
        if ringing_costs is not None:
            doubt = self._doubt(ringing_costs - costs)
            if saving := self._fit_runs():
                costs -= saving / len(costs)
                price += self.feature_cost
        return _Fit(self.model, costs, costs.sum() + price, doubt)

    def _doubt(self, advantage: np.ndarray) -> float:
        """Wrong symbols can fit the weak samples among erased ones, which likelihood overlooks."""
        is_repeat = (self.is_impulse[1:] & self.is_impulse[:-1]).astype(bool)
        impulses, repeats = self.is_impulse[1:].sum(), is_repeat.sum()
        has_long_runs = repeats - impulses**2 / len(advantage) > 0.3 * (impulses + 3)
        # Erasing long runs is right only if they are white and of one strength.
        within_runs = advantage[1:][is_repeat] + self.model.entry[0, 1] - 0.1
        if impulses > len(advantage) // 3 or (has_long_runs and within_runs.sum() < 0):
            return FORBIDDEN
        may_ring = len(self.model.predictor) > 0 or self.model.level_varies
        return (15 if has_long_runs else 6 * may_ring) * (impulses - repeats)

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
        if saving <= self.feature_cost or repeats <= impulses**2 / len(self.is_impulse):
            return 0
        self.model = replace(self.model, entry=entry)
        return saving


def fit_noise(residuals: np.ndarray, median_power: float) -> tuple[NoiseModel, np.ndarray]:
    """Return the likeliest model, and the cost of each residual under it."""
    # Snaps that ring: all of the noise enters the prediction and the level.
    ringing = _Candidate(residuals, median_power)
    ringing.fit_colour()
    ringing.let_level_vary()
    ringing_total = ringing.fit().total
    # Large coefficients turn one wrong decision into many.
    ringing.fit_colour(most_energy=3)
    safe = ringing.fit()
    # Errors happen in the loud stretches, whose colour may not be the background's.
    ringing.fit_colour(emphasis=2000, most_energy=3)
    loud = ringing.fit()
    if np.sum(safe.costs - loud.costs - 0.05, where=abs(residuals) ** 2 > 30 * median_power) > 0:
        safe = loud

    # Impulses that do not: on a white, a coloured and a varying background.
    candidate = _Candidate(residuals, median_power)
    fits = [candidate.fit(safe.costs)]
    candidate.fit_colour()
    if len(candidate.model.predictor):
        fits.append(candidate.fit(safe.costs))
        candidate.fit_colour()
        fits.append(candidate.fit(safe.costs))
    candidate.let_level_vary()
    fits.append(candidate.fit(safe.costs))
    if fits[-1].total < fits[-2].total:
        candidate.fit_colour()
        fits.append(candidate.fit(safe.costs))
    better = [fit for fit in fits if fit.total + fit.doubt < ringing_total]
    best = min(better, key=lambda fit: fit.total, default=safe)
    return best.model, best.costs


class NoiseLearner:
    """Keeps the latest residuals, and refits the model on a schedule or when surprised."""

    model: NoiseModel
    _surprise: float

    def __init__(self, number: type):
        """Until the first fit, the noise is taken to be white and 13 dB down."""
        self.model = NoiseModel(fit_density(np.array([0.05]), 1 + (number is complex), False))
        self.median_power = 1.0

    def restart(self, residuals: np.ndarray) -> None:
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
        self.median_power = max(quantile(powers, 0.5), LEAST_POWER)
        self.model, costs = fit_noise(history, self.median_power)
        self._block_cost = BLOCK * costs.mean()
        blocks = costs[: len(costs) // BLOCK * BLOCK].reshape(-1, BLOCK).sum(axis=1)
        variance = np.sum((blocks - self._block_cost) ** 2) / max(len(blocks) - 1, 1)
        self._block_deviation = max(np.sqrt(variance), 4)
        self._next_fit = self._seen + min(self._seen, 65536)
        self._surprise = 0.0
