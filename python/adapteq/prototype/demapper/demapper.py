"""The soft demapper: it follows the frame, and judges the symbols a batch at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ...frames import Data, Frame, Known, frame_of
from ..dsp.alphabet import Alphabet
from .batch import Batch, trimmed_mean
from .monitor import BATCH, Monitor, Verdict
from .noise_model import LARGEST_ERROR, NoiseModel, least_variance

LARGEST_SOFT_BIT = 30
#: A given variance of this many times the constellation's power means that nothing is known.
USELESS_VARIANCE = 100
#: Passes over the batch that fit a new level.
SETTLING_PASSES = 6
#: The model learns from every n-th symbol; n grows by 1 for so many learnt, up to a limit.
LEARNT_A_STRIDE, LONGEST_STRIDE = 256, 64
#: Enough symbols tell the gain by their power, unless another gain has a clear contrast and a
#: clear lead: on PSK, almost any gain has a good contrast.
CLEAR_CONTRAST, CLEAR_LEAD, ENOUGH_FOR_POWER = 3, 1, 64


class Demapper:
    """`adapteq.Demapper` in float64, without its table of densities."""

    def __init__(
        self,
        dtype: DTypeLike = np.complex64,
        *,
        frame: Frame | None = None,
        constellation: Any = None,
        training_sequence: ArrayLike | None = None,
        training_start_tag: str = "",
    ):
        self._is_complex = np.dtype(dtype).kind == "c"
        self._frame = frame_of(frame, training_sequence, constellation)
        self._alphabets: dict[int, Alphabet] = {}
        self._model, self._monitor = NoiseModel(self._is_complex), Monitor()
        self._has_level, self._batches = False, 0
        self._pending: list[tuple[complex, complex, int, float]] = []
        self._places = iter(()) if training_start_tag else self._walk()
        self._place = next(self._places, None)

    def process(
        self,
        symbols: ArrayLike,
        variance: ArrayLike | None = None,
        training_starts: Sequence[int] = (),
    ) -> NDArray:
        self._has_variance, parts = variance is not None, [np.zeros(0)]
        for k, symbol in enumerate(np.asarray(symbols)):
            if k in training_starts:
                parts.append(self.flush())
                self._monitor.start()
                self._places = self._walk()
                self._place = next(self._places)
            if self._place is None:
                continue
            self._points, known, scrambler, flips = self._place
            symbol = symbol * np.conj(scrambler) if abs(symbol) <= 1e12 else np.nan
            given = np.nan if variance is None else np.asarray(variance)[k]
            self._pending.append((symbol, known, flips, given))
            self._place = next(self._places, None)
            ends = self._place is None or self._place[0] is not self._points
            if ends or len(self._pending) == BATCH:
                parts.append(self.flush())
        return np.concatenate(parts)

    def flush(self) -> NDArray:
        if not self._pending:
            return np.zeros(0)
        symbols, known, flips, variance = map(np.array, zip(*self._pending, strict=True))
        self._pending, number = [], complex if self._is_complex else float
        batch = Batch(symbols.astype(number), known.astype(number), self._points)
        with np.errstate(invalid="ignore"):
            soft = (
                self._weigh(batch, variance) if self._has_variance else self._learn_and_weigh(batch)
            )
        soft = np.nan_to_num(soft).clip(-LARGEST_SOFT_BIT, LARGEST_SOFT_BIT)
        return (soft * (1 - 2 * self._points.bits[flips]))[np.isnan(known)].ravel()

    def _walk(self) -> Iterator[tuple[Alphabet, complex, complex, int]]:
        """Yield each symbol's constellation, its known value, and its two scramblers."""
        segments, again = list(self._frame.segments), self._frame.repeat_from
        loop = [] if again is None else list(range(again, len(segments)))
        for i in chain(range(len(segments)), cycle(loop)):
            part, ahead = segments[i], chain(segments[i:], (segments[j] for j in loop))
            points = self._alphabet(next((s for s in ahead if isinstance(s, Data)), None))
            if isinstance(part, Known):
                yield from ((points, symbol, 1, 0) for symbol in np.asarray(part.symbols))
                continue
            turns = cycle([1] if part.scrambler is None else np.asarray(part.scrambler))
            flips = cycle([0] if part.bit_scrambler is None else np.asarray(part.bit_scrambler))
            for _ in count() if part.length is None else range(part.length):
                yield points, np.nan, next(turns), next(flips)

    def _alphabet(self, data: Data | None) -> Alphabet:
        """Return the same object for the same points; after the last data, the largest."""
        if data is None:
            every = [self._alphabet(s) for s in self._frame.segments if isinstance(s, Data)]
            return max(every or [self._alphabet(Data())], key=lambda one: len(one.points))
        points = Alphabet(data.constellation, self._is_complex)
        return self._alphabets.setdefault(hash(points.points.tobytes()), points)

    def _weigh(self, batch: Batch, variance: NDArray) -> NDArray:
        batch.measure(1)
        is_usable = (variance >= 0) & (variance < USELESS_VARIANCE * batch.points.power)
        precision = is_usable / np.fmax(variance, least_variance(batch.points))
        return (batch.to_zero - batch.to_one) * self._model.shape * precision[:, None]

    def _learn_and_weigh(self, batch: Batch) -> NDArray:
        model, points = self._model, batch.points
        self._monitor.hear(batch.symbols, batch.known)
        if self._monitor.is_contradicted or not self._find_level(batch):
            return np.zeros((len(batch.symbols), points.bits_per_symbol))
        contexts, is_faded = batch.contexts(model.variance), batch.is_faded()
        soft = model.log_density(batch.to_one, contexts, points)
        soft -= model.log_density(batch.to_zero, contexts, points)

        stride = min(1 + int(model.level_learnt) // LEARNT_A_STRIDE, LONGEST_STRIDE)
        self._observe(batch, slice(self._batches % stride, None, stride))
        self._batches += 1
        if model.is_due():
            model.update(points)
        return soft * ~is_faded[:, None]

    def _observe(self, batch: Batch, chosen: slice) -> None:
        variance = self._model.variance
        is_usable = (batch.errors < LARGEST_ERROR * variance) & ~batch.is_faded()
        picks = np.arange(len(batch.z))[chosen][is_usable[chosen]]
        contexts = batch.contexts(variance)[picks]
        self._model.observe(batch.z[picks], batch.known[picks], contexts, batch.points)

    def _find_level(self, batch: Batch) -> bool:
        """Measure the batch at the right gain, or return False if it has none."""
        model, points = self._model, batch.points
        batch.measure(model.gain)
        fit = batch.fit(model.variance)
        verdict = self._monitor.judge(fit, points) if self._has_level else Verdict.CHANGED
        if verdict == Verdict.STEADY:
            return True

        power = trimmed_mean(abs(batch.symbols) ** 2, 3.5)
        expected = np.where(np.isnan(batch.known), points.power, abs(batch.known) ** 2).mean()
        if not (power > 1e-24 and expected > 0):
            return False
        gains, contrasts = [model.gain, 1, np.sqrt(power / expected)], []
        for gain in gains:
            batch.measure(gain)
            contrasts.append(batch.fit(model.variance).contrast)
        if verdict == Verdict.LOST and not self._monitor.is_found(max(contrasts)):
            return False

        least = max(CLEAR_CONTRAST, contrasts[2] + CLEAR_LEAD)
        is_clear = max(contrasts) >= least or len(batch.z) < ENOUGH_FOR_POWER
        gain = gains[int(np.argmax(contrasts)) if is_clear else -1]
        batch.measure(gain)
        # Decisions hide part of the noise, and the fit comes down faster than it goes up.
        model.set_level(gain, max(2.5 * trimmed_mean(batch.errors, 5), least_variance(points)))
        for _ in range(SETTLING_PASSES):
            self._observe(batch, slice(None))
            model.update_level(points)
            model.set_level(model.gain, model.variance)
            batch.measure(model.gain)
        self._has_level = True
        self._monitor.restart()
        self._monitor.judge(batch.fit(model.variance), points)
        return True
