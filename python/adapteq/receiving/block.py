"""The receiver as a block."""

import os
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import DTypeLike

from ..prototype.core.checks import whole_number
from ..rules import KERNELS
from ..samples import sample_type
from ..waveforms.waveform import Waveform
from .burst import Burst
from .receiver import MAX_SENSORS, Receiver


class receiver(gr.basic_block):
    """Takes a radio's stream, and sends one PDU of soft bits for each burst to the port ``pdus``.

    Its metadata are the burst's `facts()`. The other arguments are those of `receive`.
    """

    def __init__(
        self,
        sample_rate: float,
        waveform: Waveform | str | os.PathLike,
        carrier: float | None = None,
        rule: str = "iterative",
        mirrored: bool | None = None,
        num_inputs: int = 1,
        dtype: DTypeLike = np.complex64,
        **arguments: Any,
    ) -> None:
        num_inputs, dtype = (
            whole_number("num_inputs", num_inputs, 1, MAX_SENSORS),
            sample_type(dtype),
        )
        self._receiver = Receiver(
            sample_rate, waveform, carrier, rule, mirrored=mirrored, **arguments
        )
        self._receiver.process(np.zeros((num_inputs, 0), dtype))  # refuses what it cannot take
        super().__init__("receiver", [dtype.type] * num_inputs, [])
        self._port = pmt.intern("pdus")
        self.message_port_register_out(self._port)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        """One item stays unread, or the scheduler would end the block before its last bursts."""
        return [1 + (self._items_left(port) is None) for port in range(ninputs)]

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        count = min(map(len, input_items))
        is_last = any(self._items_left(port) == count for port in range(len(input_items)))
        count = count if is_last else max(count - 1, 0)
        bursts = self._receiver.process(np.array([items[:count] for items in input_items]))
        for burst in bursts + (self._receiver.flush() if is_last else []):
            self.message_port_pub(self._port, _pdu(burst))
        self.consume_each(count)
        return -1 if is_last else 0

    def _items_left(self, port: int) -> int | None:
        return KERNELS["items_left"](self.gateway, port)


def _pdu(burst: Burst) -> Any:
    vector = pmt.init_f32vector(len(burst.soft_bits), burst.soft_bits.tolist())
    return pmt.cons(pmt.to_pmt(burst.facts()), vector)
