"""What the receiver gives."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from ..frames import Frame


@dataclass(frozen=True)
class Burst:
    """A burst, or a piece of a continuous link."""

    start: float
    """Seconds from the first sample to the centre of the first symbol, on the strongest path."""
    duration: float
    frame: Frame
    """The variant that came."""
    first_symbol: int
    """Its place in the frame, loops counted out: 0 unless it follows a piece or joins late."""
    data: NDArray = field(repr=False)
    """The estimates of the data symbols, descrambled."""
    soft_bits: NDArray = field(repr=False)
    """Their bits, descrambled, in nats, positive for 1."""
    information: float
    """What the soft bits tell, from 0 to 1 bit each. A code needs somewhat more than its rate."""
    trusted: bool
    """Whether `information` is at least 1/3, and the known symbols bear that out."""
    snr_db: float
    """The symbols' power over that of their errors, behind the equalizer."""
    frequency: float
    """The carrier, in hertz."""
    clock_ppm: float
    """By how much the symbols come faster than the sample rate says that they should."""
    mirrored: bool
    """Whether the spectrum came upside down."""
    channel: NDArray = field(repr=False)
    """Each row is the power of the response to some known symbols, with noise near 1. The columns
    are delays, in quarters of a symbol, with the strongest path at first in the middle."""

    def facts(self) -> dict[str, Any]:
        """Return all but the arrays, as plain numbers and text."""
        numbers = {name: value for name, value in vars(self).items() if not hasattr(value, "shape")}
        return numbers | {"frame": self.frame.name}
