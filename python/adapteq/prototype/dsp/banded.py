"""Least squares in which each equation touches a few neighbouring unknowns."""

import numpy as np


class BandedSystem:
    """Equation t is `rows[t] @ unknowns[t : t + width] = values[t]`, once for each last index.

    `rows` has the shape (times, width, equations). Each unknown has a prior of mean 0.
    """

    def __init__(self, rows: np.ndarray, weights: np.ndarray, values: np.ndarray):
        times, self.width = rows.shape[:2]
        self.size = times + self.width - 1
        # The band is small enough to be kept inside a full matrix.
        self._matrix = np.zeros((self.size, self.size), rows.dtype)
        self.right = np.zeros(self.size, rows.dtype)
        for t, row in enumerate(rows):
            near, weighted = slice(t, t + self.width), row.conj() * weights[t]
            self._matrix[near, near] += weighted @ row.T
            self.right[near] += weighted @ values[t]
        self.energies = np.maximum(self._matrix.diagonal().real, 1e-9)

    def factor(self, prior_precisions: np.ndarray) -> None:
        """Find L and D of the precision matrix L D L^H. `right` becomes L^-1 right."""
        self.precisions, self.pivots, self.lower = prior_precisions, np.zeros(self.size), []
        for p in range(self.size):
            later = slice(p + 1, p + self.width)
            self.pivots[p] = self._matrix[p, p].real + prior_precisions[p]
            column = self._matrix[later, p] / self.pivots[p]
            self._matrix[later, later] -= np.outer(column, column.conj()) * self.pivots[p]
            self.right[later] -= column * self.right[p]
            self.lower.append(column)

    def mean_given(self, p: int, later: np.ndarray) -> complex:
        """Return the mean of unknown p, given those after it."""
        column = self.lower[p]
        return self.right[p] / self.pivots[p] - np.vdot(column, later[: len(column)])

    def solve(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the solution, and a matrix with the band of its covariance (Takahashi)."""
        means, covariance = np.zeros_like(self.right), np.zeros_like(self._matrix)
        for p in reversed(range(self.size)):
            later, column = slice(p + 1, p + self.width), self.lower[p]
            means[p] = self.mean_given(p, means[later])
            covariance[later, p] = -covariance[later, later] @ column
            covariance[p, later] = covariance[later, p].conj()
            covariance[p, p] = 1 / self.pivots[p] - np.vdot(column, covariance[later, p]).real
        return means, covariance
