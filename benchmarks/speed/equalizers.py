"""Our equalizers, set up for each mode and timed through each interface."""

import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from gnuradio import adapteq

from .signals import Cycle, cycle_of
from .timing import CommandCost, Effort, Timer, block_timer, call_rate, command_cost

#: A blind equalizer soon turns to its decisions, so it is timed on its first symbols.
_BLIND_SYMBOLS = 2048


@dataclass(frozen=True)
class Setup:
    """One equalizer in one mode: "trained", "tracking", "blind" or "feedback" (tracking)."""

    rule: str = "smzep"
    kind: str = "real"
    taps: int = 11
    sps: int = 1
    mode: str = "tracking"
    step: str = "tuned"
    impulses: bool = True

    def __str__(self) -> str:
        step = "" if self.rule in ("mlse", "neural") else f", {self.step} step"
        quiet = "" if self.impulses else ", no impulses"
        return (
            f"{self.rule} {self.kind}, {self.taps} taps, sps {self.sps}, {self.mode}{step}{quiet}"
        )

    def cycle(self, effort: Effort) -> Cycle:
        """The link on which it runs."""
        return cycle_of(self.kind, self.sps, effort.cycle_symbols, self.impulses)

    @property
    def uses_reference(self) -> bool:
        """The reference port needs sps 1; otherwise the whole cycle is a training sequence."""
        return self.mode == "trained" and self.sps == 1

    @property
    def training_length(self) -> int:
        """Enough symbols to open the eye."""
        if self.rule == "neural":
            return 20_000
        return max(1000, 3 * self.taps) if self.rule == "rmc" else max(2000, 30 * self.taps)

    def arguments(self, cycle: Cycle) -> dict[str, Any]:
        """Those of the block, and of `Equalizer`."""
        length = "channel_length" if self.rule == "mlse" else "num_taps"
        arguments = {length: self.taps, "sps": self.sps, "constellation": cycle.constellation}
        if self.mode in ("tracking", "feedback"):
            arguments["training_sequence"] = cycle.symbols[: self.training_length]
        elif self.mode == "trained" and not self.uses_reference:
            arguments |= {"training_sequence": cycle.symbols, "training_start_tag": "training"}
        if self.mode == "feedback":
            arguments["num_feedback_taps"] = 4
        if self.step == "given":
            shrink = min(1, 11 / self.taps)
            steps = {"lms": 0.0005 * shrink, "rmc": 0.001 * shrink}
            arguments["step_size"] = steps.get(self.rule, 0.01 * shrink)
            if self.rule != "lms":
                arguments["kernel_size"] = 0.8
        return arguments


class _Stream:
    """Feeds an `Equalizer` its cycle; `array_timer` explains `call`."""

    def __init__(self, setup: Setup, effort: Effort, call: int | None = None):
        self.setup, self.cycle = setup, setup.cycle(effort)
        self.call = call or len(self.cycle.symbols)
        self.buffer = None if call else np.zeros_like(self.cycle.symbols)
        dtype = self.cycle.samples.dtype
        self.equalizer = adapteq.Equalizer(setup.rule, dtype, **setup.arguments(self.cycle))
        self.position = 0
        if setup.mode != "blind":
            self.advance(setup.training_length + self.equalizer.delay())

    def advance(self, count: int) -> int:
        """Equalize `count` more symbols."""
        setup, cycle, process = self.setup, self.cycle, self.equalizer.process
        samples, sps, length = cycle.samples, cycle.sps, len(cycle.symbols)
        reference = cycle.symbols if setup.uses_reference else None
        is_tagged = setup.mode == "trained" and reference is None
        if setup.mode == "blind":
            self.equalizer.reset()
            self.position, count = 0, min(count, _BLIND_SYMBOLS)
        begin, left = self.position, count
        while left:
            end = min(begin + min(left, self.call), length)
            self.outputs = process(
                samples[begin * sps : end * sps],
                None if reference is None else reference[begin:end],
                (0,) if is_tagged and begin == 0 else (),
                None if self.buffer is None else self.buffer[begin:end],
            )
            left -= end - begin
            begin = end % length
        self.position = begin
        return count

    def remark(self) -> str:
        """Say so if the rate is that of an equalizer that does not decode."""
        if self.setup.mode == "blind":
            return ""
        count = min(256, self.call)
        self.advance(-self.position % count)
        sent = np.roll(self.cycle.symbols, self.equalizer.delay() - self.position)[:count]
        self.advance(count)
        errors = adapteq.metrics.symbol_error_rate(self.outputs, sent, self.cycle.constellation)
        return "eye closed" if errors > 0.4 else ""


def array_timer(setup: Setup, effort: Effort, call: int | None = None) -> Timer:
    """Time `Equalizer.process` into a ready buffer, or in calls that return `call` symbols."""
    stream = _Stream(setup, effort, call)
    return Timer(call_rate(stream.advance, effort.call_seconds), stream.remark)


def _long_call(setup: Setup, effort: Effort) -> Callable[[], int]:
    cycle = setup.cycle(effort)
    samples = np.resize(cycle.samples, effort.long_call)
    reference = np.resize(cycle.symbols, effort.long_call) if setup.uses_reference else None
    arguments = setup.arguments(cycle)
    return lambda: len(
        adapteq.Equalizer(setup.rule, samples.dtype, **arguments).process(samples, reference)
    )


def long_call_timer(setup: Setup, effort: Effort) -> Timer:
    """Time one long call, with the construction, the training and the output's allocation."""
    call = _long_call(setup, effort)
    return Timer(call_rate(lambda _: call(), 0))


def threads_timer(setup: Setup, effort: Effort, threads: int) -> Timer:
    """Time one long call in each of several threads, by the wall clock."""
    call = _long_call(setup, effort)

    def measure() -> float:
        with ThreadPoolExecutor(threads) as pool:
            begin = time.perf_counter()
            symbols = sum(pool.map(lambda _: call(), range(threads)))
            return symbols / (time.perf_counter() - begin)

    return Timer(measure)


def streams_timer(setup: Setup, effort: Effort, streams: int, reuses_output: bool) -> Timer:
    """Time the 2-D form on trained streams, and count the symbols of all."""
    cycle = setup.cycle(effort)
    samples, symbols = (
        np.stack([np.roll(values, 997 * row)[:8192] for row in range(streams)])
        for values in (cycle.samples, cycle.symbols)
    )
    equalizer = adapteq.Equalizer(setup.rule, samples.dtype, **setup.arguments(cycle))
    out = np.zeros_like(samples) if reuses_output else None

    def work(count: int) -> int:
        calls = -(-count // samples.size)
        return sum(equalizer.process(samples, symbols, out=out).size for _ in range(calls))

    return Timer(call_rate(work, effort.call_seconds))


def flowgraph_timer(setup: Setup, effort: Effort) -> Timer:
    """Time the block."""
    cycle = setup.cycle(effort)
    make = getattr(adapteq, f"{setup.rule}_equalizer_{'ff' if setup.kind == 'real' else 'cc'}")
    inputs = [cycle.samples, cycle.symbols] if setup.uses_reference else [cycle.samples]
    timer = block_timer(lambda: make(**setup.arguments(cycle)), inputs, effort.flowgraph_seconds)
    return Timer(timer.measure, lambda: _Stream(setup, effort).remark())


def command_line_timer(effort: Effort) -> Timer:
    """Time `adapteq equalize` with its defaults, start-up included, and report its memory."""
    cycle = Setup().cycle(effort)
    costs: dict[int, CommandCost] = {}
    periods = -(-effort.file_bytes // cycle.samples.nbytes)
    symbols = periods * len(cycle.symbols)

    def measure() -> float:
        costs.update({size: _command_line_cost(cycle, size) for size in (periods // 10, periods)})
        return symbols / costs[periods].cpu_seconds

    def remark() -> str:
        small, large = costs.values()
        return (
            f"{symbols / large.wall_seconds / 1e6:.3g} M/s by the wall clock; peak memory "
            f"{large.peak_bytes / 1e6:.0f} MB, and {small.peak_bytes / 1e6:.0f} MB on a tenth"
        )

    return Timer(measure, remark)


def _command_line_cost(cycle: Cycle, periods: int) -> CommandCost:
    preamble = adapteq.links.paper_link(Setup().training_length, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        capture, training = f"{folder}/capture.f32", f"{folder}/training.f32"
        preamble.symbols.tofile(training)
        with open(capture, "wb") as file:
            file.writelines([preamble.samples, *[cycle.samples] * periods])
        command = [sys.executable, "-m", "gnuradio.adapteq", "equalize", capture]
        return command_cost([*command, "--training", training, "-o", "-", "--quiet"])
