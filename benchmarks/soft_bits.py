"""Prints the tables of docs/results/soft-bits.md: all, or those named on the command line."""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio import adapteq
from gnuradio.adapteq import metrics, peers
from gnuradio.adapteq.experiments.coded import coded_link, compare_coded
from gnuradio.adapteq.experiments.tables import print_table
from speed.timing import block_timer

SEED = 100


def shrimp() -> np.ndarray:
    return np.fromfile(Path(os.environ["ADAPTEQ_RECORDINGS"], "shrimp_gr01_bb.cf32"), np.complex64)


def sent(name: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return random symbols and their bits."""
    points = adapteq.constellation(name)
    indices = np.random.default_rng(SEED).integers(len(points), size=count)
    return points[indices].astype(np.complex64), metrics.bits_of(indices, len(points))


def noise(count: int, snr_db: float, **impulses: float) -> np.ndarray:
    arguments = {"impulse_rate": 0, "background_variance": 10 ** (-snr_db / 10), **impulses}
    return adapteq.NoiseSource(np.complex64, seed=SEED, **arguments).generate(count)


def frames() -> None:
    rows, recording = [], shrimp()
    for snr_db in (7, 8, 8.5, 9, 10, 13):
        runs = [
            coded_link(
                300,
                SEED + run,
                impulse_rate=0,
                background_variance=0,
                added_noise=10 ** (-snr_db / 20) * np.roll(recording, run * len(recording) // 4),
            )
            for run in range(4)
        ]
        rates = compare_coded(runs)
        rows.append((snr_db, *(f"{100 * rate.mean:.1f}%" for rate in rates.values())))
    print_table(("SNR, dB", *rates), rows, markdown=True)


def gaussian() -> None:
    rows = []
    for name, snr_db in [
        ("qpsk", 1),
        ("qpsk", 6),
        ("8psk", 6),
        ("16qam", 9),
        ("16qam", 13),
        ("64qam", 10),
        ("64qam", 16),
    ]:
        symbols, bits = sent(name, 100_000)
        y, weaker = (symbols + noise(len(symbols), snr_db - less) for less in (0, 0.2))
        variance, points = 10 ** (-snr_db / 10), adapteq.constellation(name)
        exact = metrics.information(metrics.exact_soft_bits(y, points, variance), bits)
        worse = metrics.information(
            metrics.exact_soft_bits(weaker, points, variance * 10**0.02), bits
        )
        losses = [
            0.2 * (exact - metrics.information(soft, bits)) / (exact - worse)
            for soft in (
                adapteq.Demapper(constellation=name).process(y, variance, flush=True),
                adapteq.Demapper(constellation=name).process(0.8 * y, flush=True),
            )
        ]
        rows.append((name, snr_db, f"{exact:.2f}", *(f"{loss:.2f}" for loss in losses)))
    header = ("points", "SNR, dB", "code rate", "loss with the variance, dB", "learning it, dB")
    print_table(header, rows, markdown=True)


def calibration() -> None:
    rows, count, training = [], 400_000, 1000
    for rule, name, snr_db in [
        ("smzep", "qpsk", 9),
        ("smzep", "16qam", 18),
        ("mlse", "qpsk", 7),
        ("iterative", "qpsk", 7),
    ]:
        symbols, bits = sent(name, count)
        noises = {
            "Gaussian": noise(count, snr_db),
            "1% impulses": noise(count, snr_db, impulse_rate=0.01),
            "3% in bursts of 8": noise(count, snr_db, impulse_rate=0.03, burst_length=8),
            "shrimp": 10 ** (-snr_db / 20) * np.resize(shrimp(), count),
        }
        for kind, added in noises.items():
            x = np.convolve(symbols, adapteq.H1, "same") + added
            known = {"constellation": name, "training_sequence": symbols[:training]}
            soft = adapteq.equalize(x, rule, **known).soft_bits
            ratios = metrics.wrong_over_claimed(soft, bits[-len(soft) :])
            rows.append((rule, name, snr_db, kind, *(f"{ratio:.2f}" for ratio in ratios)))
    header = ("rule", "points", "SNR, dB", "noise", "0.001 to 0.01", "to 0.1", "to 0.3")
    print_table(header, rows, markdown=True)


def speed() -> None:
    rows = []
    for name, snr_db in [("qpsk", 10), ("8psk", 14), ("16qam", 17), ("64qam", 23)]:
        symbols, bits = sent(name, 1 << 16)
        y = symbols + noise(len(symbols), snr_db, impulse_rate=0.01)
        variance = np.full(len(y), 10 ** (-snr_db / 10), np.float32)
        ours = partial(adapteq.soft_demapper_cf, constellation=name)
        stock = partial(peers.stock_soft_decoder_block, adapteq.constellation(name))
        timers = [
            block_timer(*pair, 0.1) for pair in [(stock, [y]), (ours, [y]), (ours, [y, variance])]
        ]
        rounds = np.array([[timer.measure() for timer in timers] for _ in range(9)])
        rates = np.median(rounds, axis=0) * len(symbols) / len(bits) / 1e6
        ratios = np.median(rounds / rounds[:, :1], axis=0)
        cells = (
            f"{rate:.0f} ({ratio:.1f}×)" for rate, ratio in zip(rates[1:], ratios[1:], strict=True)
        )
        rows.append((name, f"{rates[0]:.0f}", *cells))
    print_table(
        ("points", "stock", "ours, learning", "ours, given the variance"), rows, markdown=True
    )


if __name__ == "__main__":
    for table in (frames, gaussian, calibration, speed):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table()
