"""The blocks that are soaked, and the signal by which each is judged."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from gnuradio import adapteq, gr
from gnuradio.adapteq import links

TAG = "training"
TRAINING_LENGTH = 1000
PROBE_LENGTH = 5000
#: The probe's outputs that are scored; its end is left out, as the next fault lies just beyond.
SCORED = slice(TRAINING_LENGTH, PROBE_LENGTH - 400)
#: After loud noise the suppressor needs so many samples to learn the signal again.
SUPPRESSOR_RECOVERY = 1500
FAST, SLOW = 10**9, 10**8


@dataclass(frozen=True)
class Subject:
    """A block, a `probe` signal that it gets after each fault, and the `truth` it should give."""

    name: str
    make_block: Callable[[], gr.basic_block]
    samples: int  #: how many the full soak takes
    filler: np.ndarray | None  #: good input for the time between probes; None for a source
    probe: np.ndarray
    truth: np.ndarray
    #: Each training gets a random stretch of these. In the scored part they would hide the taps.
    impulses: np.ndarray | None = None
    scored: slice = field(default_factory=lambda: SCORED)
    is_disturbed: bool = True  #: if not, it gets no faults and only one training sequence


def all_subjects() -> Iterator[Subject]:
    """Every block, real and complex."""
    for letter, points in (("f", links.PAM4), ("c", links.QPSK)):
        yield from _equalizers(letter * 2, points)
        yield from _sample_blocks(letter)


def _equalizers(suffix: str, points: np.ndarray) -> Iterator[Subject]:
    filler = links.paper_link(100_000, seed=1, constellation=points)
    link = links.paper_link(PROBE_LENGTH, constellation=points, impulse_rate=0)
    shared = {
        "constellation": points,
        "training_sequence": link.symbols[:TRAINING_LENGTH],
        "training_start_tag": TAG,
    }

    def subject(rule: str, samples: int, **arguments: float) -> Subject:
        name = f"{rule}_equalizer_{suffix}"
        make = partial(getattr(adapteq, name), **shared, **arguments)
        label = ", ".join([name, *(f"{key}={value}" for key, value in arguments.items())])
        # With a fixed step, the luck of the last few impulses would decide the result.
        impulses = None if "step_size" in arguments else filler.samples - filler.impulse_free
        return Subject(label, make, samples, filler.samples, link.samples, link.symbols, impulses)

    for rule in ("smzep", "smee", "lms", "rmc", "mlse", "neural"):
        disturbed = subject(rule, FAST if rule in ("smzep", "smee", "lms") else SLOW)
        yield disturbed
        name = f"{disturbed.name}, trained once"
        yield replace(disturbed, name=name, samples=SLOW, is_disturbed=False)
    yield subject("smzep", SLOW, num_feedback_taps=4)
    yield subject("smzep", SLOW, step_size=0.02, kernel_size=0.8)
    yield subject("rmc", SLOW, step_size=0.005, kernel_size=0.8)


def _sample_blocks(letter: str) -> Iterator[Subject]:
    def signal(samples: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(samples.real) if letter == "f" else samples

    filler = signal(links.qpsk_link(50_000, seed=1, matched=False).samples)
    link = links.qpsk_link(PROBE_LENGTH // 2, matched=False)
    probe = signal(link.samples)
    for name, source, truth in (
        (f"impulse_suppressor_{letter * 2}", filler, signal(link.impulse_free)),
        (f"fir_channel_{letter * 2}", filler, np.convolve(probe, links.H1)[:PROBE_LENGTH]),
        (f"impulsive_noise_source_{letter}", None, np.zeros(PROBE_LENGTH)),
    ):
        scored = slice(SUPPRESSOR_RECOVERY, SCORED.stop) if "suppressor" in name else SCORED
        yield Subject(name, getattr(adapteq, name), FAST, source, probe, truth, scored=scored)
