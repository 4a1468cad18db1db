"""How good an equalizer is: errors measured on symbols, and the best that taps can do.

Taps are in ``fir_filter`` order: output k is ``sum(taps[i] * x[k * sps - i])`` and estimates
symbol ``k - delay``. No mean squared error (MSE) here is divided by the symbol power.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray


def decibels(power: ArrayLike) -> NDArray:
    """Return ``10 log10(power)``; zero gives minus infinity."""
    with np.errstate(divide="ignore"):
        return 10 * np.log10(power)


def mse_db(estimates: ArrayLike, symbols: ArrayLike) -> float:
    """Return the MSE between aligned estimates and symbols, in dB."""
    estimates, symbols = _paired(estimates, symbols)
    return float(decibels(np.mean(np.abs(estimates - symbols).astype(np.float64) ** 2)))


def nearest_indices(estimates: ArrayLike, constellation: ArrayLike) -> NDArray[np.intp]:
    """Return the index of the constellation point nearest to each estimate."""
    estimates = np.asarray(estimates)
    indices = np.zeros(estimates.shape, np.intp)
    best = np.full(estimates.shape, np.inf)
    # One pass for each point keeps memory independent of the constellation's size.
    for index, point in enumerate(np.asarray(constellation)):
        distance = np.abs(estimates - point)
        indices[distance < best] = index
        np.fmin(best, distance, out=best)
    return indices


def decide(estimates: ArrayLike, constellation: ArrayLike) -> NDArray:
    """Return the constellation point nearest to each estimate."""
    return np.asarray(constellation)[nearest_indices(estimates, constellation)]


def symbol_errors(
    estimates: ArrayLike, symbols: ArrayLike, constellation: ArrayLike
) -> NDArray[np.bool_]:
    """Return which estimates are decided wrongly. A non-finite estimate is an error."""
    estimates, symbols = _paired(estimates, symbols)
    wrong = nearest_indices(estimates, constellation) != nearest_indices(symbols, constellation)
    return wrong | ~np.isfinite(estimates)


def symbol_error_rate(estimates: ArrayLike, symbols: ArrayLike, constellation: ArrayLike) -> float:
    """Return the share of aligned estimates that are decided wrongly."""
    return float(np.mean(symbol_errors(estimates, symbols, constellation)))


def bits_of(indices: ArrayLike, num_points: int) -> NDArray:
    """Return the bits of points' indices in one row, most significant first."""
    places = np.arange((num_points - 1).bit_length())[::-1]
    return (np.asarray(indices)[..., None] >> places & 1).ravel()


def exact_soft_bits(symbols: ArrayLike, constellation: ArrayLike, variance: float) -> NDArray:
    """Return ln P(1) / P(0) of each bit, for symbols in Gaussian noise of this variance."""
    symbols, points = np.asarray(symbols), np.asarray(constellation)
    logs = -(abs(symbols[:, None] - points) ** 2) / (variance * (2 - np.iscomplexobj(symbols)))
    labels = bits_of(range(len(points)), len(points)).reshape(len(points), -1)
    ones, zeros = ([np.logaddexp.reduce(logs[:, b == v], 1) for b in labels.T] for v in (1, 0))
    return np.subtract(ones, zeros).T.ravel()


def information(soft_bits: ArrayLike, bits: ArrayLike) -> float:
    """Return the code rate that a decoder can reach if it trusts these soft bits."""
    soft_bits, bits = _paired(soft_bits, bits)
    return float(1 - np.mean(np.logaddexp(0, soft_bits * (1 - 2.0 * bits))) / np.log(2))


def wrong_over_claimed(
    soft_bits: ArrayLike, bits: ArrayLike, edges: ArrayLike = (1e-3, 1e-2, 0.1, 0.3)
) -> NDArray:
    """Return the errors over those claimed, for each range of claimed probability; 1 is ideal.

    A range that claims fewer than 30 errors gives NaN.
    """
    soft_bits, bits = _paired(soft_bits, bits)
    claims, wrong = np.exp(-np.logaddexp(0, abs(soft_bits.astype(float)))), (soft_bits > 0) != bits
    claimed, counted = (np.histogram(claims, edges, weights=1.0 * x)[0] for x in (claims, wrong))
    return counted / np.where(claimed >= 30, claimed, np.nan)


def wiener_taps(
    channel: ArrayLike,
    num_taps: int = 11,
    delay: int = 6,
    *,
    background_variance: float = 0.001,
    symbol_power: float = 5.0,
) -> NDArray:
    """Return the taps of least MSE for a symbol-spaced channel in white noise.

    The defaults are those of the paper's link.
    """
    response, target = _response_and_target(channel, num_taps, delay)
    covariance = symbol_power * response.conj() @ response.T
    covariance = covariance + background_variance * np.eye(num_taps)
    return np.linalg.solve(covariance, symbol_power * response.conj() @ target)


def wiener_bound_db(
    channel: ArrayLike,
    num_taps: int = 11,
    delay: int = 6,
    *,
    background_variance: float = 0.001,
    symbol_power: float = 5.0,
) -> float:
    """Return the impulse-free MSE of `wiener_taps` in dB, which no linear equalizer beats."""
    powers = {"background_variance": background_variance, "symbol_power": symbol_power}
    taps = wiener_taps(channel, num_taps, delay, **powers)
    return float(decibels(impulse_free_mse(taps, channel, delay, **powers)))


def impulse_free_mse(
    taps: ArrayLike,
    channel: ArrayLike,
    delay: int = 6,
    *,
    background_variance: float = 0.001,
    symbol_power: float = 5.0,
) -> NDArray:
    """Return the MSE (not in dB) that taps give on a symbol-spaced link without impulses.

    It is the residual intersymbol interference plus the filtered background, in closed form.
    The last axis of `taps` holds one tap vector, and the result has the shape of the others.
    For a link scaled by ``level``, pass ``taps * level``.
    """
    taps = np.asarray(taps)
    response, target = _response_and_target(channel, taps.shape[-1], delay)
    interference = np.sum(np.abs(taps @ response - target) ** 2, axis=-1)
    return symbol_power * interference + background_variance * np.sum(np.abs(taps) ** 2, axis=-1)


def least_squares_taps(
    samples: ArrayLike, symbols: ArrayLike, num_taps: int, delay: int, sps: int = 1
) -> NDArray:
    """Return the taps that map the samples to the symbols with the least squared error."""
    rows = _delay_lines(samples, num_taps, sps)[delay:]
    symbols = np.asarray(symbols)
    count = min(len(rows), len(symbols))
    if count < num_taps:
        raise ValueError(f"{count} symbols cannot determine num_taps={num_taps} taps")
    rows = rows[:count].astype(np.result_type(rows, np.float64))
    return np.linalg.lstsq(rows, symbols[:count], rcond=None)[0]


def apply_taps(samples: ArrayLike, taps: ArrayLike, delay: int, sps: int = 1) -> NDArray:
    """Equalize with fixed taps and remove the delay, so that output k estimates symbol k."""
    samples = np.asarray(samples)
    filtered = np.convolve(np.pad(samples, (0, delay * sps)), np.asarray(taps))
    return filtered[delay * sps : delay * sps + len(samples) : sps]


def _paired(estimates: ArrayLike, symbols: ArrayLike) -> tuple[NDArray, NDArray]:
    estimates, symbols = np.asarray(estimates), np.asarray(symbols)
    if estimates.shape != symbols.shape or estimates.size == 0:
        raise ValueError(
            f"estimates have shape {estimates.shape} and symbols {symbols.shape}; "
            "they must be alike and not empty"
        )
    return estimates, symbols


def _response_and_target(channel: ArrayLike, num_taps: int, delay: int) -> tuple[NDArray, NDArray]:
    """Return the matrix that turns taps into the overall response, and the ideal response."""
    channel = np.asarray(channel)
    response = np.array([np.convolve(unit, channel) for unit in np.eye(num_taps)])
    length = response.shape[1]
    if not 0 <= delay < length:
        raise ValueError(f"delay is {delay}; it must be from 0 to {length - 1}")
    return response, np.eye(length)[delay]


def _delay_lines(samples: ArrayLike, num_taps: int, sps: int) -> NDArray:
    """Return one row for each output: the samples that it sees, newest first."""
    padded = np.pad(np.asarray(samples), (num_taps - 1, 0))
    return np.lib.stride_tricks.sliding_window_view(padded, num_taps)[::sps, ::-1]
