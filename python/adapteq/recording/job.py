"""Equalize one recording from end to end."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import links
from ..array_api import Equalizer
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
class Settings:
    """What to do; the options of ``adapteq equalize`` explain each field."""

    rule: str
    block_arguments: dict[str, Any]
    sps: int
    suppress: bool
    rolloff: float | None
    starts: list[int] | None
    min_match: float | None
    burst_length: int | None
    keep_lead_in: bool
    check_constellation: bool
    show_progress: bool


@dataclass(frozen=True)
class Result:
    """The figures, and what the plot shows."""

    summary: dict[str, Any]
    excerpt: Selection
    taps: NDArray | None
    equalizer: Equalizer


def equalize_recording(
    recording: Recording, sent: SentSymbols, settings: Settings, writer: SymbolWriter | None
) -> Result:
    """Stream the recording through the equalizer and into `writer`."""
    sps, length = settings.sps, len(sent.training)
    if settings.burst_length is not None and settings.burst_length < length:
        raise ValueError(
            f"--burst-length is {settings.burst_length}, less than the {length} training symbols"
        )
    equalizer = _make_equalizer(sent, settings, recording.dtype)
    locator = (
        GivenStarts(settings.starts)
        if settings.starts
        else TrainingSearch(sent.training, sps, settings.min_match)
    )
    blocks = pipeline.mark_training(
        _prepared_samples(recording, settings),
        locator,
        span=length * sps,
        history=(equalizer.delay() + 2) * sps,
        sps=sps,
        dtype=recording.dtype,
    )
    runner = pipeline.BlockEqualizer(equalizer, length, sps)
    bursts = Bursts(sent.training, sent.points, sps, settings.burst_length)
    scorer = Scorer(
        sent,
        bursts,
        gives_decisions=settings.rule in ("mlse", "neural"),
        checks_constellation=settings.check_constellation,
    )

    starts: list[int] = []
    num_samples = num_symbols = 0
    for block, output in pipeline.equalize_blocks(blocks, runner):
        bursts.advance(block, output)
        scorer.update(len(output), block.is_last)
        kept = output if settings.keep_lead_in else bursts.kept_output()
        if writer:
            writer.write(kept)
        starts += block.starts[: MAX_LISTED_STARTS - len(starts)].tolist()
        num_samples, num_symbols = block.end, num_symbols + len(kept)
    if writer:
        writer.finish()

    taps = runner.taps
    if taps is not None:  # the feedback taps come last, and are no part of the input's filter
        taps = taps[: len(taps) - int(settings.block_arguments.get("num_feedback_taps", 0))]
    summary = {
        "input": recording.name,
        "sample_type": "complex" if recording.dtype.kind == "c" else "real",
        "samples": num_samples,
        "sps": sps,
        "rule": settings.rule,
        "constellation": sent.constellation_name,
        "points": report.numbers(sent.points),
        "training_length": length,
        "num_starts": bursts.count,
        "starts": starts,
        "output_symbols": num_symbols,
        # The sequence detector repeats the training symbols as they were given.
        "training": report.scores(scorer.training, has_after=settings.rule != "mlse"),
        "payload": report.scores(scorer.payload),
        "taps": None if runner.taps is None else report.numbers(runner.taps),
        "warnings": scorer.warnings() + _cut_bursts(bursts, num_symbols),
    }
    return Result(summary, scorer.excerpt(), taps, equalizer)


def _make_equalizer(sent: SentSymbols, settings: Settings, dtype: np.dtype) -> Equalizer:
    arguments: dict[str, Any] = {"constellation": sent.points}
    if len(sent.training):
        arguments |= {"training_sequence": sent.training, "training_start_tag": "training"}
    if settings.rule != "mlse":
        # The block's 11 taps would span less than two symbols at a high sps.
        arguments |= {"sps": settings.sps, "num_taps": max(11, 5 * settings.sps + 1)}
    try:
        return Equalizer(settings.rule, dtype, **arguments | settings.block_arguments)
    except TypeError:
        given = ", ".join(f"{name}={value!r}" for name, value in settings.block_arguments.items())
        raise ValueError(f"rule {settings.rule} does not take all of these: {given}") from None


def _prepared_samples(recording: Recording, settings: Settings) -> Iterator[NDArray]:
    """Return the blocks that the equalizer gets; each sample keeps its index."""
    blocks, dtype = recording.blocks(pipeline.BLOCK_SIZE), recording.dtype
    if settings.show_progress:
        blocks = _with_progress(blocks, recording.length)
    if settings.suppress:
        from .. import Suppressor

        suppressor = Suppressor(dtype=dtype)
        blocks = pipeline.without_delay(blocks, suppressor.process, suppressor.delay(), dtype)
    if settings.rolloff is not None:
        taps = links.root_raised_cosine(settings.sps, settings.rolloff)
        blocks = pipeline.without_delay(
            blocks, pipeline.fir_filter(taps, dtype), len(taps) // 2, dtype
        )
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
