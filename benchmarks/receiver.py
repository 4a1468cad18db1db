"""Prints the tables of docs/results/receiver.md. Give the names of some to print only those."""

import json
import os
import resource
import runpy
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
from gnuradio import adapteq
from gnuradio.adapteq import metrics
from gnuradio.adapteq.experiments.tables import print_table
from gnuradio.adapteq.waveforms.files import PRESETS
from gnuradio.adapteq.waveforms.schedule import Schedule
from scipy import signal

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "hfdl_frames.py"))
DRAWS = 10
HFDL_BAND, HFDL_SECONDS = 2500, 2.1
AUDIO_RATE = 9600


def gaussian(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.normal(size=(count, 2)) @ [1, 1j] / np.sqrt(2)


def off_air() -> None:
    folder, rng = Path(os.environ["ADAPTEQ_RECORDINGS"]), np.random.default_rng(2)
    shrimp = np.fromfile(folder / "shrimp_gr01_bb.cf32", np.complex64)
    conditions = {
        "as recorded": (None, 0, 0),
        "3 dB": (3, 0, 0),
        "0 dB": (0, 0, 0),
        "−3 dB": (-3, 0, 0),
        "3 dB, ±75 Hz, ±1000 ppm": (3, 1, 0),
        "3 dB and shrimp": (3, 0, 0.1),
    }
    counts = {name: np.zeros(4, int) for name in conditions}
    for file_name, facts in json.loads((folder / "hfdl.json").read_text())["files"].items():
        whole, rate = soundfile.read(folder / file_name)
        whole = whole @ [1, 1j] if facts["iq"] else signal.hilbert(whole)
        for truth in facts["bursts"]:
            start = int(truth["start_s"] * rate)
            clip = whole[start - rate // 2 :][: 3 * rate]
            hertz, density = signal.periodogram(
                whole[start:][: int(HFDL_SECONDS * rate)], rate, return_onesided=False
            )
            total = density[abs(hertz - truth["carrier_hz"]) < HFDL_BAND / 2].mean() * HFDL_BAND
            power = total / (1 + 10 ** (-truth["snr_db"] / 10))
            for name, (snr_db, mistuning, snaps) in conditions.items():
                for draw in range(1 if snr_db is None else DRAWS):
                    added = 0 if snr_db is None else power * 10 ** (-snr_db / 10) - (total - power)
                    scale = 1 + mistuning * (-1) ** draw * 1e-3
                    x = signal.resample(clip, round(len(clip) * scale))
                    x *= np.exp(2j * np.pi * 75e3 * (scale - 1) / rate * np.arange(len(x)))
                    # A real part keeps a quarter of the signal's density, and half of the noise's.
                    x += np.sqrt(added * rate / HFDL_BAND / (1 if facts["iq"] else 2)) * gaussian(
                        rng, len(x)
                    )
                    x += np.sqrt(snaps * power) * np.resize(
                        np.roll(shrimp, rng.integers(len(shrimp))), len(x)
                    )
                    bursts = adapteq.receive(x if facts["iq"] else x.real, rate, "hfdl")
                    found = [b for b in bursts if abs(b.frequency - truth["carrier_hz"]) < 100]
                    units = [EXAMPLE["units"](EXAMPLE["decode"](burst)) for burst in found]
                    passes = any(all(map(EXAMPLE["crc_passes"], each)) for each in units)
                    counts[name] += 1, bool(found), any(b.trusted for b in found), passes
    header = "condition", "bursts", "found", "trusted", "all CRCs pass"
    print_table(header, [(name, *row) for name, row in counts.items()], markdown=True)


def timing() -> None:
    waveform, rows, count, lead = adapteq.load_waveform("mil-std-188-110c"), [], 150 * 256, 256
    for name, snr_db in (("4800-9", 19), ("6400-9", 25), ("9600-9", 33)):
        frame, errors = waveform.frame(name), np.zeros(3, int)
        schedule, points = Schedule(frame), np.asarray(frame.segments[2].constellation)
        for seed in range(100, 110):
            rng = np.random.default_rng(seed)
            bits = rng.integers(2, size=count * int(np.log2(len(points))))
            sent = points[bits.reshape(count, -1) @ 2 ** np.arange(len(bits) // count)[::-1]]
            x = np.pad(
                adapteq.transmit(waveform, bits, AUDIO_RATE, frame=name), (4 * (lead - 16), 0)
            )
            poor = adapteq.FadingChannel(
                AUDIO_RATE, delays=[0, 2e-3], gains_db=[0, 0], doppler_spread=1.0, seed=seed
            )
            x = np.sqrt(2) * poor.process(np.pad(x, (0, 180_000 - len(x)))).real
            x += rng.normal(size=len(x)) * np.sqrt(10 ** (-snr_db / 10) * AUDIO_RATE / 2 / 3000)
            mixed = signal.hilbert(x) * np.exp(-2j * np.pi * 1800 / AUDIO_RATE * np.arange(len(x)))
            given = adapteq.equalize(
                signal.resample(mixed, len(x) // 2),
                "iterative",
                frame=frame,
                sps=2,
                training_starts=[2 * lead],
            )
            outputs = [schedule.descramble(given.symbols[lead:], 0)]
            for audio in (x, signal.resample(x, round(len(x) * 1.001))):
                pieces = [burst.data for burst in adapteq.receive(audio, AUDIO_RATE, waveform)]
                outputs.append(np.concatenate([*pieces, np.zeros(count)]))
            errors += [metrics.symbol_errors(y[:count], sent, points).sum() for y in outputs]
        rows.append((name, snr_db, errors[0], *(f"{e} ({e / errors[0]:.2f})" for e in errors[1:])))
    header = "variant", "SNR, dB", "given the timing", "from audio", "from audio, 1000 ppm off"
    print_table(header, rows, markdown=True)


def nuisances(name: str, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """An hour of audio: minutes of noise, impulses, tones, keyed tones and other waveforms."""
    others, count = [other for other in PRESETS if other != name], 60 * AUDIO_RATE
    for minute in range(60):
        x, times = rng.normal(size=count), np.arange(count)
        if minute % 5 == 1:
            x = (
                rng.standard_cauchy(count)
                if minute % 2
                else signal.lfilter([1], [1, -1, 0.8], rng.standard_cauchy(count))
            )
        elif minute % 5 == 2:
            x += sum(
                10 ** rng.uniform(0, 2) * np.sin(rng.uniform(0.2, 2) * times) for _ in range(4)
            )
        elif minute % 5 == 3:
            x += 20 * np.sin(
                np.cumsum(np.repeat(rng.choice(rng.uniform(0.5, 2, 2), count // 32), 32))
            )
        elif minute % 5 == 4:
            other = adapteq.load_waveform(others[minute // 5 % len(others)])
            bits = rng.integers(2, size=30_000 if other.frames[0].repeat_from is not None else 2000)
            sent = adapteq.transmit(
                other, bits, AUDIO_RATE, frame=int(rng.integers(len(other.frames)))
            )
            x += 10 ** rng.uniform(0.5, 2) * np.resize(sent.real, count)
        yield x


def false_alarms() -> None:
    rows = []
    for name in PRESETS:
        bursts = list(adapteq.receive(nuisances(name, np.random.default_rng(3)), AUDIO_RATE, name))
        rows.append((name, len(bursts), sum(burst.trusted for burst in bursts)))
    print_table(("waveform", "bursts", "trusted"), rows, markdown=True)


def speed() -> None:
    rng, rate, rows = np.random.default_rng(4), 48_000, []
    for every in (None, 30):
        burst = adapteq.transmit("hfdl", rng.integers(2, size=2160), rate).real
        piece = rng.standard_normal(30 * rate, np.float32)
        piece[: len(burst)] += 2 * burst if every else 0
        memory = []

        def pieces(piece: np.ndarray = piece, memory: list[int] = memory) -> Iterator[np.ndarray]:
            for _ in range(120):
                memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
                yield piece

        begin = time.process_time()
        count = sum(1 for _ in adapteq.receive(pieces(), rate, "hfdl"))
        rows.append((count, f"{time.process_time() - begin:.0f}", memory[10], memory[-1]))
    print_table(
        ("bursts", "CPU seconds", "MB after 5 minutes", "MB at the end"), rows, markdown=True
    )


TABLES: dict[str, Callable[[], None]] = {
    table.__name__: table for table in (speed, off_air, timing, false_alarms)
}

if __name__ == "__main__":
    for table_name in sys.argv[1:] or TABLES:
        TABLES[table_name]()
