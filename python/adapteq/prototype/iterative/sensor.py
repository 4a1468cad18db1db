"""What is learnt of one sensor's response, which includes the whitener, and of its noise."""

from collections.abc import Callable

import numpy as np

from ..dsp import whitener
from .fading import FadingResponse
from .input import LOUDEST, SensorInput
from .noise import MISSING, NoiseModel
from .response import SteadyResponse
from .scene import Scene
from .symbols import Gaussians
from .window import CELL, CELLS, GROUP, LAGS, TAIL, output_of, rows_of, sums_over

BEST_SNR = 3e4


class Sensor(SensorInput):
    def __init__(self, shared: Scene):
        super().__init__(shared)
        self.noise = NoiseModel(shared.sps, shared.symbols.half_parts)
        self._steady, self._fading = SteadyResponse(shared), FadingResponse(shared)
        self._is_found = False

    def by_time(self, by_cell: np.ndarray) -> np.ndarray:
        return by_cell.repeat(CELL)[: self.shared.times, None]

    def _heard(self, by_place: np.ndarray) -> np.ndarray:
        """Return the value of the symbol that each time hears most."""
        return by_place[self.shared.centre :][: self.shared.times, None]

    def predict(self, beliefs: Gaussians) -> tuple[np.ndarray, np.ndarray]:
        span, times = self.shared.span, self.shared.times
        return (
            output_of(self.rows, beliefs.mean, span, times),
            output_of(abs(self.rows) ** 2, beliefs.variance, span, times),
        )

    def build_rows(self) -> None:
        shared, paths = self.shared, self._fading.paths
        responses = self._steady.taps + self._fading.responses()
        self.rows = np.array([rows_of(response, shared.span) for response in responses])
        self.powers = np.sum(abs(self.rows) ** 2, axis=(1, 2)) / shared.sps
        self.gain_errors: np.ndarray = self.powers * np.minimum(shared.phase.variances, 1)
        self.gain_errors += sum(path.variances for path in paths) / shared.sps
        self.errors = self.gain_errors + self._steady.variance() + self._fading.direction_error

    def prepare_fit(self) -> None:
        """Set the weights. A sample not yet judged is an impulse if it dwarfs the signal."""
        symbols, noise, times = self.shared.symbols, self.noise, self.shared.times
        self.turn_back()
        self._prediction, self._unexplained = self.predict(symbols.regressors)
        noise.doubts[:times][~self.present] = MISSING
        power = abs(self.samples) ** 2
        dwarfs = power > 6 * (self.by_time(self.powers) + noise.background)
        guessed = np.where(dwarfs, power, noise.background)
        variances = np.where(noise.doubts[:times] < MISSING, noise.variances[:times], guessed)
        self.weights = self.present / (self._unexplained + variances)
        tells = np.minimum(2 * symbols.excitation, 1) if self._is_found else symbols.novelties
        self.shape_weights = self.weights * self._heard(tells)

    def evidence(self) -> np.ndarray:
        """Return, by cell, the arguments of `Carrier.fit`."""
        cells, predicted = self.shared.times // CELL, self._prediction
        before = np.concatenate([self.rows[:1], self.rows[:-1]])
        onward = np.sum(self.rows * before.conj(), axis=(1, 2)) / self.shared.sps
        sums = [
            sums_over(CELL, self.weights * x * predicted.conj()) for x in (self.samples, predicted)
        ]
        return np.array(sums + [x[:cells] / self.noise.background for x in (onward, self.powers)])

    def acquire_response(self, until: int) -> None:
        self.prepare_fit()
        self._subtract_steady()
        self.fit_offset()
        early = self.residual[:until], self.shape_weights[:until], self.present[:until]
        self._steady.sweep(*early, range(LAGS), True)

    def acquire_noise(self, until: int) -> None:
        self.build_rows()
        self.prepare_fit()
        self.fit_background(until, 3)
        self.noise.doubts[:] = MISSING
        self.screen(until)
        self.noise.weigh(until, 0)

    def guess(self) -> None:
        """Take the first branch for the symbols themselves, at 15 dB."""
        power = np.minimum(abs(self.whitened[:, 0]) ** 2, 10).sum() / (
            self.present[:, 0].sum() + 1e-9
        )
        is_main = np.arange(LAGS * self.shared.sps) == (TAIL + 1) * self.shared.sps - 1
        self._steady.add(is_main * np.sqrt(power))
        self._steady.fits.past_precision[is_main] = 10 * GROUP
        self.noise.background = 0.03

    def start_following(self) -> None:
        self._is_found = True
        self._fading.start(self._steady.taps, self.noise.background + self._steady.variance())
        self.build_rows()

    def fit(self, sought: range) -> None:
        self.turn_back()
        self._subtract_steady()
        self._fading.fit(self.residual, self.weights)
        self.fit_offset()
        slopes = self._steady.sweep(self.residual, self.shape_weights, self.present, sought, False)
        self._fading.learn_directions(self.shape_weights, slopes)

    def profile(self) -> np.ndarray:
        """Return the response's mean power at each offset, in units of the noise."""
        fading = sum(path.power * abs(path.direction) ** 2 for path in self._fading.paths)
        powers = abs(self._steady.taps) ** 2 + fading
        return powers.reshape(LAGS, -1).mean(axis=1) / self.noise.background

    def change_responses(self, change: Callable[[np.ndarray], np.ndarray]) -> None:
        """Replace the taps within the reach, earliest first, by `change` of them; drop the rest."""
        taps = self.shared.taps_of(self.shared.span)

        def changed(response: np.ndarray) -> np.ndarray:
            result = np.zeros_like(response)
            result[taps] = change(response[taps][::-1])[::-1]
            return result

        self._steady.taps = changed(self._steady.taps)
        self._fading.change_responses(changed)

    def note_errors(self, where: np.ndarray, surprises: np.ndarray, doubts: np.ndarray) -> None:
        """Take squared errors and their predictions' variances, as if the response were true."""
        left, times = self._unfitted(), self.shared.times
        doubts = (self.by_time(self.errors) + doubts / left) / left
        np.copyto(self.noise.surprises[:times], surprises / left**2, where=where)
        np.copyto(self.noise.doubts[:times], doubts, where=where)

    def screen(self, until: int) -> None:
        """Predict each sample from the symbols' priors, where nothing sharper is known of it."""
        predicted, doubts = self.predict(self.shared.symbols.priors)
        is_sharper = doubts + self.by_time(self.errors) < self.noise.doubts[: self.shared.times]
        is_sharper[until:] = False
        self.note_errors(self.present & is_sharper, abs(self.samples - predicted) ** 2, doubts)

    def fit_background(self, until: int, rounds: int) -> None:
        tells = self.present & (self._is_found | (self._heard(self.shared.symbols.novelties) > 0.5))
        tells[until:] = False
        powers = abs(self.residual) ** 2 / self._unfitted()
        least = self.powers[: until // CELL].max() / BEST_SNR + 1 / LOUDEST
        for _ in range(rounds):
            self.noise.fit_background(powers[tells], self._unexplained[tells], least)

    def follow_colour(self) -> bool:
        """Take a better whitener if there is one, and carry the response over."""
        before, ratio = self.turned_filter(), self.recolour(self.noise.background)
        if ratio is None:
            return False
        after = self.turned_filter()
        self.change_responses(lambda taps: whitener.apply(after, whitener.undo(before, taps)))
        self._steady.forget()
        self.noise.background = max(self.noise.background * max(ratio, 1e-4), 1 / LOUDEST)
        self.noise.doubts[:] = MISSING
        self.build_rows()
        return True

    def advance(self, count: int) -> None:
        self._offset_fit.advance()
        self._steady.fits.advance()
        self._steady.add(self._fading.advance())
        self.noise.advance(count)
        later = np.minimum(np.arange(CELLS) + count // CELL, CELLS - 1)
        self.rows, self.powers = self.rows[later], self.powers[later]

    def _unfitted(self) -> np.ndarray:
        """Return the share of each sample's error that the fit has not hidden."""
        taught = self._heard(abs(self.shared.symbols.regressors.mean) ** 2)
        return np.maximum(1 - self.by_time(self.errors) * self.weights * taught, 0.25)

    def _subtract_steady(self) -> None:
        shared = self.shared
        rows, symbols = (
            rows_of(self._steady.taps, shared.span)[None],
            shared.symbols.regressors.mean,
        )
        self.residual = self.samples - output_of(rows, symbols, shared.span, shared.times)
