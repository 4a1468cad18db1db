"""What is concluded from the errors: the tuning, and whether the link is locked."""

from dataclasses import dataclass
from math import inf

import numpy as np

from ..core.checks import MAX_SAMPLE
from ..dsp.alphabet import Alphabet
from ..dsp.trackers import InputLevel
from ..frame.symbol_kernel import State
from .settings import BLOCK

MAX_POWER = MAX_SAMPLE**2
USUAL_STEP = 0.1


@dataclass(frozen=True)
class Statistics:
    """Counts and sums over a block."""

    usable: int = 0
    above_level: int = 0
    error_power: float = 0  # of usable symbols, each limited to the decision radius
    output_power: float = 0  # of usable symbols, from the forward taps alone
    hopeless: int = 0  # errors almost as large as their symbols, or larger


class Tuner:
    """Chooses the step, the kernel size and what counts as an impulse, from the signal alone."""

    def __init__(self, alphabet: Alphabet):
        self.input = InputLevel()
        self.error_level = alphabet.power  # a running median of |error|^2
        self.step = USUAL_STEP  # normalised: the taps add about half this share to the error
        self._least_error_level = 1e-4 * alphabet.min_distance**2
        self._outlier_ratio = 5.0

    @property
    def kernel_size(self) -> float:
        return 2.5 * np.sqrt(self.error_level)

    @property
    def outlier_power(self) -> float:
        """Nothing is learnt while a sample above this power is in the delay line."""
        return min(self._outlier_ratio * self.input.power or inf, MAX_POWER)

    def set_error_level(self, level: float) -> None:
        self.error_level = np.clip(level, self._least_error_level, MAX_POWER)

    def relax_outlier_limit(self) -> None:
        self._outlier_ratio = 1e4

    def observe_errors(self, block: Statistics, count: int) -> None:
        imbalance = (2 * block.above_level - block.usable) / (3 * count)
        self.set_error_level(self.error_level * (1 + imbalance) / (1 - imbalance))
        # A long delay line always holds some peak, so the limit yields until half is usable.
        shortfall = 0.5 - block.usable / count
        self._outlier_ratio = np.clip(self._outlier_ratio * (1 + 0.25 * shortfall), 5, 1e4)

    def steer(self, agreement: float, state: State) -> None:
        """Taps that keep moving one way lag behind the channel; taps that jitter do not."""
        most = 1 if state == State.TRAINING else 0.5
        self.step = np.clip(self.step * (1 + 0.25 * agreement), 0.02, most)


class LockMonitor:
    """Tells a decoded link from outputs that fall anywhere between the constellation's points."""

    # Shares of the error of an output that bears no relation to the symbols.
    CLEAN, LOCK, LOSS, GUESS = 0.3, 0.65, 0.82, 0.9

    def __init__(self, alphabet: Alphabet, is_complex: bool):
        self._unlocked_error = alphabet.min_distance**2 / 4 * (1 / 2 if is_complex else 1 / 3)
        self.error = self._unlocked_error
        self.locked = False
        self.symbol = 0
        self.divergences = 0
        self.accept_loss()

    @property
    def is_lost(self) -> bool:
        """A link at the edge of lock comes and goes without being lost; its error has to jump."""
        return not self.locked and self.error > self._usual_error + 0.4 * self._unlocked_error

    @property
    def is_guessing(self) -> bool:
        """Whether the outputs lie no nearer to the points than chance would put them."""
        return self.error > self.GUESS * self._unlocked_error

    def accept_loss(self) -> None:
        self._usual_error = inf  # while locked; quick to fall and slow to rise

    def is_clean(self, block: Statistics) -> bool:
        limit = self.CLEAN * self._unlocked_error * block.usable
        return block.usable >= BLOCK // 2 and block.error_power < limit

    def observe(self, block: Statistics, has_signal: bool) -> None:
        total = block.error_power if has_signal else 2 * self._unlocked_error * block.usable
        self.error += (total - block.usable * self.error) / 192
        share = self.LOSS if self.locked else self.LOCK
        self.locked = bool(self.error < share * self._unlocked_error)
        if self.locked and self._usual_error == inf:
            self._usual_error = self.error
        elif self.locked:
            change = self.error - self._usual_error
            self._usual_error += change / (4 if change < 0 else 256)

    def restart(self) -> None:
        self.error = self.LOSS * self._unlocked_error
        self.locked = False
        self.accept_loss()
