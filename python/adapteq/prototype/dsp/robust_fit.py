"""Taps and a carrier offset from a few rows among impulses, by maximum correntropy."""

from dataclasses import dataclass

import numpy as np

from .robust_scale import correntropy_weight, quantile

MAX_FREQUENCY = 0.1
FREQUENCY_NATS, CONSTANT_NATS = 3, 6


def inverse_of(gram: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """An unknown with an infinite ridge stays 0."""
    free = np.ix_(ridge < np.inf, ridge < np.inf)
    inverse = np.zeros_like(gram)
    inverse[free] = np.linalg.inv((gram + np.diag(ridge + 1e-6 * gram.diagonal() + 1e-30))[free])
    return inverse


@dataclass
class RobustFit:
    """row @ taps = target * exp(j frequency time), where each tap's prior follows its size."""

    rows: np.ndarray
    targets: np.ndarray
    times: np.ndarray
    novelty: np.ndarray  # below 1 for a row that repeats others
    trust: np.ndarray  # below 1 for a row that holds an impulse
    steady: int  # the columns from here on turn with the target
    constant: int  # the column for DC
    needs_constant: bool = False
    frequency: float = 0
    error: float = 0  # the mean error power to expect on other rows

    def explains(self, least_nats: float) -> bool:
        nats = self.information * self._parts / 2 * np.log(self._guessing_error / self.error)
        return bool(nats > least_nats)

    def solve(self, finds_frequency: bool) -> bool:
        self._parts = 1 + np.iscomplexobj(self.targets)
        self._hidden_power = 1.15 if self._parts == 2 else 1.35  # by the kernel
        if np.sum(self.trust == 1) < 2 * self.rows.shape[1]:  # a long line is hardly ever clean
            self.trust = np.ceil(self.trust)
        self._set_weights(self.trust)
        if not self._guessing_error > 0:
            return False
        index, last = 0, 12
        while index <= last:
            self._prepare(index == 0)
            if finds_frequency and index < 2:
                change = self._search_frequency(index == 0)
                self.frequency += change
                self.targets = self.targets * np.exp(1j * change * self.times)
                self.rows[:, self.steady :] *= np.exp(1j * change * self.times)[:, None]
                self._prepare(index == 0)
            self.taps = self._inverse @ self._project(self.targets)
            former_error = self.error
            self._weigh_errors(index >= 1)
            if 2 <= index < last and (self.error > 0.9 * former_error or index + 1 == last):
                last, i = index + 1, self.constant
                doubt = 2 * CONSTANT_NATS * self.error * self._inverse[i, i].real
                if not (self.needs_constant or self._parts * abs(self.taps[i]) ** 2 > doubt):
                    self.ridge[i] = np.inf
            index += 1
        return bool(np.isfinite(self.error))

    def _project(self, values: np.ndarray) -> np.ndarray:
        return self.rows.conj().T @ (self.weights * values)

    def _prepare(self, is_first: bool) -> None:
        self.gram = self.rows.conj().T * self.weights @ self.rows
        diagonal = self.gram.diagonal().real
        if is_first:
            self.ridge = 0.1 * diagonal / self.information
        else:
            taps, powers = np.arange(len(diagonal)) != self.constant, abs(self.taps) ** 2
            prior = powers + 0.05 * np.mean(taps * powers * diagonal) / diagonal
            self.ridge = np.where(taps & (prior > 0), self.error / prior, self.ridge)
        self._inverse: np.ndarray = inverse_of(self.gram, self.ridge)

    def _search_frequency(self, widely: bool) -> float:
        energy, steady = self.weights @ abs(self.targets) ** 2, slice(self.steady)
        spare = max(self.information - self.steady, self.information / 4)
        inverse = inverse_of(self.gram[steady, steady], self.ridge[steady])

        def nats(change: float) -> float:
            sums = self._project(self.targets * np.exp(1j * change * self.times))[steady]
            left = max(1 - (sums.conj() @ inverse @ sums).real / energy, 1e-5)
            distance = abs(self.frequency + change) / MAX_FREQUENCY
            return -spare * np.log(left) - distance * FREQUENCY_NATS if distance <= 1 else -np.inf

        spacing = 1.5 / (np.ptp(self.times) + 1)
        reach = int(widely * MAX_FREQUENCY / spacing)
        best = max(spacing * np.arange(-reach, reach + 1), key=nats)
        for step in spacing / np.array([2, 4, 8] if widely else [16, 32, 64]):
            best = max(best, best + step, best - step, key=nats)
        return best if nats(best) > nats(-self.frequency) + FREQUENCY_NATS else -self.frequency

    def _weigh_errors(self, with_novelty: bool) -> None:
        self.errors = self.targets - self.rows @ self.taps
        powers, diagonal = abs(self.errors) ** 2, self.gram.diagonal().real
        # A fit flatters its own rows, and does worse than the best taps on others.
        used = min(np.sum(diagonal / (diagonal + self.ridge + 1e-30)) / self.information, 0.8)
        self.optimism, least = (1 + used) / (1 - used), 1e-7 * self._guessing_error
        matter = (self.novelty == 1) & (self.trust == 1)
        median = quantile(powers[matter] if matter.sum() >= 16 else powers, 0.5)
        weights = correntropy_weight(powers, 2.5 * (median * self.optimism**0.5 + least) ** 0.5)
        self._set_weights(weights * self.trust * (self.novelty if with_novelty else 1))
        mean = self.weights @ powers / self.information
        self.error = self._hidden_power * self.optimism * mean + least

    def _set_weights(self, weights: np.ndarray) -> None:
        self.weights, self.information = weights, weights.sum()
        power = weights @ abs(self.targets) ** 2 / self.information
        variance = power - abs(weights @ self.targets / self.information) ** 2
        self._guessing_error = self._hidden_power * max(variance, 1e-3 * power)
