"""What is timed, against which peer, and with which target."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pmt
from gnuradio import adapteq, analog, digital, filter, gr
from gnuradio.adapteq import peers
from gnuradio.adapteq.peers import TRAINING_TAG

from . import equalizers, hostile, native
from .equalizers import Setup
from .race import Peer, Row
from .signals import cycle_of
from .timing import Effort, Timer, block_timer

RULES = ("lms", "smzep", "smee", "rmc")
KINDS = ("real", "complex")
TAPS = (5, 11, 32, 45, 128, 512)
MODES = ("trained", "tracking", "blind", "feedback")
#: The section that holds every combination, and is shown as a grid.
GRID = "Every rule and mode"


def all_rows(effort: Effort) -> list[Row]:
    """The whole benchmark."""
    in_flowgraphs = (_flowgraphs, _rule_objects, _other_equalizers, _sample_blocks)
    sections = (_grid, *in_flowgraphs, _array_calls, _scaling, hostile.rows)
    return [row for section in sections for row in section(effort)]


def _liquid(setup: Setup, effort: Effort) -> Peer:
    # A blind start is a gradient search under every rule.
    family = "eqrls" if setup.rule == "rmc" and setup.mode != "blind" else "eqlms"
    name = f"{family}_{'rrrf' if setup.kind == 'real' else 'cccf'}"
    return Peer(
        name,
        f"{setup.taps} taps, sps {setup.sps}",
        lambda: native.liquid_timer(name, setup.taps, setup.cycle(effort), effort.call_seconds),
    )


def _training_tag(offset: int) -> gr.tag_t:
    tag = gr.tag_t()
    tag.offset, tag.key = offset, pmt.intern(TRAINING_TAG)
    return tag


def _stock(rule: str, taps: int, sps: int, effort: Effort) -> Peer:
    def make_timer() -> Timer:
        cycle = cycle_of("complex", sps, effort.cycle_symbols)
        step = 0.02 if rule == "nlms" else 0.002 / taps
        make = partial(
            peers.stock_equalizer_block,
            *(cycle.constellation, cycle.symbols[:2000], step),
            **{"rule": rule, "num_taps": taps, "sps": sps},
        )
        tag = _training_tag(taps // (2 * sps) * sps)
        return block_timer(make, [cycle.samples], effort.flowgraph_seconds, [tag])

    return Peer(f"GNU Radio {rule.upper()}", f"{taps} taps, sps {sps}", make_timer)


def _array_target(setup: Setup) -> float | None:
    if setup.sps != 1 or setup.mode in ("blind", "feedback"):
        return None
    is_default = (setup.mode, setup.step) == ("tracking", "tuned")
    is_published = (setup.mode, setup.step) == ("trained", "given")
    if setup.rule == "rmc":
        return 8 if is_default or is_published else None
    if setup.kind == "real" and is_published:
        return 3.5 if setup.rule != "lms" else 8 if setup.taps == 11 else 4
    return 2.5 if setup.kind == "real" and is_default else None


def _grid(effort: Effort) -> Iterator[Row]:
    setups = [
        Setup(*case) for case in product(RULES, KINDS, TAPS, (1, 2), MODES, ("given", "tuned"))
    ]
    # Self-tuning skips updates near impulses, so a quiet link is more work.
    setups += [Setup(*case, impulses=False) for case in product(RULES, KINDS, TAPS)]
    for setup in setups:
        timer = partial(equalizers.array_timer, setup, effort)
        yield Row(GRID, str(setup), timer, _liquid(setup, effort), _array_target(setup), setup)


def _flowgraph_row(setup: Setup, effort: Effort, peer: Peer, target: float | None = None) -> Row:
    timer = partial(equalizers.flowgraph_timer, setup, effort)
    return Row("In a flowgraph", str(setup), timer, peer, target, setup, rounds=3)


def _flowgraphs(effort: Effort) -> Iterator[Row]:
    for taps, sps in [*product(TAPS, [1]), (11, 2), (32, 2)]:
        for rule in RULES[:3] if (taps, sps) == (11, 1) else ["smzep"]:
            setup = Setup(rule, "complex", taps, sps)
            yield _flowgraph_row(setup, effort, _stock("nlms", taps, sps, effort), 4)
    default = Setup(kind="complex")
    yield _flowgraph_row(replace(default, impulses=False), effort, _stock("nlms", 11, 1, effort), 4)
    given_lms = Setup("lms", "complex", step="given")
    yield _flowgraph_row(given_lms, effort, _stock("lms", 11, 1, effort))
    setups = [Setup(rule, mode="trained", step="given") for rule in RULES[:3]]
    for setup in [*setups, *(Setup(rule) for rule in RULES), Setup("rmc", "complex")]:
        yield _flowgraph_row(setup, effort, _liquid(setup, effort))


def _rule_objects(effort: Effort) -> Iterator[Row]:
    for rule in ("smzep", "smee"):

        def make_timer(rule: str = rule) -> Timer:
            cycle = cycle_of("complex", 1, effort.cycle_symbols)
            make_rule = getattr(adapteq, f"adaptive_algorithm_{rule}")
            training = cycle.symbols[:2000].tolist()
            return block_timer(
                lambda: digital.linear_equalizer(11, 1, make_rule(), True, training, TRAINING_TAG),
                [cycle.samples],
                effort.flowgraph_seconds,
                [_training_tag(5)],
            )

        label = f"adaptive_algorithm_{rule} in linear_equalizer, 11 taps"
        yield Row("In a flowgraph", label, make_timer, _stock("nlms", 11, 1, effort), rounds=3)


def _other_equalizers(effort: Effort) -> Iterator[Row]:
    for kind in KINDS:

        def viterbi_timer(kind: str = kind) -> Timer:
            cycle = cycle_of(kind, 1, effort.cycle_symbols)
            # Frames that fit the cache are its fastest.
            make = partial(peers.viterbi_block, adapteq.H1, cycle.constellation, 1000)
            return block_timer(make, [cycle.samples], effort.flowgraph_seconds)

        trellis = Peer(f"viterbi_combined_{'f' if kind == 'real' else 'c'}s", "", viterbi_timer)
        for impulses in (True, False):
            setup = Setup("mlse", kind, 3, impulses=impulses)
            yield _flowgraph_row(setup, effort, trellis, 4 if kind == "real" else None)
        for mode in ("trained", "tracking"):
            setup = Setup("neural", kind, mode=mode)
            yield _flowgraph_row(setup, effort, _stock("nlms", 11, 1, effort))


def _sample_blocks(effort: Effort) -> Iterator[Row]:
    def timer_of(make: partial, *inputs: np.ndarray) -> partial:
        return partial(block_timer, make, inputs, effort.flowgraph_seconds)

    row = partial(Row, "Suppressor, noise source and channel, in a flowgraph", rounds=3)
    for kind, letter in zip(KINDS, "fc", strict=True):
        suppressor = partial(getattr(adapteq, f"impulse_suppressor_{letter * 2}"))
        for rate in (0.03, 0):
            link = adapteq.links.qpsk_link(effort.cycle_symbols, matched=False, impulse_rate=rate)
            timer = timer_of(suppressor, link.samples.real if kind == "real" else link.samples)
            label = f"suppressor {kind}, impulse rate {rate}"
            yield row(label, timer, _stock("nlms", 11, 1, effort), 2 if letter == "c" else None)

        name = f"noise_source_{letter}"
        gaussian = Peer(name, "", timer_of(partial(getattr(analog, name), analog.GR_GAUSSIAN, 1)))
        for model in ("bernoulli_gaussian", "middleton_a", "alpha_stable"):
            timer = timer_of(partial(getattr(adapteq, f"impulsive_{name}"), model=model))
            target = 3 if model == "bernoulli_gaussian" else None
            yield row(f"noise {kind}, {model}", timer, gaussian, target)

        samples = cycle_of(kind, 1, effort.cycle_symbols).samples
        for count in (3, 11, 128, 512):
            taps, name = samples[:count].tolist(), f"fir_filter_{letter * 3}"
            stock = timer_of(partial(getattr(filter, name), 1, taps), samples)
            ours = timer_of(partial(getattr(adapteq, f"fir_channel_{letter * 2}"), taps), samples)
            yield row(f"channel {kind}, {count} taps", ours, Peer(name, str(count), stock), 1)


def _array_calls(effort: Effort) -> Iterator[Row]:
    setups = [Setup(rule, mode="trained", step="given") for rule in RULES[:3]]
    setups += [Setup(), Setup(kind="complex"), Setup("rmc"), Setup("mlse", taps=3), Setup("neural")]
    row = partial(Row, "Short and long calls of the array API")
    for setup in setups:
        peer = _liquid(replace(setup, taps=11), effort)
        short = partial(equalizers.array_timer, setup, effort, 256)
        yield row(f"{setup}; 256 a call", short, peer, setup=setup)
        long = partial(equalizers.long_call_timer, setup, effort)
        yield row(f"{setup}; {effort.long_call:,} a call", long, peer, setup=setup, rounds=2)


def _scaling(effort: Effort) -> Iterator[Row]:
    row = partial(Row, "Many streams, two threads and the command line")
    for rule, reuses_output in [*product(RULES[:3], [True]), ("smzep", False)]:
        setup = Setup(rule, mode="trained", step="given")
        timer = partial(equalizers.streams_timer, setup, effort, 32, reuses_output)
        label = f"{setup}; 32 streams in all{'' if reuses_output else ', into a new array'}"
        yield row(label, timer, _liquid(setup, effort))

    threads = partial(equalizers.threads_timer, Setup(), effort)
    one_thread = Peer("one thread", "", partial(threads, 1))
    yield row(f"{Setup()}; two threads", partial(threads, 2), one_thread, 1.8, is_peer_ours=True)

    array_api = Peer("array API", "", partial(equalizers.long_call_timer, Setup(), effort))
    timer = partial(equalizers.command_line_timer, effort)
    label = f"adapteq equalize, {effort.file_bytes / 1e6:g} MB"
    yield row(label, timer, array_api, 0.7, rounds=1, is_peer_ours=True)
