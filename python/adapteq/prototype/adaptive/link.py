"""What the control has measured of the link, for all its stages."""

from dataclasses import dataclass

import numpy as np

from ..dsp.alphabet import Alphabet
from ..dsp.robust_scale import RobustScale
from ..dsp.tracker import Reading
from .conditioner import Conditioner
from .learner import Learner, Stage
from .lock_monitor import GUESSING, LockMonitor
from .record import Evidence


@dataclass
class Report:
    """A finished block. Pilots count as data."""

    block: range
    facts: Evidence
    latest: Evidence  # on its last part
    is_known: bool
    ends_known: bool
    level_leapt: bool = False


def contradicts(known: Evidence) -> bool:
    return known.above >= 3 and known.above > 0.6 * known.usable


class Link:
    def __init__(self, learner: Learner, points: Alphabet, has_known: bool):
        self.filter, self.stream, self.front = learner, learner.stream, Conditioner(learner)
        self.parts = 1 + (self.stream.number is complex)
        self.scale = RobustScale(self.parts == 2, 1e-4 * points.min_distance**2, points.power)
        self.lock, self.stage, self.usual_power = LockMonitor(), Stage.IDLE, points.power
        self.has_taps, self.has_known = False, has_known

    @property
    def symbol_power(self) -> float:
        return self.stream.judge.alphabet.power

    @property
    def reach(self) -> float:
        """Unless the filter fits, any error that leaves the eye open may tell something."""
        open_eye = 0 if self.stage == Stage.FOLLOWING else 2 * self.stream.judge.radius
        return max(3 * self.scale.kernel_size, open_eye) ** 2

    def repeats(self) -> bool:
        return self.stream.repeats(self.stream.position)

    def doubt_symbols(self) -> None:
        self.lock.is_ambiguous = self.has_known

    def measure(self, symbols: range) -> Evidence:
        facts = self.stream.measure(
            symbols, self.scale.median, self.reach, self.filter.misfit_scale
        )
        if self.filter.can_explain_silence and facts.power < 0.03 * self.usual_power * facts.usable:
            facts.misfit = 2 * facts.usable
        return facts

    def measure_known(self, symbols: range) -> Evidence:
        """`above` counts the known symbols that come out wrong."""
        scale = self.filter.misfit_scale
        harmless = (self.stream.judge.radius / 2) ** 2 / scale
        level = min(max(5 * self.scale.median, harmless), self.usual_power / 2)
        return self.stream.measure(symbols, level, self.reach, scale, True)

    def has_shrunk(self, facts: Evidence) -> bool:
        """Weak outputs all lie near the innermost points, and so seem to fit better than noise."""
        return (
            not self.stream.judge.alphabet.has_one_amplitude
            and facts.usable >= 16
            and facts.power < 0.4 * self.usual_power * facts.usable
            and facts.mean_misfit > max(0.35, self.lock.baseline + 0.15)
            and not self.repeats()
        )

    def phase_reading(self, facts: Evidence, misfit: float) -> Reading:
        """The phase that the turn lacks. Decisions with this misfit hide part of it."""
        slope = np.clip(1.2 - 0.8 * misfit**2, 0.3, 1)
        noise = max(self.scale.variance, (facts.scatter - facts.explained) / (facts.weight + 1e-3))
        variance = noise / (self.parts * facts.energy * slope**2 + 1e-30)
        return float(np.angle(1 + facts.turn_error)), min(variance + 1e-7, 1e3)

    def observe(self, done: Report) -> None:
        self.lock.observe(done.facts, True)
        if done.block:
            self.scale.observe(done.facts.above, done.facts.usable, len(done.block))
        # Among guesses the carrier may slip, and the taps find another delay.
        if not done.is_known and self.lock.misfit > 1.1 * GUESSING:
            self.doubt_symbols()

    def attempt(self, window: range, turn: complex) -> None:
        """Make the record of the latest symbols again, at another turn."""
        self.front.rewrite_turns(window, turn, self.front.frequency)
        self.filter.replay(window)
