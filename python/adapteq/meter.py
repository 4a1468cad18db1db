"""A block that shows the symbol error rate of a running flowgraph."""

import threading
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import ArrayLike, DTypeLike

from . import metrics
from .array_api import as_samples, sample_type
from .frames import Data, frame_of, points_in
from .prototype.core.checks import require, whole_number


class error_rate_meter(gr.sync_block):
    """Compares the items from each `start_tag` on with the known `symbols` of a frame.

    The first `skip` symbols of a frame, its training, are not scored. Each output is the
    share of errors so far. Any message on the port ``reset`` clears the counts.
    """

    def __init__(
        self,
        symbols: ArrayLike = (),
        constellation: Any = (-1, 1),
        start_tag: str = "corr_est",
        skip: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        dtype = sample_type(dtype)
        self._symbols = as_samples("symbols", symbols, dtype).ravel()
        frame_of(None, None, constellation)  # refuses what an equalizer would
        self._points = points_in(Data(None, constellation), dtype.kind == "c")
        is_real = np.abs(self._points.imag) <= 1e-6 * np.abs(self._points.real)
        require(dtype.kind == "c" or is_real.all(), "constellation", constellation, "real")
        self._skip = whole_number("skip", skip, 0, len(self._symbols))
        super().__init__("error_rate_meter", [dtype.type], [np.float32])
        self._key = pmt.intern(start_tag)
        self._lock = threading.Lock()
        self.reset()
        self.start()
        self.message_port_register_in(pmt.intern("reset"))
        self.set_msg_handler(pmt.intern("reset"), self.reset)

    def start(self) -> bool:
        """Score nothing before the first tag of a run."""
        self._position = len(self._symbols)
        return True

    def reset(self, _message: object = None) -> None:
        """Clear `frames`, `scored` and `errors`."""
        with self._lock:
            self.frames = self.scored = self.errors = 0

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        """Score the items, frame by frame."""
        estimates = input_items[0]
        tags = self.get_tags_in_window(0, 0, len(estimates), self._key)
        starts = sorted({tag.offset - self.nitems_read(0) for tag in tags})
        positions = self._position + np.arange(len(estimates))
        for start in starts:
            positions[start:] -= positions[start]
        self._position = int(positions[-1]) + 1

        scored = (positions >= self._skip) & (positions < len(self._symbols))
        wrong = np.zeros(len(estimates), bool)
        if scored.any():
            sent = self._symbols[positions[scored]]
            wrong[scored] = metrics.symbol_errors(estimates[scored], sent, self._points)
        with self._lock:
            errors, counts = self.errors + np.cumsum(wrong), self.scored + np.cumsum(scored)
            self.errors, self.scored = int(errors[-1]), int(counts[-1])
            self.frames += len(starts)
        output_items[0][:] = errors / np.maximum(counts, 1)
        return len(estimates)
