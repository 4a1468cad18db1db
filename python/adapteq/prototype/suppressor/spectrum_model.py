"""The signal's spectrum, from which samples are predicted."""

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up

from ..core.checks import SILENCE_POWER

ORDER = 11


class SpectrumModel:
    """An autoregressive model of the signal, scaled to unit power."""

    def __init__(self, autocorrelation: np.ndarray | None = None, floor: float = 1e-4):
        self.autocorrelation = np.zeros(ORDER + 1) if autocorrelation is None else autocorrelation
        power = self.autocorrelation[0].real
        lags = self.autocorrelation / power if power else np.eye(ORDER + 1)[0]
        lags[0] += floor  # bounds the dynamic range, for float32
        whitener = np.append(1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]))
        #: The autocorrelation of the whitening filter, lags -ORDER to ORDER.
        self.whitener_lags = np.convolve(whitener, whitener[::-1].conj())
        #: One row of the inverse covariance matrix.
        self.precision = self.whitener_lags / np.vdot(lags, whitener).real

    def learn(self, samples: np.ndarray) -> tuple["SpectrumModel", np.ndarray]:
        """Return the next model, and the autocorrelation of the samples alone."""
        tapered = samples * np.sin(np.pi * (np.arange(len(samples)) + 0.5) / len(samples))
        fresh = np.correlate(np.pad(tapered, (0, ORDER)), tapered, "valid")
        if fresh[0].real <= SILENCE_POWER:
            return self, fresh
        # The second bound lets go of a much louder past at once.
        share = fresh[0].real / max(self.autocorrelation[0].real, SILENCE_POWER)
        keep = min(0.75, (8 * share) ** 3)
        blended, anew = SpectrumModel(fresh + keep * self.autocorrelation), SpectrumModel(fresh)
        # A past of another spectrum, such as loud noise, would take many frames to fade.
        has_changed = anew.prediction_error(fresh) < 0.7 * blended.prediction_error(fresh)
        return anew if has_changed else blended, fresh

    def softened(self) -> "SpectrumModel":
        """With a high white floor, so that a shape need not be exact where the signal is absent."""
        return SpectrumModel(self.autocorrelation, 0.1) if self.autocorrelation[0] else self

    def prediction_error(self, autocorrelation: np.ndarray) -> float:
        """The energy that the predictor leaves of a signal with this autocorrelation."""
        terms = (self.whitener_lags[ORDER:] * autocorrelation.conj()).real
        return float(2 * terms.sum() - terms[0])
