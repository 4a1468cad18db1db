"""Prints the tables of docs/results/detector.md."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from captures import TRAINING_LENGTHS, read_capture
from gnuradio import adapteq
from gnuradio.adapteq import H1, H2, PAM4, QAM16, QPSK, links, metrics, peers
from gnuradio.adapteq.experiments.tables import print_table
from scipy import signal

SEEDS = range(100, 105)
LENGTH = 240_000
SCORED = slice(1000, -10)
SILENT = {"impulse_rate": 0, "background_variance": 0}
FRAME_BITS = 1000

Row = tuple[object, ...]


def equalize(link: links.Link, rule: str, **arguments: Any) -> adapteq.Equalized:
    known = {"constellation": link.constellation, "training_sequence": link.symbols[: SCORED.start]}
    return adapteq.equalize(link.samples, rule, **known, **arguments)


def row(
    name: str,
    runs: Iterable[links.Link],
    rival: Callable[[links.Link], Any] = lambda link: equalize(link, "smzep"),
    channel_length: int = 3,
) -> Row:
    wrong = [
        [
            metrics.symbol_errors(np.asarray(y)[SCORED], link.symbols[SCORED], link.constellation)
            for y in (rival(link), equalize(link, "mlse", channel_length=channel_length))
        ]
        for link in runs
    ]
    theirs, ours = np.mean(wrong, axis=(0, 2))
    return (
        name,
        f"{theirs:.1e}",
        f"{ours:.1e}",
        np.sum(wrong, axis=(0, 2))[1],
        f"{ours / theirs:.3f}",
    )


def simulate(**noise: Any) -> Iterator[links.Link]:
    return (links.paper_link(LENGTH, seed, **noise) for seed in SEEDS)


def random_channels(length: int, **link: Any) -> Iterator[links.Link]:
    for seed in range(100, 140):
        taps = np.random.default_rng(seed).normal(size=(length, 2)) @ [1, 1j]
        yield links.paper_link(10_000, seed, channel=taps / np.linalg.norm(taps), **link)


def clicks(response: np.ndarray, background: float = 0.001) -> Iterator[links.Link]:
    for seed in SEEDS:
        source = adapteq.NoiseSource(impulse_rate=0.005, background_variance=0, seed=seed)
        noise = np.convolve(source.generate(LENGTH), response, "same")
        yield links.paper_link(
            LENGTH, seed, added_noise=noise, impulse_rate=0, background_variance=background
        )


def isolated_rows() -> Iterator[Row]:
    for taps in (H1, H2, (0.8, 0.5, 0.3), (0.3, -0.5, 0.8), (0, 1, 0)):
        yield row(f"4-PAM, {list(taps)}", simulate(channel=taps))
    for level in (1e-3, 1e3):
        yield row(f"4-PAM, H1, level {level:g}", simulate(level=level))
    for name, points, length, snr in (
        ("QPSK", QPSK, 5, 25),
        ("QPSK", QPSK, 8, 25),
        ("16-QAM", QAM16, 4, 30),
    ):
        runs = random_channels(length, constellation=points, background_variance=10 ** (-snr / 10))
        yield row(f"{name}, {length} random taps, {snr} dB", runs, channel_length=length)


def other_rows() -> Iterator[Row]:
    for length in (3, 10, 100):
        yield row(f"bursts of mean length {length}", simulate(burst_length=length))
    for alpha, scale in (1, 0.01), (1.5, 0.05), (1.5, 0.2):
        runs = simulate(model="alpha_stable", alpha=alpha, scale=scale)
        yield row(f"alpha-stable, alpha {alpha}, scale {scale}", runs)
    yield row("Middleton class A", simulate(model="middleton_a"))
    yield row("Gaussian, variance 0.1", simulate(impulse_rate=0, background_variance=0.1))
    yield row("impulses and a tone", simulate(added_noise=0.5 * np.sin(0.7 * np.arange(LENGTH))))
    yield row("clicks that ring", clicks(0.4 * 0.9 ** np.arange(60) * np.cos(np.arange(60))))
    yield row("clicks, high-pass", clicks(signal.firwin(15, 0.6, pass_zero=False)))
    yield row("clicks, low-pass", clicks(signal.firwin(15, 0.4)))
    yield row("weak clicks, low-pass, background 0.01", clicks(signal.firwin(15, 0.4) / 2, 0.01))


def gaussian_rows() -> Iterator[Row]:
    for name, points, taps, variances in (
        ("4-PAM, H1", PAM4, H1, (0.06, 0.1, 0.3, 1)),
        ("QPSK, [0.8, 0.5j, 0.3]", QPSK, (0.8, 0.5j, 0.3), (0.07, 0.15, 0.5, 0.8)),
    ):

        def viterbi(link: links.Link, taps: Any = taps) -> np.ndarray:
            return peers.viterbi_detect(link.samples, taps, link.constellation)

        for variance in variances:
            noise = {"impulse_rate": 0, "background_variance": variance}
            runs = simulate(channel=taps, constellation=points, **noise)
            yield row(f"{name}, variance {variance}", runs, viterbi)


def shrimp_rows(folder: Path) -> Iterator[Row]:
    real = np.fromfile(folder / "shrimp_gr01.f32", np.float32)
    baseband = np.fromfile(folder / "shrimp_gr01_bb.cf32", np.complex64)
    for name, points, taps, noise, gains in (
        ("4-PAM, H1", PAM4, H1, real, (0.03, 0.05, 0.1, 0.2, 0.4, 1)),
        ("4-PAM, [0.9, -0.4, 0.1]", PAM4, (0.9, -0.4, 0.1), real, (0.1,)),
        ("4-PAM, [0, 1, 0]", PAM4, (0, 1, 0), real, (0.1,)),
        ("QPSK, H1, baseband", QPSK, H1, baseband, (0.1, 0.3)),
    ):
        shape = {"channel": taps, "constellation": points, **SILENT}
        for gain in gains:
            shifted = (
                gain * np.roll(noise, i * len(noise) // len(SEEDS)) for i in range(len(SEEDS))
            )
            runs = (
                links.paper_link(len(noise), seed, added_noise=added, **shape)
                for seed, added in zip(SEEDS, shifted, strict=True)
            )
            yield row(f"{name}, shrimp × {gain}", runs)


def capture_rows(folder: Path) -> Iterator[Row]:
    for name, training in TRAINING_LENGTHS.items():
        samples, sent, verified = read_capture(folder, name)
        centres, scored = samples[::2], verified[verified >= training]
        known: dict[str, Any] = {"constellation": [-1, 1], "training_sequence": sent[:training]}
        estimates = [
            centres,
            *(adapteq.equalize(centres, r, **known).symbols for r in ("smzep", "mlse")),
        ]
        errors = (metrics.symbol_errors(y[scored], sent[scored], [-1, 1]).sum() for y in estimates)
        yield (name, len(scored), *errors)


def coded_rows() -> Iterator[Row]:
    rng, gray = np.random.default_rng(SEEDS[0]), PAM4[[0, 1, 3, 2]]
    frames = rng.integers(0, 2, (1000, FRAME_BITS))
    payload = gray[peers.convolutional_encode(frames).reshape(-1, 2) @ [2, 1]]
    symbols = np.append(rng.choice(gray, SCORED.start), payload)
    sent = np.convolve(symbols, H1).astype(np.float32)
    for name, noise in {
        "3% impulses, background 0.05": {"background_variance": 0.05},
        "3% impulses, background 0.1": {"background_variance": 0.1},
        "bursts of mean length 3": {"burst_length": 3},
        "Gaussian, variance 0.15": {"impulse_rate": 0, "background_variance": 0.15},
    }.items():
        samples = sent + adapteq.NoiseSource(seed=SEEDS[0], **noise).generate(len(sent))
        result = equalize(links.Link(samples, sent, symbols, gray), "mlse", outputs=["soft_bits"])
        soft = result.outputs["soft_bits"][SCORED.start : len(symbols)]
        decoded = (
            peers.convolutional_decode(x, FRAME_BITS) for x in (np.sign(soft), soft, soft / 4)
        )
        yield name, *(np.any(bits != frames, axis=1).sum() for bits in decoded)


if __name__ == "__main__":
    ours = ("detector", "errors", "ratio")
    print_table(("link", "smzep", *ours), isolated_rows())
    print_table(("noise", "smzep", *ours), other_rows())
    print_table(("link", "gr-trellis", *ours), gaussian_rows())
    print_table(("noise", "hard", "soft", "soft / 4"), coded_rows())
    if recordings := os.environ.get("ADAPTEQ_RECORDINGS"):
        print_table(("link", "smzep", *ours), shrimp_rows(Path(recordings)))
        columns = ("capture", "symbols", "unequalized", "smzep", "detector")
        print_table(columns, capture_rows(Path(recordings)))
    else:
        print("Set ADAPTEQ_RECORDINGS to measure the recorded noise too.")
