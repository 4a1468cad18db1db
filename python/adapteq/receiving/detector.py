"""An equalizer and the demapper behind it, for one transmission."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array_api import Equalizer
from ..front_end.tracker import LEAD, OUTPUT_SPS
from ..rules import arguments_of
from ..soft_bits import Demapper
from ..waveforms.schedule import Schedule

#: The demapper holds back fewer symbols than this.
_BATCH = 256


def takes_raw_samples(rule: str) -> bool:
    """Whether the rule does without a matched filter, and combines sensors."""
    return "num_inputs" in arguments_of(rule)


class Detector:
    """Takes a tracker's samples, and holds the symbols and soft bits that were not yet given."""

    def __init__(self, schedule: Schedule, rule: str, sensors: int, arguments: dict[str, Any]):
        self._schedule, self._sps = schedule, 1 if rule == "mlse" else OUTPUT_SPS
        link: dict[str, Any] = {
            "frame": schedule.frame,
            "sps": self._sps,
            "training_start_tag": "start",
        }
        if taken := sorted({*link, "num_inputs", "dtype"} & set(arguments)):
            raise ValueError(f"{taken[0]} is given, but must be left to the receiver")
        link |= {"num_inputs": sensors} if sensors > 1 else {}
        self._equalizer = Equalizer(rule, np.complex64, **link, **arguments)
        self._ports = [p for p in ("variance", "soft_bits") if p in self._equalizer.output_names()]
        self._demapper = Demapper(np.complex64, frame=schedule.frame)
        self._starts = [LEAD * self._sps]
        self._next = -LEAD - self._equalizer.delay()  # the symbol that the equalizer gives next
        self.estimates, self.soft_bits = np.zeros(0, np.complex64), np.zeros(0, np.float32)
        self.error_db = 0.0  #: by the equalizer's own account, for those that give only decisions
        self.ready = 0  #: the symbol up to which estimates and soft bits have come

    def take(self, samples: NDArray) -> None:
        samples = samples[0 if len(samples) == 1 else slice(None), :: OUTPUT_SPS // self._sps]
        self._keep(self._equalizer.process_all(samples, None, self._starts, self._ports))
        self.error_db = self._equalizer.status()["error_db"]
        self._starts, self.ready = [], max(self._next - _BATCH, 0)

    def flush(self) -> None:
        self._keep(self._equalizer.flush_all(self._ports))
        self.soft_bits = np.concatenate([self.soft_bits, self._demapper.flush()])
        self.ready = self._next

    def give(self, symbols: int, bits: int) -> tuple[NDArray, NDArray]:
        """Hand over the oldest. Those that the stream's end cut off are zero."""
        estimates, self.estimates = np.split(self.estimates, [symbols])
        soft_bits, self.soft_bits = np.split(self.soft_bits, [bits])
        return np.pad(estimates, (0, symbols - len(estimates))), np.pad(
            soft_bits, (0, bits - len(soft_bits))
        )

    def _keep(self, outputs: dict[str, NDArray]) -> None:
        wanted = {name: values[max(-self._next, 0) :] for name, values in outputs.items()}
        self._next += len(outputs["symbols"])
        symbols = wanted["symbols"]
        if "soft_bits" in wanted:
            # The port is as wide as the largest constellation, and a smaller one's bits come last.
            rows = (
                wanted["soft_bits"].T.reshape(-1, len(symbols)).T
                if len(symbols)
                else np.zeros((0, 1), np.float32)
            )
            widths = self._schedule.widths(self._next - len(symbols), self._next)
            bits = rows[np.arange(rows.shape[1], 0, -1) <= widths[:, None]]
        else:
            bits = self._demapper.process(symbols, wanted.get("variance"))
        self.estimates = np.concatenate([self.estimates, symbols])
        self.soft_bits = np.concatenate([self.soft_bits, bits])
