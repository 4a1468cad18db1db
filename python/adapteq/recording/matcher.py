"""Match one sequence against a stream of samples.

A C++ correlator of signs, which neither level nor impulses disturb, proposes the places. Each
is then judged by its *match*: the share of the received power that the sequence explains through
the best short channel and carrier offset, with impulses left out.
"""

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .interference import without_impulses

#: A sequence with fewer signs than this, I and Q counted apart, turns up in any long payload.
MIN_SIGNS = 30
#: How far, in symbols, the strongest path may lie from the place that the signs propose.
REACH = 2
#: A long sequence is judged in pieces, so that the channel need only be steady within one.
_PIECE_LENGTH, _MAX_PIECES = 128, 16
#: The carrier offset is estimated from sums over groups of this many symbols.
_GROUP = 16
#: A payload that resembles the sequence matches worse than the sequence itself has done.
_SHARE_OF_BEST = 0.5
#: Echoes of any sequence can explain much of a tone, so interference calls for a closer match.
_UNCLEAN_MATCH = 0.75


class Matcher:
    """Finds every occurrence of a sequence, at any level and phase."""

    def __init__(self, training: NDArray, sps: int, min_match: float | None = None) -> None:
        sequence = training.astype(complex)
        is_planar = abs(np.sum(sequence**2)) < 0.9 * np.sum(np.abs(sequence) ** 2)
        signs = len(training) * (1 + is_planar)
        if signs < MIN_SIGNS:
            raise ValueError(
                f"{len(training)} training symbols are too few to search for (the least is "
                f"{MIN_SIGNS // (1 + is_planar)}); give their place with --training-start"
            )
        self._sps = sps
        self._is_complex = training.dtype.kind == "c"
        self._correlator: _native._sign_correlator_f | _native._sign_correlator_c
        if self._is_complex:
            # Signs of I and Q say most about points that lie on the diagonals.
            turn = np.exp(1j * (np.pi - np.angle(np.sum(sequence**4))) / 4)
            self._correlator = _native._sign_correlator_c(
                (turn * sequence).astype(np.complex64), sps
            )
        else:
            self._correlator = _native._sign_correlator_f(training, sps)

        count = int(np.clip(len(training) // _PIECE_LENGTH, 1, _MAX_PIECES))
        length = min(len(training) // count, 2 * _PIECE_LENGTH)
        firsts = np.linspace(0, len(training) - length, count).astype(int)
        self._positions = firsts[:, None] + np.arange(length)
        self._conjugate = (training[self._positions] / np.max(np.abs(training))).conj()
        num_paths = int(np.clip(length // 10, 3, 16))
        self._basis = _channel_basis(training, self._positions, num_paths)
        self._chance = num_paths / length

        self._has_own_threshold = min_match is None
        # Chance explains a share that falls as 1 / signs.
        judged_signs = self._positions.size * (1 + is_planar)
        self.min_match = min_match or float(np.clip(1 - np.exp(-70 / judged_signs), 0.3, 0.85))
        self._best_match = self.best_refused = 0.0
        self._first_profile: NDArray | None = None
        self._span = len(training) * sps
        self._resume, self._latest = 0, -2 * self._span

    def scan(
        self, views: list[NDArray], origin: int, begin: int, end: int, last: bool
    ) -> tuple[NDArray, int]:
        """Like `search.GivenStarts.locate`, on the samples as they came and cleaned, or on one."""
        resume = max(self._resume, begin)
        if end <= resume:
            return np.zeros(0, np.int64), begin
        find = self._correlator.find_peaks
        proposals = [find(view[resume - origin :], end - resume, last) for view in views]
        self._resume = resume + min(settled for _, settled in proposals)
        starts = np.array([self._latest])
        for view, (offsets, _) in zip(views, proposals, strict=True):
            least = self.min_match if view is views[-1] else max(self.min_match, _UNCLEAN_MATCH)
            peaks = resume + np.array(offsets, np.int64)
            peaks = self._apart(peaks[peaks < self._resume], starts)
            if len(peaks):
                found = np.maximum(origin + self._confirm(view, peaks - origin, least), 0)
                starts = np.union1d(starts, found)
        self._latest = starts[-1]
        return starts[1:], max(begin, self._resume - REACH * self._sps)

    def _apart(self, peaks: NDArray, starts: NDArray) -> NDArray:
        """Return the peaks that are not a start seen again, in another view or call."""
        lows, highs = (np.searchsorted(starts, peaks + way * self._span // 2) for way in (-1, 1))
        return peaks[lows == highs]

    def _confirm(self, samples: NDArray, peaks: NDArray, least: float) -> NDArray:
        """Return the peaks that match, each moved to the strongest path."""
        indices = peaks[:, None, None] + self._sps * self._positions  # peak, piece, symbol
        received, kept, limits = without_impulses(samples[indices])
        derotation = self._derotation(received) if self._is_complex else np.float32(1)
        received = received * derotation
        paths = (received.transpose(1, 0, 2) @ self._basis).transpose(1, 0, 2)
        explained = _energy(paths) / np.maximum(_energy(received) * kept.mean(axis=-1), 1e-30)
        matches = np.minimum((explained - self._chance) / (1 - self._chance), 1).mean(axis=-1)

        accepted = (matches >= least) & _is_even(received, self._conjugate)
        if self._has_own_threshold:
            self._best_match = np.max(matches[accepted], initial=self._best_match)
            accepted &= matches >= _SHARE_OF_BEST * self._best_match
        self.best_refused = np.max(matches[~accepted], initial=self.best_refused)
        if not accepted.any():
            return peaks[:0]
        weights = np.broadcast_to(self._conjugate * derotation, indices.shape)
        lags = self._strongest_lags(samples, indices[accepted], weights[accepted], limits[accepted])
        return peaks[accepted] + lags

    def _derotation(self, received: NDArray) -> NDArray:
        """Return the phasors that undo each piece's carrier offset."""
        length = received.shape[-1]
        groups = np.arange(0, length, _GROUP)
        sums = np.add.reduceat(received * self._conjugate, groups, axis=-1)
        # Up to 1/128 cycle a symbol, in steps that leave 1/32 cycle at a piece's ends.
        steps = length // _GROUP
        offsets = np.arange(-steps, steps + 1) / (8 * length)
        phasors = np.exp(-2j * np.pi * np.outer(offsets, np.arange(length))).astype(np.complex64)
        return phasors[np.argmax(np.abs(sums @ phasors[:, groups].T), axis=-1)]

    def _strongest_lags(
        self, samples: NDArray, indices: NDArray, weights: NDArray, limits: NDArray
    ) -> NDArray:
        lags = np.arange(-REACH * self._sps, REACH * self._sps + 1)
        profiles = np.empty((len(indices), len(lags)))
        for column, lag in enumerate(lags):
            received = samples[indices + lag]
            received[~(np.abs(received) <= limits)] = 0
            sums = np.einsum("cps,cps->cp", received, weights) / limits[..., 0]
            profiles[:, column] = _energy(sums)
        if self._first_profile is None:
            # The main lobe's middle, since a flat pulse has no single strongest sample.
            plateau = np.flatnonzero(profiles[0] >= 0.97 * profiles[0].max())
            centre = len(lags) // 2
            self._first_profile = np.pad(profiles[0], centre)[plateau[len(plateau) // 2] :][
                : len(lags)
            ]
        # Of paths that are about equally strong, take the one that the first burst took:
        # a choice left to noise would make a continuous link slip by a symbol.
        padded = np.pad(profiles, ((0, 0), (len(lags) // 2,) * 2))
        likeness = (
            np.lib.stride_tricks.sliding_window_view(padded, len(lags), 1) @ self._first_profile
        )
        likeness[profiles < 0.6 * profiles.max(axis=1, keepdims=True)] = 0
        return lags[np.argmax(likeness, axis=1)]


def _channel_basis(training: NDArray, positions: NDArray, num_paths: int) -> NDArray:
    """Return, for each piece, conjugated orthonormal columns that span the sequence's echoes."""
    delays = np.arange(num_paths) - num_paths // 3
    echoes = np.pad(training, num_paths)[num_paths + positions[..., None] - delays]
    vectors, values, _ = np.linalg.svd(echoes, full_matrices=False)
    return vectors.conj() * (values > 1e-3 * values[:, :1])[:, None, :]


def _is_even(received: NDArray, conjugate: NDArray) -> NDArray:
    """Return False where a quarter of the sequence is plainly absent, as in a similar frame."""
    length = conjugate.shape[-1] // 4
    received, conjugate = (
        values[..., : 4 * length].reshape(*values.shape[:-2], -1, length)
        for values in (received, conjugate)
    )
    sums = np.abs(np.einsum("cks,ks->ck", received, conjugate))
    correlations = sums / np.sqrt(np.maximum(_energy(received) * _energy(conjugate), 1e-30))
    quarters = correlations.reshape(len(received), 4, -1).mean(axis=-1)
    overall, worst = quarters.mean(axis=1), quarters.min(axis=1)
    deviation = np.sqrt(np.maximum(1 - overall**2, 0) / (conjugate.size / 4))
    return worst >= np.minimum(overall / 2, overall - 3.5 * deviation)


def _energy(values: NDArray) -> NDArray:
    return np.einsum("...k,...k->...", values, values.conj()).real
