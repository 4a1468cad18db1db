"""Find where a training sequence starts in a stream of samples.

A C++ correlator of signs, which neither level nor impulses disturb, proposes the places. Each
is then judged by its *match*: the share of the received power that the sequence explains through
the best short channel and carrier offset, with impulses left out.
"""

import numpy as np
from numpy.typing import NDArray

from .. import _native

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


class GivenStarts:
    """Starts that the user knows."""

    def __init__(self, starts: list[int]) -> None:
        self._starts = np.unique(np.array(starts, np.int64))

    def locate(
        self, samples: NDArray, origin: int, begin: int, end: int, last: bool
    ) -> tuple[NDArray, int]:
        """Return the starts from `begin` on, and the index before which there are no others.

        Indices count from the stream's start, and ``samples[0]`` has index `origin`. The samples
        hold a whole sequence after every index before `end`, with `REACH` symbols to spare.
        """
        if last and self._starts[-1] >= end:
            raise ValueError(self.explain_absence())
        return self._starts[(begin <= self._starts) & (self._starts < end)], end

    def explain_absence(self) -> str:
        """Say why no start was found."""
        return (
            f"the recording ends before the training that starts at sample {self._starts[-1]} does"
        )


class TrainingSearch:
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
        self._min_match = min_match or float(np.clip(1 - np.exp(-70 / judged_signs), 0.3, 0.85))
        self._best_match = self._best_refused = 0.0
        self._first_profile: NDArray | None = None
        self._resume = 0

    def locate(
        self, samples: NDArray, origin: int, begin: int, end: int, last: bool
    ) -> tuple[NDArray, int]:
        """See `GivenStarts`."""
        if end <= self._resume:
            return np.zeros(0, np.int64), begin
        peaks, settled = self._correlator.find_peaks(
            samples[self._resume - origin :], end - self._resume, last
        )
        starts = self._resume + np.array(peaks, np.int64)
        self._resume += settled
        if len(starts):
            starts = np.maximum(origin + self._confirm(samples, starts - origin), 0)
        return starts, max(begin, self._resume - REACH * self._sps)

    def explain_absence(self) -> str:
        """See `GivenStarts`."""
        best = f" (best match {self._best_refused:.2f}; it needs {self._min_match:.2f} throughout)"
        return (
            f"the training sequence is not in the recording{best if self._best_refused else ''}; "
            "check --sps and --format, or give --training-start"
        )

    def _confirm(self, samples: NDArray, peaks: NDArray) -> NDArray:
        """Return the peaks that match, each moved to the strongest path."""
        indices = peaks[:, None, None] + self._sps * self._positions  # peak, piece, symbol
        received, kept, limits = without_impulses(samples[indices])
        derotation = self._derotation(received) if self._is_complex else np.float32(1)
        received = received * derotation
        paths = (received.transpose(1, 0, 2) @ self._basis).transpose(1, 0, 2)
        explained = _energy(paths) / np.maximum(_energy(received) * kept.mean(axis=-1), 1e-30)
        matches = np.minimum((explained - self._chance) / (1 - self._chance), 1).mean(axis=-1)

        accepted = (matches >= self._min_match) & _is_even(received, self._conjugate)
        if self._has_own_threshold:
            self._best_match = np.max(matches[accepted], initial=self._best_match)
            accepted &= matches >= _SHARE_OF_BEST * self._best_match
        self._best_refused = np.max(matches[~accepted], initial=self._best_refused)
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


def without_impulses(received: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Zero the outliers of each row, and divide it by the magnitude at which they begin.

    Return the result, which samples were kept, and those magnitudes.
    """
    with np.errstate(all="ignore"):
        sizes = np.abs(received)
        rank = 3 * sizes.shape[-1] // 4
        # The upper quartile is 1.15 sigma of a Gaussian signal, and the size of a clean PSK.
        limits = 2.3 * np.partition(sizes, rank, axis=-1)[..., rank, None]
        limits[~((limits > 1e-30) & (limits < 1e30))] = 1
        kept = sizes <= limits
        return np.where(kept, received, 0) * (1 / limits), kept, limits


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
