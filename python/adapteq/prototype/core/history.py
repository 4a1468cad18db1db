"""The recent items of a stream."""

from typing import Any

import numpy as np


class History:
    """Addressed by the items' numbers in the stream, or ranges of them. Those before it are 0."""

    def __init__(self, length: int, dtype: Any, *shape: int):
        self._items = np.zeros((length, *shape), dtype)

    def __getitem__(self, k: Any) -> Any:
        return self._items[np.asarray(k, int) % len(self._items)]

    def __setitem__(self, k: Any, values: Any) -> None:
        self._items[np.asarray(k, int) % len(self._items)] = values
