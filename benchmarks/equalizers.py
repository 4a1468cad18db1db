"""How well the adaptive equalizers do with their defaults, for docs/results/equalizers.md."""

import os
from pathlib import Path

import numpy as np
from captures import TRAINING_LENGTHS, read_capture
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics
from gnuradio.adapteq.experiments.tables import print_table

RULES = ("smzep", "smee", "lms", "rmc")
SEEDS = range(1000, 1040)


def show(title, header, rows):
    print(title, end="\n\n")
    print_table(header, rows, markdown=True)


def equalize(link, rule, training, **arguments):
    known = link.symbols[:training]
    return adapteq.equalize(
        link.samples, rule, constellation=link.constellation, training_sequence=known, **arguments
    )


def paper_row(channel, rule):
    curves, final, rates = [], [], []
    for seed, level in zip(SEEDS, np.logspace(-3, 3, len(SEEDS)), strict=True):
        link = links.paper_link(60_000, seed, channel=channel, level=level)
        result = equalize(link, rule, 1000, outputs=["taps"])
        delay = result.equalizer.delay()
        curve = metrics.impulse_free_mse(result.outputs["taps"] * level, channel, delay)
        curves.append(curve[:2000])
        final.append(curve[30_000:].mean())
        sent = link.symbols[1000:]
        rates.append(metrics.symbol_error_rate(result.symbols[1000:], sent, links.PAM4))
    reached = np.flatnonzero(np.mean(curves, axis=0) > 0.01)[-1] + 1 + delay
    bound = metrics.wiener_bound_db(channel, delay=delay)
    lost = np.sum(np.array(rates) > 0.2)
    mse = metrics.decibels(np.mean(final))
    return f"{mse:.1f}", f"{bound:.1f}", reached, f"{np.mean(rates):.3f}", lost


def blind_row(points, impulse_rate):
    """Random four-path channels that a linear equalizer can open, with a carrier offset."""
    times = []
    for seed in SEEDS:
        phases = np.exp(2j * np.pi * np.random.default_rng(seed).random(4))
        channel = phases * [0.25, 0.87, 0.37, 0.17]
        link = links.paper_link(
            30_000, seed, channel=channel, constellation=points, impulse_rate=impulse_rate
        )
        samples = link.samples * np.exp(2e-4j * np.pi * np.arange(30_000))
        equalizer = adapteq.Equalizer("smzep", np.complex64, num_taps=15, constellation=points)
        locked = []
        for piece in np.split(samples, 300):
            equalizer.process(piece)
            locked.append(equalizer.status()["locked"])
        times.append(100 * (np.flatnonzero(~np.array([False, *locked]))[-1] + 1))
    return f"{np.sum(np.array(times) <= 30_000)} of {len(times)}", int(np.median(times))


def null_row(rule):
    link = links.paper_link(
        200_000,
        SEEDS[0],
        channel=[0.407, 0.815, 0.407],
        constellation=links.QPSK,
        impulse_rate=0,
        background_variance=0.01,
    )
    for feedback in (0, 3):
        symbols = equalize(link, rule, 3000, num_feedback_taps=feedback).symbols
        yield f"{metrics.symbol_error_rate(symbols[3000:], link.symbols[3000:], links.QPSK):.2g}"


def capture_row(folder, name, training):
    samples, sent, verified = read_capture(folder, name)
    half = len(sent) // 2
    scored = verified[verified >= half]
    best = metrics.least_squares_taps(samples, sent[:half], 21, 5, 2)
    arguments = {"constellation": [-1, 1], "training_sequence": sent[:training]}
    gain = metrics.least_squares_taps(samples, sent[:half], 1, 0, 2)
    estimates = [gain * samples[::2], metrics.apply_taps(samples, best, 5, 2)] + [
        adapteq.equalize(samples, rule, num_taps=21, sps=2, **arguments).symbols for rule in RULES
    ]
    return [f"{metrics.mse_db(symbols[scored], sent[scored]):.1f}" for symbols in estimates]


def uwb_row(folder, rule):
    losses = []
    for row, response in enumerate(
        np.fromfile(folder / "uwb_cir_10x64.cf32", np.complex64).reshape(10, 64)
    ):
        noise = adapteq.NoiseSource(
            np.complex64, impulse_rate=0, background_variance=10**-2.5, seed=row
        )
        sent = np.random.default_rng(row).choice(links.QPSK, 10_000)
        samples = np.convolve(np.kron(sent, [1, 0]), response)[:20_000] + noise.generate(20_000)
        result = adapteq.equalize(samples, rule, num_taps=63, sps=2, training_sequence=sent[:2000])
        delay, late = result.equalizer.delay(), slice(5000, -50)
        taps = metrics.least_squares_taps(samples, sent, 63, delay, 2)
        best = metrics.mse_db(metrics.apply_taps(samples, taps, delay, 2)[late], sent[late])
        losses.append(metrics.mse_db(result.symbols[late], sent[late]) - best)
    return f"{np.median(losses):.1f}", f"{max(losses):.1f}"


def main():
    channels = {"H1": links.H1, "H2": links.H2}
    show(
        "The paper's link",
        ["channel", "rule", "MSE, dB", "bound, dB", "symbols to −20 dB", "SER", "runs lost"],
        [(name, rule, *paper_row(taps, rule)) for name, taps in channels.items() for rule in RULES],
    )
    alphabets = {"QPSK": links.QPSK, "16-QAM": links.QAM16}
    show(
        "Blind start",
        ["constellation", "impulse rate", "locked", "median symbols to lock"],
        [(name, p, *blind_row(points, p)) for name, points in alphabets.items() for p in (0, 0.03)],
    )
    show("A deep null", ["rule", "linear", "3 feedback taps"], [(r, *null_row(r)) for r in RULES])
    if "ADAPTEQ_RECORDINGS" not in os.environ:
        print("\nRecordings skipped: ADAPTEQ_RECORDINGS is not set")
        return
    folder = Path(os.environ["ADAPTEQ_RECORDINGS"])
    show(
        "Captures",
        ["capture", "training", "unequalized", "least squares", *RULES],
        [(f"`{name}`", n, *capture_row(folder, name, n)) for name, n in TRAINING_LENGTHS.items()],
    )
    show("UWB", ["rule", "median", "worst"], [(r, *uwb_row(folder, r)) for r in RULES])


if __name__ == "__main__":
    main()
