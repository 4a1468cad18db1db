"""Lost frames on a coded link: QPSK over H1, with gr-fec's convolutional code at both ends."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import links, peers
from ..array_api import equalize
from ..rules import RULES
from ..soft_bits import Demapper
from .comparison import BLANKING_THRESHOLDS, TRAINING_LENGTH, ErrorRate, at_its_best

FRAME_BITS = 1024
FRAME_SYMBOLS = FRAME_BITS + 6
"""The code has rate 1/2 and a tail of 6 bits."""
FEC_SCALE = 0.25
"""From nats to what gr-fec takes, as the demapper's form "fec" has it."""
OUR_RULES = tuple(rule for rule in ("smzep", "mlse", "iterative") if rule in RULES)


@dataclass(frozen=True)
class CodedLink:
    samples: np.ndarray
    training: np.ndarray
    frames: np.ndarray
    """The bits before coding, a row for each frame."""
    order: np.ndarray
    """The interleaver: place k of a frame carries coded bit ``order[k]``."""

    def lost_frames(self, soft_bits: np.ndarray) -> int:
        """Decode soft bits that are scaled for gr-fec."""
        rows = soft_bits[: self.order.size * len(self.frames)].reshape(len(self.frames), -1)
        decoded = peers.convolutional_decode(rows[:, np.argsort(self.order)], FRAME_BITS)
        return int((decoded != self.frames).any(axis=1).sum())


def coded_link(num_frames: int, seed: int, **noise: Any) -> CodedLink:
    """Return training and frames without a break, in the noise that `links.paper_link` takes."""
    rng = np.random.default_rng(seed)
    frames = rng.integers(2, size=(num_frames, FRAME_BITS), dtype=np.uint8)
    order, training = rng.permutation(2 * FRAME_SYMBOLS), rng.choice(links.QPSK, TRAINING_LENGTH)
    bits = peers.convolutional_encode(frames).reshape(num_frames, -1)[:, order]
    signal = np.convolve(np.append(training, links.QPSK[bits.reshape(-1, 2) @ [2, 1]]), links.H1)
    return CodedLink(links.add_noise(signal, seed, **noise)[0], training, frames, order)


def compare_coded(runs: Sequence[CodedLink]) -> dict[str, ErrorRate]:
    """Return each receiver's share of lost frames; the stock blocks get their best settings."""
    equalizers = [
        {"step_size": step, "adapt_after_training": adapts, "threshold": threshold}
        for step, adapts in itertools.product((0.01, 0.03, 0.1), (True, False))
        for threshold in (np.inf, *BLANKING_THRESHOLDS[1::2])
    ]
    scaled = [{**one, "scale": scale} for one in equalizers for scale in (1.5, 6)]
    receivers: dict[str, tuple[Any, list[dict[str, Any]]]] = {
        **{rule: (partial(_ours, rule), [{}]) for rule in OUR_RULES},
        "stock + our demapper": (_stock_with_our_demapper, equalizers),
        "stock + stock soft decoder": (_stock, scaled),
    }
    return {
        name: at_its_best(partial(_lost, receiver), choices, runs, len(runs[0].frames))
        for name, (receiver, choices) in receivers.items()
    }


def _lost(receiver: Any, link: CodedLink, settings: dict[str, Any]) -> int:
    return link.lost_frames(receiver(link, **settings))


def _ours(rule: str, link: CodedLink) -> np.ndarray:
    known: dict[str, Any] = {"constellation": links.QPSK, "training_sequence": link.training}
    return FEC_SCALE * equalize(link.samples, rule, **known).soft_bits


def _stock_payload(link: CodedLink, threshold: float, **settings: Any) -> np.ndarray:
    block = peers.stock_equalizer_block(links.QPSK, link.training, **settings)
    return peers.stock_equalize(peers.blank(link.samples, threshold), block, 6)[TRAINING_LENGTH:]


def _stock_with_our_demapper(link: CodedLink, **settings: Any) -> np.ndarray:
    demapper = Demapper(constellation=links.QPSK)
    return FEC_SCALE * demapper.process(_stock_payload(link, **settings), flush=True)


def _stock(link: CodedLink, scale: float, **settings: Any) -> np.ndarray:
    return scale * peers.stock_soft_bits(_stock_payload(link, **settings), links.QPSK)
