"""The soft demapper: it follows the frame, and judges the symbols a batch at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ...frames import Frame, frame_of
from ..frame.layout import Layout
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
        self._layout = Layout(frame_of(frame, training_sequence, constellation), self._is_complex)
        self._model, self._monitor = NoiseModel(self._is_complex), Monitor()
        self._has_level, self._batches = False, 0
        self._pending: list[tuple[complex, complex, int, float]] = []
        self._places = iter(()) if training_start_tag else self._layout.walk()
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
                self._places = self._layout.walk()
                self._place = next(self._places)
            if self._place is None:
                continue
            place, self._points = self._place, self._place.points
            symbol = symbol * np.conj(place.scrambler) if abs(symbol) <= 1e12 else np.nan
            given = np.nan if variance is None else np.asarray(variance)[k]
            self._pending.append((symbol, place.known, place.bit_scrambler, given))
            self._place = next(self._places, None)
            ends = self._place is None or self._place.points is not self._points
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
