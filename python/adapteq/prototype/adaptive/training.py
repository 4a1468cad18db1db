"""The supervisor while symbols are known: old taps are kept or dropped, and new ones found."""

from math import inf

import numpy as np

from ..dsp.trackers import CarrierLoop
from .filter import Learning
from .monitors import USUAL_STEP, Statistics
from .settings import BLOCK, REHEARSAL
from .supervision import Origin, Stage, Supervision


class Training(Supervision):
    false_start = False  # the rest of this training sequence is taken as data
    endless_training = False
    hopeless_blocks = 0
    trained_level = 0.0

    def probe(self, block: range, ends_training: bool) -> None:
        if self.self_tuned:
            self.filter.close()
        else:
            self.filter.learn(block)
        needed = BLOCK if self.origin == Origin.BLANK else 2 * BLOCK
        if self.trained < needed and not ends_training:
            return
        if not self.self_tuned:
            self._judge_old_taps_under_given_step()
        elif self._is_false_start():
            self.false_start = True
        else:
            self._judge_old_taps(ends_training)

    def _is_false_start(self) -> bool:
        """The old taps go on giving clean symbols, which are not the training symbols."""
        count, alphabet = 2 * BLOCK, self.settings.alphabet
        if self.origin != Origin.LEARNT or self.endless_training or self.trained != count:
            return False
        outputs, known = (self.history.column(n, range(-count, 0)) for n in ("output", "desired"))
        decisions = np.array([alphabet.nearest(output) for output in outputs])
        tolerance, likeness = (0.2, 0.3) if self.settings.is_complex else (0.1, 0.4)
        if np.sum(abs(outputs - decisions) < tolerance * alphabet.min_distance) < count * 5 // 8:
            return False
        for shift in range(-8, 9):
            places = np.arange(max(0, -shift), min(count, count - shift))
            a, b = decisions[places], known[places + shift]
            if abs(np.vdot(b, a)) ** 2 >= likeness * np.vdot(a, a).real * np.vdot(b, b).real:
                return False
        return True

    @property
    def _low_error(self) -> float:
        """The lower third of the errors is free of impulses on any link worth keeping."""
        return self.history.quantile("error", self.trained, 1 / 3)

    @property
    def _settled_level(self) -> float:
        return min(self.trained_level, self.tuning.error_level)

    def _start_afresh(self, error_level: float, keeps_taps: bool) -> None:
        if not keeps_taps:
            self.filter.write_taps(self.settings.initial_taps)
        self.filter.solver = None
        self.filter.carrier = CarrierLoop()
        self.lock.restart()
        self.tuning.set_error_level(error_level)

    def _judge_old_taps(self, ends_training: bool) -> None:
        low_error = self._low_error
        symbol_power = self.history.quantile("desired", self.trained, 0.75)
        self.filter.measure_input(self.trained)
        if self.tuning.input.power == 0 or symbol_power == 0:
            self.trained = 0
            return
        still_fit = low_error <= 3 * self._settled_level and low_error < 0.3 * symbol_power
        if self.origin == Origin.LEARNT and still_fit:
            self.stage = Stage.FOLLOWING
            self.filter.replay(self.trained, self.usual_learning)
            return

        useful = self.origin != Origin.BLIND and low_error < 0.05 * symbol_power
        self._start_afresh(4 * low_error if useful else symbol_power, useful)
        self.tuning.step = USUAL_STEP
        # Otherwise a long delay line, never free of impulses, would learn nothing at first.
        if self.settings.num_taps > 64:
            self.tuning.relax_outlier_limit()
        self.origin, self.stage, self.patience = Origin.LEARNT, Stage.ACQUIRING, None
        if self.settings.rule.is_recursive:
            self.filter.replay(self.trained, Learning.EACH_SYMBOL)
        self.rehearse(ends_training)

    def _judge_old_taps_under_given_step(self) -> None:
        """A small step may take many sequences to converge, so only harmful taps are dropped."""
        settings, probed = self.settings, range(-self.trained, 0)
        errors, known = (abs(self.history.column(n, probed)) ** 2 for n in ("error", "desired"))
        harmful = 2 * np.sum(~(errors <= 1.2 * known)) > self.trained
        worse = self._low_error > 8 * self._settled_level
        if settings.rule.is_recursive:
            poor = self._low_error > 0.05 * settings.alphabet.power
            stuck = worse or poor or not self.lock.locked
        else:
            stuck = worse and self._low_error > (settings.kernel_size or inf) ** 2 / 4

        self.stage = Stage.FOLLOWING
        if harmful or stuck or self.origin == Origin.BLIND:
            self._start_afresh(settings.alphabet.power, keeps_taps=False)
            self.filter.saved = None
            # What spoilt the taps may still be in the delay line, and must be screened out.
            self.filter.measure_input(self.trained)
            self.filter.replay(self.trained, Learning.EACH_SYMBOL)
        self.origin = Origin.LEARNT

    def rehearse(self, ends_training: bool) -> None:
        trained, num_taps = self.trained, self.settings.all_taps
        last = ends_training or trained + BLOCK > REHEARSAL
        if self.self_tuned and self.settings.rule.is_recursive:
            if (last or trained <= 128 or trained % 64 == 0) and trained >= 2 * num_taps:
                self.filter.refit(trained)
        elif self.self_tuned:
            self.tuning.step = np.clip(8 * num_taps / trained, USUAL_STEP, 1.5)
            self.filter.replay(trained, Learning.PER_BLOCK)
            # A short sequence gets more passes; the last three average its noise out.
            for left in range(np.clip(384 // trained, 3, 24) if ends_training else 0, 0, -1):
                self.tuning.step *= 0.7 if left <= 3 else 1
                self.filter.replay(trained, Learning.PER_BLOCK)
            if last and not ends_training:
                self.tuning.step = np.clip(3 * num_taps / trained, USUAL_STEP, 1)
        if last:
            # Impulses can spoil a whole probe, and the old taps were right after all.
            self.filter.prefer_saved(trained, self.lock.symbol)
            self.stage = Stage.FOLLOWING

    def watch_training(self, block: range, statistics: Statistics) -> None:
        self.origin, self.patience = Origin.LEARNT, None
        self.trained_level = self.tuning.error_level
        self.is_noisy = self.trained >= 8 * self.settings.all_taps and self.lock.is_guessing
        if self.stage == Stage.FOLLOWING:
            radius = self.settings.alphabet.min_distance / 2
            self.filter.carrier.suit_noise(self.trained_level / radius**2)

        is_hopeless = 2 * statistics.hopeless > len(block)
        self.hopeless_blocks = self.hopeless_blocks + 1 if is_hopeless else 0
        # A long filter takes many blocks to become any good at all.
        if self.self_tuned and self.hopeless_blocks >= 8 + self.settings.all_taps // 32 * 16:
            self.hopeless_blocks = self.trained = 0
            self.stage = Stage.PROBING
