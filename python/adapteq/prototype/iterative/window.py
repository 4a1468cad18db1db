"""The sizes of the sliding window, all in symbols."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

CELL, RUN, GROUP = 16, 32, 64
HOP, LOOKAHEAD, LOOKBACK = 512, 512, 448
DELAY = HOP + LOOKAHEAD
WINDOW = LOOKBACK + DELAY
CELLS = WINDOW // CELL

#: Symbol j of the window has the place j + TAIL, so time t sees the places t to t + LAGS - 1.
LEAD, TAIL = 63, 256
LAGS = LEAD + 1 + TAIL
PLACES = WINDOW + LAGS + 2 * CELL
RUNS = PLACES // RUN


def whole_groups(times: int) -> int:
    return -(-times // GROUP) * GROUP


def slid(items: np.ndarray, count: int, fresh: Any = 0) -> np.ndarray:
    """Drop the first `count` items, and bring in `fresh` ones at the end."""
    return np.concatenate([items[count:], np.full_like(items[:count], fresh)])


def sums_over(run: int, values: np.ndarray) -> np.ndarray:
    """Return the sum of all in each `run` times."""
    return values.reshape(len(values) // run, -1).sum(axis=1)


def rows_of(response: np.ndarray, span: range) -> np.ndarray:
    """Turn a response, which runs backwards in time, into an array by offset and branch."""
    return response.reshape(LAGS, -1)[span.start : span.stop, ::-1]


def output_of(rows: np.ndarray, symbols: np.ndarray, span: range, times: int) -> np.ndarray:
    """Return the samples by time and branch, for one response or one in each cell."""
    seen = sliding_window_view(symbols[span.start :], len(span))[:times]
    return (seen.reshape(-1, CELL, len(span)) @ rows[: times // CELL]).reshape(times, -1)
