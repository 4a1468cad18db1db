"""The impulse suppressor in NumPy: it cuts the stream into frames at fixed sample counts."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .frame_repair import FrameRepair
from .window import FRAME, MARGIN, WINDOW


class Suppressor:
    """Output k is input ``k - delay()``, repaired if it was hit."""

    def __init__(self, dtype: DTypeLike = np.float32):
        self._dtype = np.result_type(dtype, float)
        self.reset()

    def delay(self) -> int:
        return FRAME + MARGIN

    def reset(self) -> None:
        self._repair = FrameRepair()
        self._input = np.zeros(self.delay(), self._dtype)
        self._output, self._marks = np.zeros(MARGIN, self._dtype), np.zeros(MARGIN, bool)

    def process(self, x: ArrayLike) -> np.ndarray:
        """Take the next samples and return as many."""
        return self.process_marked(x)[0]

    def process_marked(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Like `process`, and also return which outputs were repaired."""
        x = np.asarray(x)
        self._input = np.append(self._input, x)
        pieces = [(self._output, self._marks)]
        while len(self._input) >= WINDOW:
            pieces.append(self._repair.run(self._input[:WINDOW]))
            self._input = self._input[FRAME:]
        output, marks = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
        self._output, self._marks = output[len(x) :], marks[len(x) :]
        return output[: len(x)], marks[: len(x)]
