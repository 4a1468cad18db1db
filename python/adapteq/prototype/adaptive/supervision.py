"""What the parts of the supervisor share."""

from enum import Enum, IntEnum, auto

from ..frame.symbol_kernel import State
from .filter import Learning
from .monitors import LockMonitor, Statistics
from .rehearsal import RehearsingFilter
from .settings import BLOCK, Settings

PATIENCE = 1024
"""Symbols for which taps that were handed over may stay unlocked."""


class Stage(Enum):
    PROBING = auto()  # training has begun: do the old taps still fit?
    ACQUIRING = auto()  # they did not: every training symbol so far is learnt from repeatedly
    FOLLOWING = auto()
    SEARCHING = auto()  # blind


class Origin(IntEnum):
    BLANK = auto()
    GIVEN = auto()
    LEARNT = auto()
    BLIND = auto()


class Supervision:
    def __init__(self, settings: Settings):
        self.settings = settings
        self.filter = RehearsingFilter(settings)
        self.history, self.tuning = self.filter.history, self.filter.tuning
        self.lock = LockMonitor(settings.alphabet, settings.is_complex)
        self.state = State.IDLE
        self.stage = Stage.FOLLOWING
        self.origin = Origin.BLANK
        self.trained = 0  # symbols since the probe began
        self.is_noisy = False  # even a long training left large errors
        self.patience: int | None = None

    @property
    def self_tuned(self) -> bool:
        return self.settings.given_step(self.state) is None

    @property
    def usual_learning(self) -> Learning:
        in_blocks = self.self_tuned and not self.settings.rule.is_recursive
        return Learning.PER_BLOCK if in_blocks else Learning.EACH_SYMBOL

    def has_faded(self, statistics: Statistics) -> bool:
        # Without a signal, feedback taps can match their own decisions.
        least_share = 0.25 if self.settings.num_feedback_taps else 0.02
        least = least_share * self.settings.alphabet.power * statistics.usable
        return self.state == State.TRACKING and statistics.output_power < least

    def watch_errors(self, statistics: Statistics) -> None:
        # At half the gain, all levels of PAM or QAM crowd round the inner points, and seem to fit.
        least_power = 0.4 * self.settings.alphabet.power * statistics.usable
        shrunk = self.state == State.TRACKING and statistics.output_power < least_power
        shrunk &= statistics.usable >= BLOCK // 2 and not self.lock.is_clean(statistics)
        self.lock.observe(statistics, not shrunk and not self.has_faded(statistics))
