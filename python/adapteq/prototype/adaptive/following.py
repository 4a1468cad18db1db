"""The filter fits. Taps, gain, carrier and DC are tracked, as far as the symbols can be trusted."""

import numpy as np

from ..dsp.tracker import Reading
from .learner import Lesson, Stage
from .link import Link, Report, contradicts
from .lock_monitor import GUESSING
from .record import SHORT_BLOCK, Evidence


class Following:
    def __init__(self, link: Link, has_pilots: bool):
        self._link, self.has_pilots, self._excess_power = link, has_pilots, 0.0

    def begin(self) -> None:
        self.since = self._unchecked = self._link.stream.position

    def step(self, done: Report) -> Stage:
        link, lock = self._link, self._link.lock
        if done.is_known:
            known = link.measure_known(done.block)
            if contradicts(known) or (known.usable == 0 and done.level_leapt):
                return Stage.FITTING
            lock.is_ambiguous &= known.usable < 6
        elif lock.has_drifted() or link.has_shrunk(done.latest) or self._has_jumped(done):
            return Stage.SEARCHING
        self._track(done)
        if self.has_pilots and not done.is_known:
            self._check_pilots()
        return Stage.FOLLOWING

    def _has_jumped(self, done: Report) -> bool:
        link, is_jump = self._link, self._link.lock.is_jump
        return is_jump(done.latest) and (
            len(done.block) >= SHORT_BLOCK or is_jump(link.measure(link.stream.latest(SHORT_BLOCK)))
        )

    def _track(self, done: Report) -> None:
        link, facts = self._link, done.facts
        learner, front, lock, judge = link.filter, link.front, link.lock, link.stream.judge
        # Repeating symbols leave most of the band empty, and wrong decisions squeeze levels.
        is_rich = facts.usable > 0 and not link.repeats()
        has_levels = not done.is_known and not judge.alphabet.has_one_amplitude
        squeezes = has_levels and lock.misfit > GUESSING
        misleads = (squeezes or (has_levels and lock.is_marginal())) and not learner.is_young()
        error = facts.turn_error if learner.tracks_carrier else np.real(facts.turn_error)
        power, kernel_size = front.level * abs(front.turn) ** 2, link.scale.kernel_size
        learner.learn(done.block, Lesson(kernel_size, power, error, is_rich and not misleads))
        link.observe(done)

        phase, size = link.phase_reading(facts, 0 if done.is_known else lock.baseline), None
        if is_rich and squeezes:
            self._follow_power(facts, 0.25)
        elif is_rich:
            size = (abs(1 + error) - 1, phase[1])
            if has_levels and lock.has_worsened():
                self._follow_power(facts, 0.12)
            else:
                link.usual_power += (facts.power - facts.usable * link.usual_power) / 2048
                self._excess_power = 0
        has_corners = abs(judge.fourth) > 0.3 * link.symbol_power**2
        is_linear = learner.tracks_carrier and not learner.can_explain_silence
        if is_rich and has_levels and lock.baseline > GUESSING and is_linear and has_corners:
            phase = self._phase_from_corners(done.block)
        front.advance(len(done.block), phase, size)
        if size:
            front.watch_offset(facts)

    def _follow_power(self, facts: Evidence, least_change: float) -> None:
        """The power still shows a large change of gain. Unscrambled data can fake a small one."""
        excess = facts.power / self._link.usual_power - facts.usable * (1 + self._excess_power)
        self._excess_power += excess / 512
        if abs(self._excess_power) > least_change:
            self._link.front.turn /= (1 + min(self._excess_power, 3)) ** 0.5
            self._excess_power = 0

    def _phase_from_corners(self, block: range) -> Reading:
        """From fourth powers, which on QAM still work when the decisions are guesses."""
        link, stream, judge = self._link, self._link.stream, self._link.stream.judge
        y = stream.outputs[block] * stream.scrambler[block].conj()
        y = y[stream.usable[block] & ~stream.is_known(block) & (abs(y) <= 1.5 * judge.peak)]
        leads, gain = (judge.fourth * y.conj() ** 4).imag, link.usual_power / link.symbol_power
        slope = 4 * len(y) * abs(judge.fourth) ** 2 * gain**4 + 1e-30
        variance = max(leads @ leads / slope**2, 0.2 / len(y)) if len(y) > 4 else 1e3
        return leads.sum() / slope, variance

    def _check_pilots(self) -> None:
        """Pilots show whether the carrier has slipped, and by how many of the points' turns."""
        link, stream = self._link, self._link.stream
        since = max(self._unchecked, stream.judged_since)
        window = stream.latest(min(stream.position - since, stream.window))
        if (pilots := link.measure_known(window)).usable < 4:
            return
        self._unchecked, link.lock.is_ambiguous = stream.position, contradicts(pilots)
        if not link.lock.is_ambiguous:
            return
        for angle in np.arange(stream.judge.sector, 2 * np.pi - 0.01, stream.judge.sector):
            link.attempt(window, turn := link.front.turn * stream.phasor(angle).item())
            if 3 * (turned := link.measure_known(window)).above < turned.usable:
                link.front.turn, link.lock.is_ambiguous = turn, False
                return
        link.attempt(window, link.front.turn)
