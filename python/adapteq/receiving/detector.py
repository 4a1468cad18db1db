"""An equalizer and the demapper behind it, for one transmission."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import rules
from ..array_api import Equalizer
from ..frames import Frame
from ..front_end.tracker import LEAD, OUTPUT_SPS
from ..prototype.core.checks import require
from ..soft_bits import Demapper

#: The demapper holds back fewer symbols than this.
_BATCH = 256
#: Those that give estimates. Decisions repeat the known symbols, which then prove nothing.
RULES = tuple(rule for rule in rules.RULES if rule not in ("mlse", "neural"))


def takes_raw_samples(rule: str) -> bool:
    """Whether the rule does without a matched filter, and combines sensors."""
    return "num_inputs" in rules.arguments_of(rule)


class Detector:
    """Takes a tracker's samples, and holds the symbols and soft bits that were not yet given."""

    def __init__(self, frame: Frame, rule: str, sensors: int, arguments: dict[str, Any]):
        require(rule in RULES, "rule", f"{rule!r}", f"one of {', '.join(sorted(RULES))}")
        link: dict[str, Any] = {
            "frame": frame,
            "sps": OUTPUT_SPS,
            "training_start_tag": "start",
        }
        if taken := sorted({*link, "num_inputs", "dtype"} & set(arguments)):
            raise ValueError(f"{taken[0]} is given, but must be left to the receiver")
        link |= {"num_inputs": sensors} if sensors > 1 else {}
        self._equalizer = Equalizer(rule, np.complex64, **link, **arguments)
        self._ports = [name for name in self._equalizer.output_names() if name == "variance"]
        self._demapper = Demapper(np.complex64, frame=frame)
        self._starts = [LEAD * OUTPUT_SPS]
        self._next = -LEAD - self._equalizer.delay()  # the symbol that the equalizer gives next
        self.estimates, self.soft_bits = np.zeros(0, np.complex64), np.zeros(0, np.float32)
        self.ready = 0  #: the symbol up to which estimates and soft bits have come

    def take(self, samples: NDArray) -> None:
        samples = samples[0] if len(samples) == 1 else samples
        self._keep(self._equalizer.process_all(samples, None, self._starts, self._ports))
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
        bits = self._demapper.process(wanted["symbols"], wanted.get("variance"))
        self.estimates = np.concatenate([self.estimates, wanted["symbols"]])
        self.soft_bits = np.concatenate([self.soft_bits, bits])
