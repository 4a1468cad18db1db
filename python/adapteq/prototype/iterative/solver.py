"""Solves samples = response * symbols + noise, with a Gaussian prior on each symbol.

The kernel saves time by rounding weights that are nearly equal, and by estimating the leverage of
ordinary samples. Here both are exact.
"""

from collections.abc import Sequence

import numpy as np

from ..dsp.banded import BandedSystem
from .scene import Scene
from .sensor import Sensor
from .symbols import UNKNOWN, Gaussians
from .window import CELL, output_of


def weights_of(sensor: Sensor) -> np.ndarray:
    variances = sensor.noise.variances[: sensor.shared.times]
    return sensor.present / (variances + sensor.by_time(sensor.errors))


def factor(
    sensors: Sequence[Sensor], shared: Scene, priors: Gaussians, times: slice
) -> BandedSystem:
    """The unknowns are the steps from the priors' means, from the first place that is heard."""
    system = BandedSystem(
        np.concatenate([own.rows.repeat(CELL, axis=0)[times] for own in sensors], axis=2),
        np.hstack([weights_of(own)[times] for own in sensors]),
        np.hstack([(own.samples - own.predict(priors)[0])[times] for own in sensors]),
    )
    variances = priors.variance[times.start + shared.span.start :][: system.size]
    system.factor(1 / np.maximum(variances, 3e-3 / (system.energies + 1)))
    return system


def solve(sensors: Sequence[Sensor], shared: Scene, first: int) -> None:
    """Renew the symbols' estimates, and each sample's prediction from all others."""
    symbols, width = shared.symbols, len(shared.span)
    system = factor(sensors, shared, symbols.priors, slice(first, shared.times))
    steps, covariance = system.solve()
    places = first + shared.span.start + np.arange(system.size)

    # Each symbol's own prior is divided out. Those at a cut have lost some of their samples.
    learnt = np.maximum(1 - covariance.diagonal().real * system.precisions, 1e-6)
    variances = np.maximum(covariance.diagonal().real / learnt, 1 / system.energies)
    estimates = (symbols.priors.mean[places] + steps / learnt) * (variances < UNKNOWN)
    cut = width - 1 if first > 0 else 0
    symbols.estimates.mean[places[cut:]] = estimates[cut:]
    symbols.estimates.variance[places[cut:]] = np.minimum(variances[cut:], UNKNOWN)

    means = symbols.priors.mean.copy()
    means[places] += steps
    for own in sensors:
        spreads, where = np.zeros(own.samples.shape), own.present.copy()
        where[: first + cut] = False
        for t in range(first + cut, shared.times):
            row, near = own.rows[t // CELL], slice(t - first, t - first + width)
            spreads[t] = np.sum(row * (covariance[near, near] @ row.conj()), axis=0).real
        left = np.maximum(1 - weights_of(own) * spreads, 1e-3)
        errors = own.samples - output_of(own.rows, means, shared.span, shared.times)
        own.note_errors(where, abs(errors / left) ** 2, spreads / left)
