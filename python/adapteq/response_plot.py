"""The channel's response against time, as the iterative equalizer finds it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .array_api import Equalizer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The symbols by which `channel()` begins early.
LEAD = 63
MOST_SNAPSHOTS = 1000


@dataclass(frozen=True)
class Responses:
    """`taps[i, j]` is the response to symbol `symbols[i]`, `lags[j]` symbols after it."""

    symbols: np.ndarray
    lags: np.ndarray
    taps: np.ndarray

    def plot(self, symbol_rate: float | None = None) -> "Figure":
        """Return a figure of the taps' power, over seconds if `symbol_rate` is given."""
        from matplotlib.figure import Figure  # slow to import

        times, lags, labels = self.symbols, self.lags, ("symbol", "delay (symbols)")
        if symbol_rate:
            times, lags = times / symbol_rate, 1e3 * lags / symbol_rate
            labels = ("time (s)", "delay (ms)")
        sizes = abs(self.taps.T)
        levels = 20 * np.log10(np.maximum(sizes / (sizes.max() or 1), 1e-3))
        figure = Figure(figsize=(8, 3.2), layout="constrained")
        axes = figure.subplots()
        mesh = axes.pcolormesh(times, lags, levels, vmin=-30, vmax=0, shading="nearest")
        axes.set(xlabel=labels[0], ylabel=labels[1])
        figure.colorbar(mesh, label="tap power (dB)")
        return figure


def responses(x: ArrayLike, **arguments: Any) -> Responses:
    """Run `Equalizer("iterative", **arguments)` over one sensor, and keep its `channel()`.

    There is a row every 64 symbols, or fewer in a long recording. Empty lags are left out.
    """
    samples = np.asarray(x)
    if samples.ndim != 1 or len(samples) == 0:
        raise ValueError(f"the shape of x is {samples.shape}, but must be (samples,)")
    equalizer = Equalizer("iterative", samples.dtype, **arguments)
    sps, delay = equalizer.sps(), equalizer.delay()
    length = -(-len(samples) // sps)
    symbols = np.arange(0, length, max(64, -(-length // MOST_SNAPSHOTS)))

    rows, taken = [], 0
    for end in (symbols + delay) * sps + 1:
        equalizer.process(samples[taken:end])
        equalizer.process(np.full(max(end - max(taken, len(samples)), 0), np.nan, np.float32))
        rows.append(equalizer.channel())
        taken = end
    taps = np.array(rows)
    powers = np.sum(abs(taps) ** 2, axis=0)
    used = np.flatnonzero(powers >= 1e-3 * powers.max())
    kept = np.arange(max(used[0] - sps, 0), min(used[-1] + sps + 1, len(powers)))
    return Responses(symbols, kept / sps - LEAD, taps[:, kept])
