"""Prints the tables of docs/results/suppressor.md."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from captures import TRAINING_LENGTHS, read_capture
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics
from gnuradio.adapteq.experiments.tables import print_table
from scipy import signal

SEEDS = range(10, 15)
SYMBOLS_A_SEED = 100_000
BLANKING_LIMITS = (1.2, 1.4, 1.5, 1.6, 1.7, 1.8, 2.0, 2.4)
#: `radio` filters impulses at 8 times the sample rate, so they also fall between samples.
OVERSAMPLING = 8
FIR = signal.firwin(201, 0.93 / OVERSAMPLING, window=("kaiser", 6)), 1
BUTTERWORTH = signal.butter(5, 0.8 / OVERSAMPLING)
#: `bandwidth` passes the impulses through a low-pass filter, as a share of the sampled band.
NOISES: dict[str, dict[str, Any]] = {
    "3% impulses of variance 50": {},
    "0.3% impulses": {"impulse_rate": 0.003},
    "10% impulses": {"impulse_rate": 0.1},
    "20% impulses": {"impulse_rate": 0.2},
    "variance 3": {"impulse_variance": 3},
    "variance 1": {"impulse_variance": 1},
    "background variance 0.03": {"background_variance": 0.03},
    "alpha-stable, alpha 1.3, scale 0.05": {"model": "alpha_stable", "alpha": 1.3, "scale": 0.05},
    "bursts of mean length 3": {"burst_length": 3},
    "bursts of mean length 10": {"burst_length": 10},
    "0.3% impulses, filtered to 80% of the band": {"impulse_rate": 0.003, "bandwidth": 0.8},
    "0.3% impulses, filtered to 50% of the band": {"impulse_rate": 0.003, "bandwidth": 0.5},
    "0.3% impulses at any time, FIR decimator to 93%": {"impulse_rate": 0.003, "radio": FIR},
    "0.3% impulses at any time, Butterworth to 80%": {"impulse_rate": 0.003, "radio": BUTTERWORTH},
}
SHRIMP_GAINS = (0.03, 0.1, 0.3)
SHRIMP_SHIFTS = 8


def wrong_symbols(
    x: np.ndarray, symbols: np.ndarray, points: np.ndarray, num_taps: int, delay: int
) -> np.ndarray:
    """Equalize at 2 samples a symbol, with least-squares taps from the first 10,000 symbols."""
    taps = metrics.least_squares_taps(x[:20_000], symbols, num_taps, delay, sps=2)
    return metrics.symbol_errors(metrics.apply_taps(x, taps, delay, sps=2), symbols, points)


def simulate(
    seed: int, bandwidth: float | None = None, radio: Any = None, **noise: Any
) -> links.Link:
    link = links.qpsk_link(SYMBOLS_A_SEED, seed, matched=False, **noise)
    if radio is not None:
        rate = noise["impulse_rate"] / OVERSAMPLING
        source = adapteq.NoiseSource(
            np.complex64, impulse_rate=rate, background_variance=0, seed=seed
        )
        fast = signal.lfilter(*radio, source.generate(OVERSAMPLING * len(link.samples)))
        return replace(link, samples=link.impulse_free + OVERSAMPLING * fast[::OVERSAMPLING])
    if bandwidth is None:
        return link
    impulses = np.convolve(link.samples - link.impulse_free, signal.firwin(32, bandwidth), "same")
    return replace(link, samples=link.impulse_free + impulses)


def treatments(x: np.ndarray) -> list[np.ndarray]:
    return [x, adapteq.suppress(x), *(x * (abs(x) < limit) for limit in BLANKING_LIMITS)]


def simulated_rows() -> Iterator[list[str]]:
    yield ["noise", "untreated", "best blanker", "suppressor", "errors", "blanker / suppressor"]
    for name, noise in NOISES.items():
        errors = np.zeros(2 + len(BLANKING_LIMITS), int)
        for seed in SEEDS:
            link = simulate(seed, **noise)
            for index, x in enumerate(treatments(link.samples)):
                wrong = wrong_symbols(links.matched_filter(x), link.symbols, links.QPSK, 15, 4)
                errors[index] += wrong[:-20].sum()  # the recording cuts off the last pulses
        untreated, ours, blanker = errors[0], errors[1], errors[2:].min()
        total = len(SEEDS) * (SYMBOLS_A_SEED - 20)
        rates = [f"{count / total:.1e}" for count in (untreated, blanker, ours)]
        yield [name, *rates, str(ours), f"{blanker / ours:.1f}" if ours else ""]


def recorded_rows(folder: Path) -> Iterator[list[str]]:
    yield ["capture", "samples changed", *(f"shrimp × {gain}" for gain in SHRIMP_GAINS)]
    for name in sorted(TRAINING_LENGTHS):
        clean, symbols, known = read_capture(folder, name)
        noise_name = "shrimp_gr01_bb.cf32" if np.iscomplexobj(clean) else "shrimp_gr01.f32"
        shrimp = np.fromfile(folder / noise_name, clean.dtype)

        row = [f"`{name}`", str(np.sum(adapteq.suppress(clean) != clean))]
        for gain in SHRIMP_GAINS:
            errors = np.zeros(2, int)
            for shift in np.arange(SHRIMP_SHIFTS) * len(shrimp) // SHRIMP_SHIFTS:
                x = clean + gain * np.resize(np.roll(shrimp, shift), len(clean))
                for index, y in enumerate([x, adapteq.suppress(x)]):
                    errors[index] += wrong_symbols(y, symbols, np.array([-1, 1]), 21, 5)[
                        known
                    ].sum()
            row.append(f"{errors[0]} → {errors[1]}")
        yield row


def print_rows(rows: Iterator[list[str]]) -> None:
    print_table(next(rows), rows, markdown=True)


if __name__ == "__main__":
    print_rows(simulated_rows())
    if recordings := os.environ.get("ADAPTEQ_RECORDINGS"):
        print_rows(recorded_rows(Path(recordings)))
    else:
        print("Set ADAPTEQ_RECORDINGS to measure the recordings too.")
