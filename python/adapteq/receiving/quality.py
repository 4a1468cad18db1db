"""How good a burst is, by its soft bits and by its known symbols."""

import numpy as np
from numpy.typing import NDArray

#: In bits a bit. Below it not even a code of rate 1/4 is safe.
LEAST_INFORMATION = 1 / 3
#: Known symbols may be wrong this many times as often as the soft bits expect, and this much more.
_ERROR_RATIO, _ERROR_MARGIN = 1.5, 0.04
#: The same for their errors' power against that of the data's, which noise makes look too small.
_MISFIT_RATIO, _MISFIT_MARGIN = 3, 0.05
#: Errors over which a fading channel's SNR is taken as steady.
_STEADY = 64


def information_of(soft_bits: NDArray) -> NDArray:
    """Return what each soft bit tells of its bit, if it is as sure as it says."""
    wrong = _doubt(soft_bits)
    return 1 + wrong * np.log2(wrong) + (1 - wrong) * np.log2(1 - wrong)


def is_borne_out(soft_bits: NDArray, estimates: NDArray, known: NDArray) -> bool:
    """Whether the known symbols came out on their own side about as often as the bits should."""
    sides = (estimates * known.conj()).real[known != 0]
    if not (len(sides) and len(soft_bits)):
        return True
    wrong = np.mean((1 - np.sign(sides)) / 2)
    return bool(wrong <= _ERROR_RATIO * _doubt(soft_bits).mean() + _ERROR_MARGIN)


def fits_as_data_do(known_errors: NDArray, data_errors: NDArray, power: float) -> bool:
    """Data always lie near some point. Known symbols that lie far off belong to another frame."""
    if not (len(known_errors) and len(data_errors)):
        return True
    known, data = (np.median(abs(errors) ** 2) for errors in (known_errors, data_errors))
    return bool(known <= _MISFIT_RATIO * data + _MISFIT_MARGIN * power)


def snr_db(errors: NDArray, power: float) -> float:
    """Return the mean over time, so that a fade or a gap counts by its length alone."""
    pieces = np.array_split(abs(errors) ** 2 / power, max(len(errors) // _STEADY, 1))
    return float(10 * np.log10(np.mean([1 / (piece.mean() + 1e-9) for piece in pieces])))


def likelihood(errors: NDArray, widths: NDArray) -> float:
    """Of data symbols, in nats: what their errors to the nearest point, and their bits, cost."""
    return float(-np.log(np.mean(abs(errors) ** 2) + 1e-9) - np.log(2) * widths.mean())


def _doubt(soft_bits: NDArray) -> NDArray:
    """The probability that each bit's sign is wrong."""
    return 1 / (1 + np.exp(np.minimum(abs(soft_bits), 50)))
