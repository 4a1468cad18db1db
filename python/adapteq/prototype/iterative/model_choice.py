"""Picks the likeliest of a few models from this window's evidence and that of earlier ones."""

import numpy as np
from numpy.typing import ArrayLike


class ModelChoice:
    def __init__(self, prior_costs: ArrayLike):
        self._prior = np.array(prior_costs, float)
        self._past, self._now = np.zeros_like(self._prior), np.zeros_like(self._prior)
        self.best = int(self._prior.argmin())

    def judge(self, costs: np.ndarray) -> None:
        self._now = costs
        self.best = int((self._prior + self._past + costs).argmin())

    def advance(self) -> None:
        self._past = 0.9 * self._past + np.minimum((self._now - self._now.min()) / 2, 30)
        self._now = np.zeros_like(self._now)
