"""A linear equalizer, the *guide*, with a perceptron that decides from its window and output.

The perceptron starts as a slicer of that output, so it only has to learn what a linear filter
cannot do. It learns from known symbols alone: on its own decisions it would collapse.
"""

from copy import deepcopy
from typing import Any

import numpy as np

from ..adaptive.learner import Fitted, Stage, Task
from ..adaptive.linear_learner import LinearLearner
from ..adaptive.rules import Smzep
from ..dsp.alphabet import Alphabet
from ..frame.layout import Layout, State
from .perceptron import MAX_SOFT_BIT, Calibration, Perceptron, network_code

IMPULSE_POWER = 16


def bit_ratios(scores: np.ndarray, points: Alphabet) -> np.ndarray:
    return np.array([scores[ones].max() - scores[~ones].max() for ones in points.bits.T == 1])


class NeuralLearner(LinearLearner):
    replay_cost = 0.05
    energy_leeway = 1.0  # the network sees the window after the gain
    step_size: float | None

    def __init__(self, number: type, shape: tuple[int, ...], order: int, layout: Layout):
        sps, num_taps, delay, units = shape
        super().__init__(Smzep(), number, sps, (num_taps, 0), min(delay * sps, num_taps - 1), 1)
        self._points, self._order, self._preamble = layout.largest, order, layout.preamble_length
        self._mean, self._deviation = self._points.points.mean(), self._points.points.std()
        self._code, self._parts = network_code(self._points), 1 + (number is complex)
        self._slicer = self._slicing_network(units)
        self._is_new_link, self._fitted_symbols, self._trusted_from = False, 0, 0.0
        self._start_over()

    def _start_over(self) -> None:
        self._network, self.symbols_learnt = deepcopy(self._slicer), 0
        self._calibrations = {True: Calibration(1), False: Calibration(0.25)}  # by whole window

    def _features(self, window: np.ndarray, estimate: complex) -> np.ndarray:
        parts, guide = (np.real, np.imag)[: self._parts], (estimate - self._mean) / self._deviation
        return np.hstack([part(x) for x in (window[::-1], guide) for part in parts] + [1])

    def _slicing_network(self, num_units: int) -> Perceptron:
        """Spread soft steps along the guide's output, and teach the network to slice it."""
        parts, bits, points = self._parts, self._code, self._points
        network = Perceptron(parts * len(self.taps), parts, num_units, bits.shape[1])
        targets = (points.points - self._mean) / self._deviation
        reach = max(abs(targets.real).max(), abs(targets.imag).max())
        units, slope = np.arange(num_units), 4 * self._deviation / points.min_distance
        network.hidden[parts * len(self.taps) + units % parts, units] = slope
        network.hidden[-1] = -slope * reach * ((2 * units + 1) / num_units - 1)
        # Multiples of these irrational numbers cover the cube evenly, with no random generator.
        lessons = np.outer(range(2048 * bits.shape[1]), [0.6180339887, 0.7548776662, 0.5698402910])
        for choice, real, imag in lessons % 1:
            label = int(choice * len(bits))
            offset = 0.7 * points.min_distance * complex(real - 0.5, imag - 0.5)
            network.forward(self._features(0 * self.taps, points.points[label] + offset))
            network.backward(bits[label], 1, 0.05)
        return network

    def run(self, task: Task) -> dict[str, Any]:
        stream, k, symbol = self.stream, self.stream.position, task.symbol
        if symbol.starts:  # which may prove false
            self._trusted_from = k + min(64, symbol.known_left) // 2
        if task.stage != Stage.FITTING:
            if self._is_new_link:
                self._start_over()
            self.symbols_learnt += self._fitted_symbols
            self._is_new_link, self._fitted_symbols = False, 0

        line = stream.lines(range(k, k + 1), 0, stream.line)[0]
        window = stream.samples[line] * stream.turns[k] * np.conj(symbol.scrambler)
        kept = (abs(window) ** 2 < IMPULSE_POWER) & (stream.powers[line] < np.inf)
        window = np.where(kept, window, 0)
        estimate, heard = self.taps @ window, np.any(abs(window) > 1e-6)
        points = symbol.points if symbol.state == State.TRACKING else self._points
        calibration = self._calibrations[kept.all()]
        if points is self._points:
            scores = self._code @ self._network.forward(self._features(window, estimate))
            soft_bits = calibration.soft_bits(bit_ratios(scores, points))
        else:
            scores = -self._parts * abs(estimate - points.points) ** 2 / (2 * task.error_variance)
            soft_bits = np.clip(bit_ratios(scores, points), -MAX_SOFT_BIT, MAX_SOFT_BIT)
        soft_bits *= (heard and symbol.state != State.IDLE) * (
            1 - 2 * points.bits[symbol.bit_scrambler]
        )
        point = points.points[scores.argmax()] * symbol.scrambler

        if symbol.state == State.TRACKING:
            stream.desired[k] = point
        stream.forward[k] = stream.outputs[k] = estimate * symbol.scrambler
        stream.errors[k] = stream.desired[k] - stream.forward[k]
        if task.adapts and task.stage == Stage.FOLLOWING and stream.is_known(k) and heard:
            self.symbols_learnt += 1
            if k >= self._trusted_from:
                self._train(estimate, symbol.known, calibration, symbol.known_left)
        soft_bits = np.pad(soft_bits, (self._code.shape[1] - len(soft_bits), 0))
        return {"symbols": point, "soft_bits": soft_bits, "state": symbol.state}

    def _train(self, estimate: complex, known: complex, fit: Calibration, left: float) -> None:
        if abs(known - self._points.nearest(known)) > self._points.min_distance / 4:
            return
        bits, age = self._code[self._points.nearest_index(known)], self.symbols_learnt
        fit.update(self._network.logits, bits, min(20 + age / 4, 50000))
        # Small steps at first, when the slicer is hard to beat, and as a sequence ends.
        step = min(age * 2e-5, max(4.4 / age**0.5, 0.005)) * min(1, 3 * left / (self._preamble + 1))
        # Far from the guide's estimate lie impulses and false labels.
        step *= min(1, (self._deviation / 2 / abs(known - estimate)) ** 2) * (self._order or 4)
        self._network.backward(bits, self._order, self.step_size or step)

    def fit(self, window: range, must: bool, nats: float) -> Fitted | None:
        was_new, self._is_new_link = self._is_new_link, False
        found = super().fit(window, must, nats)
        self._is_new_link |= was_new and not found
        if found and found.explains:
            self._fitted_symbols = len(window)
        return found

    def align_with(self, former: np.ndarray) -> complex:
        """The network still serves if the new taps are nearly a multiple of the former."""
        match, energy = np.vdot(former, self.taps), np.vdot(former, former).real
        self._is_new_link = not abs(match) ** 2 > 0.9 * energy * np.vdot(self.taps, self.taps).real
        return 1 if self._is_new_link else match / energy

    def accept_taps(self) -> None:
        super().accept_taps()
        self._is_new_link = True
