"""Time ``adapteq equalize`` on large files beside the array API, and measure its peak memory.

Both are timed by the wall clock, because the command uses two threads. The command's time
includes starting Python and writing the output; the array API's data is already in memory.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import adapteq
from gnuradio.adapteq import links

#: Runs the command and prints its own peak, which unlike getrusage's is not inherited.
_MEASURED_COMMAND = """
import sys
from gnuradio.adapteq.cli import main
status = main()
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
sys.exit(status)
"""


def cases() -> Iterator[tuple[str, links.Link, np.ndarray, list[int]]]:
    """Yield a name, a link to repeat until the file is full, its training, and where it starts."""
    for name, link, start in (
        ("4-PAM, sps 1", links.paper_link(5_000_000), 1),
        ("QPSK, sps 2", links.qpsk_link(1_250_000, impulse_rate=0.002), 0),
    ):
        yield name, link, link.symbols[:1000], [start]
    bursts = links.qpsk_bursts(300)
    yield "QPSK bursts, sps 2", bursts, bursts.preamble, list(bursts.starts)


def time_array_api(link: links.Link, repeats: int, starts: list[int], **arguments: Any) -> float:
    """Return the seconds that the equalizer alone takes."""
    equalizer = adapteq.Equalizer(
        "smzep",
        link.samples.dtype,
        sps=link.sps,
        constellation=link.constellation,
        training_start_tag="training",
        **arguments,
    )
    began = time.perf_counter()
    for _ in range(repeats):
        equalizer.process(link.samples, training_starts=starts)
    return time.perf_counter() - began


def time_command(folder: Path, recording: Path, sps: int) -> tuple[float, float]:
    """Return the command's seconds and its peak memory in MB."""
    options = ["equalize", recording.name, f"--sps={sps}", "-t", "training.npy", "-o", "out", "-q"]
    began = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", _MEASURED_COMMAND, *options], cwd=folder)
    seconds = time.perf_counter() - began
    (folder / "out").unlink()
    return seconds, int(peak) * 1024 / 1e6


def main() -> None:
    """Print one row for each case and size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--runs", type=int, default=3, help="the best of these counts")
    arguments = parser.parse_args()
    print("| input | MB | array API, Msymbol/s | command, Msymbol/s | ratio | peak memory, MB |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, link, training, starts in cases():
            np.save(folder / "training.npy", training)
            recording = folder / ("rx.cf32" if np.iscomplexobj(link.samples) else "rx.f32")
            for megabytes in arguments.megabytes:
                repeats = max(round(megabytes * 1e6 / link.samples.nbytes), 1)
                with recording.open("wb") as file:
                    for _ in range(repeats):
                        file.write(link.samples.data)
                runs = range(arguments.runs)
                alone = min(
                    time_array_api(link, repeats, starts, training_sequence=training) for _ in runs
                )
                seconds, peak = min(time_command(folder, recording, link.sps) for _ in runs)
                millions = repeats * len(link.samples) / link.sps / 1e6
                print(
                    f"| {name} | {recording.stat().st_size / 1e6:.0f} | {millions / alone:.1f} "
                    f"| {millions / seconds:.1f} | {alone / seconds:.0%} | {peak:.0f} |",
                    flush=True,
                )
            recording.unlink()


if __name__ == "__main__":
    main()
