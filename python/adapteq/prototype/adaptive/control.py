"""The state machine of every equalizer: it measures each block, and the stage names the next."""

from math import inf
from typing import Any

import numpy as np

from ..core.checks import is_missing
from ..dsp.gauge import Gauge
from ..frame.layout import Layout, State, Symbol
from .fitting import Fitting
from .following import Following
from .learner import Learner, Stage, Task
from .link import Link, Report
from .lock_monitor import GUESSING
from .record import LONGEST_BLOCK, MAX_POWER, SHORT_BLOCK, SHORTEST_BLOCK, USUAL_BLOCK, Evidence
from .searching import Searching

#: Fewer known symbols in a row are pilots.
LEAST_RUN = 8
#: Symbols after a start by which it has proved true or false.
PROBE = 32


class Control:
    def __init__(self, learner: Learner, layout: Layout):
        self.filter, self._stream = learner, learner.stream
        self._gauges = {points: Gauge(points) for points in layout.alphabets}
        self._stream.judge = self._gauges[layout.alphabets[0]]
        self._link = link = Link(learner, layout.largest, layout.has_known)
        self._fitting = Fitting(link)
        self._following = Following(link, layout.shortest_midamble < LEAST_RUN)
        self._searching = Searching(link, self._fitting, layout.shortest_midamble < inf)
        # The run of symbols of one kind; pilots are part of a run of data.
        self._kind, self._adapts, self._is_open, self._starts = State.IDLE, False, False, False
        self._run_length, self._probed_start, self._error_before = 0.0, -1, 0.0
        self._last_active, self._unusable, self._divergences = Stage.IDLE, 0, 0
        self.start_was_false = False
        self._clear_block()

    def _clear_block(self) -> None:
        self._filled = self._measured = 0
        self._facts = self._latest = Evidence()

    @property
    def turn(self) -> complex:
        return self._stream.turns[self._stream.position] if self._filled else self._link.front.turn

    def status(self) -> dict[str, Any]:
        link = self._link
        return {
            "symbol": self._stream.position,
            "locked": link.lock.locked,
            "error_db": 10 * np.log10(max(link.lock.error, 1e-30)),
            "divergences": self._divergences,
            "state": link.stage.name.lower(),
            "frequency": -link.front.frequency / (2 * np.pi),
            "dc_offset": complex(link.front.offset),
        }

    def _go(self, stage: Stage, since: int) -> None:
        link = self._link
        last, link.stage = link.stage, stage
        if stage == Stage.FITTING:
            self._fitting.begin(
                since, self._run_length, 0 if self._starts else link.front.frequency
            )
        elif stage == Stage.FOLLOWING:
            self._following.begin()
        elif stage == Stage.SEARCHING:
            # A midamble that could not be fitted is part of the same loss.
            if last != Stage.FITTING or self._starts or self._last_active != Stage.SEARCHING:
                self._searching.begin(since)
        elif stage == Stage.MANUAL:
            if last != Stage.IDLE:
                self.filter.absorb(link.front.turn)
                link.front.turn = 1
            link.has_taps = True
        if stage not in (Stage.FITTING, Stage.IDLE):
            self._last_active = stage

    def _step(self, done: Report) -> Stage:
        return {
            Stage.FITTING: self._fitting.step,
            Stage.FOLLOWING: self._following.step,
            Stage.SEARCHING: self._searching.step,
            Stage.MANUAL: self._obey,
        }[self._link.stage](done)

    def _obey(self, done: Report) -> Stage:
        """A published rule is only watched, and reset if it cannot go on."""
        link, lock, front = self._link, self._link.lock, self._link.front
        was_locked = lock.misfit < GUESSING and not lock.is_ambiguous
        lock.is_ambiguous &= not done.is_known
        link.observe(done)
        if self.filter.tracks_carrier:
            misfit = 0 if done.is_known else lock.baseline
            front.advance(len(done.block), link.phase_reading(done.facts, misfit))
        is_reset = self.filter.has_diverged(done.block, done.facts)
        self._divergences += is_reset
        probe = range(self._probed_start, self._stream.position)
        if probe.start >= 0 and (len(probe) >= PROBE or done.ends_known):
            self._probed_start = -1
            is_reset = is_reset or self.filter.review(probe, self._error_before, was_locked)
        if not is_reset:
            return Stage.MANUAL
        lock.restart(1, self._stream.judge.radius**2)
        link.scale.set_variance(link.symbol_power)
        front.carrier.restart(0)
        front.turn, link.has_taps = 1, done.is_known
        return Stage.MANUAL if done.is_known else Stage.SEARCHING

    def _is_false_start(self) -> bool:
        """The outputs are clean symbols, and not the known ones at any phase or nearby time."""
        link, stream, probe = self._link, self._stream, self._stream.latest(PROBE)
        # Impulses can spoil one probe, so they go on until a fit has succeeded.
        age = probe.start - self._probed_start
        is_due = age >= 0 if link.stage == Stage.FITTING else age == 0
        if self._probed_start < 0 or not is_due or link.stage == Stage.MANUAL:
            return False
        if self.filter.can_explain_silence or link.measure_known(probe).above < 4:
            return False
        points, y = stream.judge.alphabet, stream.outputs[probe]
        decided = np.array([points.nearest(value) for value in y])
        clean = np.sum(abs(y - decided) < 0.2 * link.parts * stream.judge.radius)
        decided, known = (
            decided - points.points.mean(),
            stream.desired[probe] - points.points.mean(),
        )
        for shift in range(-8, 9):
            a, b = decided[max(-shift, 0) : PROBE - shift], known[max(shift, 0) : PROBE + shift]
            energies = np.vdot(a, a).real * np.vdot(b, b).real
            if abs(np.vdot(a, b)) ** 2 >= (0.5 - 0.1 * link.parts) * energies:
                return False
        return bool(clean >= PROBE * 5 // 8)

    def _finish_block(self, ends_known: bool) -> None:
        link, stream, last = self._link, self._stream, self._link.stage
        self._glance()
        block, is_known = stream.latest(self._filled), self._kind == State.TRAINING
        done = Report(block, self._facts, self._latest, is_known, ends_known)
        self._clear_block()
        self._is_open &= not ends_known
        if last == Stage.IDLE or (not block and last == Stage.FOLLOWING):
            return
        if self._adapts and last != Stage.MANUAL and block:
            done.level_leapt = link.front.watch_level(block[-USUAL_BLOCK:])
            if done.level_leapt:
                done.latest, done.facts = link.measure(block[-USUAL_BLOCK:]), link.measure(block)
            link.front.suit_screen(done.facts.usable / len(block))
        self._unusable = 0 if done.facts.usable else self._unusable + len(block)

        if not self._adapts:
            link.lock.observe(done.facts, True)
        elif self._is_false_start():
            self.start_was_false = True
            link.front.advance(len(block))
            self._go(Stage.FOLLOWING, stream.position)
        else:
            stage = self._step(done)
            if last == Stage.FOLLOWING and stage != last:
                # The block that showed the change belongs to the new stage.
                self._go(stage, (block if is_known else block[-SHORT_BLOCK:]).start)
                stage = self._step(done)
            if link.stage == Stage.FITTING and stage == Stage.SEARCHING:
                self.start_was_false = self._probed_start >= 0
                link.lock.is_ambiguous |= not self.start_was_false
            is_unproven = not is_known and (link.lock.is_ambiguous or not link.has_known)
            if last == stage == Stage.FOLLOWING and is_unproven:
                self._searching.look_again()
            if stage != link.stage:
                self._go(stage, stream.position)
        self._judge_lock()

    def _enter(self, symbol: Symbol, adapts: bool) -> None:
        """Begin a new run, and perhaps a new stage, where the kind of symbols changes."""
        link, stream, starts = self._link, self._stream, symbol.starts
        are_pilots = not (starts or self._is_open) and 0 < symbol.known_left < LEAST_RUN
        kind, judge = State.TRACKING if are_pilots else symbol.state, self._gauges[symbol.points]
        if not starts and (kind, adapts, judge) == (self._kind, self._adapts, stream.judge):
            return
        ends_known = self._is_open and kind != self._kind and not starts  # as a reference does
        if ends_known or (self._filled and adapts == self._adapts):
            self._finish_block(ends_known)
        self.start_was_false = False
        self.interrupt()
        now, last = stream.position, link.stage
        if judge is not stream.judge:
            stream.judge, stream.judged_since = judge, now

        is_known, is_manual = kind == State.TRAINING, self.filter.is_manual(kind)
        was_following = (self._last_active if last == Stage.FITTING else last) == Stage.FOLLOWING
        works = link.has_taps if is_manual else was_following and symbol.known_left < inf
        self._probed_start = now if is_known and starts and self._run_length and works else -1
        self._kind, self._adapts, self._is_open, self._starts = kind, adapts, is_known, starts
        if kind != State.IDLE:
            self._run_length = symbol.known_left if is_known else inf
        self._error_before = link.scale.median
        link.has_known |= is_known

        if kind == State.IDLE or not (adapts or link.has_taps):
            self._go(Stage.IDLE, now)
        elif last in (Stage.FOLLOWING, Stage.MANUAL):
            return
        elif not adapts or (last == Stage.IDLE and link.has_taps and (is_manual or not is_known)):
            self._go(Stage.MANUAL if is_manual else Stage.FOLLOWING, now)
        elif is_known or last != Stage.SEARCHING:
            self._go(Stage.FITTING if is_known else Stage.SEARCHING, now)
        self._judge_lock()

    def trust_taps(self) -> None:
        link, front = self._link, self._link.front
        front.turn, link.has_taps, link.lock.is_ambiguous = 1, True, False
        front.carrier.restart(front.frequency, 1e-2)
        front.gain.restart(0, 1e-3)
        self.filter.accept_taps()
        link.lock.restart(0.75, self._stream.judge.radius**2)
        link.scale.set_variance(self._stream.judge.radius**2 / 4)
        if link.stage == Stage.SEARCHING or (link.stage == Stage.IDLE and self._kind != State.IDLE):
            self._go(Stage.FOLLOWING, self._stream.position)
        self._judge_lock()

    def _judge_lock(self) -> None:
        link = self._link
        link.lock.judge(
            link.stage in (Stage.FOLLOWING, Stage.MANUAL)
            and self._unusable < LONGEST_BLOCK + self._stream.line
            # A constant input fits any constellation that has a point, so it gains no lock.
            and (link.lock.locked or self._kind == State.TRAINING or not link.repeats())
        )

    def produce(self, symbol: Symbol, adapts: bool) -> dict[str, Any]:
        link, stream, k = self._link, self._stream, self._stream.position
        self._enter(symbol, adapts)
        if not self._filled:
            self._open_block(symbol.known_left if self._is_open else inf)
        is_known = not is_missing(symbol.known)
        stream.desired[k], stream.scrambler[k] = symbol.known if is_known else 0, symbol.scrambler
        unknown = -1 if symbol.state == State.TRACKING else inf
        stream.known[k] = abs(symbol.known) ** 2 if is_known else unknown
        stream.subtract(stream.fresh(range(k, k + 1)), link.front.offset)
        is_manual = link.stage == Stage.MANUAL
        screens = adapts and not is_manual
        stream.screen(range(k, k + 1), link.front.outlier_power if screens else MAX_POWER)

        # The level may leap by any amount before a blind gain can follow.
        limit = (
            4 * stream.judge.peak if link.stage == Stage.SEARCHING and not link.has_taps else inf
        )
        scale = link.scale
        outputs = self.filter.run(
            Task(symbol, link.stage, adapts, scale.kernel_size, scale.variance, limit)
        )
        stream.position += 1
        self._filled += 1
        if self._filled == self._length:
            self._finish_block(self._ends_known)
        elif not is_manual and self._filled == self._measured + USUAL_BLOCK and not self._glance():
            self._finish_block(False)
        return outputs

    def _open_block(self, known_left: float) -> None:
        link, front, now = self._link, self._link.front, self._stream.position
        adapts = self._adapts and link.stage != Stage.IDLE
        is_manual = self.filter.is_manual(self._kind) and (link.has_taps or self._is_open)
        if adapts and is_manual != (link.stage == Stage.MANUAL):
            if not is_manual:
                self.filter.accept_taps()
            self._go(Stage.MANUAL if is_manual else Stage.FOLLOWING, now)
        moves = adapts and (not is_manual or self.filter.tracks_carrier)
        tunes = moves or (adapts and self.filter.needs_error_scale)
        length = self._block_length() if tunes else LONGEST_BLOCK
        if self._probed_start >= 0 and now < self._probed_start + PROBE:
            length = min(length, self._probed_start + PROBE - now)
        self._length, self._ends_known = int(min(length, known_left)), known_left <= length
        places = np.arange(self._length + 1)
        growth = front.gain.slope if moves and link.stage == Stage.FOLLOWING else 0
        ramp = (1 + growth * places) * self._stream.phasor(moves * front.frequency * places)
        self._stream.turns[now + places] = front.turn * ramp

    def _block_length(self) -> int:
        link, front, follows = self._link, self._link.front, self._link.stage == Stage.FOLLOWING
        if not follows and link.stage != Stage.SEARCHING:
            return SHORT_BLOCK
        age = self._stream.position - (self._following.since if follows else self._searching.since)
        is_calm = follows and age >= 256 and not self._following.has_pilots
        length = min(self.filter.most_symbols, LONGEST_BLOCK if is_calm else USUAL_BLOCK)
        length, noise = SHORT_BLOCK if age < 64 else length, link.scale.variance
        # The drift within a block must stay small beside the noise, or the way to a wrong point.
        harmful = max(0.1 * noise, (self._stream.judge.radius / 8) ** 2)
        while link.has_taps and length > SHORTEST_BLOCK:
            drift = front.gain.drift(length) + self.filter.tracks_carrier * front.carrier.drift(
                length
            )
            if drift * link.symbol_power <= (0.02 * noise if length > USUAL_BLOCK else harmful):
                break
            length //= 2
        return length

    def _glance(self) -> bool:
        """Measure the latest part of the open block, and return whether the block may go on."""
        part, self._measured = self._stream.latest(self._filled - self._measured), self._filled
        if part:
            self.filter.conclude(part)
        if not part or self._link.stage == Stage.IDLE:
            return True
        self._latest = self._link.measure(part)
        self._facts += self._latest
        is_usual = self._latest.usable >= 6 and not self._link.lock.is_jump(self._latest)
        return is_usual or not self._adapts

    def interrupt(self) -> None:
        """End the open block without learning from it."""
        self._link.front.turn = self.turn
        self._glance()
        self._clear_block()
