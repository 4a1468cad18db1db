"""Draw error rates of our receivers and of GNU Radio's, with confidence intervals.

Two simulated links are swept over the signal-to-background ratio and over the impulse rate. Every
receiver gets the same samples and 1000 training symbols. Ours run with their defaults. The stock
equalizer's rule and step, and the blanker's threshold, are tuned at each point, and gr-trellis is
given the channel. A third link is coded, and gives lost frames against SNR, with the impulses as
given and ten times as long. The numbers and the tuned settings are saved beside the plot, as CSV.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..experiments.tables import print_table, write_csv
from ._options import DEFAULT, add_runs, picture, within

_SNR, _RATE = "SNR (dB)", "impulse rate"
_USUAL_RATE = 0.03
_LINKS = ("pam", "qpsk", "coded")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--plot", type=picture, default="adapteq-compare.png", help=f"where to save it {DEFAULT}")
    add("--link", nargs="+", choices=_LINKS, default=_LINKS, help="(default: all)")
    add(
        "--snr",
        nargs="+",
        type=within(float, -10, 100),
        default=[10, 15, 20, 25, 30, 40],
        help=f"symbol energy over the background, in dB, at 3%% impulses {DEFAULT}",
    )
    add(
        "--coded-snr",
        nargs="+",
        type=within(float, -10, 100),
        default=[4, 6, 8, 10, 14],
        help=f"the same for the coded link {DEFAULT}",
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


class _Sweep(NamedTuple):
    """One panel: `measure(snr, impulse rate)` gives every receiver's rate at one of `points`."""

    title: str
    swept: str
    points: list[tuple[float, float]]
    measure: Callable[[float, float], dict[str, Any]]


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that the list of commands does not wait for matplotlib and SciPy.
    from tqdm import tqdm

    from ..experiments.charts import Chart, Panel

    plot, rows = arguments.plot, []
    symbol_records: list[tuple[Any, ...]] = []
    frame_records: list[tuple[Any, ...]] = []
    for link in dict.fromkeys(arguments.link):
        is_coded, row = link == "coded", []
        for sweep in _coded_sweeps(arguments) if is_coded else _sweeps(link, arguments):
            shown = tqdm(sweep.points, f"{link}, {sweep.swept}", delay=2, leave=False, disable=None)
            results = [sweep.measure(*point) for point in shown]
            for point, rates in zip(sweep.points, results, strict=True):
                (frame_records if is_coded else symbol_records).extend(
                    (sweep.title if is_coded else link, *point, name, *rate)
                    for name, rate in rates.items()
                )
            values = np.array(sweep.points)[:, int(sweep.swept == _RATE)]
            lines = {name: np.array([rates[name][:3] for rates in results]) for name in results[0]}
            print(sweep.title)
            columns = [[f"{rate:.1e}" for rate in line[:, 0]] for line in lines.values()]
            print_table(
                (sweep.swept, *lines), list(zip(map("{:g}".format, values), *columns, strict=True))
            )
            axes = {
                "xlabel": sweep.swept,
                "xscale": "log" if sweep.swept == _RATE else "linear",
                "ylabel": "share of frames lost" if is_coded else "symbol error rate",
                "yscale": "log",
            }
            row.append(Panel(sweep.title, values, lines, settings=axes))
        rows.append(row)

    title = (
        f"{arguments.runs} runs of {arguments.symbols} symbols; "
        f"burst length {arguments.burst_length:g}. "
        "Bars: 95% confidence. Triangles: upper bounds after no error."
    )
    Chart(title, "", "", rows).draw(plot)
    print(f"The curves are in {plot}")
    for path, figure, records in [
        (plot.with_suffix(".csv"), "ser", symbol_records),
        (plot.with_name(f"{plot.stem}-frames.csv"), "lost", frame_records),
    ]:
        if records:
            header = (
                "link",
                "snr_db",
                "impulse_rate",
                "receiver",
                figure,
                "low",
                "high",
                "settings",
            )
            write_csv(path, header, records)
            print(f"Their numbers are in {path}")


def _noises(
    arguments: argparse.Namespace, snr: float, rate: float, energy: float = 1, stretch: float = 1
) -> Iterator[dict[str, Any]]:
    for seed in range(arguments.seed, arguments.seed + arguments.runs):
        yield {
            "seed": seed,
            "background_variance": energy / 10 ** (snr / 10),
            "impulse_rate": rate,
            "burst_length": stretch * arguments.burst_length,
        }


def _sweeps(link: str, arguments: argparse.Namespace) -> Iterator[_Sweep]:
    from ..experiments.comparison import SCENARIOS, compare

    scenario = SCENARIOS[link]
    usual_snr = scenario.usual_snr_db

    def measure(snr: float, rate: float) -> dict[str, Any]:
        noises = _noises(arguments, snr, rate, scenario.symbol_energy)
        return compare(scenario, [scenario.simulate(arguments.symbols, **one) for one in noises])

    points = [(snr, _USUAL_RATE) for snr in sorted(arguments.snr)]
    yield _Sweep(f"{scenario.title}; {_RATE} {_USUAL_RATE}", _SNR, points, measure)
    points = [(usual_snr, rate) for rate in sorted(arguments.impulse_rate)]
    yield _Sweep(f"{scenario.title}; {_SNR} {usual_snr}", _RATE, points, measure)


def _coded_sweeps(arguments: argparse.Namespace) -> Iterator[_Sweep]:
    from ..experiments.coded import FRAME_SYMBOLS, coded_link, compare_coded

    for stretch in (1, 10):

        def measure(snr: float, rate: float, stretch: float = stretch) -> dict[str, Any]:
            noises = _noises(arguments, snr, rate, stretch=stretch)
            num_frames = arguments.symbols // FRAME_SYMBOLS
            return compare_coded([coded_link(num_frames, **one) for one in noises])

        title = f"Coded QPSK through H1; burst length {stretch * arguments.burst_length:g}"
        points = [(snr, _USUAL_RATE) for snr in sorted(arguments.coded_snr)]
        yield _Sweep(title, _SNR, points, measure)
