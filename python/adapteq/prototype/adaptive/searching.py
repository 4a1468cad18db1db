"""The filter does not fit. It is held, while other gains and phases are tried, and blind taps."""

from math import remainder

import numpy as np

from .fitting import Fitting
from .learner import Lesson, Stage
from .link import Link, Report
from .record import LONGEST_BLOCK, SHORT_BLOCK, SHORTEST_BLOCK, Evidence

#: Evidence against noise: for the held turn, and for one of the many that a search tries.
RETURN_NATS, DISCOVERY_NATS = 6, 15
PATIENCE, LONGEST_BLIND_AGE = 512, 40000
#: Searches may cost as much as the symbols that pass, and save up for this many.
MOST_CREDIT = 4096

Trial = tuple[complex, Evidence]
FIRST_LOOK, LAST_LOOK = 512, 8192


class Searching:
    def __init__(self, link: Link, fits: Fitting, has_midambles: bool):
        self._link, self._fits, self._has_midambles = link, fits, has_midambles
        self._free_at = -MOST_CREDIT
        self._adopted_at = self._next_look = 0

    def begin(self, lost_at: int) -> None:
        self.since, self._return_nats, self._blind_age, self._searches = lost_at, 0.0, 0, 0

    def step(self, done: Report) -> Stage:
        link, facts, now = self._link, done.facts, self._link.stream.position
        link.lock.observe(facts, False)
        power = link.has_taps and facts.usable and facts.power / (link.usual_power * facts.usable)
        # More noise may be all that has happened. Then it is learnt, and the carrier followed.
        if power > 0.1:
            link.filter.learn(done.block, Lesson(link.scale.kernel_size, 1, 0, False))
        is_there = 0.5 < power < 3 and facts.mean_misfit < 1.6
        phase = link.phase_reading(facts, facts.mean_misfit) if is_there else None
        link.front.advance(len(done.block), phase)

        self._return_nats = max(self._return_nats + self._nats(facts, 0.25, 0.8), 0)
        if link.has_shrunk(facts):
            self._return_nats = 0
        if link.has_taps and self._return_nats > RETURN_NATS:
            return self._resume(facts)
        if not link.has_taps or now - self.since > PATIENCE:
            self._learn_blindly(done)
        self._free_at = max(self._free_at, now - MOST_CREDIT)
        is_due = now >= self._free_at and len(done.block) >= SHORTEST_BLOCK
        return self._search(now - self.since) if is_due else Stage.SEARCHING

    def _nats(self, facts: Evidence, least: float, most: float) -> float:
        """The log-likelihood of a link with about this misfit against noise alone."""
        misfit = np.clip(facts.mean_misfit, least, most)
        total = -facts.usable * np.log(misfit) - facts.misfit * (1 / misfit - 1)
        return self._link.parts / 2 * total

    def _learn_blindly(self, done: Report) -> None:
        link, learner = self._link, self._link.filter
        if not 0 < self._blind_age <= LONGEST_BLIND_AGE or done.level_leapt:
            learner.restart_blind_taps()
            self._blind_age = 0
        if link.front.level == 0:
            return
        scale = (link.symbol_power / link.front.level) ** 0.5
        self._blind_age += len(done.block)
        if self._blind_age > 64:  # the eye may be open already
            link.stream.turns[done.block] = scale
            learner.learn_blindly(done.block, 0.4 / (1 + self._blind_age / 3000))
        if not link.has_taps:
            learner.copy_blind_taps()
            link.front.turn = scale

    def _search(self, age: int) -> Stage:
        """The searches take turns: a short window bears an unknown frequency, a long one noise."""
        link, stream, kind = self._link, self._link.stream, self._searches
        self._searches += 1
        if self._has_midambles and link.has_taps and kind % 2:
            since_loss = stream.latest(min(age, stream.window))
            self._free_at += len(since_loss)
            self._fits.begin(since_loss.start, 0, link.front.frequency)
            if self._fits.fit(since_loss):
                return Stage.FOLLOWING
        longest = 48 if kind % 2 and age > 256 else LONGEST_BLOCK
        window = stream.latest(min(age, stream.position - stream.judged_since, longest))
        for blind, is_ready in ((False, link.has_taps), (True, self._blind_age > 0)):
            is_ready &= len(window) >= SHORT_BLOCK
            if is_ready and (facts := self._try_turns(window, blind, kind % 4 >= 2)):
                return self._resume(facts)
        return Stage.SEARCHING

    def _attempt(self, window: range, turn: complex) -> Trial:
        link, stream = self._link, self._link.stream
        link.attempt(window, turn)
        self._effort += len(window) + 16
        return turn, stream.measure(window, 0, 4 * stream.judge.radius**2, link.filter.misfit_scale)

    def look_again(self) -> None:
        """While an eye is just opening, a turn that suits most points looks like the right one."""
        link, stream = self._link, self._link.stream
        if not 0 < self._next_look <= stream.position - self._adopted_at:
            return
        self._next_look *= 2 * (self._next_look < LAST_LOOK)
        if stream.position - stream.judged_since < LONGEST_BLOCK:
            return
        window = stream.latest(LONGEST_BLOCK)
        held = self._attempt(window, link.front.turn)[1]
        turn, facts = self._best_turn(window, link.front.turn)
        if facts.mean_misfit < 0.6 * held.mean_misfit and not link.repeats():
            self._adopt(turn, facts, False)
        else:
            self._attempt(window, link.front.turn)

    def _best_turn(self, window: range, centre: complex) -> Trial:
        """Search a grid on the end of the window, and refine the best on all of it."""
        stream, judge = self._link.stream, self._link.stream.judge
        tracks_carrier = self._link.filter.tracks_carrier
        step, end = max(judge.radius / judge.peak, 0.07), window[-32:]
        sizes = (
            0 if judge.alphabet.has_one_amplitude else int(0.8 / len(window) ** 0.5 / step + 0.5)
        )
        phases = min(int(judge.sector / (1.2 * step)) + 1, 24)
        phases = phases if tracks_carrier else 1 + (judge.sector > 4)
        angles = [remainder(judge.sector * i / phases, judge.sector) for i in range(phases)]
        turns = np.outer(1 + step * np.arange(-sizes, sizes + 1), stream.phasor(np.array(angles)))
        trials = [self._attempt(end, centre * turn) for turn in turns.ravel()]
        turn, facts = min(trials, key=lambda trial: trial[1].mean_misfit)
        for part in (end, window, window):
            error = facts.turn_error if tracks_carrier else np.real(facts.turn_error)
            turn, facts = self._attempt(part, turn * (1 + error))
        return turn, facts

    def _try_turns(self, window: range, blind: bool, with_offset: bool) -> Evidence | None:
        link, stream, judge = self._link, self._link.stream, self._link.stream.judge
        mean = (
            stream.clear_mean(window, 12 / len(window)) if with_offset and judge.is_centred else 0
        )
        link.front.shift_offset(mean)
        link.front.measure_level(window)
        if blind:
            link.filter.swap_taps()
        self._effort, fits = 0, False
        turn, facts = self._attempt(window, link.front.turn)
        if facts.power > 0:
            power = link.symbol_power if blind else link.usual_power
            level = self._attempt(window, turn * (power * facts.usable / facts.power) ** 0.5)[0]
            turn, facts = self._best_turn(window, level)
            # Any gain fits a constant, and any BPSK header fits two points of QPSK.
            points = stream.desired[window]
            is_spread = judge.is_line or abs(points @ points) <= 0.8 * np.vdot(points, points).real
            fits = self._nats(facts, 0.02, 1) > DISCOVERY_NATS and not link.repeats() and is_spread
            # A link that never fitted well has only its power to go by, once any DC is out of it.
            is_poor = link.lock.baseline > 0.55 and len(window) == LONGEST_BLOCK
            if not (fits or blind) and with_offset and is_poor:
                turn, facts = self._attempt(window, level)
                fits = facts.mean_misfit < link.lock.baseline + 0.12
        if fits:
            self._adopt(turn, facts, blind)
        else:
            if blind:
                link.filter.swap_taps()
            link.front.shift_offset(-mean)
            self._attempt(window, link.front.turn)
        self._free_at += int(self._effort * link.filter.replay_cost)
        return facts if fits else None

    def _adopt(self, turn: complex, facts: Evidence, blind: bool) -> None:
        link, front = self._link, self._link.front
        angle, error = abs(np.angle(turn / front.turn)), facts.error / facts.usable
        if blind or angle > link.stream.judge.sector / 4:
            link.doubt_symbols()
        if blind or angle > 0.1:
            front.carrier.restart(front.frequency, 1e-2)
        front.turn = turn
        front.gain.restart(0, 1e-3)
        link.scale.set_variance(error)
        if blind:
            self._adopted_at, self._next_look = link.stream.position, FIRST_LOOK
            link.filter.accept_taps()
            link.has_taps, link.usual_power = True, link.symbol_power
            link.lock.restart(facts.mean_misfit, error)

    def _resume(self, facts: Evidence) -> Stage:
        link = self._link
        drift = link.front.carrier.drift(link.stream.position - self.since)
        if link.filter.tracks_carrier and drift > (link.stream.judge.sector / 7) ** 2:
            link.doubt_symbols()
        link.lock.resume(facts.mean_misfit)
        return Stage.FOLLOWING
