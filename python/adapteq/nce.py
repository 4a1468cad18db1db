"""The extended cross-entropy (nCE) of S.-H. Oh, and its divergence.

For a target t and a sigmoid output y, both in [0, 1], the error of order n is

    E_n(t, y) = (2t - 1)^(n+1) F(t, y),    dF/dy = -(t - y)^n / (y (1 - y)).

The paper's eq. 8 prints 2t + 1; its eqs. 7, 9 and 10 follow only from 2t - 1.
Every function broadcasts its arguments, computes in float64 and returns nats.
"""

from __future__ import annotations

import numbers

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

__all__ = [
    "MAX_ORDER",
    "cross_entropy",
    "divergence",
    "entropy",
    "error",
    "gradient",
    "output_delta",
    "relative_entropy",
]

Floats = NDArray[np.float64]

MAX_ORDER = 16
_SERIES_RADIUS = 0.8


def entropy(p: ArrayLike) -> Floats:
    """Return H(p) = -p ln p - (1 - p) ln(1 - p), eq. 5."""
    return cross_entropy(p, p)


def cross_entropy(p: ArrayLike, q: ArrayLike) -> Floats:
    """Return H(p, q) = -p ln q - (1 - p) ln(1 - q), eq. 6."""
    p, q = _probabilities(p=p, q=q)
    return 0.0 - scipy.special.xlogy(p, q) - scipy.special.xlog1py(1 - p, -q)


def relative_entropy(p: ArrayLike, q: ArrayLike) -> Floats:
    """Return D(p || q) = H(p, q) - H(p), eq. 4.

    The two terms of ``scipy.special.rel_entr`` cancel near q = p, so this is
    computed as the divergence of order 1, which keeps its digits there.
    """
    return divergence(p, q, order=1)


def error(t: ArrayLike, y: ArrayLike, order: int = 1) -> Floats:
    """Return E_n(t, y): eq. 7, 9 or 10 for order 1, 2 or 4.

    Order 1 is the cross-entropy when t is 0 or 1. The constant of integration
    is the paper's, so E_n(0, 0) = 0 but E_n(1, 1) = 1 + 1/2 + ... + 1/(n - 1).
    """
    n = _order(order)
    t, y = _probabilities(t=t, y=y)
    harmonic = sum(1 / j for j in range(1, n + 1))
    at_target = harmonic * t**n - scipy.special.xlogy(t**n, t)
    at_target += (-1) ** n * _pole_integral(1 - t, np.ones_like(t), -t, n)
    return _times_target_factor(at_target + _rise(t, y, n), t, n)


def gradient(t: ArrayLike, y: ArrayLike, order: int = 1) -> Floats:
    """Return dE_n/dy, with its limit where y is 0 or 1."""
    n = _order(order)
    t, y = _probabilities(t=t, y=y)
    # Dividing before raising to the power keeps a tiny y from underflowing.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        slope = np.where(t == y, (t == 0) * 1.0 - (t == 1), (y - t) / (y * (1 - y)))
        slope = np.where(
            np.isinf(slope), slope * np.sign(t - y) ** (n - 1), slope * (t - y) ** (n - 1)
        )
    return _times_target_factor(slope, t, n)


def output_delta(t: ArrayLike, y: ArrayLike, order: int = 1) -> Floats:
    """Return -dE_n/da for y = sigmoid(a): what back-propagation starts from.

    For t in {0, 1} this is sign(t - y) |t - y|^n.
    """
    n = _order(order)
    t, y = _probabilities(t=t, y=y)
    return _times_target_factor((t - y) ** n, t, n)


def divergence(p: ArrayLike, q: ArrayLike, order: int = 1, *, literal: bool = False) -> Floats:
    """Return |F(p, q) - F(p, p)|, the relative entropy extended to order n.

    It is zero only at q = p. The paper omits its own formula, so this form is
    ours. ``literal=True`` gives the direct analogue of eq. 4 instead,
    E_n(p, q) - E_n(p, p), which is negative in places for even orders and zero
    for every q at p = 1/2.
    """
    n = _order(order)
    p, q = _probabilities(p=p, q=q)
    rise = _rise(p, q, n)
    return _times_target_factor(rise, p, n) if literal else np.abs(rise)


def _rise(t: Floats, y: Floats, n: int) -> Floats:
    """Return F(t, y) - F(t, t) as two integrals of one sign, one for each pole."""
    from_zero = _pole_integral(t, y, t - y, n)
    from_one = _pole_integral(1 - t, 1 - y, y - t, n)
    return from_zero - (-1) ** n * from_one


def _pole_integral(start: Floats, end: Floats, gap: Floats, n: int) -> Floats:
    """Integrate (start - s)^n / s from ``end`` to ``start``; ``gap`` is start - end.

    The closed form is a logarithm less the first n terms of its own series.
    Where that difference would cancel, the rest of the series is summed.
    """
    near = np.abs(gap) < _SERIES_RADIUS * start
    ratio = np.where(near, gap, 0.0) / np.where(near, start, 1.0)
    series = gap**n * ratio / (n + 1) * scipy.special.hyp2f1(1, n + 1, n + 2, ratio)
    logarithm = scipy.special.xlogy(start**n, start) - scipy.special.xlogy(start**n, end)
    closed = logarithm - sum(start ** (n - j) * gap**j / j for j in range(1, n + 1))
    return np.where(near, series, np.where((end == 0) & (start > 0), np.inf, closed))


def _times_target_factor(value: Floats, t: Floats, n: int) -> Floats:
    """Multiply by (2t - 1)^(n+1), taking 0 times infinity as 0."""
    return (2 * t - 1) ** (n + 1) * np.where(t == 0.5, 0.0, value)


def _order(order: int) -> int:
    if not isinstance(order, numbers.Integral) or not 1 <= order <= MAX_ORDER:
        raise ValueError(f"order is {order!r}; it must be an integer from 1 to {MAX_ORDER}")
    return int(order)


def _probabilities(**named: ArrayLike) -> list[Floats]:
    arrays = [np.asarray(values, dtype=np.float64) for values in named.values()]
    for name, array in zip(named, arrays, strict=True):
        outside = ~((array >= 0) & (array <= 1))
        if outside.any():
            raise ValueError(f"{name} holds {array[outside][0]}; it must be from 0 to 1")
    return list(np.broadcast_arrays(*arrays))
