"""The directions in which a response varies: the leading eigenvectors of its covariance."""

from dataclasses import dataclass

import numpy as np

MOST_DIRECTIONS = 16


@dataclass
class Scatter:
    """Each column is a sighting, scaled so that its noise has a variance of 1 in every tap."""

    columns: list[np.ndarray]
    sightings: float = 0
    precision: float = 0

    def joined(self, later: "Scatter", memory: float) -> "Scatter":
        return Scatter(
            [np.sqrt(memory) * column for column in self.columns] + later.columns,
            memory * self.sightings + later.sightings,
            memory * self.precision + later.precision,
        )

    def condensed(self, taps: int, spares: int) -> "Scatter":
        """Keep orthogonal columns: those above the noise (Marchenko and Pastur), and spares."""
        if not self.columns:
            return self
        sizes, axes = np.linalg.svd(self.columns, full_matrices=False)[1:]
        edge = 1.1 * (np.sqrt(self.sightings) + np.sqrt(taps)) ** 2
        count = min(np.sum(sizes**2 >= edge) + spares, MOST_DIRECTIONS)
        return Scatter(list((sizes[:, None] * axes)[:count]), self.sightings, self.precision)
