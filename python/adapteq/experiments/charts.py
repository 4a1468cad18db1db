"""Line charts that are saved together with their numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .tables import write_csv


@dataclass(frozen=True)
class Panel:
    title: str
    x: np.ndarray
    lines: dict[str, np.ndarray]
    """In the same order in every panel of a chart, so that the colours agree.

    A rate with its confidence interval has three columns: mean, low and high.
    """
    levels: dict[str, float] = field(default_factory=dict)
    """Horizontal dashed lines, such as bounds."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """For `Axes.set`."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    rows: Sequence[Sequence[Panel]]

    def draw(self, path: Path) -> None:
        height, width = len(self.rows), len(self.rows[0])
        figure = Figure(figsize=(max(9, 2 + 5 * width), 1 + 3.8 * height), layout="constrained")
        figure.suptitle(self.title)
        grid = figure.subplots(height, width, squeeze=False)
        for axes, panel in zip(grid.flat, self._panels(), strict=True):
            for name, values in panel.lines.items():
                if values.ndim == 1:
                    axes.plot(panel.x, values, label=name, linewidth=1.2)
                    continue
                mean, low, high = values.T
                (line,) = axes.plot(panel.x, np.where(mean > 0, mean, np.nan), ".-", label=name)
                colour = line.get_color()
                axes.vlines(panel.x, np.where(mean > 0, low, high), high, colour)
                axes.plot(panel.x, np.where(mean > 0, np.nan, high), "v", c=colour, mfc="none")
            for index, (name, level) in enumerate(panel.levels.items()):
                axes.axhline(level, label=name, color="black", linewidth=0.8, ls=("--", ":")[index])
            axes.set(**{"xlabel": self.x_label, "ylabel": self.y_label, **panel.settings})
            axes.set_title(panel.title, size="medium")
            axes.grid(alpha=0.3)
        for row in grid:
            entries = {
                label: line
                for axes in row
                for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
            }
            row[-1].legend(entries.values(), entries, fontsize="small", loc=(1.02, 0.3))
        figure.savefig(path, dpi=110)

    def write_numbers(self, path: Path) -> None:
        rows = (
            (panel.title, name, f"{x:.6g}", f"{y:.6g}")
            for panel in self._panels()
            for name, values in panel.lines.items()
            for x, y in zip(panel.x, values, strict=True)
        )
        write_csv(path, ("panel", "line", self.x_label, self.y_label), rows)

    def _panels(self) -> list[Panel]:
        return [panel for row in self.rows for panel in row]
