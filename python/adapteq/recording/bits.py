"""Write the payload's soft and hard bits as the equalizer gives out its symbols."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..array_api import Equalizer
from ..frames import Data, Frame, Known
from ..soft_bits import RELIABILITY_OUTPUTS, Demapper
from .output import OutputFile, SymbolWriter


class BitWriter:
    """Soft bits go out as float32, and hard bits as one byte each."""

    def __init__(self, soft_file: OutputFile | None, hard_file: OutputFile | None) -> None:
        self._soft = (
            SymbolWriter(soft_file, np.dtype(np.float32), "soft bits") if soft_file else None
        )
        self._hard = SymbolWriter(hard_file, np.dtype(np.uint8), "bits") if hard_file else None
        self._num_samples = self._num_symbols = 0
        self._starts = np.zeros(0, np.int64)  # that are yet to come out, as output indices

    def use(
        self, equalizer: Equalizer, training: NDArray, points: NDArray, burst_length: int | None
    ) -> None:
        """Give the equalizer and its link, before the first `take`."""
        length = burst_length and burst_length - len(training)
        parts = [Known(training)] * (len(training) > 0), [Data(length, points)] * (length != 0)
        frame = Frame([*parts[0], *parts[1]])
        self._demapper = Demapper(equalizer.dtype, frame=frame, training_start_tag="start")
        self._delay, self._sps = equalizer.delay(), equalizer.sps()
        #: The optional outputs that `take` needs.
        self.outputs = [name for name in RELIABILITY_OUTPUTS if name in equalizer.output_names()]
        self._has_data = length != 0

    def take(self, outputs: Mapping[str, NDArray], num_samples: int, starts: NDArray) -> None:
        """Take what the equalizer made of so many samples, with training starts at these."""
        due = -(-(self._num_samples + starts) // self._sps) + self._delay
        starts, count = np.append(self._starts, due), len(outputs["symbols"])
        is_here = starts < self._num_symbols + count
        here, self._starts = (starts[is_here] - self._num_symbols).tolist(), starts[~is_here]
        self._num_samples += num_samples
        self._num_symbols += count
        if self._has_data:
            self._write(self._demapper.process_outputs(outputs, here))

    def finish(self) -> None:
        """Write the last bits."""
        self._write(self._demapper.flush())
        for writer in filter(None, (self._soft, self._hard)):
            writer.finish()

    def _write(self, bits: NDArray) -> None:
        if self._soft:
            self._soft.write(bits)
        if self._hard:
            self._hard.write((bits > 0).view(np.uint8))
