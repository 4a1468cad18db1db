"""Prints the tables of docs/results/iterative.md, and draws docs/images/response.png."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from captures import TRAINING_LENGTHS, read_capture
from gnuradio import adapteq
from gnuradio.adapteq import H1, PAM4, QPSK, links, metrics
from gnuradio.adapteq.experiments.fading_link import SYMBOL_RATE, fading_link
from gnuradio.adapteq.experiments.tables import print_table
from scipy import signal

SEEDS = range(100, 112)
#: Our other blocks, each at its defaults and with feedback or a longer channel.
OTHERS: list[tuple[str, dict[str, int]]] = [
    ("smzep", {}),
    ("rmc", {}),
    ("rmc", {"num_taps": 41, "num_feedback_taps": 16}),
    ("mlse", {}),
]

Row = tuple[object, ...]


def unit_points(name: str) -> np.ndarray:
    points = np.asarray(adapteq.constellation(name))
    return points / points.std()


def gaussian(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.normal(size=(count, 2)) @ [1, 1j] / np.sqrt(2)


def timed(samples: np.ndarray, **arguments: Any) -> tuple[adapteq.Equalized, float]:
    start = time.thread_time()
    result = adapteq.equalize(samples, "iterative", **arguments)
    return result, time.thread_time() - start


def poor_channel() -> Iterator[Row]:
    for name, snr_db, rate in (
        ("8psk", 19, 0),
        ("16qam", 23, 0),
        ("64qam", 31, 0),
        ("8psk", 19, 0.01),
    ):
        errors, seconds, symbols = [], 0.0, 0
        for seed in SEEDS:
            link = fading_link(unit_points(name), snr_db, seed=seed)
            ours, spent = timed(link.samples(impulse_rate=rate), **link.arguments)
            errors.append([link.errors(link.genie()), link.errors(ours)])
            seconds, symbols = seconds + spent, symbols + len(ours)
        genie, total = np.sum(errors, axis=0)
        data = link.is_data.sum() * len(SEEDS)
        ratios = [mine / theirs for theirs, mine in errors]
        yield (
            f"{name}, {snr_db} dB" + (", 1% impulses" if rate else ""),
            f"{genie / data:.4f}",
            f"{total / data:.4f}",
            f"{total / genie:.2f}",
            f"{min(ratios):.2f} to {max(ratios):.2f}",
            f"{symbols / SYMBOL_RATE / seconds:.0f}",
        )


def sensors() -> Iterator[Row]:
    link = fading_link(unit_points("8psk"), 12, frames=100, seed=SEEDS[0])
    samples = np.array([link.samples(sensor) for sensor in range(4)])
    alone = adapteq.equalize(samples, "iterative", **link.arguments).symbols
    yield "the best of four", min(map(link.errors, alone))
    for count in (2, 4):
        yield (
            f"{count} together",
            link.errors(timed(samples[:count], sensors=True, **link.arguments)[0]),
        )


def errors_of(samples: np.ndarray, sent: np.ndarray, scored: np.ndarray, **link: Any) -> np.ndarray:
    """Return our errors, then those of each other block; infinity if it refuses the link."""

    def count(rule: str, more: dict[str, int]) -> float:
        try:
            symbols = adapteq.equalize(samples, rule, **link, **more).symbols
        except ValueError:
            return np.inf
        return metrics.symbol_errors(symbols[scored], sent[scored], link["constellation"]).sum()

    return np.array([count(*setting) for setting in [("iterative", {}), *OTHERS]])


def compared(name: str, count: int, errors: np.ndarray) -> Row:
    return name, count, int(errors[0]), int(errors[1:].min()), OTHERS[errors[1:].argmin()][0]


def simulated(
    name: str,
    points: np.ndarray,
    channels: list[np.ndarray],
    noise: Callable[[np.random.Generator], np.ndarray],
    sps: int = 1,
) -> Row:
    rng, errors, count = np.random.default_rng(SEEDS[0]), np.zeros(1 + len(OTHERS)), 0
    for channel in channels:
        added = noise(rng)
        sent = rng.choice(points, len(added) // sps)
        samples = signal.upfirdn(channel, sent, sps)[: len(added)] + added
        scored = np.arange(1000, len(sent) - 40)
        errors += errors_of(
            samples, sent, scored, constellation=points, training_sequence=sent[:1000], sps=sps
        )
        count += len(scored)
    return compared(name, count, errors)


def static_channels() -> Iterator[Row]:
    rng = np.random.default_rng(SEEDS[0])
    for name, taps, snr_db in ("qpsk", 20, 20), ("16qam", 12, 28):
        channels = [gaussian(rng, taps) * np.exp(-np.arange(taps) / taps) for _ in range(8)]
        source = adapteq.NoiseSource(np.complex64, background_variance=10 ** (-snr_db / 10))
        yield simulated(
            f"{name}, {taps} taps, {snr_db} dB",
            unit_points(name),
            [channel / np.linalg.norm(channel) for channel in channels],
            lambda _, source=source: source.generate(20_000),  # type: ignore[misc]
        )
    link = links.paper_link(500_000, SEEDS[0])
    scored = np.arange(1000, len(link.symbols) - 40)
    known = {"constellation": PAM4, "training_sequence": link.symbols[:1000]}
    yield compared(
        "the paper's link", len(scored), errors_of(link.samples, link.symbols, scored, **known)
    )


def recordings(folder: Path) -> Iterator[Row]:
    for name, training in TRAINING_LENGTHS.items():
        samples, sent, verified = read_capture(folder, name)
        scored = verified[verified >= training]
        known = {"constellation": [-1, 1], "training_sequence": sent[:training]}
        errors = [
            errors_of(samples[::step], sent, scored, sps=2 // step, **known) for step in (1, 2)
        ]
        yield compared(name, len(scored), np.append(errors[0][0], np.min(errors, axis=0)[1:]))

    responses = list(np.fromfile(folder / "uwb_cir_10x64.cf32", np.complex64).reshape(10, 64))
    yield simulated(
        "UWB responses, qpsk, 8 dB",
        np.array(QPSK),
        responses,
        lambda rng: gaussian(rng, 20_000) * 10**-0.4,
        2,
    )
    for name, points, file, kind in (
        ("qpsk", np.array(QPSK), "shrimp_gr01_bb.cf32", np.complex64),
        ("4pam", np.array(PAM4), "shrimp_gr01.f32", np.float32),
    ):
        for snr_db in (12, 25):
            snaps = np.fromfile(folder / file, kind) * points.std() * 10 ** (-snr_db / 20)
            yield simulated(
                f"shrimp, {name}, {snr_db} dB", points, [np.array(H1)], lambda _, snaps=snaps: snaps
            )  # type: ignore[misc]


def speeds() -> Iterator[Row]:
    rng = np.random.default_rng(SEEDS[0])
    for taps, count, length in (
        (3, 1, 100_000),
        (3, 1, 1_000_000),
        (64, 1, 20_000),
        (256, 1, 10_000),
        (64, 16, 10_000),
    ):
        sent = rng.choice(QPSK, length)
        heard = [
            np.convolve(sent, gaussian(rng, taps) / np.sqrt(taps))[:length] for _ in range(count)
        ]
        samples = np.array([x + 0.05 * gaussian(rng, length) for x in heard], np.complex64)
        seconds = timed(samples, sensors=True, training_sequence=sent[:1000])[1]
        yield taps, count, length, f"{seconds / length * 1e6:.1f}"


def main() -> None:
    header = ["link", "genie", "ours", "ratio", "by link", "times real time"]
    print_table(header, poor_channel(), markdown=True)
    print_table(["sensors", "errors"], sensors(), markdown=True)
    header = ["link", "symbols", "our errors", "the best other's", "which"]
    print_table(header, static_channels(), markdown=True)
    if folder := os.environ.get("ADAPTEQ_RECORDINGS"):
        print_table(header, recordings(Path(folder)), markdown=True)
    print_table(["taps", "sensors", "symbols", "µs a symbol"], speeds(), markdown=True)

    link = fading_link(QPSK, 20, frames=80)
    figure = adapteq.responses(link.samples(), **link.arguments).plot(SYMBOL_RATE)
    figure.savefig(Path(__file__).parents[1] / "docs/images/response.png", dpi=90)


if __name__ == "__main__":
    main()
