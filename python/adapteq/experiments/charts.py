"""Line charts that are saved together with their numbers."""

from collections.abc import Sequence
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
    """In the same order in every panel of a chart, so that the colours agree."""
    levels: dict[str, float] = field(default_factory=dict)
    """Horizontal dashed lines, such as bounds."""
    settings: dict[str, object] = field(default_factory=dict)
    """For `Axes.set`."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    rows: Sequence[Sequence[Panel]]

    def draw(self, path: Path) -> None:
        height, width = len(self.rows), len(self.rows[0])
        figure = Figure(figsize=(max(9, 4.8 * width), 1 + 3.8 * height), layout="constrained")
        figure.suptitle(self.title)
        grid = figure.subplots(height, width, squeeze=False)
        for axes, panel in zip(grid.flat, self._panels(), strict=True):
            for name, values in panel.lines.items():
                axes.plot(panel.x, values, label=name, linewidth=1.2)
            for index, (name, level) in enumerate(panel.levels.items()):
                axes.axhline(level, label=name, color="black", linewidth=0.8, ls=("--", ":")[index])
            axes.set(title=panel.title, xlabel=self.x_label, ylabel=self.y_label, **panel.settings)
            axes.grid(alpha=0.3)
        for axes in grid[:, -1]:
            axes.legend(loc="best", fontsize="small")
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
