"""Times each peer and its rivals in turn, so that all meet the same machine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from .equalizers import Setup
from .timing import Timer


@dataclass(frozen=True)
class Peer:
    """What rows are compared with. Peers with the same name and detail are one."""

    name: str
    detail: str
    make_timer: Callable[[], Timer] = field(compare=False)


@dataclass(frozen=True)
class Row:
    """One measurement. `target` is the least ratio to the peer's rate that we aim at."""

    section: str
    label: str
    make_timer: Callable[[], Timer]
    peer: Peer
    target: float | None = None
    setup: Setup | None = None
    rounds: int | None = None  #: for rows too long to repeat as often as the others
    is_peer_ours: bool = False


@dataclass(frozen=True)
class Result:
    """The best rates, in items a second."""

    row: Row
    rate: float
    peer_rate: float
    remark: str
    peer_remark: str

    @property
    def ratio(self) -> float:
        """How many times faster than the peer."""
        return self.rate / self.peer_rate


def race(rows: Sequence[Row], rounds: int) -> Iterator[Result]:
    """Measure the rows, peer by peer."""
    for peer in dict.fromkeys(row.peer for row in rows):
        rivals = [row for row in rows if row.peer == peer]
        timers = [entrant.make_timer() for entrant in (peer, *rivals)]
        limits = [rounds, *(row.rounds or rounds for row in rivals)]
        best = [0.0] * len(timers)
        for round_number in range(rounds):
            for place, timer in enumerate(timers):
                if round_number < limits[place]:
                    best[place] = max(best[place], timer.measure())
        for row, timer, rate in zip(rivals, timers[1:], best[1:], strict=True):
            yield Result(row, rate, best[0], timer.remark(), timers[0].remark())
