"""The part of an equalizer that the control drives."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import Any, NamedTuple

from ..frame.layout import State, Symbol
from .record import USUAL_BLOCK, Evidence, Record


class Stage(Enum):
    IDLE = auto()  # outside any frame
    FITTING = auto()  # known symbols are coming in, and the filter is fitted to them
    FOLLOWING = auto()  # the filter fits, and is kept fitting
    SEARCHING = auto()  # it does not: it is held, while other gains and blind taps are tried
    MANUAL = auto()  # a published rule runs with the user's step


class Task(NamedTuple):
    symbol: Symbol
    stage: Stage
    adapts: bool
    kernel_size: float
    error_variance: float
    limit: float  # of the output's magnitude


class Fitted(NamedTuple):
    turn: complex  # for the next symbol
    frequency: float
    offset: complex  # DC that is still in the samples
    error: float
    explains: bool
    is_ample: bool


class Lesson(NamedTuple):
    kernel_size: float
    input_power: float  # behind the turn
    turn_error: complex
    moves_taps: bool


class Learner(ABC):
    """A filter, and the ways to learn it. Only a published rule has the last four methods."""

    can_explain_silence = False  # decisions can fit each other when there is no signal
    needs_error_scale = True
    misfit_scale = 1.0
    replay_cost = 0.2
    most_symbols = USUAL_BLOCK
    ample_symbols = 64

    def __init__(self, stream: Record):
        self.stream, self.tracks_carrier = stream, stream.number is complex

    @abstractmethod
    def run(self, task: Task) -> dict[str, Any]:
        """Return the outputs for the symbol at the record's position."""

    @abstractmethod
    def replay(self, symbols: range) -> None:
        """Make the record of the latest symbols again, with the turns that it now holds."""

    @abstractmethod
    def fit(self, window: range, must: bool, nats: float) -> Fitted | None:
        """Unless it must, it changes nothing for a fit that explains nothing."""

    @abstractmethod
    def learn(self, block: range, lesson: Lesson) -> None: ...

    @abstractmethod
    def is_young(self) -> bool: ...

    @abstractmethod
    def swap_taps(self) -> None:
        """Put the blind taps in use, and the usual ones aside."""

    @abstractmethod
    def accept_taps(self) -> None:
        """The taps in use were not fitted, and little is known of them."""

    def conclude(self, symbols: range) -> None:
        """Complete the record of symbols that have been run."""

    def begin_fits(self) -> None:
        """The present taps are those that the next fits have to beat."""

    def restart_blind_taps(self) -> None: ...

    def copy_blind_taps(self) -> None: ...

    def learn_blindly(self, block: range, step: float) -> None: ...

    def offset_for(self, error: complex) -> complex:
        return -error

    def novelty(self, k: int, window: range) -> float:
        """A long 0101 must not outweigh the sync word behind it."""
        end = min(max(k // 8 * 8 + 24, window.start + 64), window.stop)
        return 0.03 if self.stream.repeats(end) else 1

    def is_manual(self, state: State) -> bool:
        return False

    def absorb(self, turn: complex) -> None: ...

    def has_diverged(self, block: range, facts: Evidence) -> bool:
        return False

    def review(self, probe: range, earlier_error: float, was_locked: bool) -> bool:
        return False
