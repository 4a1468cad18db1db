"""The tables of ``adapteq reproduce``. Each is printed, and written as CSV."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import metrics
from . import learning, saturation, wrong_saturation
from .claims import TOLERANCES, check
from .learning import CHANNELS, FULL_RULES, FULL_WINDOW, Results, Setup
from .tables import print_table, write_csv


def describe_setups(runs: int) -> None:
    _say(
        f"Kim and Kwon (2023): {runs} runs of {learning.RUN_LENGTH} trained symbols, "
        f"{learning.NUM_TAPS} taps, step {learning.PAPER_STEP}, kernel size {learning.KERNEL_SIZE}."
        f" The paper gives no delay, LMS step or definition of MSE. We use {learning.DELAY}, "
        f"{learning.LMS_STEP} and the impulse-free MSE: the mean over the runs of the squared error"
        " that the taps would give on the link without impulses, not divided by the symbol power."
        f" 'Steady' is the mean over the last {learning.STEADY_LENGTH} symbols; to converge is to"
        f" come within 1 dB of it. Full MZEP and MEE use {FULL_WINDOW} errors, and MEE"
        f" {learning.MEE_STEP_SHARE:.2f} times the step, so that its pairs of errors weigh as"
        " much in all as SMEE's one."
    )
    print("  as described:           impulses in the equalizer's input, as the paper says")
    print("  error only:             CHANGED: impulses added to the reference instead")
    print("  error only, half step:  CHANGED further: half the paper's step size\n")


def claims(results: dict[Setup, Results], folder: Path) -> None:
    _say(f"The paper's claims, on H1 unless stated. {TOLERANCES}")
    columns = {setup.name: list(check(curves)) for setup, curves in results.items()}
    shown, numbers = [], []
    for row in zip(*columns.values(), strict=True):
        cells = (f"{c.measured:{c.style}} {'holds' if c.holds else 'FAILS'}" for c in row)
        shown.append([row[0].text, row[0].paper, *cells])
        for name, c in zip(columns, row, strict=True):
            numbers.append((c.text, c.paper, name, f"{c.measured:.6g}", c.holds))
    held = (f"{sum(c.holds for c in column)} of {len(column)}" for column in columns.values())
    print_table(["claim", "paper", *columns], [*shown, ["claims that hold", "", *held]])
    write_csv(folder / "claims.csv", ("claim", "paper", "set-up", "measured", "holds"), numbers)


def steady_states(results: dict[Setup, Results], folder: Path) -> None:
    _say(
        "Every rule, beside the Wiener bound. The output MSE keeps the impulses that pass through."
    )
    rows = [
        (
            f"{setup.name}: {channel} {rule}",
            f"{curves.steady_db:.1f}",
            f"{metrics.wiener_bound_db(CHANNELS[channel]):.1f}",
            curves.convergence,
            f"{metrics.decibels(learning.steady(curves.output_mse)):.1f}",
        )
        for setup, by_rule in results.items()
        for (channel, rule), curves in by_rule.items()
    ]
    header = ("rule", "MSE (dB)", "bound (dB)", "symbols to converge", "output MSE (dB)")
    _table(folder / "steady_states.csv", header, rows)


def costs(folder: Path) -> None:
    _say("The cost of the simplified and the full rules, timed on one stream on this computer.")
    windows = {**dict.fromkeys(FULL_RULES, 2), **dict.fromkeys(FULL_RULES.values(), FULL_WINDOW)}
    rows = [
        (
            rule,
            size,
            size if rule.endswith("MZEP") else size * (size - 1) // 2,
            f"{learning.nanoseconds_per_symbol(rule):.0f}",
        )
        for rule, size in windows.items()
    ]
    _table(folder / "cost.csv", ("rule", "window", "terms in an update", "ns a symbol"), rows)


def recovery(recoveries: dict[str, np.ndarray], folder: Path) -> None:
    _say(
        f"Oh: one sigmoid with the target 1 starts at the logit {wrong_saturation.WRONG_LOGIT} and"
        f" descends with step {wrong_saturation.STEP_SIZE}. Cross-entropy and nCE should leave the"
        " wrong end sooner than MSE, and nCE should then push less towards the right end."
    )
    rows = [(name, np.argmax(y > 0.5), f"{y[-1]:.4f}") for name, y in recoveries.items()]
    header = ("loss", "steps to pass 0.5", f"output after {wrong_saturation.NUM_STEPS} steps")
    _table(folder / "wrong_saturation.csv", header, rows)


def losses(rates: dict[str, dict[int, list[float]]], folder: Path) -> None:
    _say(
        "The neural equalizer on 4-PAM through H1 and tanh: symbol error rate in percent, as mean"
        f" and standard error over the runs, on {saturation.SCORED_SYMBOLS} symbols after training."
    )
    rows = [
        (name, *(_mean_and_error(100 * np.array(runs)) for runs in by_length.values()))
        for name, by_length in rates.items()
    ]
    header = ("training symbols", *map(str, saturation.TRAINING_LENGTHS))
    print_table(header, rows)
    numbers = (
        (name, length, run, f"{rate:.6g}")
        for name, by_length in rates.items()
        for length, runs in by_length.items()
        for run, rate in enumerate(runs)
    )
    write_csv(folder / "losses.csv", ("equalizer", "training symbols", "run", "SER"), numbers)


def _mean_and_error(values: np.ndarray) -> str:
    return f"{values.mean():.3f} +- {values.std(ddof=1) / np.sqrt(len(values)):.3f}"


def _say(text: str) -> None:
    print(textwrap.fill(text, 100), end="\n\n")


def _table(path: Path, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print_table(header, rows)
    write_csv(path, header, rows)
