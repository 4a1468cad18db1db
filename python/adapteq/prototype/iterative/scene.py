"""What all sensors share."""

from .carrier import Carrier
from .symbols import SymbolBeliefs
from .window import GROUP, HOP, TAIL


class Scene:
    def __init__(self, number: type, sps: int):
        self.number, self.sps = number, sps
        self.symbols, self.phase = SymbolBeliefs(number), Carrier(number is complex)
        #: The offsets of the responses, and the one at their centre of power.
        self.span, self.centre = range(TAIL - 4, TAIL + 1), TAIL
        #: The times in the window, and those of the hop's first symbol and of the link's end.
        self.times, self.first, self.end = 0, GROUP, 0

    @property
    def hop_end(self) -> int:
        return min(self.first + HOP, self.end)

    def taps_of(self, span: range) -> slice:
        return slice(span.start * self.sps, span.stop * self.sps)
