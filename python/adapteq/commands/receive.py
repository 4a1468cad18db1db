"""Find a waveform's bursts in a recording, and give their soft bits.

The recording is audio or IQ at any rate, with the carrier anywhere in it. Examples:

  adapteq receive capture.wav --waveform hfdl --soft-bits out.f32 --plot report.png
  adapteq receive radio.cs16 --sample-rate 48000 --waveform mine.yml --carrier -6000 --json
"""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..receiving.burst import Burst
from ..receiving.detector import RULES
from ..receiving.receiver import receive
from ..recording import readers
from ..recording.job import with_progress
from ..recording.output import SymbolWriter, create_outputs
from ..recording.samples import Recording
from ..waveforms.files import PRESETS, load_waveform
from ._options import picture, within

#: Raised whenever a field of the JSON changes its meaning or goes.
FORMAT_VERSION = 1
_BLOCK_SIZE = 2**17
#: I and Q are unrelated. Channels that are this much alike are one sound, twice or with silence.
_SAME_SOUND = 0.98
_ROW = "{:>10}  {:<12}{:>12}{:>8}{:>8}{:>8}{:>13}  {}"
_HEADER = "time in s", "variant", "carrier, Hz", "ppm", "SNR, dB", "bits", "information", "trusted"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("input", metavar="RECORDING", help="a file, or - for standard input")
    add("-w", "--waveform", required=True, help=f"a waveform file, or one of {', '.join(PRESETS)}")
    formats = f"one of {', '.join(readers.FORMATS)} (default: from the suffix)"
    add("--format", choices=readers.FORMATS, metavar="FORMAT", help=formats)
    add("--sample-rate", type=within(float, 1e-3, 1e13), metavar="HZ", help="if the file lacks it")
    add(
        "--channels",
        choices=("iq", "left", "right", "sensors"),
        help="what two channels are (default: I and Q, unless they hold the same sound)",
    )
    add("--carrier", type=float, metavar="HZ", help="search only near it (default: everywhere)")
    add(
        "--mirrored",
        action=argparse.BooleanOptionalAction,
        help="whether the spectrum is upside down (default: found, if the known symbols tell)",
    )
    add("--rule", choices=RULES, default="iterative", help="the equalizer (default: iterative)")
    add("--soft-bits", metavar="FILE", help="of all bursts in turn: .f32, .npy, or - for a pipe")
    add("--json", nargs="?", const="-", metavar="FILE", help="the table as JSON")
    add("--plot", type=picture, metavar="FILE", help="spectrogram, constellation and channel")
    add("-q", "--quiet", action="store_true", help="no table and no progress")


def run(arguments: argparse.Namespace) -> None:
    """Receive the recording and write the results."""
    try:
        _run(arguments)
    except ValueError as error:
        name, _, rest = str(error).partition(" is ")
        if name not in ("waveform", "sample_rate", "carrier", "rule"):
            raise
        raise ValueError(f"--{name.replace('_', '-')} is {rest}") from None


def _run(arguments: argparse.Namespace) -> None:
    waveform = load_waveform(arguments.waveform)
    with ExitStack() as stack:
        recording = stack.enter_context(readers.open_recording(arguments.input, arguments.format))
        if not (rate := arguments.sample_rate or recording.sample_rate):
            raise ValueError(f"{recording.name} does not tell its sample rate; give --sample-rate")
        picture_name = arguments.plot and str(arguments.plot)
        inputs = [*recording.files, *filter(lambda name: Path(name).exists(), [arguments.waveform])]
        files = stack.enter_context(
            create_outputs((arguments.soft_bits, arguments.json, picture_name), inputs)
        )
        writer = arguments.soft_bits and SymbolWriter(
            files[arguments.soft_bits], np.dtype(np.float32)
        )
        table = (
            sys.stderr if any(file.is_standard_output for file in files.values()) else sys.stdout
        )

        source = _Source(recording, arguments)
        if picture_name:
            from ..receiving import plot

            source.spectrogram = plot.Spectrogram(rate, waveform)
        facts: list[dict[str, Any]] = []
        best, count, trusted, bits = None, 0, 0, 0
        for burst in receive(
            source.blocks(),
            rate,
            waveform,
            arguments.carrier,
            arguments.rule,
            mirrored=arguments.mirrored,
        ):
            if not arguments.quiet:
                _print(_row(burst) if count else f"{_ROW.format(*_HEADER)}\n{_row(burst)}", table)
            if writer:
                writer.write(burst.soft_bits)
            if arguments.json or picture_name:
                facts.append(burst.facts() | {"first_bit": bits, "bits": len(burst.soft_bits)})
            best = max(best or burst, burst, key=lambda each: (each.trusted, each.snr_db))
            count, trusted, bits = count + 1, trusted + burst.trusted, bits + len(burst.soft_bits)
        if writer:
            writer.finish()

        seconds = source.count / rate
        if picture_name:
            files[picture_name].write(
                plot.draw(
                    source.spectrogram, facts, best, waveform, arguments.plot.suffix[1:].lower()
                )
            )
        if arguments.json:
            summary = {
                "input": recording.name,
                "sample_rate": rate,
                "duration": seconds,
                "waveform": waveform.name,
            }
            document = {"format_version": FORMAT_VERSION, **summary, "bursts": facts}
            files[arguments.json].write(json.dumps(document, indent=2).encode() + b"\n")
    if not arguments.quiet:
        found = f"{count} burst{'s' * (count > 1)}, {trusted} trusted," if count else "No burst"
        print(
            f"{found} of {waveform.name} in {seconds:.1f} s at {rate:,.10g} samples a second",
            file=table,
        )
        if not count:
            print(_advice(arguments, recording), file=table)


class _Source:
    """The recording as the receiver gets it, counted and shown on the way."""

    def __init__(self, recording: Recording, arguments: argparse.Namespace) -> None:
        if arguments.channels and recording.dtype.kind != "c":
            raise ValueError(f"{recording.name} has one channel, so --channels must be left out")
        self._recording, self._arguments = recording, arguments
        self.count = 0
        self.spectrogram: Any = None

    def blocks(self) -> Iterator[NDArray]:
        blocks, channels = self._recording.blocks(_BLOCK_SIZE), self._arguments.channels
        if not self._arguments.quiet:
            blocks = with_progress(blocks, self._recording.length)
        if not channels and self._recording.dtype.kind == "c":
            channels, blocks = _guess_channels(blocks)
        for block in blocks:
            parts = {"left": block.real, "right": block.imag}
            block = (
                np.array([*parts.values()]) if channels == "sensors" else parts.get(channels, block)
            )
            self.count += block.shape[-1]
            if self.spectrogram:
                self.spectrogram.add(np.atleast_2d(block)[0])
            yield block


def _guess_channels(blocks: Iterator[NDArray]) -> tuple[str, Iterator[NDArray]]:
    """Judge by the first block that is not silent, and return all blocks."""
    silent, channels, first = 0, "iq", []
    for block in blocks:
        if not block.any():
            silent += len(block)
            continue
        x = np.nan_to_num(block, posinf=0, neginf=0).astype(complex)
        x -= x.mean()
        if abs(np.sum(x**2)) > _SAME_SOUND * np.sum(abs(x) ** 2):
            channels = "left" if x.real.var() >= x.imag.var() else "right"
        first = [block]
        break
    sizes = np.diff([*range(0, silent, _BLOCK_SIZE), silent])
    return channels, chain((np.zeros(size, np.complex64) for size in sizes), first, blocks)


def _row(burst: Burst) -> str:
    numbers = (
        f"{burst.frequency:.1f}",
        round(burst.clock_ppm),
        f"{burst.snr_db:.1f}",
        len(burst.soft_bits),
    )
    verdict = ("yes" if burst.trusted else "no") + ", mirrored" * burst.mirrored
    return _ROW.format(
        f"{burst.start:.4f}", burst.frame.name, *numbers, f"{burst.information:.2f}", verdict
    )


def _print(text: str, file: Any) -> None:
    """Beside a progress bar."""
    from tqdm import tqdm

    tqdm.write(text, file)
    file.flush()


def _advice(arguments: argparse.Namespace, recording: Recording) -> str:
    options = ["--waveform", "--sample-rate"]
    options += ["--channels"] * (recording.dtype.kind == "c")
    options += ["--carrier"] * (arguments.carrier is not None)
    options += ["--mirrored"] * (arguments.mirrored is not None)
    return f"If there should be one, check {', '.join(options[:-1])} and {options[-1]}."
