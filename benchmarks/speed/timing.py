"""Ways to time a call, a block in a flowgraph and a command."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr


@dataclass(frozen=True)
class Effort:
    """How long and how often to measure."""

    rounds: int = 5
    call_seconds: float = 0.006
    flowgraph_seconds: float = 0.04
    cycle_symbols: int = 1 << 16
    long_call: int = 10**7
    file_bytes: int = 10**9


FULL = Effort()
TINY = Effort(1, 0.0005, 0.002, 1 << 13, 20_000, 400_000)


@dataclass
class Timer:
    """`measure()` does some work and returns its rate, in items a second."""

    measure: Callable[[], float]
    #: What should be said beside the rate; asked after the last round.
    remark: Callable[[], str] = field(default=lambda: "")


def call_rate(work: Callable[[int], int], seconds: float) -> Callable[[], float]:
    """Time `work(count)`, which returns the items done, with a count that takes about `seconds`."""
    count = 1

    def measure() -> float:
        nonlocal count
        while True:
            begin = time.thread_time()
            done = work(count)
            spent = time.thread_time() - begin
            is_long_enough = spent > seconds / 2 or done < count  # or it can be no longer
            count = max(1, int(done * min(16, seconds / spent)))
            if is_long_enough:
                return done / spent

    return measure


def block_timer(
    make_block: Callable[[], gr.basic_block],
    inputs: Sequence[np.ndarray],
    seconds: float,
    tags: Sequence[gr.tag_t] = (),
) -> Timer:
    """Time a block between endless sources and a null sink.

    Only the CPU time of the block's own thread counts. That includes its share of the scheduler,
    and leaves out the sources, the sink and the start-up.
    """

    def measure() -> float:
        graph, block = gr.top_block(), make_block()
        for port, samples in enumerate(inputs):
            make = blocks.vector_source_c if np.iscomplexobj(samples) else blocks.vector_source_f
            graph.connect(make(samples.tolist(), True, 1, list(tags)), (block, port))
        graph.connect(block, blocks.null_sink(block.output_signature().sizeof_stream_item(0)))
        graph.start()
        try:
            clock = _thread_clock(block)
            begin, first = _end_of_next_call(block, clock)
            while time.clock_gettime(clock) < begin + seconds:
                time.sleep(seconds / 4)
            end, last = _end_of_next_call(block, clock)
        finally:
            graph.stop()
            graph.wait()
        return (last - first) / (end - begin)

    return Timer(measure)


def _thread_clock(block: gr.basic_block) -> int:
    """Return the CPU clock of the thread that GNU Radio names after the block."""
    name = f"{block.name()}{block.unique_id()}"
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        for task in Path("/proc/self/task").iterdir():
            try:
                label = (task / "comm").read_text().strip()
            except OSError:  # a thread of the last flowgraph has just ended
                continue
            # A long name loses its middle or its end.
            if label[:6] == name[:6] and (label == name or len(name) > 15):
                return (~int(task.name) << 3) | 6  # as pthread_getcpuclockid makes it
        time.sleep(0.001)
    raise RuntimeError(f"no thread is named after {name}")


def _end_of_next_call(block: gr.basic_block, clock: int) -> tuple[float, int]:
    """Return CPU time and outputs just after a work() call, when the two belong together."""
    before, count = time.clock_gettime(clock), block.nitems_written(0)
    while True:
        time.sleep(5e-5)
        now, written = time.clock_gettime(clock), block.nitems_written(0)
        if written != count and time.clock_gettime(clock) - before < 4e-4:
            return now, written
        before, count = now, written


@dataclass(frozen=True)
class CommandCost:
    """What one run of a command took."""

    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int


def command_cost(arguments: Sequence[str]) -> CommandCost:
    """Run a command and discard its output."""
    peak, begin = 0, time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as child:
        # ru_maxrss would include this process's own memory, which the child had before exec.
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = 1024 * int(line.split()[1])
            time.sleep(0.02)
    if ended[1]:
        raise RuntimeError(f"{' '.join(arguments)} failed")
    return CommandCost(ended[2].ru_utime + ended[2].ru_stime, time.perf_counter() - begin, peak)
