"""A frame is repaired inside a window with a margin on either side."""

import numpy as np

FRAME, MARGIN, CELL = 256, 64, 32
WINDOW = FRAME + 2 * MARGIN
OWN, INNER = slice(MARGIN, MARGIN + FRAME), slice(CELL, WINDOW - CELL)


def tail_factor(samples: np.ndarray) -> float:
    """Real Gaussian samples have longer tails: this many times the power is about as rare."""
    return 1 if np.iscomplexobj(samples) else 1.85
