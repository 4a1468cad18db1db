"""Equalize a recording, and report its errors before and after.

The training sequence is found wherever and however often it occurs. The output has one value
a symbol and begins with the first training symbol. Examples:

  adapteq equalize capture.cf32 --sps 2 --training preamble.csv -o symbols.cf32 --plot report.png
  adapteq equalize rx.f32 --symbols sent.f32 --training-length 2000 --rule mlse
  cat radio.iq | adapteq equalize - --format cu8 --sps 4 --training preamble.txt -o - > out.cf32
"""

import argparse
import ast
import math
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .. import constellations
from ..recording import readers, report, symbols
from ..recording.bits import BitWriter
from ..recording.job import equalize_recording
from ..recording.output import SymbolWriter, create_outputs
from ..rules import RULES
from ._options import within

#: Options that go to the equalizer under their own names: type and help.
_BLOCK_OPTIONS: dict[str, tuple[type, str]] = {
    "num_taps": (
        int,
        "filter length (default: from the training, and at least 5 * sps + 1 and 11)",
    ),
    "num_feedback_taps": (int, "decision feedback, for a deep null (default: from the training)"),
    "delay": (int, "in symbols (default: centres the taps)"),
    "step_size": (float, "default: tuned from the signal"),
    "kernel_size": (float, "default: tuned from the signal"),
    "channel_length": (int, "in symbols (default: from the training)"),
    "hidden_units": (int, "for neural (default: 32)"),
    "loss_order": (int, "for neural (default: 1, cross-entropy)"),
    "weights_file": (str, "for neural: start from these weights"),
}
_SET_BY_OPTIONS = {"sps", "constellation", "dtype", "rule", "weights_file", "save_file"}
_SET_BY_OPTIONS |= {"training_sequence", "training_start_tag", "frame"}
_OUTPUTS = ("output", "soft_bits", "bits", "plot", "json", "save_weights")
_METAVARS = {int: "N", float: "X", str: "FILE"}
_PLOT_FORMATS = ("png", "svg", "pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument_group("recording").add_argument
    add("input", metavar="RECORDING", help="a file, or - for standard input")
    add(
        "--format",
        choices=readers.FORMATS,
        metavar="FORMAT",
        help=f"one of {', '.join(readers.FORMATS)} (default: from the suffix)",
    )
    add("--sps", type=within(float, 1, 64), default=1, help="samples a symbol (default: 1)")
    add(
        "--track-clock",
        action="store_true",
        help="follow a clock that is up to 1500 ppm off (default: if --sps is not whole)",
    )
    add("--conjugate", action="store_true", help="undo swapped I and Q, or an inverted spectrum")
    add("--suppress", action="store_true", help="repair impulses first; needs oversampling")
    add(
        "--matched-filter",
        type=within(float, 0, 1),
        metavar="ROLLOFF",
        help="then apply a root-raised-cosine filter",
    )

    add = parser.add_argument_group("known symbols (raw, .npy, text or CSV)").add_argument
    add("-t", "--training", metavar="FILE", help="the training sequence")
    add("--symbols", metavar="FILE", help="all sent symbols, training included, to count errors")
    add(
        "--training-length",
        type=within(int, 1, symbols.MAX_TRAINING),
        metavar="N",
        help="train on the first N symbols of --training, or else of --symbols",
    )
    add("--known", metavar="FILE", help="one entry for each of --symbols; 0 leaves it unscored")
    add(
        "--symbol-format",
        choices=symbols.FORMATS,
        metavar="FORMAT",
        help="of --training and --symbols: as --format, or text (default: from the suffix)",
    )
    add(
        "--constellation",
        metavar="POINTS",
        help=f"{', '.join(constellations.NAMES)}, or a list such as =-3,-1,1,3 "
        "(default: that of the known symbols)",
    )
    add(
        "--training-start",
        type=within(int, 0, 2**62),
        action="append",
        metavar="SAMPLE",
        help="train from this sample instead of searching; may be repeated",
    )
    add(
        "--min-match",
        type=within(float, 0.01, 1),
        metavar="SHARE",
        help="of the power that the sequence must explain to count as found (default: automatic)",
    )
    add(
        "--burst-length",
        type=within(int, 1, 2**40),
        metavar="N",
        help="keep and score only N symbols from each start, training included",
    )
    add("--blind", action="store_true", help="start without training; needs --constellation")

    add = parser.add_argument_group("equalizer").add_argument
    add(
        "--rule",
        default="smzep",
        choices=sorted(RULES),
        help="rmc suits long filters; mlse detects sequences, and removes "
        "impulses from the data; neural is for nonlinear channels (default: smzep)",
    )
    for name, (kind, text) in _BLOCK_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", type=kind, metavar=_METAVARS[kind], help=text)
    add(
        "--set",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other argument of the block, such as adapt_after_training=False",
    )

    add = parser.add_argument_group("results (- is standard output)").add_argument
    add("-o", "--output", metavar="FILE", help="the symbols, as raw float32 or complex64, or .npy")
    add("--keep-lead-in", action="store_true", help="also write what comes before the training")
    add("--soft-bits", metavar="FILE", help="the payload's bits in nats, as raw float32 or .npy")
    add("--bits", metavar="FILE", help="the payload's bits, one byte each, raw or as .npy")
    add("--plot", metavar="FILE", help="the report, as .png, .svg or .pdf")
    add("--json", nargs="?", const="-", metavar="FILE", help="the figures, for scripts")
    add("--save-weights", metavar="FILE", help="what the neural equalizer has learnt")
    add("-q", "--quiet", action="store_true", help="print neither progress nor the table")


def run(arguments: argparse.Namespace) -> None:
    """Equalize the recording and write the results."""
    arguments.recorded_sps, arguments.sps = arguments.sps, math.ceil(arguments.sps)
    arguments.track_clock |= arguments.recorded_sps != arguments.sps
    _check(arguments)
    with ExitStack() as stack:
        recording = stack.enter_context(readers.open_recording(arguments.input, arguments.format))
        training, all_symbols, known = (
            symbols.SymbolFile(path, path_kind, stack) if path else None
            for path, path_kind in (
                (arguments.training, arguments.symbol_format),
                (arguments.symbols, arguments.symbol_format),
                (arguments.known, None),
            )
        )
        sent = symbols.SentSymbols(
            training,
            arguments.training_length,
            all_symbols,
            known,
            arguments.constellation,
            recording.dtype,
        )
        inputs = [
            *recording.files,
            *filter(None, [arguments.weights_file]),
            *(path for file in (training, all_symbols, known) if file for path in file.files),
        ]
        files = stack.enter_context(create_outputs(map(vars(arguments).get, _OUTPUTS), inputs))
        bit_files = files.get(arguments.soft_bits), files.get(arguments.bits)
        bits = BitWriter(*bit_files) if any(bit_files) else None
        writer = (
            SymbolWriter(files[arguments.output], recording.dtype) if arguments.output else None
        )

        options = {name: getattr(arguments, name) for name in _BLOCK_OPTIONS}
        given = {name: value for name, value in options.items() if value is not None}
        result = equalize_recording(
            recording, sent, arguments, given | dict(arguments.set), writer, bits
        )

        if arguments.plot:
            from ..recording import plot

            files[arguments.plot].write(plot.draw(result, sent, readers.format_of(arguments.plot)))
        if arguments.save_weights:
            with tempfile.TemporaryDirectory() as folder:
                weights = Path(folder, "weights.json")
                result.equalizer.save_weights(str(weights))
                files[arguments.save_weights].write(weights.read_bytes())
        if arguments.json:
            files[arguments.json].write(report.as_json(result.summary))
    if not arguments.quiet and arguments.json != "-":
        has_stdout = any(file.is_standard_output for file in files.values())
        print(report.as_text(result.summary), file=sys.stderr if has_stdout else sys.stdout)
    for warning in result.summary["warnings"]:
        print(f"adapteq equalize: warning: {warning}", file=sys.stderr)


def _check(given: argparse.Namespace) -> None:
    """Refuse options that do not go together, before any file is opened."""
    if not (given.training or (given.symbols and given.training_length) or given.blind):
        raise ValueError("give --training, or --symbols with --training-length, or --blind")
    if given.blind and (not given.constellation or given.training or given.symbols):
        raise ValueError("--blind needs --constellation, and takes no known symbols")
    if given.save_weights and given.rule != "neural":
        raise ValueError("--save-weights needs --rule neural")
    if given.known and not given.symbols:
        raise ValueError("--known needs --symbols")
    if given.keep_lead_in and given.burst_length:
        raise ValueError("--keep-lead-in and --burst-length exclude each other")
    if given.track_clock and given.recorded_sps < 1.5:
        raise ValueError("--track-clock, and an --sps that is not whole, need 1.5 samples a symbol")
    if given.track_clock and any(given.training_start or ()):
        raise ValueError("--training-start must be 0 with --track-clock or a fractional --sps")
    if given.matched_filter is not None and given.sps < 2:
        raise ValueError("--matched-filter needs an --sps of 2 or more")
    if (given.input, given.training, given.symbols, given.known).count("-") > 1:
        raise ValueError("only one file can come from standard input")
    if given.plot and readers.format_of(given.plot) not in _PLOT_FORMATS:
        raise ValueError(f"--plot must name a file that ends in .{', .'.join(_PLOT_FORMATS)}")
    if "-" in (given.output, given.soft_bits, given.bits) and sys.stdout.isatty():
        raise ValueError("standard output is a terminal; redirect it, or name a file")


def _assignment(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    if name in _SET_BY_OPTIONS:
        raise argparse.ArgumentTypeError(f"{name} is set by the other options")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        raise argparse.ArgumentTypeError(
            f"{text} is not NAME=VALUE with a Python literal"
        ) from None
