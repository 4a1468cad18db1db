"""Draw symbol error rates of our receivers and of GNU Radio's, with confidence intervals.

Two simulated links are swept over the signal-to-background ratio and over the impulse rate. Every
receiver gets the same samples and 1000 training symbols. Ours run with their defaults. The stock
equalizer's rule and step, and the blanker's threshold, are tuned at each point, and gr-trellis is
given the channel. The numbers and the tuned settings are saved beside the plot, as CSV.
"""

import argparse

import numpy as np

from ..experiments.tables import print_table, write_csv
from ._options import DEFAULT, add_runs, picture, within

_SNR, _RATE = "SNR (dB)", "impulse rate"
_USUAL_RATE = 0.03
_LINKS = ("pam", "qpsk")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--plot", type=picture, default="adapteq-compare.png", help=f"where to save it {DEFAULT}")
    add("--link", nargs="+", choices=_LINKS, default=_LINKS, help="(default: both)")
    add(
        "--snr",
        nargs="+",
        type=within(float, -10, 100),
        default=[10, 15, 20, 25, 30, 40],
        help=f"symbol energy over the background, in dB, at 3%% impulses {DEFAULT}",
    )
    add(
        "--impulse-rate",
        nargs="+",
        type=within(float, 1e-6, 0.5),
        default=[0.001, 0.003, 0.01, 0.03, 0.1, 0.2],
        help=f"shares of samples hit {DEFAULT}",
    )
    add(
        "--burst-length",
        type=within(float, 1, 1000),
        default=1,
        help=f"mean samples an impulse lasts {DEFAULT}",
    )
    add("--symbols", type=within(int, 2000, 10**6), default=20_000, help=f"of each run {DEFAULT}")
    add_runs(parser, 10, 2, 100)


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that the list of commands does not wait for matplotlib and SciPy.
    from tqdm import tqdm

    from ..experiments.charts import Chart, Panel
    from ..experiments.comparison import SCENARIOS, compare

    seeds, plot = range(arguments.seed, arguments.seed + arguments.runs), arguments.plot
    sweeps = {_SNR: sorted(arguments.snr), _RATE: sorted(arguments.impulse_rate)}
    panels: dict[str, list[Panel]] = {name: [] for name in arguments.link}
    records = []
    for name, row in panels.items():
        scenario = SCENARIOS[name]
        usual = {_SNR: scenario.usual_snr_db, _RATE: _USUAL_RATE}
        for swept, values in sweeps.items():
            points = []
            for value in tqdm(values, f"{name}, {swept}", delay=2, leave=False, disable=None):
                snr, rate = {**usual, swept: value}.values()
                noise = {
                    "background_variance": scenario.symbol_energy / 10 ** (snr / 10),
                    "impulse_rate": rate,
                    "burst_length": arguments.burst_length,
                }
                runs = [scenario.simulate(arguments.symbols, seed, **noise) for seed in seeds]
                points.append(compare(scenario, runs))
                records += [(name, snr, rate, key, *result) for key, result in points[-1].items()]

            fixed = _RATE if swept == _SNR else _SNR
            title = f"{scenario.title}; {fixed} {usual[fixed]}"
            print(title)
            cells = [[f"{result.mean:.1e}" for result in point.values()] for point in points]
            rows = [(f"{value:g}", *line) for value, line in zip(values, cells, strict=True)]
            print_table((swept, *points[0]), rows)
            lines = {key: np.array([point[key][:3] for point in points]) for key in points[0]}
            axes = {
                "xlabel": swept,
                "xscale": "log" if swept == _RATE else "linear",
                "yscale": "log",
            }
            row.append(Panel(title, np.array(values), lines, settings=axes))

    title = (
        f"{len(seeds)} runs of {arguments.symbols} symbols; "
        f"burst length {arguments.burst_length:g}. "
        "Bars: 95% confidence. Triangles: upper bounds after no error."
    )
    Chart(title, "", "symbol error rate", list(panels.values())).draw(plot)
    header = ("link", "snr_db", "impulse_rate", "receiver", "ser", "low", "high", "settings")
    write_csv(plot.with_suffix(".csv"), header, records)
    print(f"The curves are in {plot}, and their numbers in {plot.with_suffix('.csv')}")
