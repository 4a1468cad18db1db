"""Equalize one recording from end to end."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import links
from ..array_api import Equalizer
from ..sample_streams import Channel, Suppressor
from . import pipeline, report
from .bursts import Bursts, Selection
from .output import SymbolWriter
from .readers import Recording
from .score import Scorer
from .search import GivenStarts, TrainingSearch
from .symbols import SentSymbols

#: The summary lists no more starts than this, so that memory does not grow with the stream.
MAX_LISTED_STARTS = 10_000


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
) -> Result:
    """Stream the recording through the equalizer and into `writer`, as the options say."""
    sps, length = options.sps, len(sent.training)
    if options.burst_length is not None and options.burst_length < length:
        raise ValueError(
            f"--burst-length is {options.burst_length}, less than the {length} training symbols"
        )
    equalizer = _make_equalizer(sent, options, block_arguments, recording.dtype)
    given = options.training_start or ([0] if options.blind else None)
    locator = GivenStarts(given) if given else TrainingSearch(sent.training, sps, options.min_match)
    blocks = pipeline.mark_training(
        _prepared_samples(recording, options),
        locator,
        span=length * sps,
        history=(equalizer.delay() + 2) * sps,
        sps=sps,
        dtype=recording.dtype,
    )
    runner = pipeline.BlockEqualizer(equalizer, length, sps)
    bursts = Bursts(sent.training, sent.points, sps, options.burst_length)
    scorer = Scorer(
        sent,
        bursts,
        gives_decisions=options.rule in ("mlse", "neural"),
        checks_constellation=not options.constellation and not options.symbols,
    )

    starts: list[int] = []
    num_samples = num_symbols = 0
    for block, output in pipeline.equalize_blocks(blocks, runner):
        bursts.advance(block, output)
        scorer.update(len(output), block.is_last)
        kept = output if options.keep_lead_in else bursts.kept_output()
        if writer:
            writer.write(kept)
        starts += block.starts[: MAX_LISTED_STARTS - len(starts)].tolist()
        num_samples, num_symbols = block.end, num_symbols + len(kept)
    if writer:
        writer.finish()

    taps = runner.taps
    if taps is not None:  # the feedback taps come last, and are no part of the input's filter
        taps = taps[: len(taps) - int(block_arguments.get("num_feedback_taps", 0))]
    summary = {
        "input": recording.name,
        "sample_type": "complex" if recording.dtype.kind == "c" else "real",
        "samples": num_samples,
        "sps": sps,
        "rule": options.rule,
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
    return Result(summary, scorer.excerpt(), taps, equalizer)


def _make_equalizer(
    sent: SentSymbols, options: Namespace, block_arguments: dict[str, Any], dtype: np.dtype
) -> Equalizer:
    arguments: dict[str, Any] = {"constellation": sent.points}
    if len(sent.training):
        arguments |= {"training_sequence": sent.training, "training_start_tag": "training"}
    if options.rule != "mlse":
        # The block's 11 taps would span less than two symbols at a high sps.
        arguments |= {"sps": options.sps, "num_taps": max(11, 5 * options.sps + 1)}
    try:
        return Equalizer(options.rule, dtype, **arguments | block_arguments)
    except TypeError:
        given = ", ".join(f"{name}={value!r}" for name, value in block_arguments.items())
        raise ValueError(f"rule {options.rule} does not take all of these: {given}") from None


def _prepared_samples(recording: Recording, options: Namespace) -> Iterator[NDArray]:
    """Return the blocks that the equalizer gets; each sample keeps its index."""
    blocks, dtype = recording.blocks(pipeline.BLOCK_SIZE), recording.dtype
    if not options.quiet:
        blocks = _with_progress(blocks, recording.length)
    if options.suppress:
        suppressor = Suppressor(dtype=dtype)
        blocks = pipeline.without_delay(blocks, suppressor.process, suppressor.delay(), dtype)
    if options.matched_filter is not None:
        taps = links.root_raised_cosine(options.sps, options.matched_filter)
        blocks = pipeline.without_delay(blocks, Channel(taps, dtype).process, len(taps) // 2, dtype)
    return blocks


def _with_progress(blocks: Iterator[NDArray], total: int | None) -> Iterator[NDArray]:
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
