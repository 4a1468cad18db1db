"""Pulses that belong to the signal, as those of OFDM with a constant payload do."""

import numpy as np

REACH, MIN_PERIOD = 4, 16
CREDIT_A_TRAIN, MAX_CREDIT = 3, 12


class PulseTrain:
    """Remembers a pulse that came three times in one window, evenly spaced and alike."""

    def __init__(self) -> None:
        self._shape = np.zeros(2 * REACH + 1)
        self._credit = 0  # windows of other pulses for which the shape is still believed
        self._was_found = False

    def observe(self, window: np.ndarray, loud: np.ndarray, level: np.ndarray) -> float:
        """Return the peak power of the signal's pulses if it has just met one, and else 0."""
        pulses = {
            k: window[k - REACH : k + REACH + 1]
            for k in np.flatnonzero(loud).tolist()
            if REACH <= k < len(window) - REACH
        }
        # A signal's pulse is band-limited, and so has skirts. A spike of one sample is noise.
        wide = {
            k: pulse
            for k, pulse in pulses.items()
            if _energy(pulse) - abs(pulse[REACH]) ** 2 > 4 * REACH * level[k]
        }
        middles = [
            wide[k]
            for k in wide
            for j in wide
            if k - j >= MIN_PERIOD
            and 2 * k - j in wide
            and _is_train(wide[j], wide[k], wide[2 * k - j])
        ]
        if middles:
            self._shape = max(middles, key=lambda pulse: abs(pulse[REACH]))
            self._credit = min(self._credit + CREDIT_A_TRAIN, MAX_CREDIT)
        found = self._credit > 0 and any(_alike(self._shape, pulse) for pulse in pulses.values())
        if wide and not middles:
            self._credit = max(self._credit - 1, 0)
        # The next window counts too, as it may hold the next packet's peaky header.
        is_near, self._was_found = found or self._was_found, found
        return abs(self._shape[REACH]) ** 2 if is_near else 0


def _energy(pulse: np.ndarray) -> float:
    return np.vdot(pulse, pulse).real


def _alike(a: np.ndarray, b: np.ndarray) -> bool:
    """Equal but for a phase, and for what OFDM's changing pilots add."""
    low, high = sorted([_energy(a), _energy(b)])
    return high < 1.3 * low and abs(np.vdot(a, b)) > 0.46 * (low + high)


def _is_train(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> bool:
    """A carrier offset turns each pulse by the same angle."""
    turns_evenly = abs(b[REACH] ** 2 - a[REACH] * c[REACH]) < 0.3 * abs(b[REACH]) ** 2
    return turns_evenly and _alike(a, b) and _alike(b, c)
