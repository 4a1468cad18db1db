"""The factor that keeps the neural equalizer's input at the level and phase it was trained on."""

import numpy as np

from ..core.checks import MAX_SAMPLE, SILENCE_POWER
from ..dsp.trackers import CarrierLoop, InputLevel


class SteadyLevel:
    """The input power, averaged over about 16,000 symbols until it clearly changes."""

    def __init__(self, sps: int, power: float = 0):
        self._sps = sps
        self._recent = InputLevel()
        self._recent.power = self._settled = power
        self._provisional = 0.0
        self._blocks = 64
        self.expect_change()

    @property
    def power(self) -> float:
        return self._provisional or self._settled

    def expect_change(self) -> None:
        """A new burst may begin here, so its first few samples may overrule the average."""
        self._powers: list[float] = []
        self._next_look = 1
        self._change_expected = True

    def push(self, power: float) -> None:
        if not SILENCE_POWER < power <= MAX_SAMPLE**2:
            return
        self._powers.append(power)
        if len(self._powers) == 128 * self._sps:
            self._end_block(np.array(self._powers))
        elif len(self._powers) == self._next_look:
            fresh = InputLevel()
            fresh.restart(np.array(self._powers))
            self._provisional = fresh.power if self._jumped(fresh.power) else 0
            self._next_look *= 2

    def _differs(self, power: float, ratio: float) -> bool:
        return power > ratio * self._settled or power * ratio < self._settled

    def _jumped(self, power: float) -> bool:
        return self._differs(power, 1.3 + 32 * self._sps / len(self._powers))

    def _end_block(self, powers: np.ndarray) -> None:
        mean = self._recent.clipped_mean(powers)
        jump = self._settled == 0 or self._jumped(mean)
        if not jump:
            self._recent.observe(mean)
            drifting = self._differs(self._recent.power, 1.12)
            self._blocks = min(self._blocks + 1, 4 if drifting else 128)
            self._settled += (mean - self._settled) / self._blocks
        elif self._change_expected:
            self._recent.restart(powers)
            self._settled, self._blocks = self._recent.power, 1
        # One odd block may be a burst of noise; a second one is a new level.
        self._change_expected = jump
        self._powers, self._provisional, self._next_look = [], 0, 0


class NeuralGain:
    """`correction / sqrt(input power)`, where symbols steer the correction."""

    def __init__(self, is_complex: bool, sps: int, power: float = 0, correction: complex = 1):
        self._is_complex = is_complex
        self.level = SteadyLevel(sps, power)
        self.correction = correction
        self._carrier = CarrierLoop()
        self._pairs: list[tuple[complex, complex]] = []
        self.alignment_left = 0
        self._aligned_for = 0

    @property
    def value(self) -> complex:
        return self.correction / self.level.power**0.5 if self.level.power else 0

    def start(self, alignment_symbols: int, keep_frequency: bool) -> None:
        """A burst begins; its first `alignment_symbols` known symbols go to `align`."""
        self.level.expect_change()
        self.alignment_left, self._aligned_for, self._pairs = alignment_symbols, 0, []
        if not keep_frequency:
            self._carrier = CarrierLoop()

    def forget_amplitude(self) -> None:
        """What a guide that no longer fits has measured would scale a new one's input wrongly."""
        self._correct(1 / abs(self.correction))

    def take_sample(self, power: float) -> None:
        before = self.level.power
        self.level.push(power)
        # Known symbols have measured the gain better than a few samples can.
        if self._aligned_for:
            self._correct((self.level.power / before) ** 0.5)

    def next_symbol(self) -> None:
        self._aligned_for = max(self._aligned_for - 1, 0)
        if self._is_complex:
            self.correction *= np.exp(1j * self._carrier.frequency)

    def align(self, estimate: complex, known: complex) -> bool:
        """Fit the gain in one go, and keep the old one unless the fit is clearly different.

        Return False if no gain makes the estimates resemble the known symbols.
        """
        self._pairs.append((estimate / self.value, known))
        self.alignment_left -= 1
        if self.alignment_left:
            return True
        estimates, targets = np.array(self._pairs).T
        estimates, self._pairs = estimates * self.value, []
        estimate_power, target_power = np.sum(abs(estimates) ** 2), np.sum(abs(targets) ** 2)
        product = np.vdot(targets, estimates)
        if not abs(product) ** 2 > 0.3 * estimate_power * target_power:
            return len(targets) < 16
        response = product / target_power
        variance = np.mean(abs(estimates - response * targets) ** 2) / target_power
        if abs(response - 1) ** 2 > 9 * variance + 0.0025:
            self._correct(1 / response)
        self._aligned_for = 256
        return True

    def follow(self, estimate: complex, target: complex, follow_amplitude: bool) -> None:
        """Follow the carrier and, if the targets can be trusted with it, the amplitude."""
        self._pairs.append((estimate, target))
        if len(self._pairs) < 32:
            return
        estimates, targets = np.array(self._pairs).T
        self._pairs = []
        product, power = np.vdot(estimates, targets), np.sum(abs(estimates) ** 2)
        factor = 1 + (1 / abs(self.correction) - 1) / 16
        if follow_amplitude:
            factor += 0.4 * (product.real - power) / max(power, 32)
        if self._is_complex:
            factor *= np.exp(1j * self._carrier.correct(np.angle(product), 32))
        self._correct(factor)

    def _correct(self, factor: complex) -> None:
        self.correction *= factor
        size = abs(self.correction)
        self.correction = self.correction * min(max(size, 0.25), 4) / size if size else 1
