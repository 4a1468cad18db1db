"""Each kernel on the input that slows it most, beside itself on ordinary input."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from gnuradio import adapteq
from soak.faults import FAULTS

from .equalizers import Setup
from .race import Peer, Row
from .timing import Effort, Timer

_TAG_SPACINGS = (1, 100)


def rows(effort: Effort) -> Iterator[Row]:
    """One row for each kernel; it names the slowest input."""
    names = ("lms", "smzep", "smee", "rmc", "mlse", "neural", "suppressor", "channel")
    for name, kind in product(names, ("real", "complex")):
        setup = Setup(name, kind, 3 if name == "mlse" else 11)
        timer = partial(_slowest_timer, setup, effort)
        ordinary = Peer("ordinary input", str(setup), partial(timer, False))
        section, label = "The slowest hostile input", f"{name} {kind}"
        yield Row(section, label, partial(timer, True), ordinary, rounds=2, is_peer_ours=True)


def _started(setup: Setup, effort: Effort) -> Callable[[np.ndarray, range], object]:
    """Return a new, trained kernel as a function of samples and training starts."""
    cycle = setup.cycle(effort)
    dtype = cycle.samples.dtype
    if setup.rule in ("suppressor", "channel"):
        kernel = getattr(adapteq, setup.rule.title())(dtype=dtype)
        return lambda samples, _: kernel.process(samples)
    arguments = setup.arguments(cycle) | {"training_sequence": cycle.symbols[:1000]}
    equalizer = adapteq.Equalizer(setup.rule, dtype, training_start_tag="training", **arguments)
    equalizer.process(cycle.samples[:2000], None, [0])
    return lambda samples, starts: equalizer.process(samples, None, starts)


def _slowest_timer(setup: Setup, effort: Effort, is_hostile: bool) -> Timer:
    good = setup.cycle(effort).samples[2000:][: effort.cycle_symbols // 4]
    cases = {"": (good, range(0))}
    if is_hostile:
        cases = {f"a tag every {gap}": (good, range(0, len(good), gap)) for gap in _TAG_SPACINGS}
        for name, spoil in FAULTS.items():
            cases[name] = (good.copy(), range(0))
            spoil(cases[name][0], np.random.default_rng(0))
    best = dict.fromkeys(cases, 0.0)

    def measure() -> float:
        for name, (samples, starts) in cases.items():
            process = _started(setup, effort)
            began = time.thread_time()
            process(samples, starts)
            best[name] = max(best[name], len(samples) / (time.thread_time() - began))
        return min(best.values())

    return Timer(measure, lambda: min(best, key=best.__getitem__))
