"""Run the equalizer blocks on a link with impulsive noise, and compare them.

The link is that of Kim and Kwon (2023): 4-PAM through a three-tap channel, with impulses of ten
times the signal's power. Every receiver gets 1000 training symbols and then runs on its own
decisions. Prints a table and plots the learning curves and the errors.
"""

import argparse

import numpy as np

from .. import metrics
from ..experiments import demo_link
from ..experiments.learning import CHANNELS, STEADY_LENGTH
from ..experiments.tables import print_table
from ._options import DEFAULT, add_runs, picture, within

_TARGET_DB = -20
_TIMES = np.arange(demo_link.INTERVAL, demo_link.RUN_LENGTH + 1, demo_link.INTERVAL)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--plot", type=picture, default="adapteq-demo.png", help=f"where to save it {DEFAULT}")
    add("--channel", choices=CHANNELS, default="H1", help=DEFAULT)
    add("--impulse-rate", type=within(float, 0, 1), default=0.03, help=f"of samples {DEFAULT}")
    add_runs(parser, 20, 1, 1000)


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that the list of commands does not wait for matplotlib.
    from tqdm import tqdm

    from ..experiments.charts import Chart, Panel

    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    channel = CHANNELS[arguments.channel]
    runs = [
        demo_link.run_flowgraph(channel, arguments.impulse_rate, seed)
        for seed in tqdm(seeds, "runs", delay=2, leave=False, disable=None)
    ]
    mse = {name: np.mean([run.mse[name] for run in runs], axis=0) for name in demo_link.LINEAR}
    bound = metrics.wiener_bound_db(channel)

    title = f"4-PAM through {arguments.channel}, impulse rate {arguments.impulse_rate:g}"
    print(f"{title}: {len(runs)} runs of {demo_link.RUN_LENGTH} symbols,", end=" ")
    print(f"the first {demo_link.TRAINING_LENGTH} known\n")
    rows = [_row(name, mse.get(name), runs) for name in runs[0].symbol_errors]
    rows.append(("Wiener bound", f"{bound:.1f}", "-", "-", "-"))
    print_table(("receiver", "MSE (dB)", f"symbols to {_TARGET_DB} dB", "SER", "errors"), rows)
    print(f"MSE: what the taps of the last {STEADY_LENGTH} symbols would give without impulses.")
    print("SER: the symbol error rate after training. Impulses pass through any linear equalizer;")
    print("the sequence detector recovers the symbols that they hit.")
    print("After training, the paper's step is cut to a tenth, or its decisions would lose lock.")

    curves = {name: metrics.decibels(values) for name, values in mse.items()}
    learning = Panel("Learning curves", _TIMES, curves, {"Wiener bound": bound}, {"xscale": "log"})
    # In the order of the curves first, so that each receiver keeps its colour.
    names = [*curves, demo_link.DETECTOR, demo_link.UNEQUALIZED]
    counts = {name: sum(run.symbol_errors[name].cumsum() for run in runs) for name in names}
    errors = Panel(
        "Errors after training, in all runs",
        np.arange(demo_link.TRAINING_LENGTH, demo_link.RUN_LENGTH),
        {name: np.asarray(count) for name, count in counts.items()},
        settings={"ylabel": "symbol errors so far", "yscale": "symlog", "ylim": (0, None)},
    )
    Chart(title, "symbols", "impulse-free MSE (dB)", [[learning, errors]]).draw(arguments.plot)
    print(f"\nThe learning curves and the errors are in {arguments.plot}")


def _row(name: str, mse: np.ndarray | None, runs: list[demo_link.Run]) -> tuple[str, ...]:
    errors = np.concatenate([run.symbol_errors[name] for run in runs])
    learning = ("-", "-")
    if mse is not None:
        final = metrics.decibels(mse[-STEADY_LENGTH // demo_link.INTERVAL :].mean())
        reached = _TIMES[metrics.decibels(mse) <= _TARGET_DB]
        learning = (f"{final:.1f}", str(reached[0]) if len(reached) else "never")
    return (name, *learning, f"{errors.mean():.2e}", str(errors.sum()))
