"""The supervisor on a running link: following it, losing it and searching for it blindly."""

from math import inf

import numpy as np

from ..core.checks import SILENCE_POWER
from ..dsp.trackers import CarrierLoop, InputLevel
from ..frame.symbol_kernel import State
from .monitors import USUAL_STEP, Statistics
from .settings import BLOCK
from .supervision import PATIENCE, Origin, Stage, Supervision

LONGEST_SEARCH = 40000


class Tracking(Supervision):
    clean_blocks = 0

    def follow(self, block: range, statistics: Statistics) -> None:
        self.watch_errors(statistics)
        if self.has_faded(statistics):
            self.filter.close()
            return
        if self.self_tuned:
            self._observe_input(block)
        self.filter.learn(block)
        self.tuning.observe_errors(statistics, len(block))
        if self.self_tuned:
            self.tuning.steer(self.filter.agreement(), self.state)
        if self.stage == Stage.FOLLOWING and self.lock.locked and self.lock.is_clean(statistics):
            if self.clean_blocks % 4 == 0:
                self.filter.save(self.lock.symbol)
            self.clean_blocks += 1

    @property
    def decisions_mislead(self) -> bool:
        if self.state != State.TRACKING:
            return False
        # Learning from many wrong decisions squeezes the levels of PAM and QAM together.
        if self.is_noisy and not self.lock.locked and not self.settings.alphabet.has_one_amplitude:
            return True
        # Padding repeats a byte, and least squares would soon undo every mode that it leaves out.
        decisions = self.history.column("desired", range(-BLOCK - 8, 0))
        repeats = np.count_nonzero(decisions[8:] != decisions[:-8]) <= 2
        return self.settings.rule.is_recursive and bool(repeats)

    def _observe_input(self, block: range) -> None:
        level = self.tuning.input
        powers = self.history.column("fresh_powers", block)
        if level.power == 0:
            self.filter.measure_input(len(block))
        elif (power := level.clipped_mean(np.nan_to_num(powers, posinf=0))) > SILENCE_POWER:
            level.observe(power)

    def watch_lock(self, block: range) -> None:
        """A trained link that is too noisy ever to lock has no patience set, and is left alone."""
        if self.lock.locked:
            self.patience = None
        elif self.lock.is_lost:
            self.start_search(from_saved_taps=True)
        elif self.patience is not None:
            self.patience -= len(block)
            if self.patience <= 0:
                self.start_search(from_saved_taps=True)

    def recover_from_divergence(self) -> None:
        self.lock.divergences += not self.self_tuned
        self.lock.restart()
        self.filter.write_taps(self.settings.initial_taps)
        self.filter.carrier = CarrierLoop()
        self.history.forget_decisions()
        self.trained = 0
        if self.state == State.TRACKING:
            self.start_search(from_saved_taps=True)
        elif self.self_tuned:
            self.stage = Stage.PROBING

    def start_search(self, from_saved_taps: bool) -> None:
        self.stage = Stage.SEARCHING
        self._searched, self._quietest_input, self._wait = 0, inf, 0
        self.is_noisy = False
        self.lock.accept_loss()
        self.filter.close()
        if not from_saved_taps:
            self.filter.saved = None
        if self.filter.restore(self.lock.symbol):
            self._wait = 256
        elif not from_saved_taps or not self.filter.has_taps:
            self.tuning.input = InputLevel()
            self._start_from_centre_tap()

    def _start_from_centre_tap(self) -> None:
        settings, input_power = self.settings, self.tuning.input.power
        centre = min(settings.delay * settings.sps, settings.num_taps - 1)
        self.filter.write_taps()
        self.filter.taps[centre] = (
            np.sqrt(settings.alphabet.power / input_power) if input_power else 1
        )
        self.filter.carrier = CarrierLoop()
        self.origin = Origin.BLIND
        self._searched, self._quietest_input = 0, inf

    def search(self, block: range, statistics: Statistics) -> None:
        self.watch_errors(statistics)
        if statistics.output_power == 0 and statistics.usable > 0 and self.filter.has_taps:
            self.filter.close()
            return
        if self._wait > 0:
            # A fade is sat out for 256 blocks; anything else that spoils the link, for 8.
            self._wait -= 1 if self.has_faded(statistics) else 32
            self.filter.close()
        elif not self._learn_blindly(block, statistics):
            return

        if not self.lock.locked:
            trial = self.filter.try_saved(block, self.lock.symbol)
            if not self.lock.is_clean(trial) or self.has_faded(trial):
                return
            self.filter.restore(self.lock.symbol)
            self.patience = PATIENCE
        self.stage, self.origin = Stage.FOLLOWING, Origin.LEARNT
        self.tuning.step = USUAL_STEP

    def _learn_blindly(self, block: range, statistics: Statistics) -> bool:
        """Return False if the search had to start again instead."""
        level_was_known = self.tuning.input.power > 0
        self._observe_input(block)
        input_power = self.tuning.input.power
        self._searched += len(block)
        if input_power == 0 or not level_was_known:
            self.filter.close()
            if self.origin == Origin.BLIND:
                self._start_from_centre_tap()
            return False
        self._quietest_input = min(self._quietest_input, input_power)
        signal_arrived = input_power > 10 * self._quietest_input
        if signal_arrived and self.filter.restore(self.lock.symbol):
            self._searched, self._quietest_input = 0, inf
            return False
        if self._searched > LONGEST_SEARCH or signal_arrived or not self.filter.has_taps:
            self._start_from_centre_tap()
            return False
        self.origin = Origin.BLIND
        self.tuning.observe_errors(statistics, len(block))
        # A large step opens the eye soon; a dense constellation then needs a small one.
        self.filter.learn_blindly(block, statistics, 0.4 / (1 + self._searched / 3000))
        return True
