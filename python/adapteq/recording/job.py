"""Equalize one recording from end to end."""

import json
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import links, metrics, rules, sizing
from ..array_api import Equalizer
from ..sample_streams import Channel, Suppressor
from . import pipeline, preview, report
from .bits import BitWriter
from .bursts import Bursts, Selection
from .output import SymbolWriter
from .retiming import retimed
from .samples import Recording
from .score import Scorer
from .search import GivenStarts, TrainingSearch
from .symbols import SentSymbols

#: The summary lists no more starts than this, so that memory does not grow with the stream.
MAX_LISTED_STARTS = 10_000
_SIZES = ("num_taps", "num_feedback_taps", "channel_length", "delay")


@dataclass(frozen=True)
class Result:
    """The figures, and what the plot shows."""

    summary: dict[str, Any]
    excerpt: Selection
    taps: NDArray | None
    equalizer: Equalizer


def equalize_recording(
    recording: Recording,
    sent: SentSymbols,
    options: Namespace,
    block_arguments: dict[str, Any],
    writer: SymbolWriter | None,
    bits: BitWriter | None = None,
) -> Result:
    """Stream the recording through the equalizer and into the writers, as the options say."""
    sps, length, dtype = options.sps, len(sent.training), recording.dtype
    if options.burst_length is not None and options.burst_length < length:
        raise ValueError(
            f"--burst-length is {options.burst_length}, less than the {length} training symbols"
        )
    # Made before the search, so that a bad argument is refused at once.
    arguments = _equalizer_arguments(sent, options, block_arguments, np.zeros(0, dtype))
    delay = Equalizer(options.rule, dtype, **arguments).delay()
    given = options.training_start or ([0] if options.blind else None)
    locator = (
        GivenStarts(given, sps) if given else TrainingSearch(sent.training, sps, options.min_match)
    )
    runner = pipeline.BlockEqualizer(length, sps, bits)

    def marked_blocks() -> Iterator[pipeline.Block]:
        is_waiting = True
        for block in pipeline.mark_training(
            _prepared_samples(recording, options),
            locator,
            span=length * sps,
            history=(max(delay, pipeline.RUN_UP) + 2) * sps,
            sps=sps,
            dtype=dtype,
            ahead=preview.LENGTH * sps,
        ):
            if is_waiting and len(block.starts):
                is_waiting, burst = False, _first_burst(block, length, options)
                _settle_constellation(burst, sent, options)
                arguments.update(_equalizer_arguments(sent, options, block_arguments, burst))
                runner.use(Equalizer(options.rule, dtype, **arguments))
                if bits and not np.array_equal(arguments["constellation"], sent.points):
                    raise ValueError(
                        "the weights were learnt with the points in another order, which gives "
                        "other bits; list the points in that order with --constellation"
                    )
                if bits:
                    bits.use(runner.equalizer, sent.training, sent.points, options.burst_length)
            yield block

    bursts = Bursts(sent.training, sent.points, sps, options.burst_length)
    scorer = Scorer(sent, bursts, gives_decisions=options.rule in ("mlse", "neural"))

    starts: list[int] = []
    num_samples = num_symbols = 0
    for block, output in pipeline.equalize_blocks(marked_blocks(), runner):
        bursts.advance(block, output)
        scorer.update(len(output), block.is_last)
        kept = output if options.keep_lead_in else bursts.kept_output()
        if writer:
            writer.write(kept)
        starts += block.starts[: MAX_LISTED_STARTS - len(starts)].tolist()
        num_samples, num_symbols = block.end, num_symbols + len(kept)
    if writer:
        writer.finish()
    if bits:
        bits.finish()

    taps = runner.taps
    if taps is not None:  # the feedback taps come last, and are no part of the input's filter
        taps = taps[: len(taps) - int(arguments.get("num_feedback_taps") or 0)]
    summary = {
        "input": recording.name,
        "sample_type": "complex" if recording.dtype.kind == "c" else "real",
        "samples": num_samples,
        "sample_rate": recording.sample_rate,
        "centre_frequency": recording.centre_frequency,
        "sps": sps,
        "rule": options.rule,
        "sizes": {name: arguments[name] for name in _SIZES if name in arguments},
        "constellation": sent.constellation_name,
        "points": report.numbers(sent.points),
        "training_length": length,
        "num_starts": bursts.count,
        "starts": starts,
        "output_symbols": num_symbols,
        # The sequence detector repeats the training symbols as they were given.
        "training": report.scores(scorer.training, has_after=options.rule != "mlse"),
        "payload": report.scores(scorer.payload),
        "taps": None if runner.taps is None else report.numbers(runner.taps),
        "warnings": scorer.warnings() + _cut_bursts(bursts, num_symbols),
    }
    return Result(summary, scorer.excerpt(), taps, runner.equalizer)


def _first_burst(block: pipeline.Block, training_length: int, options: Namespace) -> NDArray:
    """Return the samples of the first training and of the beginning of its payload."""
    start, *others = block.starts[:2] - block.origin
    symbols = min(training_length + preview.LENGTH, options.burst_length or np.inf)
    return block.samples[start : min([start + symbols * options.sps, *others])]


def _settle_constellation(burst: NDArray, sent: SentSymbols, options: Namespace) -> None:
    """Hold what was guessed of the constellation against the first payload."""
    if options.symbols or (options.constellation and not sent.may_turn):
        return
    if (payload := preview.look(burst, sent.training, options.sps)) is None:
        return
    if options.constellation:
        sent.points = preview.turned(payload, sent.points)
    elif rival := preview.better_fit(payload, sent.points):
        raise ValueError(
            f"the training sequence is {sent.constellation_name}, but the symbols after it look "
            f"like {rival}; give their points with --constellation"
        )


def _in_saved_order(points: NDArray, weights_file: str) -> NDArray:
    """A network's outputs belong to points in the order that it learnt them in."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # the equalizer names the fault
        saved = np.float32(json.loads(Path(weights_file).read_bytes())["constellation"])
        order = metrics.nearest_indices(np.asarray(saved).view(points.dtype), points)
        if sorted(order) == list(range(len(points))):
            return points[order]
    return points


def _equalizer_arguments(
    sent: SentSymbols, options: Namespace, given: dict[str, Any], burst: NDArray
) -> dict[str, Any]:
    """Complete the `given` arguments, with the sizes that the training in `burst` calls for."""
    arguments = {"constellation": sent.points, **given}
    if options.weights_file:
        arguments["constellation"] = _in_saved_order(sent.points, options.weights_file)
    if len(sent.training):
        arguments |= {"training_sequence": sent.training, "training_start_tag": "training"}
    allowed = rules.arguments_of(options.rule)
    if options.rule == "mlse":  # it takes one sample a symbol
        burst = burst[:: options.sps]
    else:
        arguments["sps"] = options.sps
    # The block's 11 taps would span less than two symbols at a high sps.
    taps = max(sizing.DEFAULT_TAPS, 5 * options.sps + 1)
    sizes = sizing.size_from_training(options.rule, burst, sent.training, arguments, 0, taps)
    return ({"num_taps": taps} if "num_taps" in allowed else {}) | arguments | sizes


def _prepared_samples(recording: Recording, options: Namespace) -> Iterator[NDArray]:
    """Return the blocks that the equalizer gets; unless retimed, each sample keeps its index."""
    blocks, dtype = recording.blocks(pipeline.BLOCK_SIZE), recording.dtype
    if not options.quiet:
        blocks = with_progress(blocks, recording.length)
    if options.conjugate:
        blocks = map(np.conj, blocks)
    if options.suppress:
        suppressor = Suppressor(dtype=dtype)
        blocks = pipeline.without_delay(blocks, suppressor.process, suppressor.delay(), dtype)
    if options.track_clock:
        blocks = retimed(blocks, options.recorded_sps, options.sps, dtype)
    if options.matched_filter is not None:
        taps = links.root_raised_cosine(options.sps, options.matched_filter)
        blocks = pipeline.without_delay(blocks, Channel(taps, dtype).process, len(taps) // 2, dtype)
    return blocks


def with_progress(blocks: Iterator[NDArray], total: int | None) -> Iterator[NDArray]:
    from tqdm import tqdm

    with tqdm(
        total=total, unit=" samples", unit_scale=True, delay=1, mininterval=0.5, leave=False
    ) as bar:
        for block in blocks:
            yield block
            bar.update(len(block))


def _cut_bursts(bursts: Bursts, num_symbols: int) -> list[str]:
    missing = bursts.count * (bursts.length or 0) - num_symbols
    if bursts.length is None or not missing:
        return []
    return [f"the next start or the recording's end cut {missing:,} symbols from the bursts"]
