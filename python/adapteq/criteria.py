"""The information-theoretic criteria behind the SMZEP and SMEE rules.

Equation numbers are those of Kim and Kwon (2023), doi:10.9728/dcs.2023.24.11.2857.
The last axis of ``errors`` is the window of N errors; other axes are kept.
Complex errors enter the kernel as |e|^2, as they do in the equalizers.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = [
    "error_density",
    "gaussian_kernel",
    "information_potential",
    "modified_error",
    "zero_error_probability",
]

Floats = NDArray[np.float64]


def gaussian_kernel(errors: ArrayLike, kernel_size: float) -> Floats:
    """Return G(e) = exp(-|e|^2 / 2 sigma^2) / (sigma sqrt(2 pi)), eq. 4."""
    if not 0 < kernel_size < math.inf:
        raise ValueError(f"kernel_size is {kernel_size}; it must be positive and finite")
    distance = np.abs(np.asarray(errors)).astype(np.float64) / kernel_size
    with np.errstate(over="ignore"):
        return np.exp(-0.5 * distance**2) / (kernel_size * math.sqrt(2 * math.pi))


def error_density(points: ArrayLike, errors: ArrayLike, kernel_size: float) -> Floats:
    """Return the Parzen estimate f(e) = mean_i G(e - e_i) at ``points``, eq. 3.

    The result has the shape ``errors.shape[:-1] + points.shape``.
    """
    window, points = _window(errors), np.asarray(points)
    density = np.empty((*window.shape[:-1], points.size))
    for index, point in enumerate(points.flat):
        density[..., index] = gaussian_kernel(point - window, kernel_size).mean(axis=-1)
    return density.reshape(window.shape[:-1] + points.shape)[()]


def zero_error_probability(errors: ArrayLike, kernel_size: float) -> Floats:
    """Return f(0) = mean_i G(e_i), eq. 7, which MZEP maximises.

    Two errors give eq. 9. The SMZEP and MZEP updates are the step size times
    the gradient of this with respect to the taps.
    """
    return error_density(0.0, errors, kernel_size)


def information_potential(errors: ArrayLike, kernel_size: float) -> Floats:
    """Return V = mean_ij G(e_i - e_j), which MEE maximises.

    -ln V estimates Renyi's quadratic entropy of the error. Two errors give
    eq. 8, whose constant term is G(0). The SMEE and MEE updates, eq. 14, are
    twice the step size times the gradient of this with respect to the taps.
    """
    window = _window(errors)
    size = window.shape[-1]
    rows = (zero_error_probability(window - window[..., [i]], kernel_size) for i in range(size))
    return sum(rows, np.zeros(window.shape[:-1])) / size


def modified_error(errors: ArrayLike, kernel_size: float) -> NDArray[Any]:
    """Return e G(e), which stands where LMS has e in eqs. 15 and 16.

    Pass the errors for SMZEP and their successive differences for SMEE.
    """
    return np.asarray(errors) * gaussian_kernel(errors, kernel_size)


def _window(errors: ArrayLike) -> NDArray[Any]:
    window = np.atleast_1d(errors)
    if window.shape[-1] == 0:
        raise ValueError("errors is empty; it must hold at least one error")
    return window
