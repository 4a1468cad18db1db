"""The neural equalizer: an online perceptron with one sigmoid output for each bit.

The perceptron sees the window of samples and the output of the *guide*, a linear equalizer
that is trained with it. It starts as a slicer of that output, so it only has to learn what a
linear filter cannot do. It learns from known symbols alone: trained on its own decisions, it
grows overconfident and, at error rates of a few percent, collapses. After training, decisions
steer the carrier and, while the linear eye is open, the guide and the amplitude.
"""

from copy import deepcopy
from typing import Any

import numpy as np

from ..core.checks import in_range, is_missing, require, whole_number
from ..dsp.trackers import RecursiveLeastSquares
from ..frame.symbol_kernel import State, Symbol, SymbolKernel
from ..registry import register
from .gain import NeuralGain
from .perceptron import Calibration, Perceptron, network_code

MAX_TAPS = 512
IMPULSE_POWER = 16
MAX_ERROR_POWER = 0.25
FIRST_ERROR_POWER = 0.15  # the guide's mean error rises from here only if it finds no signal
LEARNT = (
    *("gain", "guide", "guide_bias", "least_squares", "network", "calibrations"),
    *("age", "recent_error", "usual_error", "training_error"),
)


class NeuralKernel(SymbolKernel):
    """The arguments are those of `neural_equalizer_ff`, without its files."""

    def __init__(
        self,
        is_complex: bool,
        num_taps: int = 11,
        hidden_units: int = 32,
        loss_order: int = 1,
        constellation: Any = None,
        training_sequence: Any = None,
        training_start_tag: str = "",
        delay: int | None = None,
        sps: int = 1,
        loss: str = "nce",
        step_size: float | None = None,
        adapt_after_training: bool = True,
    ):
        link = (constellation, training_sequence, training_start_tag, adapt_after_training)
        super().__init__(is_complex, sps, *link)
        self.num_taps = whole_number("num_taps", num_taps, 1, MAX_TAPS)
        self.hidden_units = whole_number("hidden_units", hidden_units, 1, 1024)
        require(loss in ("nce", "mse"), "loss", loss, "nce or mse")
        self.order = whole_number("loss_order", loss_order, 1, 8) * (loss == "nce")
        self.set_step_size(step_size)
        delay = (self.num_taps - 1) // (2 * self.sps()) if delay is None else delay
        self.output_delay = self.training_lag = whole_number("delay", delay, 0, 2 * MAX_TAPS)

        points, bits = self.alphabet.points, self.alphabet.bits_per_symbol
        in_range("the length of constellation", len(points), 2, 256)
        self.code = network_code(self.alphabet)
        self.num_parts = 2 if is_complex else 1
        self.targets = (points - points.mean()) / points.std()
        self.target_distance = self.alphabet.min_distance / points.std()
        self.open_eye_error = min(self.num_parts * (0.19 * self.target_distance) ** 2, 0.1)
        self.ports = {
            "symbols": (self.number, ()),
            "soft_bits": (float, (bits,) if bits > 1 else ()),
            "state": (np.uint16, ()),
        }
        self.slicer = self._slicing_network()
        self.reset()

    def set_step_size(self, step_size: float | None) -> None:
        allowed = step_size is None or 0 < step_size <= 1
        require(allowed, "step_size", step_size, "above 0 and at most 1")
        self.step_size = step_size

    def symbols_learnt(self) -> int:
        return self.checkpoint["age"] if self._trained_on_noise() else self.age

    def forget(self) -> None:
        self.history: np.ndarray = np.zeros(max(self.num_taps, self.sps()), self.number)
        self.gain = NeuralGain(self.is_complex, self.sps())
        self.guide: np.ndarray = np.zeros(self.num_taps, self.number)  # oldest sample first
        self.guide[max(self.num_taps - 1 - self.delay() * self.sps(), 0)] = 1
        self.guide_bias = self.number(0)
        self._start_over()
        self.checkpoint = self._learnt()

    def push(self, sample: complex) -> None:
        self.history = np.append(self.history[1:], np.nan if is_missing(sample) else sample)

    def produce(self, symbol: Symbol) -> dict[str, Any]:
        training = symbol.state == State.TRAINING
        adapts = self.adapts(symbol.state if training or not self.age else State.TRACKING)
        if adapts:
            if symbol.starts:
                self._start_burst(training, symbol.known_left)
            for sample in self.history[-self.sps() :]:
                self.gain.take_sample(abs(sample) ** 2)
            self.gain.next_symbol()

        window = self.gain.value * self.history[-self.num_taps :]
        kept = abs(window) ** 2 < IMPULSE_POWER
        window = np.where(kept, window, 0)
        heard = bool(np.any(abs(window) > 1e-6))
        estimate = self.guide @ window + self.guide_bias
        logits = self.network.forward(self._features(window, estimate))
        scores = self.code @ logits  # log-probabilities, up to a constant
        decision = int(np.argmax(scores))
        ratios = [scores[ones].max() - scores[~ones].max() for ones in self.alphabet.bits.T == 1]
        calibration = self.calibrations["whole" if kept.all() else "damaged"]
        soft_bits = heard * calibration.soft_bits(np.array(ratios))

        if adapts and heard and not training:
            self._track(window, estimate, decision)
        elif adapts and heard and not is_missing(symbol.known):
            label = self.alphabet.nearest_index(symbol.known)
            self._train(window, estimate, label, calibration, symbol.known_left)
        point = self.alphabet.points[decision]
        return {"symbols": point, "soft_bits": soft_bits, "state": symbol.state}

    def _features(self, window: np.ndarray, estimate: complex) -> np.ndarray:
        parts = (np.real, np.imag)[: self.num_parts]
        return np.hstack([part(x) for x in (window, estimate) for part in parts] + [1])

    def _slicing_network(self) -> Perceptron:
        """Spread soft steps along the guide's output, and teach the network to slice it."""
        parts, bits = self.num_parts, self.code
        network = Perceptron(parts * self.num_taps, parts, self.hidden_units, bits.shape[1])
        reach = max(abs(self.targets.real).max(), abs(self.targets.imag).max())
        units, slope = np.arange(self.hidden_units), 4 / self.target_distance
        network.hidden[parts * self.num_taps + units % parts, units] = slope
        network.hidden[-1] = -slope * reach * ((2 * units + 1) / len(units) - 1)

        silence = np.zeros(self.num_taps)
        # Multiples of these irrational numbers cover the cube evenly, with no random generator.
        lessons = np.outer(range(2048 * bits.shape[1]), [0.6180339887, 0.7548776662, 0.5698402910])
        for choice, real, imag in lessons % 1:
            label = int(choice * len(bits))
            offset = 0.7 * self.target_distance * complex(real - 0.5, imag - 0.5)
            network.forward(self._features(silence, self.targets[label] + offset))
            network.backward(bits[label], 1, 0.05)
        return network

    def _eye_is_open(self) -> bool:
        return self.recent_error < self.open_eye_error

    def _start_over(self) -> None:
        """The link is another one: what was learnt would be in the way."""
        self.network = deepcopy(self.slicer)
        self.calibrations = {"whole": Calibration(1), "damaged": Calibration(0.25)}
        self.least_squares = RecursiveLeastSquares(self.num_taps + 1, prior=100)
        self.age = 0
        self.gain.forget_amplitude()
        # The guide's mean error: now, at its best, and when it last trained.
        self.recent_error = self.usual_error = self.training_error = FIRST_ERROR_POWER

    def _learnt(self) -> dict[str, Any]:
        return {name: deepcopy(getattr(self, name)) for name in LEARNT}

    def _trained_on_noise(self) -> bool:
        """Whether the last training met no signal, as after a false tag, and should be undone."""
        # Over the first few symbols, the mean error can dip by chance.
        found_signal = self.training_error < FIRST_ERROR_POWER - 0.02 * (self.age < 128)
        return self.age < self.checkpoint["age"] and not found_signal

    def _start_burst(self, training: bool, known_left: float) -> None:
        if training and self._trained_on_noise():
            vars(self).update(deepcopy(self.checkpoint))
        elif training:
            self.checkpoint = self._learnt()
        alignment = int(min(24, known_left / 2)) if training and self.age else 0
        self.gain.start(alignment, keep_frequency=self._eye_is_open())
        if training:
            self.recent_error = self.usual_error

    def _weigh_error(self, error: complex) -> float:
        """Add the guide's error to its running mean, and return the factor that clips it."""
        weight = 1 / max(1, abs(error) / MAX_ERROR_POWER**0.5)
        self.recent_error += (abs(weight * error) ** 2 - self.recent_error) / 128
        return weight

    def _follow_gain(self, estimate: complex, clipped_error: complex) -> None:
        scaled_part = estimate - self.guide_bias
        self.gain.follow(scaled_part, scaled_part + clipped_error, self._eye_is_open())

    def _move_guide(self, window: np.ndarray, error: complex, step: float) -> None:
        change = error * step / (self.num_taps + 1)
        self.guide += change * window.conj()
        self.guide_bias += change

    def _train(
        self,
        window: np.ndarray,
        estimate: complex,
        label: int,
        calibration: Calibration,
        symbols_left: float,
    ) -> None:
        if self.gain.alignment_left:
            bias = self.guide_bias
            if not self.gain.align(estimate - bias, self.targets[label] - bias):
                self._start_over()
            return
        error = self.targets[label] - estimate
        weight = self._weigh_error(error)
        recent = self.training_error = self.recent_error
        self.usual_error = min(recent, self.usual_error + (recent - self.usual_error) / 4096)

        age, taps = self.age, self.num_taps
        self.age += 1
        if age < 512 + 8 * taps:  # least squares is quick, but costs too much to keep running
            gain = self.least_squares.update(np.append(window, 1), weight, 1 - 1 / (128 + 8 * taps))
            self.guide += gain[:-1] * error
            self.guide_bias += gain[-1] * error
        else:
            self._move_guide(window, weight * error, max(2 * taps / age, 0.001))
        if age < 3 * taps:
            return
        if age > 4 * taps + 32 and recent > min(3 * self.usual_error + 0.05, 0.2):
            self._start_over()
            return

        self._follow_gain(estimate, weight * error)
        bits = self.code[label]
        calibration.update(self.network.logits, bits, min(20 + age / 4, 50000))
        # Small steps at first, when the slicer is hard to beat, and as a sequence ends.
        step = min(age * 2e-5, max(4.4 / age**0.5, 0.005))
        step *= min(1, 3 * symbols_left / (len(self.training_sequence) + 1))
        step *= weight**2  # far from the guide's estimate lie impulses and false labels
        self.network.backward(bits, self.order, self.step_size or step * (self.order or 4))

    def _track(self, window: np.ndarray, estimate: complex, decision: int) -> None:
        error = self.targets[decision] - estimate
        error *= self._weigh_error(error)
        if self._eye_is_open():
            self._move_guide(window, error, 0.002)
        self._follow_gain(estimate, error)


register("neural", NeuralKernel)
