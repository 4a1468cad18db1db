"""Draw a recording's spectrogram with its bursts, and the best burst's symbols and channel."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from ..front_end.soundings import REACH
from ..waveforms.waveform import Waveform
from .burst import Burst

_MOST_POINTS, _MOST_COLUMNS = 4000, 2048


class Spectrogram:
    """Of a stream of any length: when it has too many columns, it joins them in pairs."""

    def __init__(self, sample_rate: float, waveform: Waveform) -> None:
        self.sample_rate = sample_rate
        self._size = 2 ** int(np.clip(np.log2(48 * sample_rate / waveform.symbol_rate), 8, 12))
        self._rest: NDArray = np.zeros(0, np.float32)
        self._sums, self._count, self._a_column = np.zeros((_MOST_COLUMNS, self._size)), 0, 1

    def add(self, samples: NDArray) -> None:
        samples = np.concatenate([self._rest, np.nan_to_num(samples, posinf=0, neginf=0)])
        whole, self._rest = np.split(samples, [len(samples) - len(samples) % self._size])
        rows = abs(scipy.fft.fft(whole.reshape(-1, self._size) * np.hanning(self._size))) ** 2
        while self._count + len(rows) > _MOST_COLUMNS * self._a_column:
            self._sums = np.pad(
                self._sums[::2] + self._sums[1::2], [(0, _MOST_COLUMNS // 2), (0, 0)]
            )
            self._a_column *= 2
        columns, firsts = np.unique((self._count + np.arange(len(rows))) // self._a_column, True)
        if len(rows):
            self._sums[columns] += np.add.reduceat(rows, firsts)
        self._count += len(rows)

    def draw(self, axes: Axes) -> None:
        columns, half = max(self._count // self._a_column, 1), self.sample_rate / 2
        levels = 10 * np.log10(scipy.fft.fftshift(self._sums[:columns], axes=1).T + 1e-30)
        is_real = not np.iscomplexobj(self._rest)
        levels = levels[self._size // 2 :] if is_real else levels
        seconds = columns * self._a_column * self._size / self.sample_rate
        low, high = np.percentile(levels, [20, 99.9])
        extent = (0, seconds, 0 if is_real else -half, half)
        axes.imshow(
            levels,
            origin="lower",
            aspect="auto",
            extent=extent,
            vmin=max(low, high - 70),
            vmax=high,
            cmap="gray_r",
        )
        axes.set(xlabel="seconds", ylabel="hertz")


def draw(
    spectrogram: Spectrogram,
    facts: Sequence[dict[str, Any]],
    best: Burst | None,
    waveform: Waveform,
    kind: str,
) -> bytes:
    """Return the report as an image file of type `kind`."""
    figure = Figure(figsize=(12, 8 if best else 4.5), layout="constrained")
    rows = [["spectrogram"] * 3, ["symbols", "channel", "channel"]]
    axes = figure.subplot_mosaic(rows[: 2 if best else 1])
    spectrogram.draw(axes["spectrogram"])
    width = waveform.bandwidth
    boxes = [
        Rectangle((b["start"], b["frequency"] - width / 2), b["duration"], width) for b in facts
    ]
    colours = ["tab:blue" if burst["trusted"] else "tab:orange" for burst in facts]
    marks = PatchCollection(boxes, facecolors="none", edgecolors=colours, linewidths=1.5)
    axes["spectrogram"].add_collection(marks, autolim=False)
    axes["spectrogram"].set_title("Bursts: blue if trusted, orange if not" if facts else "No burst")
    if best:
        _best_burst(axes["symbols"], axes["channel"], best, waveform.symbol_rate)
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=100)
    return image.getvalue()


def _best_burst(symbols: Axes, channel: Axes, burst: Burst, symbol_rate: float) -> None:
    data = burst.data[:_MOST_POINTS]
    reach = 1.4 * np.percentile(abs(np.append(data, 0)), 98) or 1
    symbols.plot(data.real, data.imag, ".", markersize=2, alpha=0.5)
    symbols.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xlabel="I", ylabel="Q")
    symbols.set_title(f"Data of the best burst, {burst.snr_db:.1f} dB")
    if len(burst.channel):
        shares = burst.channel / (burst.channel.max(axis=1, keepdims=True) + 1e-30)
        delay = 1e3 * REACH / symbol_rate
        extent = (burst.start, burst.start + burst.duration, -delay, delay)
        image = channel.imshow(
            10 * np.log10(shares.T + 1e-9),
            origin="lower",
            aspect="auto",
            extent=extent,
            vmin=-10,
            vmax=0,
        )
        channel.figure.colorbar(image, label="dB below the strongest path")
    channel.set(
        xlabel="seconds",
        ylabel="delay in milliseconds",
        title="Its channel, from the known symbols",
    )
