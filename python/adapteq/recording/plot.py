"""Draw the report: signal before and after, learning curve, taps and frequency response."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .. import metrics
from .bursts import Selection
from .job import Result
from .symbols import SentSymbols

_BEFORE, _AFTER = "tab:orange", "tab:blue"
_MOST_POINTS, _MOST_TRACES = 3000, 400


def draw(result: Result, sent: SentSymbols, kind: str) -> bytes:
    """Return the report as an image file of type `kind`."""
    excerpt, taps = result.excerpt, result.taps
    is_detector = result.summary["rule"] == "mlse"
    taps_name, sps = ("Channel", 1) if is_detector else ("Equalizer", result.summary["sps"])
    figure = Figure(figsize=(13, 4 if taps is None else 7.5), layout="constrained")
    rows = [["before"] * 2 + ["after"] * 2 + ["curve"] * 2, ["taps"] * 3 + ["response"] * 3]
    axes = figure.subplot_mosaic(rows[: 1 if taps is None else 2])

    # Half of the training has passed before anything is shown, and some of it always is.
    length = len(sent.training)
    shown = slice(max(length // 2, length - 200) if length else -_MOST_POINTS // 2, None)
    show = _constellation if np.iscomplexobj(sent.points) else _eye
    show(axes["before"], excerpt.before[shown], sent.points, "before", _BEFORE)
    show(axes["after"], excerpt.after[shown], sent.points, "after", _AFTER)
    _learning_curve(axes["curve"], excerpt, sent)
    if taps is not None:
        _taps(axes["taps"], taps, taps_name, sps)
        _response(axes["response"], taps, taps_name, sps)
    for panel in axes.values():
        panel.grid(alpha=0.3)
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=110)
    return image.getvalue()


def _constellation(axes: Axes, values: NDArray, points: NDArray, name: str, colour: str) -> None:
    values = values[:_MOST_POINTS]
    axes.plot(values.real, values.imag, ".", color=colour, markersize=3, alpha=0.4)
    axes.plot(points.real, points.imag, "k+")
    limits = 1.7 * np.abs(points).max() * np.array([-1, 1])
    axes.set(
        title=f"Constellation {name}", xlabel="I", ylabel="Q", xlim=limits, ylim=limits, aspect=1
    )


def _eye(axes: Axes, values: NDArray, points: NDArray, name: str, colour: str) -> None:
    values = values[: 2 * _MOST_TRACES + 1]
    # The output has one value a symbol, so the traces join symbol centres with a raised cosine.
    time = np.linspace(-1, 1, 33)
    centres = np.stack([values[:-2:2], values[1:-1:2], values[2::2]])
    weights = np.cos(np.pi / 2 * np.minimum(np.abs(time[:, None] - [-1, 0, 1]), 1)) ** 2
    axes.plot(time, weights @ centres, color=colour, linewidth=0.6, alpha=0.25)
    axes.plot(np.zeros(len(points)), points, "k+")
    limits = 1.7 * np.abs(points).max() * np.array([-1, 1])
    axes.set(
        title=f"Eye {name} (symbol centres, joined)",
        xlabel="time (symbols)",
        xlim=(-1, 1),
        xticks=(-1, 0, 1),
        ylim=limits,
    )


def _learning_curve(axes: Axes, excerpt: Selection, sent: SentSymbols) -> None:
    length = len(sent.training)
    width = max(len(excerpt.after) // 150, min(16, len(excerpt.after)))
    for name, values, colour in (
        ("before", excerpt.before, _BEFORE),
        ("after", excerpt.after, _AFTER),
    ):
        desired = metrics.decide(values, sent.points)
        desired[:length] = sent.training[: len(values)]
        errors = np.abs(values - desired)[: len(values) // width * width].reshape(-1, width)
        # The median, because impulses reach the output and would hide the learning.
        curve = metrics.decibels(np.maximum(np.median(errors, axis=1).astype(float) ** 2, 1e-6))
        axes.plot(width * (np.arange(len(curve)) + 0.5), curve, color=colour, label=name)
    if length:
        axes.axvspan(0, length, color="0.9", label="training; then against decisions")
    axes.set(
        title="Learning curve",
        xlabel="symbols from the first start",
        ylabel="median squared error (dB)",
    )
    axes.legend(fontsize="small")


def _taps(axes: Axes, taps: NDArray, name: str, sps: int) -> None:
    delays = np.arange(len(taps)) / sps
    axes.stem(delays, taps.real, basefmt="k-", label="real")
    if np.iscomplexobj(taps):
        axes.stem(
            delays, taps.imag, linefmt="C2:", markerfmt="C2s", basefmt="k-", label="imaginary"
        )
        axes.legend(fontsize="small")
    axes.set(title=f"{name} taps", xlabel="delay (symbols)")


def _response(axes: Axes, taps: NDArray, name: str, sps: int) -> None:
    size = max(1024, 4 * len(taps))
    frequencies = np.fft.fftshift(np.fft.fftfreq(size, 1 / sps))
    gains = metrics.decibels(np.abs(np.fft.fftshift(np.fft.fft(taps, size))) ** 2)
    shown = slice(0 if np.iscomplexobj(taps) else size // 2, None)
    axes.plot(frequencies[shown], gains[shown])
    axes.set(
        title=f"{name} frequency response", xlabel="frequency / symbol rate", ylabel="gain (dB)"
    )
