"""A closer look at what the search proposes: is it there, and which variant is it?"""

import numpy as np
from numpy.typing import NDArray

from .baseband import Baseband, levelled
from .patterns import Entry
from .search import Candidate
from .soundings import REACH, SPS, Soundings, matches, path_weights, sound
from .spectra import power_of
from .tape import Tape

#: Symbols in which variants are compared.
LENGTH = 1024
#: The symbols of a frame's head, at most.
HEAD = 256
#: Of the match of all known symbols: what a fade may leave of that of a frame's head, and of each
#: part of a loop's head. Beside each, the least match in standard deviations of noise.
HEAD_SHARE, HEAD_LEAST, LOOP_SHARE, LOOP_LEAST = 0.25, 3, 0.35, 4.5
#: A channel is fitted over so many symbols at a time, with so many taps for each sampling phase.
FIT_LENGTH, FIT_TAPS = 128, 12


def best_entries(tape: Tape, found: Candidate, sps: float, rolloff: float) -> list[Entry]:
    """Return the entry that fits best, with those that have the same known symbols. Or none."""
    times = found.time + sps / SPS * np.arange(-SPS * REACH, SPS * (LENGTH + REACH))
    band = Baseband(tape, times[0], times[-1], found.frequency, sps, rolloff)
    samples = levelled(band.matched(times), SPS)
    samples = samples.conj() if found.pattern.mirrored else samples

    common = sound(samples, found.pattern.symbols)
    profile = common.counts @ common.excess()
    if not _has_head(found.pattern.entries[0], common, profile):
        return []
    alike: dict[bytes, list[Entry]] = {}
    for entry in found.pattern.entries:
        alike.setdefault(entry.known(LENGTH).tobytes(), []).append(entry)
    rivals = np.array([np.frombuffer(known, np.complex64) for known in alike])
    best = int(_likelihoods(samples, rivals, profile).argmax())
    entries = list(alike.values())[best]
    return entries if _has_head(entries[0], sound(samples, rivals[best]), profile) else []


def _has_head(entry: Entry, soundings: Soundings, profile: NDArray) -> bool:
    """Probes match all along a signal, and a loop's head may even begin and end with one."""
    scores, counts = matches(soundings.excess(), path_weights(profile))[:, 0], soundings.counts
    head = soundings.begins < min(entry.schedule.preamble_length or HEAD, HEAD)
    if entry.first_symbol and entry.recurs:
        # Each part of the head must be there, and so must the rest.
        parts = np.minimum(np.arange(len(head)), head.sum())
        sums, sizes = np.bincount(parts, scores), np.bincount(parts, counts)
        return bool(sums.min() > LOOP_LEAST and min(sums / sizes) > LOOP_SHARE * max(sums / sizes))
    usual = scores[~head].sum() / counts[~head].sum() if not head.all() else 0
    least = max(HEAD_SHARE * usual * counts[head].sum(), HEAD_LEAST * np.sqrt(head.sum()))
    return scores[head].sum() > least


def _likelihoods(samples: NDArray, rivals: NDArray, profile: NDArray) -> NDArray:
    """Return how much of the samples each row of known symbols explains, in nats.

    It takes least squares: in a correlation the paths disturb each other, by more than variants
    may differ. All get the same delays, since a rotated sequence would fit at others.
    """
    by_symbol = np.convolve(np.maximum(profile, 0), np.hanning(4 * SPS + 1), "same")[::SPS]
    delays = np.argsort(by_symbol)[-FIT_TAPS:] - REACH
    padded, totals = np.pad(rivals, [(0, 0), (REACH, REACH)]), np.zeros(len(rivals))
    for begin in range(0, LENGTH - FIT_LENGTH + 1, FIT_LENGTH // 2):
        symbols = REACH + begin + np.arange(FIT_LENGTH)
        if np.all(padded[:, symbols] == padded[0, symbols]):
            continue
        received = np.concatenate([samples[:, SPS * symbols + phase] for phase in (0, SPS // 2)]).T
        sent = padded[:, symbols[:, None] - delays]
        adjoint = sent.conj().swapaxes(1, 2)
        gram, overlaps = adjoint @ sent, adjoint @ received
        inverse = np.linalg.inv(gram + np.eye(FIT_TAPS) * np.max(power_of(sent)))
        explained = np.sum(overlaps.conj() * (inverse @ overlaps), axis=1).real
        shares = explained / (power_of(received).sum(axis=0) + 1e-30)
        by_chance = np.einsum("vij,vji->v", inverse, gram).real
        totals += -FIT_LENGTH * np.log1p(-shares).mean(axis=1) - 1.5 * by_chance
    return totals
