"""The linear learner as the user sets it up, and with a given step the published rule."""

from typing import Any

import numpy as np

from ..dsp.recursive_least_squares import RecursiveLeastSquares
from ..dsp.robust_scale import quantile
from ..frame.layout import State
from .learner import Lesson, Stage, Task
from .linear_learner import LinearLearner
from .record import MAX_POWER, Evidence
from .settings import Settings

PUBLISHED_KERNEL_SIZE = 0.8


def finite(values: Any) -> Any:
    return np.where(abs(values) < 1e37, values, 0)


class RuleLearner(LinearLearner):
    def __init__(self, settings: Settings):
        sizes, sps = (settings.num_taps, settings.num_feedback_taps), settings.sps
        centre, number = (
            min(settings.delay * sps, sizes[0] - 1),
            (float, complex)[settings.is_complex],
        )
        super().__init__(settings.rule, number, sps, sizes, centre, settings.window)
        self._settings, self.tracks_carrier = settings, settings.tracks_carrier
        self._sane_energy = 0.0
        self.write_taps(settings.initial_taps)

    def read_taps(self, turn: complex) -> np.ndarray:
        taps = self.taps.copy()
        taps[self.forward] *= turn
        return finite(taps)

    def write_taps(self, taps: np.ndarray | None) -> None:
        self.taps[:] = 0 if taps is None else taps
        self._past_errors = np.zeros(self.window, self.taps.dtype)
        self._solver: RecursiveLeastSquares | None = None

    def is_manual(self, state: State) -> bool:
        self.needs_error_scale = self.rule.has_kernel and self._settings.kernel_size is None
        return self._settings.given_step(state) is not None

    def run(self, task: Task) -> dict[str, Any]:
        stream, k, state = self.stream, self.stream.position, task.symbol.state
        taps = self.read_taps(stream.turns[k])
        if task.stage == Stage.MANUAL and task.adapts:
            step = self._settings.given_step(state)
            self._step_size = (self._settings.tracking_step_size or 0) if step is None else step
            self._kernel_size = self._settings.kernel_size or task.kernel_size
            self._run_published(k, state == State.TRACKING)
        else:
            self._past_errors[:] = 0
            self._solver = self._solver if task.stage in (Stage.MANUAL, Stage.IDLE) else None
            self.replay(range(k, k + 1))
        y = stream.outputs[k]
        return {
            "symbols": finite(y * task.limit / abs(y) if abs(y) > task.limit else y),
            "error": finite(stream.errors[k]) * (state != State.IDLE),
            "taps": taps,
            "state": state,
        }

    def _run_published(self, k: int, decides: bool) -> None:
        stream, rule = self.stream, self.rule
        if rule.is_recursive and not self._solver:
            # On decisions the first updates must be small.
            self._solver = RecursiveLeastSquares(len(self.taps), 1e-2 if decides else 100, 100)
        self.replay(range(k, k + 1))
        error = stream.errors[k]
        lines = self.regressors(range(k, k - self.window, -1), stream.turns[[k]])
        if not stream.usable[k]:
            self._past_errors[:] = 0
        elif self._solver:
            weight = float(rule.weight(abs(error) ** 2, self._kernel_size))
            self.taps += self._solver.update(lines[0], weight, 1 - self._step_size) * error
        else:
            self._past_errors = np.append(error, self._past_errors[:-1])
            # With a tuned kernel, the step means what it does at the paper's kernel size.
            sigma = self._settings.kernel_size or PUBLISHED_KERNEL_SIZE
            factors = rule.factors(self._past_errors, self._kernel_size)
            self.taps += rule.gain(self._step_size, sigma, self.window) * factors @ lines.conj()

    def learn(self, block: range, lesson: Lesson) -> None:
        size = self._settings.kernel_size or lesson.kernel_size
        super().learn(block, lesson._replace(kernel_size=size))

    def has_diverged(self, block: range, facts: Evidence) -> bool:
        """Most errors are wild and the taps have grown greatly. Loud input does only the first."""
        stream, power = self.stream, self.stream.judge.alphabet.power
        energy = np.vdot(self.taps, self.taps).real
        if facts.power < 100 * power * facts.usable:
            self._sane_energy = energy if facts.mean_misfit < 1 else self._sane_energy
            return False
        bounds = 1e3 * np.maximum(abs(stream.desired[block]) ** 2, power)
        wild = ~(abs(stream.errors[block]) ** 2 <= bounds)
        if 2 * wild.sum() <= len(block) or energy <= 100 * self._sane_energy:
            return False
        self.write_taps(self._settings.initial_taps)
        stream.desired[block] = np.where(stream.is_known(block), stream.desired[block], 0)
        return True

    def review(self, probe: range, earlier_error: float, was_locked: bool) -> bool:
        """A small step may take many sequences to converge, so only harmful taps are dropped."""
        stream, power = self.stream, self.stream.judge.alphabet.power
        errors = np.fmin(abs(stream.errors[probe]) ** 2, MAX_POWER)
        harmed = np.sum(errors > 1.2 * abs(stream.desired[probe]) ** 2 + 1e-2 * power)
        low = quantile(errors, 1 / 3)
        if self.rule.is_recursive:
            stuck = low > min(8 * earlier_error, 0.05 * power) or not was_locked
        else:
            stuck = low > max(8 * earlier_error, (self._settings.kernel_size or np.inf) ** 2 / 4)
        if 2 * harmed <= len(probe) and not stuck:
            return False
        self.write_taps(self._settings.initial_taps)
        stream.screen(probe, min(stream.level_for_fit(probe)[1] or MAX_POWER, MAX_POWER))
        stream.turns[probe] = 1
        for k in probe:
            self._run_published(k, False)
        return True
