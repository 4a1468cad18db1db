"""A Viterbi search in which each survivor carries its own view of the noise."""

from collections import deque

import numpy as np

from ..dsp.alphabet import Alphabet
from .channel import ChannelModel
from .noise_density import FORBIDDEN
from .noise_fit import NoiseModel

MAX_SOFT_BIT = 30


class Trellis:
    """A state's digits, lowest first, are the newest `state_symbols` symbols.

    Channel taps beyond them act on the survivor's own past. Points have unit power.
    """

    def __init__(
        self, alphabet: Alphabet, state_symbols: int, channel: ChannelModel, noise: NoiseModel
    ):
        self.alphabet, self.channel, self.noise = alphabet, channel, noise
        self.state_symbols, fan, taps = state_symbols, 2**alphabet.bits_per_symbol, channel.taps
        states = fan**state_symbols
        branches = np.arange(fan * states).reshape(fan, states)
        self._origins, self._newest = branches // fan, np.arange(states) % fan
        self._digits = branches[..., None] // fan ** np.arange(state_symbols + 1) % fan

        self.costs = np.zeros(states)
        self._levels = np.full(states, noise.lowest_level, float)
        self._was_impulse = np.zeros(states, int)
        # Transposed filters: column 0 is what a survivor expects of the next sample.
        self._predicted = np.zeros((states, len(noise.predictor) + 1), taps.dtype)
        self._fed_back = np.zeros((states, len(taps[state_symbols + 1 :]) + 1), taps.dtype)
        self._branch_costs: deque[np.ndarray] = deque(maxlen=256)

    def advance(self, sample: complex, meanings: np.ndarray, no_impulse: bool) -> float:
        """Return the cost added to the best path. A NaN fits every branch.

        `meanings[back, digit]` is the symbol that a digit stands for, so many steps ago.
        """
        origins, taps, reach = self._origins, self.channel.taps, self.state_symbols + 1
        points = meanings[np.arange(reach), self._digits]
        signal = points[..., : len(taps)] @ taps[:reach]
        innovations = sample - signal - (self._predicted[:, 0] + self._fed_back[:, 0])[origins]
        innovations = np.nan_to_num(innovations)
        background, impulse = self.noise.costs(
            innovations, self._levels[origins], self._was_impulse[origins]
        )
        if no_impulse:
            impulse = impulse + FORBIDDEN
        costs = self.costs[origins] + np.minimum(background, impulse)
        self._branch_costs.append(costs)

        won = costs.argmin(axis=0), np.arange(len(self.costs))
        origin = origins[won]
        self._was_impulse = (impulse < background)[won].astype(int)
        kept, self._levels = self.noise.remember(
            innovations[won], self._levels[origin], self._was_impulse
        )
        noise = self._predicted[origin, 0] + kept
        self._predicted = _move_on(self._predicted[origin], self.noise.predictor, noise)
        self._fed_back = _move_on(self._fed_back[origin], taps[reach:], points[won][:, -1])

        self.costs = costs[won]
        least = self.costs.min()
        self.costs -= least
        return least

    def trace(self, count: int) -> list[int]:
        """Return the best path's digits for the last `count` steps."""
        state, symbols = self.costs.argmin(), []
        for back in range(1, count + 1):
            symbols.append(self._newest[state])
            state = self._origins[self._branch_costs[-back][:, state].argmin(), state]
        return symbols[::-1]

    def soft_bits(self, count: int) -> list[np.ndarray]:
        """Return the max-log likelihood ratios, positive for 1, of the last `count` steps."""
        # A state's regret is how much more than the best path the best one through it costs.
        regret, ratios = self.costs, []
        # Digits beyond the constellation count for no bit.
        labels = np.pad(self.alphabet.bits, ((0, len(self._origins)), (0, 0)), constant_values=-1)
        bits = labels[self._newest].T
        for back in range(1, count + 1):
            zero, one = (
                np.where(bits == value, regret, MAX_SOFT_BIT).min(axis=1, initial=MAX_SOFT_BIT)
                for value in (0, 1)
            )
            ratios.append(zero - one)
            costs = self._branch_costs[-back]
            regret = (costs - costs.min(axis=0) + regret).reshape(len(regret), -1).min(axis=1)
        return ratios[::-1]


def _move_on(sums: np.ndarray, taps: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    sums[:, :-1] = sums[:, 1:] + np.outer(inputs, taps)
    return sums
