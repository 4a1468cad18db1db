"""Prediction-error filters, whose first tap is 1."""

import numpy as np

LEAST_POWER = 1e-4


def apply(taps: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.convolve(x, taps)[: len(x)]


def undo(taps: np.ndarray, x: np.ndarray) -> np.ndarray:
    from scipy import signal  # slow to import

    return signal.lfilter([1], taps, x)


def fit(x: np.ndarray, weights: np.ndarray, most_order: int) -> np.ndarray:
    """Burg's method with weights, at the order of the shortest description."""
    forward = backward = x
    best = taps = np.ones(1)
    power, length, shortest = 1.0, 0.0, 0.0
    while len(taps) <= most_order and power > LEAST_POWER:
        # An error counts as little as the least trusted sample in it.
        forward, backward = forward[1:], backward[:-1]
        weights = np.minimum(weights[1:], weights[:-1])
        if not (energy := weights @ (abs(forward) ** 2 + abs(backward) ** 2)) > 0:
            break
        reflection = -2 * (1 - LEAST_POWER) * np.vdot(backward, weights * forward) / energy
        forward, backward = forward + reflection * backward, backward + reflection.conj() * forward
        taps = np.append(taps, 0) + reflection * np.append(0, taps[::-1].conj())
        count, left = weights.sum() ** 2 / (weights @ weights), 1 - abs(reflection) ** 2
        power *= left
        length += count * np.log(left) + np.log(count + 20)
        if length < shortest:
            best, shortest = taps, length
    return best
