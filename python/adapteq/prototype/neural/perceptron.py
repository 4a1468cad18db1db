"""The neural equalizer's network, and the calibration of its outputs."""

import numpy as np

from ..dsp.alphabet import Alphabet

MAX_SOFT_BIT = 50


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


def network_code(alphabet: Alphabet) -> np.ndarray:
    """Return the bits that the network learns, a row for each point.

    On a grid they are a Gray code along each axis, whatever the order of the points: other
    labels can take far more hidden units. Elsewhere they are the point's index.
    """
    tolerance, columns, cells = 1e-5 * alphabet.min_distance, [], 1
    for values in (alphabet.points.imag, alphabet.points.real):
        last = int(np.sum(np.diff(np.sort(values)) > tolerance))
        distances = abs(values[:, None] - np.linspace(values.min(), values.max(), last + 1))
        if distances.min(axis=1).max() > tolerance:
            return alphabet.bits
        level = distances.argmin(axis=1)
        columns += [(level ^ level >> 1) >> bit & 1 for bit in reversed(range(last.bit_length()))]
        cells *= last + 1
    is_gray = cells == len(alphabet.points) and len(columns) == alphabet.bits_per_symbol
    return np.transpose(columns) if is_gray else alphabet.bits


class Perceptron:
    """Its inputs are `num_samples` parts of samples, the parts of the guide's output, and 1."""

    def __init__(self, num_samples: int, num_parts: int, num_units: int, num_bits: int):
        self.hidden = np.zeros((num_samples + num_parts + 1, num_units))
        self.output = np.zeros((num_bits, num_units))
        self.output_bias = np.zeros(num_bits)
        # Wide layers take smaller steps, so that the logits move as far as in a narrow one.
        self._output_share = min(1, 32 / num_units)
        self._input_shares = np.ones(len(self.hidden))
        self._input_shares[:num_samples] = min(1, 5.5 * num_parts / num_samples)

    def forward(self, features: np.ndarray) -> np.ndarray:
        self._features = features
        self._activations = np.tanh(features @ self.hidden)
        self.logits = self.output @ self._activations + self.output_bias
        return self.logits

    def backward(self, bits: np.ndarray, order: int, step: float) -> None:
        """Descend nCE of this order, or MSE if it is 0, on the last `forward`."""
        y = sigmoid(self.logits)
        deltas = step * (bits - y) * (abs(bits - y) ** (order - 1) if order else y * (1 - y))
        unit_deltas = deltas @ self.output * (1 - self._activations**2)
        self.output += self._output_share * np.outer(deltas, self._activations)
        self.output_bias += self._output_share * deltas
        self.hidden += np.outer(self._input_shares * self._features, unit_deltas)


class Calibration:
    """Fits the factor that turns logits into log-likelihood ratios, by Newton steps.

    In theory it is the order of nCE, but only once training has converged.
    """

    def __init__(self, scale: float):
        self.scale, self.curvature = scale, 0.0

    def soft_bits(self, logits: np.ndarray) -> np.ndarray:
        return np.clip(self.scale * logits, -MAX_SOFT_BIT, MAX_SOFT_BIT)

    def update(self, logits: np.ndarray, bits: np.ndarray, memory: float) -> None:
        soft, y = self.soft_bits(logits), sigmoid(self.scale * logits)
        self.curvature += y * (1 - y) @ soft**2 - self.curvature / memory
        change = np.clip((bits - y) @ soft / (self.curvature + 10), -0.05, 0.05)
        self.scale = np.clip(self.scale * (1 + change), 0.01, 32)
