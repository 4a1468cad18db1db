"""What the asserts and port sizes of the block definitions in grc/ need to know of a link.

Each function takes the values of a block's fields, and may raise if they make no sense.
"""

from typing import Any

from numpy.typing import ArrayLike

from . import _native
from .frames import Data, Frame, frame_of, points_in


def num_points(type: str, constellation: Any, frame: Frame | None = None) -> int:
    """Return the size of the link's largest constellation."""
    segments = [part for part in frame.segments if isinstance(part, Data)] if frame else []
    return max(
        len(points_in(data, type == "complex")) for data in segments or [Data(None, constellation)]
    )


def bits_per_symbol(type: str, constellation: Any, frame: Frame | None = None) -> int:
    """Return the width of a port of soft bits."""
    return (num_points(type, constellation, frame) - 1).bit_length()


def has_distinct_points(constellation: Any) -> bool:
    """Tell whether these are a name, an object, or different points of at most 1e12."""
    try:
        frame_of(None, None, constellation)
    except ValueError:
        return False
    return True


def is_real(constellation: Any, training_sequence: ArrayLike, frame: Frame | None) -> bool:
    """Tell whether a block of type Float takes the link."""
    try:
        link = frame_of(frame, training_sequence, constellation)
        _native.lms_equalizer_ff(num_taps=1, frame=link)
    except ValueError:
        return False
    return True
