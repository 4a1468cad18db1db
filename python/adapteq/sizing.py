"""The size of an equalizer, from its training.

The channel is measured, since impulses spoil that fit far less than an equalizer's. The error of
every size then follows from it, and each tap is charged for what it costs to learn.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .frames import Data, frame_of, points_in, preamble_of
from .rules import arguments_of, make_kernel
from .sounding import Sounding, sound

DEFAULT_TAPS, DEFAULT_CHANNEL_LENGTH = 11, 3
#: The last so many known symbols are measured; more would cost time and change no size.
MOST_SYMBOLS = 1024
#: Taps reach at most so many symbols, and samples, to either side. The second suits every rule.
MOST_REACH, MOST_REACH_SAMPLES = 32, 255
#: With any of these the user has a certain filter in mind.
FIXING_ARGUMENTS = ("initial_taps", "step_size", "tracking_step_size", "delay", "weights_file")
#: As in the kernels, a larger symbol, or NaN, is missing.
LARGEST_VALUE = 1e12
MOST_WEIGHTS_BYTES = 1 << 26

#: A margin is the distance from a point to its boundary, in deviations of the error, in dB.
#: Above the first, a few symbols in 1000 are wrong at most. Below the second, wrong decisions
#: undo what feedback gains. Below the third, the "channel" may be a fit to noise.
SAFE_MARGIN_DB, FEEDBACK_MARGIN_DB, LEAST_MARGIN_DB = 9.5, 6.0, 0.0
#: The gain that justifies another size than the default.
GAIN_DB = 2.5
#: A default that makes no errors is left unless the training is longer than this.
AMPLE_TRAINING = 1024
#: The shortest size that comes this near to the best is taken.
TOLERANCE_DB = 0.25
#: An impulse spoils about so many more symbols with each further tap that it passes.
ERRORS_A_TAP = 0.15


def size_from_training(
    rule: str,
    samples: ArrayLike,
    known: ArrayLike | None,
    arguments: Mapping[str, Any],
    start: int = 0,
    default_taps: int = DEFAULT_TAPS,
) -> dict[str, Any]:
    """Return the sizes to add to `arguments`, or nothing if the defaults will do.

    `arguments` are valid ones of `Equalizer`. ``samples[start]`` belongs to the first of the
    `known` symbols; None takes them from `arguments`.
    """
    given = {name: value for name, value in arguments.items() if value is not None}
    sizes = {"channel_length"} if rule == "mlse" else {"num_taps", "num_feedback_taps"}
    free = sizes.intersection(arguments_of(rule)).difference(given)
    if not free or any(np.size(given[n]) and str(given[n]) for n in FIXING_ARGUMENTS if n in given):
        return saved_size(given)

    samples, sps = np.asarray(samples), int(given.get("sps", 1))
    is_complex = np.iscomplexobj(samples)
    frame = frame_of(given.get("frame"), given.get("training_sequence"), given.get("constellation"))
    known = preamble_of(frame) if known is None else np.asarray(known)
    usable = abs(known[: max(len(samples) - start, 0) // sps]) <= LARGEST_VALUE
    end = len(usable) if usable.all() else int(usable.argmin())
    first = max(end - MOST_SYMBOLS, 0)
    known = known[first:end].astype(np.complex64) if is_complex else known[first:end].real
    rows = samples[start + first * sps : start + end * sps].reshape(-1, sps)
    sounding = sound(rows, known if is_complex else known.astype(np.float32)) if end else None
    if sounding is None:
        return {}

    data = [part for part in frame.segments if isinstance(part, Data)] or [Data()]
    points = max((points_in(part, is_complex) for part in data), key=len)
    sounding = replace(sounding, response=sounding.response * points.std())
    link = _Link(sounding, sps, _spacing_db(points, is_complex), end)
    if rule == "mlse":
        return _detector_size(link, given, is_complex)
    return _filter_size(link, free, given, default_taps)


def saved_size(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the size in a `weights_file` if none is given, since its training may have set it."""
    if not arguments.get("weights_file") or {"num_taps", "delay"} & arguments.keys():
        return {}
    try:
        with open(arguments["weights_file"], "rb") as file:
            weights = json.loads(file.read(MOST_WEIGHTS_BYTES))
        return {name: int(weights[name]) for name in ("num_taps", "delay")}
    except (OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return {}  # The equalizer says what is wrong with the file.


def _decibels(power: ArrayLike) -> Any:
    return 10 * np.log10(np.maximum(power, 1e-12))


def _spacing_db(points: NDArray, is_complex: bool) -> float:
    """Return the margin at a signal-to-error ratio of 0 dB."""
    distances = abs(points[:64, None] - points)
    return _decibels((1 + is_complex) * (distances[distances > 0].min() / 2 / points.std()) ** 2)


@dataclass(frozen=True)
class _Shape:
    """The samples that the taps see, counted from the symbol's own, and the feedback taps."""

    oldest: int
    newest: int
    feedback: int


@dataclass(frozen=True)
class _Link:
    """A channel for symbols of power 1, and the margins that equalizers have on it."""

    channel: Sounding
    sps: int
    spacing_db: float
    training: int

    def is_worth(self, present_db: float, new_db: float) -> bool:
        matters = present_db < SAFE_MARGIN_DB or self.training > AMPLE_TRAINING
        return matters and new_db >= max(present_db + GAIN_DB, LEAST_MARGIN_DB)

    def outweighs_impulses(self, present: _Shape, new: _Shape) -> bool:
        """Whether the new shape saves more errors than it adds by spreading impulses."""
        taps = len(self._inputs(new)[0]) - len(self._inputs(present)[0])
        before, after = (math.erfc(10 ** (self.margin_db(s) / 20) / 2**0.5) for s in (present, new))
        return before - after >= ERRORS_A_TAP * self.channel.impulse_rate * taps

    def bounds_db(self) -> tuple[float, float]:
        """Return the margins of endless filters, without and with feedback."""
        gains = 1 + (abs(np.fft.fft(self.channel.response.T, 256)) ** 2).sum(axis=0)
        linear, with_feedback = 1 / np.mean(1 / gains), np.exp(np.mean(np.log(gains)))
        return tuple(self.spacing_db + _decibels([linear - 1, with_feedback - 1]))

    def margin_db(self, shape: _Shape) -> float:
        return self._margins_db(*self._inputs(shape))[-1]

    def trimmed(self, shape: _Shape, part: str, least: _Shape) -> _Shape:
        """Shorten one part of the shape, at most to that of `least`, while little is lost."""
        places, is_feedback = self._inputs(shape)
        sign = -1 if part == "oldest" else 1
        in_part = is_feedback == (part == "feedback")
        excess = in_part * np.maximum(sign * (places - getattr(least, part)), 0)
        order = np.argsort(excess, kind="stable")
        margins = self._margins_db(places[order], is_feedback[order])
        kept = np.count_nonzero(excess == 0) - 1
        kept += int(np.argmax(margins[kept:] >= margins[kept:].max() - TOLERANCE_DB))
        return replace(shape, **{part: getattr(least, part) + sign * int(excess[order][kept])})

    def _inputs(self, shape: _Shape) -> tuple[NDArray, NDArray]:
        """Return the place of each sample and the age of each decision, and which are which."""
        places = np.arange(shape.oldest, shape.newest + 1)
        places = places[np.isin(places % self.sps, self.channel.phases)]
        inputs = np.concatenate([places, np.arange(1, shape.feedback + 1)])
        return inputs, np.arange(len(inputs)) >= len(places)

    def _margins_db(self, places: NDArray, is_feedback: NDArray) -> NDArray:
        """Return the margin of the best taps on the first input, the first two, and so on."""
        channel, (length, num_phases) = self.channel, self.channel.response.shape
        times = places // self.sps - channel.first
        phases = np.searchsorted(channel.phases, places % self.sps).clip(max=num_phases - 1)
        earliest = min(times.min() - length, -places[is_feedback].max(initial=0))
        symbols = np.arange(earliest, max(times.max(), 0) + 1)
        padded = np.pad(channel.response, ((1, 1), (0, 0)))
        rows = padded[(times[:, None] - symbols + 1).clip(0, length + 1), phases[:, None]]
        rows[is_feedback] = symbols == -places[is_feedback, None]
        # With the wanted symbol as one more input, the Cholesky factor's last row holds what each
        # input adds to those before it.
        rows = np.vstack([rows, symbols == 0])
        noise = np.diag(np.append(np.where(is_feedback, 1e-9, 1), 1))
        explained = np.cumsum(abs(np.linalg.cholesky(rows @ rows.conj().T + noise)[-1, :-1]) ** 2)
        # Neighbouring samples are alike, so a symbol's worth of them has about 2 unknowns.
        unknowns = np.cumsum(np.where(is_feedback, 1, min(1, 2 / num_phases)))
        worth = channel.worth * max(1, self.training / MOST_SYMBOLS)
        learning_db = _decibels(np.e) * 1.5 * unknowns / worth
        return self.spacing_db + _decibels(explained) - _decibels(1 - explained) - learning_db


def _filter_size(
    link: _Link, free: set[str], given: Mapping[str, Any], default_taps: int
) -> dict[str, Any]:
    sps, num_taps = link.sps, int(given.get("num_taps", default_taps))
    newest = (num_taps - 1) // (2 * sps) * sps
    if newest > MOST_REACH * sps:
        return {}
    default = _Shape(newest + 1 - num_taps, newest, int(given.get("num_feedback_taps", 0)))
    reach = min(MOST_REACH, MOST_REACH_SAMPLES // sps, link.training // 3) * sps
    reach *= "num_taps" in free
    largest = _Shape(min(default.oldest, -reach), max(newest, reach), default.feedback)

    shape, margin = default, link.margin_db(default)
    linear_bound, feedback_bound = link.bounds_db()
    if reach and link.is_worth(margin, feedback_bound if default.feedback else linear_bound):
        longer = link.trimmed(link.trimmed(largest, "oldest", default), "newest", default)
        longer_margin = link.margin_db(longer)
        if link.is_worth(margin, longer_margin) and link.outweighs_impulses(shape, longer):
            shape, margin = longer, longer_margin
    may_feed_back = "num_feedback_taps" in free and margin < SAFE_MARGIN_DB
    if may_feed_back and link.is_worth(margin, feedback_bound):
        last_echo = link.channel.first + len(link.channel.response)
        fed = _Shape(default.oldest, largest.newest, last_echo - default.oldest // sps)
        fed = link.trimmed(link.trimmed(fed, "newest", default), "feedback", default)
        gains = link.margin_db(fed) >= max(margin + GAIN_DB, FEEDBACK_MARGIN_DB)
        if gains and link.outweighs_impulses(shape, fed):
            shape = fed

    sizes = {"num_feedback_taps": shape.feedback} if shape.feedback != default.feedback else {}
    if (shape.oldest, shape.newest) != (default.oldest, default.newest):
        delay = -(-shape.newest // sps)
        sizes |= {"num_taps": delay * sps - shape.oldest + 1, "delay": delay}
    return sizes


def _detector_size(link: _Link, given: Mapping[str, Any], is_complex: bool) -> dict[str, Any]:
    powers = (abs(link.channel.response) ** 2).sum(axis=1)
    lengths = range(DEFAULT_CHANNEL_LENGTH, max(len(powers), DEFAULT_CHANNEL_LENGTH) + 1)
    sums = np.cumsum(np.pad(powers, (1, DEFAULT_CHANNEL_LENGTH)))
    inside = np.array([(sums[length:] - sums[:-length]).max() for length in lengths])
    margins = link.spacing_db + _decibels(inside / (1 + powers.sum() - inside))
    while link.is_worth(margins[0], margins[-1]):
        best = int(np.argmax(margins >= margins[-1] - TOLERANCE_DB))
        try:  # The detector alone knows how long a channel it takes with these arguments.
            make_kernel("mlse", is_complex, {**given, "channel_length": lengths[best]})
            return {"channel_length": lengths[best]}
        except ValueError:
            margins = margins[:best]
    return {}
