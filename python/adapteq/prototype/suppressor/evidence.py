"""What the last frames' repairs met."""

from dataclasses import astuple, dataclass

import numpy as np

from .window import FRAME

FADE, MAX_FRAME_CHANGE = 0.95, 8


@dataclass
class Evidence:
    """Fading sums of what the last frames held."""

    alone: float = 0.0  #: loud impulses in quiet surroundings
    crowded: float = 0.0  #: loud impulses amid more noise
    power_drop: float = 0.0  #: what repairs of quiet impulses took away, relative to the level
    change: float = 0.0  #: the power of the changes that they made
    estimate_power: float = 0.0  #: of the loud impulses' replacements, relative to the level

    def faded(self) -> "Evidence":
        return Evidence(*(FADE * value for value in astuple(self)))

    def add_audit(self, power_drop: float, change: float) -> None:
        """Where a burst ends, the model fails for a frame. That must not outvote many others."""
        weight = MAX_FRAME_CHANGE / max(change, MAX_FRAME_CHANGE)
        self.power_drop += weight * power_drop
        self.change += weight * change

    def total(self) -> float:
        return self.alone + self.crowded

    def threshold(self) -> float:
        """How many times its expected power makes an impulse: more, the rarer impulses are."""
        return min(4.5 - np.log(max(self.alone * (1 - FADE) / FRAME, 1e-9)), 14)

    def shrinkage(self) -> float:
        """Estimates louder than the signal come from noisy neighbours, and are scaled down."""
        plausible = 1.2 * self.total() + 6
        return plausible / max(plausible, self.estimate_power)

    def favours_search(self) -> bool:
        """Repairing a part of a coloured noise burst does harm, so many must stand alone."""
        return self.alone > max(0.3, 0.7 * self.crowded)

    def trusts_search(self) -> bool:
        """Removing added noise lowers the power by as much as it changes the signal.

        Smoothing an edge that belongs to the signal, as between OFDM symbols, does not.
        """
        return self.power_drop + 0.2 * self.alone > 0.55 * self.change
