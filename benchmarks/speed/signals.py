"""The links that are timed. Each is played again and again, as an endless stream."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from gnuradio.adapteq import links


@dataclass(frozen=True, eq=False)
class Cycle:
    """One period: symbol k belongs to sample `k * sps`."""

    samples: np.ndarray
    symbols: np.ndarray
    constellation: np.ndarray
    sps: int


@cache
def cycle_of(kind: str, sps: int, length: int, impulses: bool = True) -> Cycle:
    """Return 4-PAM if `kind` is "real", else QPSK, with the paper's impulses or none."""
    noise = {} if impulses else {"impulse_rate": 0.0}
    points = links.PAM4 if kind == "real" else links.QPSK
    if sps == 1:
        link = links.paper_link(length, constellation=points, **noise)
    else:
        channel = np.real(links.MULTIPATH) if kind == "real" else links.MULTIPATH
        link = links.qpsk_link(length, constellation=points, channel=channel, **noise)
    samples, symbols = (
        np.ascontiguousarray(values.real if kind == "real" else values)
        for values in (link.samples, link.symbols)
    )
    return Cycle(samples, symbols, points, sps)
