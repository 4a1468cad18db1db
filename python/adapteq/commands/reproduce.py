"""Check the claims of both papers, and draw their figures.

Runs the experiments of Kim and Kwon (2023) and of Oh on the C++ kernels, prints each claim
beside the measurement, and writes every figure as PNG and its numbers as CSV, into a folder.
The neural equalizer gets a hundredth of the runs, and at least 2.
"""

import argparse
from collections import defaultdict
from pathlib import Path

from ._options import DEFAULT, add_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default="adapteq-reproduce", help=DEFAULT)
    add_runs(parser, 500, 2, 5000)


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that the list of commands does not wait for matplotlib.
    from tqdm import tqdm

    from ..experiments import figures, learning, report, saturation, wrong_saturation

    runs, seed, folder = arguments.runs, arguments.seed, arguments.output
    folder.mkdir(parents=True, exist_ok=True)

    results: dict[learning.Setup, learning.Results] = defaultdict(dict)
    total = len(learning.SETUPS) * sum(map(len, learning.RULES_ON.values()))
    for setup, channel, rule, curves in tqdm(learning.run_all(runs, seed), "linear rules", total):
        results[setup][channel, rule] = curves

    rates: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for neural_run in tqdm(range(max(2, runs // 100)), "neural equalizer"):
        for name, length, rate in saturation.error_rates(seed + neural_run):
            rates[name][length].append(rate)
    recoveries = wrong_saturation.recoveries()

    charts = figures.kim_kwon_figures(results, seed) | figures.oh_figures(recoveries)
    for name, chart in tqdm(charts.items(), "figures"):
        chart.draw(folder / f"{name}.png")
        chart.write_numbers(folder / f"{name}.csv")

    report.describe_setups(runs)
    report.claims(results, folder)
    report.steady_states(results, folder)
    report.costs(folder)
    report.recovery(recoveries, folder)
    report.losses(rates, folder)
    print(f"Figures and numbers are in {folder}")
