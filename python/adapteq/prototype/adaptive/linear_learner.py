"""A linear or decision-feedback filter that tunes itself."""

import numpy as np

from ..dsp.robust_fit import RobustFit, inverse_of
from ..dsp.robust_scale import correntropy_weight, quantile
from .learner import Fitted, Learner, Lesson
from .record import BLANKING_RATIO, SHORT_BLOCK, Record
from .rules import Rule

MOST_FITTED, AMPLE_ROWS, SETTLED_AGE, OLDEST = 256, 4, 32, 1e6
LEAST_STEP, MOST_STEP = 0.02, 0.5
#: Newton steps assume white noise of this share of the input's, or taps would wander.
NOISE_FLOOR = 0.05


class LinearLearner(Learner):
    """It is fitted, then refined by Newton steps, and once settled left to a gradient rule."""

    energy_leeway = 100.0  # the factor by which the forward taps' energy may wander
    _settled_energy = 0.0
    _ridge: np.ndarray

    def __init__(
        self, rule: Rule, number: type, sps: int, sizes: tuple[int, int], centre: int, window: int
    ):
        forward, feedback = (n if rule.is_recursive else min(n, MOST_FITTED) for n in sizes)
        super().__init__(Record(number, sps, *sizes, max(256, 5 * (forward + feedback))))
        self.rule, self._centre, self.window = rule, centre, window
        self.taps: np.ndarray = np.zeros(sum(sizes), number)  # newest first; feedback last
        self.forward, self._num_feedback = slice(sizes[0]), sizes[1]
        first = min(max(centre - forward // 2, 0), sizes[0] - forward)
        # A fit's columns are the fitted forward taps, a constant, and the fitted feedback taps.
        self._fitted = np.r_[first : first + forward, sizes[0] : sizes[0] + feedback]
        self._constant, self.can_explain_silence = forward, feedback > 0
        self.ample_symbols = max(64, AMPLE_ROWS * (forward + 1 + feedback))
        self._blind_taps, self._former_taps = self.taps.copy(), self.taps.copy()
        self._movement, self._trend = self.taps[self.forward].copy(), self.taps[self.forward].copy()
        self.age, self._lessons = 0.0, 0

    def regressors(self, symbols: range | np.ndarray, turns: np.ndarray) -> np.ndarray:
        stream, past = self.stream, np.subtract.outer(symbols, 1 + np.arange(self._num_feedback))
        samples = stream.samples[stream.lines(symbols, 0, stream.line)]
        return np.hstack([samples * turns[:, None], stream.desired[past]])

    def replay(self, symbols: range) -> None:
        stream = self.stream
        for k in symbols:
            terms = self.taps * self.regressors(range(k, k + 1), stream.turns[[k]])[0]
            stream.forward[k], stream.outputs[k] = terms[self.forward].sum(), terms.sum()
            if stream.known[k] < 0:
                scrambler = stream.scrambler[k]
                point = stream.judge.alphabet.nearest(terms.sum() * scrambler.conj())
                stream.desired[k] = point * scrambler
            stream.errors[k] = stream.desired[k] - terms.sum()

    def _rows(self, k: np.ndarray, turns: np.ndarray, limit: float) -> tuple[np.ndarray, ...]:
        """Return the rows with their impulses blanked, and which were clean."""
        rows = self.regressors(k, turns)[:, self._fitted]
        loud = self.stream.powers[self.stream.lines(k, self._fitted[0], self._constant)] > limit
        rows[:, : self._constant][loud] = 0
        return np.insert(rows, self._constant, 0, axis=1), ~loud.any(axis=1)

    def _columns(self, taps: np.ndarray) -> np.ndarray:
        return np.insert(taps[self._fitted], self._constant, 0)

    def begin_fits(self) -> None:
        self._former_taps = self.taps.copy()

    def fit(self, window: range, must: bool, nats: float) -> Fitted | None:
        stream, constant = self.stream, self._constant
        power, limit = stream.level_for_fit(window)
        if power == 0:
            return None
        k, scale = np.array(window)[stream.is_known(window)], power**-0.5
        rows, clean = self._rows(k, np.full(len(k), scale), limit)
        rows[:, constant] = 1
        novelty = np.array([self.novelty(j, window) for j in k])
        facts = rows, stream.desired[k], k - window.stop, novelty, np.where(clean, 1, 0.02)
        result = RobustFit(*facts, constant + 1, constant, not stream.judge.is_centred)
        if not result.solve(self.tracks_carrier):
            return None
        factor = 0 if must else self._rescale_former(result)
        is_underdetermined = len(result.targets) < min(SHORT_BLOCK, len(result.taps) + 1)
        if not must and (not result.explains(nats) or (is_underdetermined and not factor)):
            return None
        is_ample = result.information >= 0.7 * self.ample_symbols
        found = Fitted(scale, -result.frequency, 0, result.error, result.explains(nats), is_ample)
        if factor:
            self.taps = self._former_taps.copy()
            return found._replace(turn=scale * factor)

        self.taps[:] = 0
        self.taps[self._fitted] = np.delete(result.taps, constant)
        offset = self.offset_for(result.taps[constant] / scale)
        self._narrow_screen()
        self._restart(result.information, result.gram, result.ridge)
        if (moved := self.align_with(self._former_taps)) != 1:
            self.absorb(1 / moved)
            self._gram, self._ridge = result.gram * abs(moved) ** 2, self._ridge * abs(moved) ** 2
        return found._replace(turn=scale * moved, offset=offset)

    def _rescale_former(self, result: RobustFit) -> complex:
        """The factor on the former forward taps, if with it they fit as well as the new, or 0."""
        terms, weights = result.rows * self._columns(self._former_taps), result.weights
        outputs = terms[:, : self._constant].sum(axis=1)
        targets = result.targets - terms[:, self._constant :].sum(axis=1)
        factor = weights @ (targets * outputs.conj()) / (weights @ abs(outputs) ** 2)
        former, new = abs(targets - factor * outputs) ** 2, abs(result.errors) ** 2
        ratio, novel = weights @ former / (weights @ new * result.optimism), result.novelty == 1
        # Among many impulses the new fit may have chosen the wrong rows.
        lower = novel.sum() >= 16 and quantile(former[novel], 0.25) < quantile(new[novel], 0.25)
        if not ((ratio <= 1 + 6 / result.information or lower) and abs(factor) > 0):
            return 0
        result.error *= min(ratio, 1)
        return factor

    def align_with(self, former: np.ndarray) -> complex:
        """A fit has replaced the taps. Return a factor to move out of them, into the turn."""
        return 1

    def _restart(self, weight: float, gram: np.ndarray | None, ridge: np.ndarray) -> None:
        self.age = self._weight = weight
        self._settled_energy = 0
        self._gram, self._ridge, self._step = gram, ridge, LEAST_STEP
        self._ridge[self._constant] = self._unfactored = np.inf
        self._trend[:] = 0

    def accept_taps(self) -> None:
        self._restart(AMPLE_ROWS * len(self.taps), None, np.zeros(len(self._fitted) + 1))

    def absorb(self, turn: complex) -> None:
        self.stream.lag, self.stream.reach = 0, self.stream.line
        self.taps[self.forward] *= turn
        self._settled_energy = 0

    def _anchor_energy(self) -> None:
        """Only the product of gain and taps shows in the errors, so the two could drift apart."""
        energy = np.sum(abs(self.taps[self.forward]) ** 2)
        if not self._settled_energy or self.is_young():
            self._settled_energy = energy
        if energy > 0:
            ratio, leeway = self._settled_energy / energy, self.energy_leeway
            self.taps[self.forward] *= np.clip(1, ratio / leeway, ratio * leeway) ** 0.5

    def is_young(self) -> bool:
        return self.age < SETTLED_AGE * len(self.taps)

    def offset_for(self, error: complex) -> complex:
        taps = self.taps[self.forward]
        damping = 1e-2 * np.vdot(taps, taps).real + 1e-30
        return -error * taps.sum().conj() / (abs(taps.sum()) ** 2 + damping)

    def _narrow_screen(self) -> None:
        """Only impulses under taps of some size do harm."""
        powers = abs(self.taps[self.forward]) ** 2
        if len(powers) > 16:
            large = np.flatnonzero(~(powers < 3e-4 * powers.sum()))
            self.stream.lag, self.stream.reach = int(large[0]), int(np.ptp(large)) + 1

    def learn(self, block: range, lesson: Lesson) -> None:
        if not lesson.moves_taps:
            return
        size = len(self.taps)
        step = max(self._step, min(size / (self.age + len(block)), 1))
        if self.rule.is_recursive or (self.is_young() and len(self._fitted) == size):
            self._take_newton_step(block, lesson, step)
        else:
            stable_step = size / (1.5 * len(block) * min(self.stream.sps, 4))
            self._descend(block, lesson, min(step, stable_step), False)
        self.age, self._lessons = min(self.age + len(block), OLDEST), self._lessons + 1
        if self._lessons % 8 == 0:
            self._narrow_screen()
            self._anchor_energy()

        # Taps that keep moving one way lag behind the channel; taps that jitter do not.
        agreement, length = 0.0, np.linalg.norm(self._movement)
        if 0 < length < np.inf:
            agreement = np.vdot(self._trend, self._movement).real / length
            self._trend += (self._movement / length - self._trend) / 8
        steered = np.clip(step * (1 + agreement / 4), LEAST_STEP, MOST_STEP)
        self._step = LEAST_STEP if step > MOST_STEP else steered
        self.most_symbols = 128 >> sum(self._step > bound for bound in (0.035, 0.07, 0.15))

    def _take_newton_step(self, block: range, lesson: Lesson, step: float) -> None:
        stream, taps = self.stream, self._columns(self.taps)
        forward = np.arange(len(taps)) < self._constant
        if self._gram is None:
            self._gram = np.zeros((len(taps), len(taps)), taps.dtype)
            powers = np.where(forward, lesson.input_power, stream.judge.alphabet.power)
            self._ridge = self._ridge + self._weight * powers
        k = np.array(block)[stream.known[block] < np.inf]
        limit = BLANKING_RATIO * lesson.input_power / abs(stream.turns[block.start]) ** 2
        rows = self._rows(k, stream.turns[k], limit)[0]
        errors = stream.desired[k] - stream.forward[k] * lesson.turn_error - rows @ taps
        weights = correntropy_weight(abs(errors) ** 2, lesson.kernel_size)

        added = weights.sum()
        kept = min(self._weight, max(len(self.taps) / step - added, added))
        self._gram = self._gram * kept / self._weight + rows.conj().T * weights @ rows
        self._ridge, self._weight = self._ridge * kept / self._weight, kept + added
        noise = (lesson.kernel_size / 2) ** 2 / np.sum(abs(taps[forward]) ** 2)
        floor = forward * NOISE_FLOOR * min(noise, lesson.input_power)
        self._unfactored += added
        if self._unfactored > self._weight / 4:
            self._inverse = inverse_of(self._gram, self._ridge + floor * self._weight)
            self._unfactored = 0
        change = self._inverse @ (rows.conj().T @ (weights * errors) - floor * added * taps)
        # The inverse may be older than a change of the input, so never overshoot on this block.
        share = min(1, (weights @ abs(errors) ** 2 / (weights @ abs(rows @ change) ** 2)) ** 0.5)
        self.taps[self._fitted] += share * np.delete(change, self._constant)
        self._movement[self._fitted[: self._constant]] = change[forward]

    def _descend(self, block: range, lesson: Lesson, step: float, blind: bool) -> None:
        """One step on a block, with each line scaled to unit power so that any level suits it."""
        stream, window = self.stream, 1 if blind else self.window
        errors = stream.errors[block] - stream.forward[block] * lesson.turn_error
        pulls = self.rule.pulls(errors, stream.usable[block], lesson.kernel_size, window)
        scale = np.full(len(self.taps), 0 if blind else stream.judge.alphabet.power**-0.5, float)
        scale[self.forward] = lesson.input_power**-0.5
        gradient = scale * (pulls @ self.regressors(block, stream.turns[block]).conj())
        energy, gainable = np.vdot(gradient, gradient).real, np.vdot(errors, pulls).real
        self._movement[:] = 0
        if gainable > 0 and 0 < energy < 1e30:
            # The second bound (Polyak's) keeps the step stable however coloured the input is.
            self.taps += min(step / len(self.taps), gainable / energy) * scale * gradient
            self._movement += gradient[self.forward]

    def restart_blind_taps(self) -> None:
        self._blind_taps = np.eye(1, len(self.taps), self._centre, self.taps.dtype)[0]

    def swap_taps(self) -> None:
        self.taps, self._blind_taps = self._blind_taps, self.taps

    def copy_blind_taps(self) -> None:
        self.taps = self._blind_taps.copy()

    def learn_blindly(self, block: range, step: float) -> None:
        """The constant-modulus error; points on a line are also drawn to one line."""
        stream, judge = self.stream, self.stream.judge
        self.swap_taps()
        y = self.regressors(block, stream.turns[block])[:, self.forward] @ self.taps[self.forward]
        errors = y * (1 - abs(y) ** 2 / judge.modulus) / 2
        if judge.is_line and stream.number is complex:
            errors += (
                np.exp(1j * np.angle(np.sum(y[stream.usable[block]] ** 2))) * y.conj() - y
            ) / 2
        stream.forward[block], stream.errors[block] = y, errors
        power = judge.alphabet.power
        self._descend(block, Lesson(1.2 * power**0.5, power, 0, True), step, True)
        self.swap_taps()
