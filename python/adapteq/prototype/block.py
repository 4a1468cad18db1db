"""Any prototype as a GNU Radio block."""

from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import DTypeLike

from .registry import Equalizer

_STREAM_TYPES = {float: np.float32, complex: np.complex64}


class equalizer_block(gr.decim_block):
    """Runs `prototype.Equalizer(rule, dtype, **arguments)` in a flowgraph.

    A Python block has fixed ports: `reference` adds the reference input, and `num_outputs` is
    how many of the outputs it has. The equalizer, with its setters, is `.equalizer`.
    """

    def __init__(
        self,
        rule: str = "smzep",
        dtype: DTypeLike = np.float32,
        reference: bool = False,
        num_outputs: int = 1,
        **arguments: Any,
    ):
        self.equalizer = equalizer = Equalizer(rule, dtype, **arguments)
        self._outputs = equalizer.output_names()[:num_outputs]
        ports = [equalizer.ports[name] for name in self._outputs]
        gr.decim_block.__init__(
            self,
            name=f"{rule}_prototype",
            in_sig=[equalizer.dtype] * (2 if reference else 1),
            out_sig=[np.dtype((_STREAM_TYPES.get(kind, kind), shape)) for kind, shape in ports],
            decim=equalizer.sps(),
        )
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._last_start, self._last_strength = 0, np.nan

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        equalizer = self.equalizer
        sps, training_key = equalizer.sps(), equalizer.training_start_tag
        count = len(output_items[0]) * sps
        starts = []
        for tag in self.get_tags_in_window(0, 0, count):
            if training_key and pmt.eq(tag.key, pmt.intern(training_key)):
                strength = pmt.to_double(tag.value) if pmt.is_real(tag.value) else np.nan
                is_echo = (
                    tag.offset - self._last_start <= 8 * sps and strength < self._last_strength
                )
                if not is_echo:
                    starts.append(tag.offset - self.nitems_read(0))
                    self._last_start, self._last_strength = tag.offset, strength
            moved = -(-tag.offset // sps) + equalizer.delay()
            for port in range(len(output_items)):
                self.add_item_tag(port, moved, tag.key, tag.value, tag.srcid)

        reference = input_items[1][:count] if len(input_items) > 1 else None
        results = equalizer.process_all(input_items[0][:count], reference, starts, self._outputs)
        for buffer, name in zip(output_items, self._outputs, strict=True):
            buffer[:] = results[name].reshape(buffer.shape)
        return len(output_items[0])
