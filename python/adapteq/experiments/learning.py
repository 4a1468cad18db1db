"""The experiment of Kim and Kwon (2023): many trained runs of each rule on the C++ kernels."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import criteria, links, metrics
from ..array_api import Equalizer

NUM_TAPS, DELAY = 11, 6
PAPER_STEP, KERNEL_SIZE = 0.02, 0.8
LMS_STEP = 0.0002
FULL_WINDOW = 10
MEE_STEP_SHARE = FULL_WINDOW / (2 * (FULL_WINDOW - 1))
"""At this share of SMEE's step, full MEE puts the same total weight on its pairs of errors."""
CHANNELS = {"H1": links.H1, "H2": links.H2}

RUN_LENGTH, STEADY_LENGTH, INTERVAL = 10_000, 2000, 20
TIMES = np.arange(INTERVAL, RUN_LENGTH + 1, INTERVAL)
DENSITY_POINTS = np.linspace(-0.4, 0.4, 81)
_DENSITY_KERNEL_SIZE, _DENSITY_INTERVALS = 0.01, 5


@dataclass(frozen=True)
class Setup:
    name: str
    impulses_in_input: bool
    step_size: float

    def rules(self) -> dict[str, dict[str, Any]]:
        """Return the arguments of `Equalizer` for each curve."""
        fixed = {"step_size": self.step_size, "kernel_size": KERNEL_SIZE}
        mee_step = MEE_STEP_SHARE * self.step_size
        return {
            "SMZEP": {"rule": "smzep", **fixed},
            "SMEE": {"rule": "smee", **fixed},
            "LMS": {"rule": "lms", "step_size": LMS_STEP},
            "self-tuned SMZEP": {"rule": "smzep"},
            "MZEP": {"rule": "smzep", "window": FULL_WINDOW, **fixed},
            "MEE": {"rule": "smee", "window": FULL_WINDOW, **fixed, "step_size": mee_step},
        }


SETUPS = (
    Setup("as described", True, PAPER_STEP),
    Setup("error only", False, PAPER_STEP),
    Setup("error only, half step", False, PAPER_STEP / 2),
)
FULL_RULES = {"SMZEP": "MZEP", "SMEE": "MEE"}
RULES_ON = {"H1": list(SETUPS[0].rules()), "H2": ["SMZEP", "SMEE", "LMS", "self-tuned SMZEP"]}


@dataclass(frozen=True)
class Curves:
    """Means and variances over the runs, at `TIMES`."""

    mse: np.ndarray
    """The impulse-free MSE of the taps."""
    output_mse: np.ndarray
    """The MSE of the output itself, through which impulses in the input pass."""
    centre_variance: np.ndarray
    modified_error_variance: np.ndarray
    density: np.ndarray
    """Of symbol minus output at `DENSITY_POINTS`, at the end of the runs."""

    @property
    def steady_db(self) -> float:
        return float(metrics.decibels(steady(self.mse)))

    @property
    def convergence(self) -> int:
        """The symbols until the MSE is within 1 dB of its steady state."""
        return int(TIMES[np.argmax(metrics.decibels(self.mse) <= self.steady_db + 1)])


Results = dict[tuple[str, str], Curves]
"""The curves of one set-up, by channel and rule."""


def steady(curve: np.ndarray) -> float:
    return float(curve[-STEADY_LENGTH // INTERVAL :].mean())


def run_all(runs: int, seed: int) -> Iterator[tuple[Setup, str, str, Curves]]:
    """Yield (set-up, channel, rule, curves). All rules see the same symbols and noise."""
    for channel, response in CHANNELS.items():
        link = links.paper_link(runs * RUN_LENGTH, seed, channel=response)
        noisy, clean, symbols = (
            stream.reshape(runs, -1) for stream in (link.samples, link.impulse_free, link.symbols)
        )
        inputs = {True: (noisy, symbols), False: (clean, symbols + noisy - clean)}
        done: dict[tuple[bool, str], Curves] = {}  # some rules ignore the set-up's step
        for setup in SETUPS:
            for rule in RULES_ON[channel]:
                arguments = setup.rules()[rule]
                key = setup.impulses_in_input, repr(arguments)
                if key not in done:
                    done[key] = _learn(
                        arguments, response, symbols, *inputs[setup.impulses_in_input]
                    )
                yield setup, channel, rule, done[key]


def nanoseconds_per_symbol(rule: str) -> float:
    """Time one trained stream in CPU time, best of three."""
    link, equalizer = links.paper_link(100_000), _equalizer(SETUPS[0].rules()[rule])
    times = []
    for _ in range(3):
        start = time.process_time_ns()
        equalizer.process(link.samples, link.symbols)
        times.append(time.process_time_ns() - start)
    return min(times) / len(link.samples)


def _equalizer(arguments: dict[str, Any]) -> Equalizer:
    return Equalizer(num_taps=NUM_TAPS, delay=DELAY, constellation=links.PAM4, **arguments)


def _learn(
    arguments: dict[str, Any],
    channel: tuple[float, ...],
    symbols: np.ndarray,
    samples: np.ndarray,
    reference: np.ndarray,
) -> Curves:
    equalizer = _equalizer(arguments)
    due = np.pad(symbols, ((0, 0), (DELAY, 0)))
    rows, last_misses = [], []
    for end in TIMES:
        part = np.s_[:, end - INTERVAL : end]
        outputs = equalizer.process_all(samples[part], reference[part], outputs=["error"])
        taps, errors, misses = equalizer.taps(), outputs["error"], due[part] - outputs["symbols"]
        kernel_input = np.diff(errors) if arguments["rule"] == "smee" else errors
        rows.append(
            (
                metrics.impulse_free_mse(taps, channel, DELAY).mean(),
                np.mean(misses**2),
                taps[:, NUM_TAPS // 2].var(),
                criteria.modified_error(kernel_input, KERNEL_SIZE).var(),
            )
        )
        if end >= TIMES[-_DENSITY_INTERVALS]:
            last_misses.append(misses)
    mse, output_mse, centre_variance, modified_variance = np.transpose(rows)
    density = criteria.error_density(DENSITY_POINTS, np.ravel(last_misses), _DENSITY_KERNEL_SIZE)
    return Curves(mse, output_mse, centre_variance, modified_variance, density)
