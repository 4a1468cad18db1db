"""One soak: a flowgraph of episodes, each a stretch of spoilt input followed by the probe."""

import mmap
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pmt
from gnuradio import blocks, gr
from gnuradio.adapteq import metrics

from .faults import FAULTS
from .subjects import PROBE_LENGTH, SCORED, TAG, Subject

_HIT_LENGTH = SCORED.start - 100
_BUFFER_ITEMS = 1 << 17  # long calls keep the Python blocks cheap
#: Added to each error power, so that one wrong decision after none is not an infinite loss.
_ERROR_FLOOR = 1e-3


@dataclass
class Record:
    """What happened, with one item in each list for each episode."""

    faults: list[str] = field(default_factory=list)
    errors_db: list[float] = field(default_factory=list)
    resident_bytes: list[int] = field(default_factory=list)
    non_finite: int = 0


class _Source(gr.sync_block):
    def __init__(self, subject: Subject, length: int, seed: int, record: Record):
        super().__init__("episodes", None, [subject.probe.dtype.type])
        self.subject, self.record, self.rng = subject, record, np.random.default_rng(seed)
        self.good = np.concatenate(
            [np.resize(subject.filler, length - PROBE_LENGTH), subject.probe]
        )
        self.episode, self.position = self.good.copy(), length

    def _begin_episode(self, offset: int) -> None:
        """The first has no input but the probe, and gives the quality of a new block."""
        self.episode[:], self.position = self.good, 0
        stretch = self.episode[:-PROBE_LENGTH]
        if (impulses := self.subject.impulses) is not None:
            begin = self.rng.integers(len(impulses) - _HIT_LENGTH)
            self.episode[len(stretch) :][:_HIT_LENGTH] += impulses[begin:][:_HIT_LENGTH]
        fault, tags = "nothing", [len(stretch)]
        if offset == 0:
            stretch.fill(0)
        elif self.subject.is_disturbed:
            fault = self._spoil(stretch)
            if self.rng.random() < 0.3:
                fault += " and false tags"
                tags += self.rng.integers(len(stretch), size=self.rng.integers(1, 50)).tolist()
        else:
            tags = []
        self.record.faults.append(fault)
        for tag in sorted(tags):
            self.add_item_tag(0, offset + tag, pmt.intern(TAG), pmt.PMT_T)

    def _spoil(self, stretch: np.ndarray) -> str:
        """Apply a fault of any length; half of them last right up to the probe."""
        name = self.rng.choice(list(FAULTS))
        length = min(len(stretch), int((2 * len(stretch)) ** self.rng.uniform(0.2, 1)))
        begin = len(stretch) - length
        if self.rng.random() < 0.5:
            begin = self.rng.integers(begin + 1)
        with np.errstate(all="ignore"):
            FAULTS[name](stretch[begin : begin + length], self.rng)
        return name

    def work(self, _: list, outputs: list[np.ndarray]) -> int:
        if self.position == len(self.episode):
            self._begin_episode(self.nitems_written(0))
        part = self.episode[self.position :][: len(outputs[0])]
        outputs[0][: len(part)] = part
        self.position += len(part)
        return len(part)


class _Sink(gr.sync_block):
    def __init__(self, subject: Subject, length: int, delay: int, record: Record):
        super().__init__("judge", [subject.probe.dtype.type], None)
        self.subject, self.record = subject, record
        self.episode, self.position = np.zeros(length, subject.probe.dtype), -delay

    def work(self, inputs: list[np.ndarray], _: list) -> int:
        room = -self.position if self.position < 0 else len(self.episode) - self.position
        part = inputs[0][:room]
        self.record.non_finite += np.count_nonzero(~np.isfinite(part.view(np.float32)))
        if self.position >= 0:
            self.episode[self.position :][: len(part)] = part
        self.position += len(part)
        if self.position == len(self.episode):
            self._judge()
            self.position = 0
        return len(part)

    def _judge(self) -> None:
        errors = np.abs(self.episode[-PROBE_LENGTH:] - self.subject.truth)[self.subject.scored]
        power = np.mean(np.minimum(errors, 1) ** 2)
        self.record.errors_db.append(float(metrics.decibels(power + _ERROR_FLOOR)))
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        self.record.resident_bytes.append(pages * mmap.PAGESIZE)


def soak(subject: Subject, samples: int, episodes: int, seed: int) -> Record:
    """Run the block for at least `samples`, cut into `episodes`."""
    length = max(-(-samples // episodes), 2 * PROBE_LENGTH)
    record, block = Record(), subject.make_block()
    delay = block.delay() if hasattr(block, "delay") else 0
    chain = [block, blocks.head(subject.probe.itemsize, episodes * length + delay)]
    if subject.filler is None:
        record.faults = ["nothing"] * episodes
    else:
        chain.insert(0, _Source(subject, length, seed, record))
    for member in chain:
        member.set_min_output_buffer(_BUFFER_ITEMS)
    graph, sink = gr.top_block(), _Sink(subject, length, delay, record)
    graph.connect(*chain, sink)
    graph.run()
    return record
