"""Gives each sample its own noise variance: the noise moves between levels as a Markov chain."""

import numpy as np

from .window import HOP, WINDOW, slid

#: The doubt of a missing sample, and its variance.
MISSING = 1e20
STEPS = np.array([1, 4, 16, 64, 256, 1500, 1e4, 1e5])
_PRIOR_MOVES = 0.1 + 0.3 * np.eye(8)
_PRIOR_MOVES[:, 0], _PRIOR_MOVES[0] = 1, [30] + [0.04] * 7


class NoiseModel:
    """`surprises` are the squared errors of predictions whose variances are `doubts`."""

    def __init__(self, sps: int, half_parts: float):
        self._half_parts, self.background = half_parts, 1.0
        self.surprises = np.zeros((WINDOW, sps))
        self.doubts, self.variances = np.full((2, WINDOW, sps), MISSING)
        self._past_moves, self._moves = np.zeros((2, 8, 8))

    def fit_background(self, powers: np.ndarray, doubts: np.ndarray, least: float) -> None:
        """The background is the scale of the errors under a kernel, which ignores impulses."""
        cutoff, shrinkage = (16, 0.762) if self._half_parts == 1 else (32, 0.770)
        shares = (self.background / (self.background + doubts)) ** 2
        x = np.minimum(powers / (self.background + doubts), cutoff)
        weights = shares * (1 - x / cutoff) ** 4
        is_far_too_low = weights.sum() < 0.15 * shares.sum() and shares.sum() > 8
        ratio = 10 if is_far_too_low else (weights @ x + 1) / (weights.sum() * shrinkage + 1)
        self.background = max(self.background * ratio, least)

    @property
    def is_bursty(self) -> bool:
        """Whether a hit mostly follows another."""
        counts = (self._past_moves + self._moves + _PRIOR_MOVES)[1:]
        return counts[:, 0].sum() < 0.3 * counts.sum()

    def likelihoods(self, powers: np.ndarray | float, doubts: np.ndarray | float) -> np.ndarray:
        """Return each level's density, over the background's at no error."""
        totals = self.background * STEPS + doubts
        misfits = np.minimum(powers, self.background * STEPS[-1] + doubts) / totals
        return ((self.background + doubts) / totals * np.exp(-misfits)) ** self._half_parts

    def weigh(self, times: int, first_counted: int) -> None:
        """The forward-backward algorithm, which also counts the hop's transitions."""
        counts = self._past_moves + self._moves + _PRIOR_MOVES
        moves, self.backwards = (c / c.sum(axis=1, keepdims=True) for c in (counts, counts.T))
        surprises, doubts = (x[:times].reshape(-1, 1) for x in (self.surprises, self.doubts))
        likelihoods = self.likelihoods(surprises, doubts)
        forward, backward = np.ones((2, *likelihoods.shape))
        belief = moves[0]
        for n, likelihood in enumerate(likelihoods):
            forward[n] = belief * likelihood / (belief @ likelihood)
            belief = forward[n] @ moves
        for n in range(len(likelihoods) - 1, 0, -1):
            later = backward[n] * likelihoods[n]
            backward[n - 1] = moves @ later / later.sum()

        sps = self.doubts.shape[1]
        counted = slice(first_counted * sps, (first_counted + HOP) * sps)
        now, later = forward[:-1][counted], (backward * likelihoods)[1:][counted]
        self._moves = moves * (now.T @ (later / np.sum(now @ moves * later, axis=1)[:, None]))

        # So that 1 / (variance + doubt) is the mean of 1 / (level + doubt).
        levels = self.background * STEPS
        shares = forward * backward / (levels + doubts)
        variances = (shares @ levels / shares.sum(axis=1))[:, None]
        variances = np.where(surprises - doubts > levels[-1], surprises, variances)
        self.variances[:times] = np.where(doubts < MISSING, variances, MISSING).reshape(times, -1)

    def advance(self, times: int) -> None:
        self.surprises, self.variances = slid(self.surprises, times), slid(self.variances, times)
        self.doubts = slid(self.doubts, times, MISSING)
        self._past_moves, self._moves = 0.97 * self._past_moves + self._moves, np.zeros((8, 8))
