"""Draw symbol error rates of our receivers and of GNU Radio's, with confidence intervals.

Two simulated links are swept over the signal-to-background ratio and over the impulse rate. Every
receiver gets the same samples and 1000 training symbols. Ours run with their defaults. The stock
equalizer's rule and step, and the blanker's threshold, are tuned at each point, and gr-trellis is
given the channel. The numbers and the tuned settings are saved beside the plot, as CSV.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..experiments.tables import print_table, write_csv
from ..prototype.core.checks import in_range, require, whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..experiments.comparison import ErrorRate

_SNR, _RATE = "SNR (dB)", "impulse rate"
_USUAL_RATE = 0.03


def add_arguments(parser: argparse.ArgumentParser) -> None:
    default = "(default: %(default)s)"
    add = parser.add_argument
    add(
        "--plot", type=Path, default=Path("adapteq-compare.png"), help=f"where to save it {default}"
    )
    add(
        "--link",
        nargs="+",
        choices=("pam", "qpsk"),
        default=["pam", "qpsk"],
        help="(default: both)",
    )
    add(
        "--snr",
        nargs="+",
        type=float,
        default=[10, 15, 20, 25, 30, 40],
        help=f"symbol energy over the background, in dB, at 3%% impulses {default}",
    )
    add(
        "--impulse-rate",
        nargs="+",
        type=float,
        default=[0.001, 0.003, 0.01, 0.03, 0.1, 0.2],
        help=f"shares of samples hit {default}",
    )
    add("--burst-length", type=float, default=1, help=f"mean samples an impulse lasts {default}")
    add("--symbols", type=int, default=20_000, help=f"of each run, 2000 to 1000000 {default}")
    add("--runs", type=int, default=10, help=f"for each point, 2 to 100 {default}")
    add("--seed", type=int, default=0, help=default)


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that the list of commands does not wait for matplotlib and SciPy.
    from matplotlib.figure import Figure
    from tqdm import tqdm

    from ..experiments.comparison import SCENARIOS, compare

    first = whole_number("--seed", arguments.seed, 0, 2**32)
    seeds = range(first, first + whole_number("--runs", arguments.runs, 2, 100))
    length = whole_number("--symbols", arguments.symbols, 2000, 1_000_000)
    in_range("--burst-length", arguments.burst_length, 1, 1000)
    sweeps = {
        _SNR: sorted(in_range("--snr", snr, -10, 100) for snr in arguments.snr),
        _RATE: sorted(in_range("--impulse-rate", p, 1e-6, 0.5) for p in arguments.impulse_rate),
    }
    names = list(dict.fromkeys(arguments.link))
    figure = Figure(figsize=(11, 0.8 + 4 * len(names)), layout="constrained")
    plot, formats = arguments.plot, figure.canvas.get_supported_filetypes()
    require(plot.suffix[1:] in formats, "--plot", plot, "a picture such as .png, .svg or .pdf")
    require(plot.parent.is_dir(), "--plot", plot, "in a folder that exists")

    records = []
    for name, row in zip(names, figure.subplots(len(names), 2, squeeze=False), strict=True):
        scenario = SCENARIOS[name]
        for axes, (swept, values) in zip(row, sweeps.items(), strict=True):
            usual = {_SNR: scenario.usual_snr_db, _RATE: _USUAL_RATE}
            points = []
            for value in tqdm(values, f"{name}, {swept}", delay=2, leave=False, disable=None):
                snr, rate = {**usual, swept: value}.values()
                noise = {
                    "background_variance": scenario.symbol_energy / 10 ** (snr / 10),
                    "impulse_rate": rate,
                    "burst_length": arguments.burst_length,
                }
                runs = [scenario.simulate(length, seed, **noise) for seed in seeds]
                points.append(compare(scenario, runs))
                records += [
                    (name, snr, rate, receiver, *vars(result).values())
                    for receiver, result in points[-1].items()
                ]

            fixed = _RATE if swept == _SNR else _SNR
            title = f"{scenario.title}; {fixed} {usual[fixed]}"
            print(title)
            cells = [[f"{result.mean:.1e}" for result in point.values()] for point in points]
            rows = [(f"{value:g}", *line) for value, line in zip(values, cells, strict=True)]
            print_table((swept, *points[0]), rows)
            _draw(axes, values, points)
            axes.set(title=title, xlabel=swept, xscale="log" if swept == _RATE else "linear")

    figure.suptitle(
        f"{len(seeds)} runs of {length} symbols; burst length {arguments.burst_length:g}. "
        "Bars: 95% confidence. Triangles: upper bounds after no error."
    )
    figure.axes[0].legend(fontsize="small")
    figure.savefig(plot, dpi=100)
    header = ("link", "snr_db", "impulse_rate", "receiver", "ser", "low", "high", "settings")
    write_csv(plot.with_suffix(".csv"), header, records)
    print(f"The curves are in {plot}, and their numbers in {plot.with_suffix('.csv')}")


def _draw(axes: "Axes", x: list[float], points: list[dict[str, "ErrorRate"]]) -> None:
    for index, name in enumerate(points[0]):
        mean, low, high = np.array([[p[name].mean, p[name].low, p[name].high] for p in points]).T
        seen, colour, is_ours = np.where(mean > 0, mean, np.nan), f"C{index}", index < 3
        style = "o-" if is_ours else "s--"
        axes.plot(x, seen, style, color=colour, label=name, markersize=3)
        axes.vlines(x, np.where(mean > 0, low, high), high, colour)
        axes.plot(x, np.where(mean > 0, np.nan, high), "v", color=colour, fillstyle="none")
    axes.set(yscale="log", ylabel="symbol error rate")
    axes.title.set_size("medium")
    axes.grid(alpha=0.3)
