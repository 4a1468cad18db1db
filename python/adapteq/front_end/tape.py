"""The recent samples of all sensors."""

import numpy as np
from numpy.typing import NDArray


class Tape:
    """Samples are addressed by their number in the stream, and are zero outside it."""

    def __init__(self, sensors: int, dtype: np.dtype) -> None:
        self._samples = np.zeros((sensors, 0), dtype)
        self._origin = self._begin = self.end = 0
        self.sensors, self.is_real = sensors, dtype.kind == "f"

    def append(self, samples: NDArray) -> None:
        count = samples.shape[1]
        if self.end + count - self._origin > self._samples.shape[1]:
            kept = self.read(self._begin, self.end)
            self._samples = np.pad(kept, [(0, 0), (0, kept.shape[1] + 2 * count)])
            self._origin = self._begin
        self._samples[:, self.end - self._origin :][:, :count] = samples
        self.end += count

    def forget_before(self, sample: int) -> None:
        self._begin = min(max(self._begin, sample), self.end)

    def read(self, begin: int, end: int) -> NDArray:
        """Return a copy."""
        samples = np.zeros((self.sensors, end - begin), self._samples.dtype)
        low, high = max(begin, self._begin), min(end, self.end)
        if low < high:
            kept = self._samples[:, low - self._origin : high - self._origin]
            samples[:, low - begin : high - begin] = kept
        return samples
