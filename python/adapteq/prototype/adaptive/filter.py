"""The taps and the carrier, and the ways to learn them."""

from enum import Enum, auto
from math import inf
from typing import NamedTuple

import numpy as np

from ..dsp.trackers import CarrierLoop, InputLevel, RecursiveLeastSquares, correntropy_weight
from ..frame.symbol_kernel import State
from .blind import BlindTarget
from .history import History
from .monitors import USUAL_STEP, Statistics, Tuner
from .rules import Rule
from .settings import BLOCK, Settings

PUBLISHED_KERNEL_SIZE = 0.8


class Learning(Enum):
    NONE = auto()
    EACH_SYMBOL = auto()  # a given step, or a recursive rule
    PER_BLOCK = auto()  # a self-tuned gradient rule
    BLIND = auto()


class Phase(NamedTuple):
    angle: float = 0  # by which the output should turn
    belief: float = 0  # 0 if the outputs match the symbols no better than by chance, up to 1
    trust: float = 0  # the belief, times the usable share of a block


class Filter:
    """Within a block the carrier turns the output; at its end the turn goes into the taps."""

    def __init__(self, settings: Settings):
        self.settings = settings
        self.history = History(settings)
        self.tuning = Tuner(settings.alphabet)
        self.carrier = CarrierLoop()
        self._blind_target = BlindTarget(settings.alphabet)
        self._forward = slice(settings.num_taps)
        self._feedback = slice(settings.num_taps, None)
        self._last_phase_error = 0.0
        self._place = 0
        self.write_taps(settings.initial_taps)

    def write_taps(self, taps: np.ndarray | None = None) -> None:
        self.taps: np.ndarray = np.zeros(
            self.settings.all_taps, self.settings.alphabet.points.dtype
        )
        self._movement = self.taps[self._forward].copy()
        self._trend = self._movement.copy()
        self._past_errors = np.zeros(self.settings.window, self.taps.dtype)
        self._turning = False
        self.solver: RecursiveLeastSquares | None = None
        if taps is not None:
            self.taps[:] = taps

    def next_taps(self) -> np.ndarray:
        taps = self.taps.copy()
        taps[self._forward] *= self._turn(self._place)
        return taps

    @property
    def has_taps(self) -> bool:
        return bool(0 < np.linalg.norm(self.taps) < inf)

    @property
    def is_calm(self) -> bool:
        in_phase = self._phase_share(self._last_phase_error) < 0.25
        return self.tuning.step <= USUAL_STEP / 2 and in_phase

    def _phase_share(self, angle: float) -> float:
        """The error that this angle causes, over the error level."""
        return angle**2 * self.settings.alphabet.power / self.tuning.error_level

    def open(self, state: State, mode: Learning, coasts: bool = True) -> None:
        settings, tuning = self.settings, self.tuning
        self._state, self._mode, self._place = state, mode, 0
        self._turning = settings.tracks_carrier and coasts
        self._kernel_size = settings.kernel_size or tuning.kernel_size
        given_step = settings.given_step(state)
        self._step = (
            min(tuning.step / settings.all_taps, 0.05) if given_step is None else given_step
        )
        if mode != Learning.EACH_SYMBOL:
            self._past_errors[:] = 0
            self.solver = None if mode == Learning.BLIND else self.solver
        elif settings.rule.is_recursive:
            level = (tuning.input.power or 1) if given_step is None else 1
            if self.solver is None:
                # On decisions the first updates must be small.
                share = 1e-4 if state == State.TRACKING else 1
                self.solver = RecursiveLeastSquares(settings.all_taps, share * 100 / level)
                self._solver_scale = np.ones(settings.all_taps)
                if given_step is None:
                    self._solver_scale[self._feedback] = np.sqrt(level / settings.alphabet.power)
            self.solver.prior = 100 / level

    def close(self) -> None:
        """End the block without learning more."""
        self.taps = self.next_taps()
        self._turning = False

    def _turn(self, place: np.ndarray | int) -> np.ndarray | float:
        return np.exp(1j * self.carrier.frequency * place) if self._turning else 1.0

    def _regressor(self, k: int, place: int) -> np.ndarray:
        return np.append(self.history[k].line * self._turn(place), self.history.decisions(k))

    def run(self, k: int, screens: bool = True) -> None:
        """Compute symbol k, the next of the open block."""
        record = self.history[k]
        if screens:
            record.usable = float(record.peak <= self.tuning.outlier_power)
        regressor = self._regressor(k, self._place)
        record.forward = self.taps[self._forward] @ regressor[self._forward]
        record.output = self.taps @ regressor
        if self._state == State.TRACKING:
            record.desired = self.settings.alphabet.nearest(record.output)
        record.error = record.desired - record.output
        if self._mode == Learning.EACH_SYMBOL and record.usable:
            self._update(k, regressor)
        else:
            self._past_errors[:] = 0
        self._place += 1

    def _update(self, k: int, regressor: np.ndarray) -> None:
        settings, rule, record = self.settings, self.settings.rule, self.history[k]
        if self.solver:
            weight = record.usable * rule.weight(np.abs(record.error) ** 2, self._kernel_size)
            gain = self.solver.update(regressor * self._solver_scale, weight, 1 - self._step)
            change = gain * self._solver_scale * record.error
            self._movement += change[self._forward]
        else:
            self._past_errors = np.append(record.error, self._past_errors[:-1])
            lines = [self._regressor(k - j, self._place) for j in range(settings.window)]
            # With a tuned kernel, the step means what it does at the paper's kernel size.
            sigma = settings.kernel_size or PUBLISHED_KERNEL_SIZE
            factors = rule.factors(self._past_errors, self._kernel_size)
            change = rule.gain(self._step, sigma, settings.window) * factors @ np.conj(lines)
        self.taps += change

    def learn(self, block: range) -> None:
        """Learn from the finished block and move on to its end."""
        errors = self.history.column("error", block)
        phase = self._phase_from_decisions(block)
        if self._mode == Learning.PER_BLOCK:
            if self._turning:
                # The carrier loop owns the phase; taps that chased it too would hide the frequency.
                forward = self.history.column("forward", block)
                errors = (forward + errors) * np.exp(-1j * phase.angle * phase.belief) - forward
                for k, error in zip(block, errors, strict=True):
                    self.history[k].error = error
            self._descend(block, errors, self.tuning.step, self._kernel_size)
        self._follow_carrier(block, phase)

    def learn_blindly(self, block: range, statistics: Statistics, step: float) -> None:
        power = self.settings.alphabet.power
        if statistics.usable >= BLOCK // 2:
            gain = statistics.output_power / (power * statistics.usable)
            if not 0.2 <= gain <= 4:
                self.close()
                self._scale_taps(np.clip(gain, 1e-12, 1e12) ** -0.25)
                return
        kernel_size = 1.2 * np.sqrt(power)
        errors = self._blind_target.errors(self.history.column("output", block))
        if self._blind_target.sees_phase:
            phase = self._phase(block, errors, kernel_size)
        else:
            phase = self._phase_from_decisions(block)
        self.taps[self._feedback] = 0
        self._descend(block, errors, step, kernel_size)
        self._follow_carrier(block, phase)

    def _descend(self, block: range, errors: np.ndarray, step: float, kernel_size: float) -> None:
        """One step on a block, with each line scaled to unit power so that any level suits it."""
        settings, blind = self.settings, self._mode == Learning.BLIND
        usable = self.history.column("usable", block) > 0
        pulls = _pulls(settings.rule, errors, usable, kernel_size, 1 if blind else settings.window)
        scale = np.full(settings.all_taps, self.tuning.input.power**-0.5)
        scale[self._feedback] = 0 if blind else settings.alphabet.power**-0.5
        lines = [self._regressor(k, place) for place, k in enumerate(block)]
        gradient = scale * (pulls @ np.conj(lines))
        energy, gainable = np.vdot(gradient, gradient).real, np.vdot(errors, pulls).real
        self._movement[:] = 0
        if gainable > 0 and 0 < energy < 1e30:
            # The second bound (Polyak's) keeps the step stable however coloured the input is.
            self.taps += min(step / settings.all_taps, gainable / energy) * scale * gradient
            self._movement += gradient[self._forward]

    def agreement(self) -> float:
        """How far, from -1 to 1, this block's movement follows the trend."""
        length = np.linalg.norm(self._movement)
        direction, self._movement = self._movement, np.zeros_like(self._movement)
        if not 0 < length < inf:
            return 0
        along = np.vdot(self._trend, direction / length).real
        self._trend += (direction / length - self._trend) / 8
        return along

    def _phase_from_decisions(self, block: range) -> Phase:
        kernel_size = max(self.tuning.kernel_size, self.settings.alphabet.min_distance / 2)
        return self._phase(block, self.history.column("error", block), kernel_size)

    def _phase(self, block: range, errors: np.ndarray, kernel_size: float) -> Phase:
        forward, usable = (
            self.history.column("forward", block),
            self.history.column("usable", block),
        )
        weights = correntropy_weight(abs(errors) ** 2, kernel_size)
        terms = (weights * (forward + errors) * forward.conj())[usable > 0]
        if not self._turning or not abs(terms).sum() > 0:
            return Phase()
        mean = terms.sum() / abs(terms).sum()
        # A faint output says little about the phase.
        count = min(len(terms), 2 * abs(terms).sum() / self.settings.alphabet.power)
        belief = np.clip(3 * (abs(mean) ** 2 - 0.1 - 2.5 / (count + 1)), 0, 1)
        return Phase(np.angle(mean), belief, belief * count / max(len(block), BLOCK))

    def _follow_carrier(self, block: range, phase: Phase) -> None:
        if self._turning:
            # Noise alone gives a block's phase a small share of the error.
            lags = phase.trust > 0.5 and self._phase_share(phase.angle) > 0.5
            if self._state == State.TRAINING and lags:
                self.carrier.widen()
            advance = self.carrier.frequency * len(block)
            correction = self.carrier.correct(phase.angle, len(block), phase.trust)
            self._scale_taps(np.exp(1j * (advance + correction)))
            self._last_phase_error, self._turning = phase.angle, False

    def _scale_taps(self, factor: complex) -> None:
        self.taps[self._forward] *= factor
        self._trend *= factor / abs(factor)

    def measure_input(self, count: int) -> None:
        powers = self.history.column("fresh_powers", range(-count, 0)).ravel()
        self.tuning.input = InputLevel()
        if np.isfinite(powers).any():
            self.tuning.input.restart(powers[np.isfinite(powers)])


def _pulls(
    rule: Rule, errors: np.ndarray, usable: np.ndarray, kernel_size: float, window: int
) -> np.ndarray:
    """The rule's pull on each symbol of a block, with unit gain for small errors."""
    if not rule.has_kernel:
        # Nothing else would keep an impulse that is too small to be screened out from the taps.
        usable = usable & (abs(errors) < 2 * kernel_size)
    if not rule.on_differences or window == 1:
        return np.where(usable, rule.influence(errors, kernel_size), 0)
    reach = min(window, BLOCK // 2) - 1
    places = np.arange(len(errors))
    paired = np.outer(usable, usable) & (abs(np.subtract.outer(places, places)) <= reach)
    pulls = rule.influence(np.subtract.outer(errors, errors), kernel_size * np.sqrt(2))
    return np.where(paired, pulls, 0).sum(axis=1) / (2 * reach)
