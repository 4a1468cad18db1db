"""Cuts the stream into blocks and decides, after each, how the filter goes on."""

from math import inf
from typing import Any

import numpy as np

from ..dsp.trackers import InputLevel
from ..frame.symbol_kernel import State, Symbol
from .filter import Learning
from .settings import BLOCK, CALM_BLOCK, LONG_BLOCK, Settings
from .supervision import PATIENCE, Origin, Stage
from .tracking import Tracking
from .training import Training


class Supervisor(Training, Tracking):
    def __init__(self, settings: Settings):
        super().__init__(settings)
        self._adapts = False
        self._filled = 0
        if settings.initial_taps is not None:
            self.set_taps(settings.initial_taps)

    def produce(self, symbol: Symbol, adapts: bool) -> dict[str, Any]:
        self.false_start &= not symbol.starts and symbol.state == State.TRAINING
        state = State.TRACKING if self.false_start else symbol.state
        adapts &= not self.false_start or self.settings.adapt_after_training
        if symbol.starts or (state, adapts) != (self.state, self._adapts):
            self._change_state(state, symbol.starts, adapts)

        training = state == State.TRAINING
        if self._filled == 0:
            self.endless_training = symbol.known_left == inf
            self._open_block(symbol.known_left if training else inf)
        taps = self.filter.next_taps()
        self.history.add_symbol(symbol.known if training else 0)
        self.filter.run(-1)
        output, error = self.history[-1].output, self.history[-1].error
        self.lock.symbol += 1
        self._filled += 1
        if self._filled == self._length:
            self._finish_block(self._ends_training)
        return {
            "symbols": finite(output),
            "error": 0 if state == State.IDLE else finite(error),
            "taps": finite(taps),
            "state": state,
        }

    def interrupt(self) -> None:
        """End the open block without learning from it."""
        self.filter.close()
        # A published rule has already learnt from the symbols so far.
        if self._filled and self._adapts and not self.self_tuned and self.origin == Origin.BLANK:
            self.origin = Origin.LEARNT
        self._filled = self.trained = 0

    def set_taps(self, taps: np.ndarray) -> None:
        self.interrupt()
        self.filter.write_taps(taps)
        self.filter.saved = None
        self.lock.restart()
        self.origin, self.patience = Origin.GIVEN, PATIENCE
        if self.stage == Stage.SEARCHING:
            self.stage = Stage.FOLLOWING

    def _change_state(self, state: State, starts: bool, adapts: bool) -> None:
        # A reference ends without notice, so its last block is still open.
        training_ends = self.state == State.TRAINING and state != self.state
        frozen_by_user = not adapts and self.settings.adapt_after_training
        if training_ends and self._filled and self._adapts and not frozen_by_user:
            self._finish_block(ends_training=True)
        self.interrupt()
        self.state, self._adapts = state, adapts

        if state == State.TRAINING:
            is_published_start = not self.self_tuned and self.origin <= Origin.GIVEN
            if starts or self.stage == Stage.SEARCHING:
                self.stage = Stage.FOLLOWING if is_published_start else Stage.PROBING
            self.hopeless_blocks = 0
        elif state == State.TRACKING and adapts:
            new_burst = starts and self.origin != Origin.GIVEN and not self.lock.locked
            if self.origin == Origin.BLANK or new_burst:
                self.start_search(from_saved_taps=False)
            elif self.stage != Stage.SEARCHING:
                self.stage = Stage.FOLLOWING

    def _open_block(self, known_left: float) -> None:
        settings, searching = self.settings, self.stage == Stage.SEARCHING
        # Without a level nothing is screened out, as the published rules require.
        if not self._adapts or not (self.self_tuned or searching):
            self.tuning.input = InputLevel()
        mode = Learning.BLIND if searching else self.usual_learning
        waits = (
            self.stage == Stage.PROBING or self.tuning.input.power == 0 or self.decisions_mislead
        )
        if not self._adapts or (self.self_tuned and waits and not searching):
            mode = Learning.NONE
        self.filter.open(self.state, mode, coasts=self._adapts)

        tunes_kernel = settings.rule.has_kernel and settings.kernel_size is None
        tunes = self.self_tuned or settings.tracks_carrier or tunes_kernel
        following = self.stage == Stage.FOLLOWING
        length = BLOCK
        if not self._adapts or (following and not tunes):
            length = LONG_BLOCK
        elif following and mode == Learning.PER_BLOCK and self.lock.locked and self.filter.is_calm:
            length = CALM_BLOCK
        self._length = min(length, known_left)
        self._ends_training = self._length == known_left

    def _finish_block(self, ends_training: bool) -> None:
        block, self._filled = range(-self._filled, 0), 0
        if self.state == State.IDLE:
            return
        statistics = self.history.measure(block, self.tuning.error_level)
        if not self._adapts:
            self.watch_errors(statistics)
            return

        self.trained += len(block)
        if self.stage == Stage.PROBING:
            self.probe(block, ends_training)
        elif self.stage == Stage.SEARCHING:
            self.search(block, statistics)
        elif self.filter.has_diverged(block):
            self.recover_from_divergence()
        else:
            self.follow(block, statistics)
            if self.stage == Stage.ACQUIRING:
                self.rehearse(ends_training)
            if self.state == State.TRAINING:
                self.watch_training(block, statistics)
            else:
                self.watch_lock(block)


def finite(values: Any) -> np.ndarray:
    """What does not fit a float32 reads as zero."""
    return np.where(np.abs(values) < 1e37, values, 0)
