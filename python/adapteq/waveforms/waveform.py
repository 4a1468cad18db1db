"""A waveform: its frames, and the pulses that carry them."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..frames import Frame
from ..prototype.core.checks import require, values_of


def number_in(name: str, value: object, lowest: float, highest: float) -> float:
    """Return `value`, which must be a real number in this range."""
    fits = isinstance(value, Real) and lowest <= float(value) <= highest
    require(fits, name, f"{value!r:.40}", f"a number from {lowest:.10g} to {highest:.10g}")
    return float(value)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Waveform:
    """Frames of root-raised-cosine pulses.

    `frames` are the variants that may come. `carrier`, in hertz, and the `lead_in` symbols that go
    before each frame concern `transmit` alone: a receiver relies on neither.

    >>> from gnuradio import adapteq
    >>> frame = Frame([adapteq.Known([1, -1, 1, 1] * 16), adapteq.Data(500, "qpsk")])
    >>> Waveform([frame], symbol_rate=1000).bandwidth
    1350.0
    """

    frames: Sequence[Frame]
    symbol_rate: float
    rolloff: float = 0.35
    carrier: float = 0.0
    lead_in: ArrayLike = ()
    name: str = ""

    def __post_init__(self) -> None:
        frames = [self.frames] if isinstance(self.frames, Frame) else self.frames
        fits = isinstance(frames, Sequence) and all(isinstance(item, Frame) for item in frames)
        if not fits or not frames:
            raise ValueError(f"frames is {frames!r:.60}, but must be a list of Frame, not empty")
        number_in("symbol_rate", self.symbol_rate, 1e-3, 1e12)
        number_in("rolloff", self.rolloff, 0.05, 1)
        number_in("carrier", self.carrier, -1e12, 1e12)
        object.__setattr__(self, "frames", tuple(frames))
        object.__setattr__(self, "lead_in", values_of("lead_in", self.lead_in, True))

    @property
    def bandwidth(self) -> float:
        """From edge to edge, in hertz."""
        return self.symbol_rate * (1 + self.rolloff)

    def frame(self, name: str | int) -> Frame:
        """Return the variant that has this name or index."""
        for index, frame in enumerate(self.frames):
            if name in (index, frame.name):
                return frame
        names = ", ".join(frame.name or str(index) for index, frame in enumerate(self.frames))
        raise ValueError(f"frame is {name!r}, but must be one of {names}")


def pulse_spectrum(frequencies: np.ndarray, rolloff: float) -> np.ndarray:
    """The root raised cosine, at frequencies in cycles a symbol."""
    edge = np.clip((abs(frequencies) - (1 - rolloff) / 2) / rolloff, 0, 1)
    return np.sin(np.pi / 2 * (1 - edge)).astype(np.float32)
