"""Follows a frame through the tape, and gives its baseband at exactly two samples a symbol."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads its sub-packages on first use, which keeps them out of start-up
from numpy.typing import NDArray

from ..waveforms.schedule import Schedule
from .baseband import Baseband, levelled, phasors
from .clock import Clock, timing_tone
from .patterns import SPAN
from .search import Candidate
from .soundings import REACH, SPS, Soundings, matches, path_weights, sound
from .spectra import power_of
from .tape import Tape

#: In symbols: one step, what it looks at, and what is given before the frame's start.
STEP, WINDOW, LEAD = 2048, 4096, 128
#: Symbols that the radio may drop at once.
MAX_DROP = 512
OUTPUT_SPS = 2
#: Of what the past steps showed of the paths, this much is kept at each step.
MEMORY = 0.7
#: In standard deviations of noise: a match that is no accident.
SURE = 6.5
#: The same for a path at any lag of one sounding, where noise has a longer tail.
LONE_PATH = 8
#: Known symbols are heard while they match this share of what they used to.
HEARD_SHARE = 0.35
#: Symbols by which they may be early or late meanwhile, as the clock of a moving source lags.
SLACK = 1
#: In cycles a symbol. A smaller offset is the equalizer's, which a restless mixer would disturb.
FREQUENCY_SLACK = 3e-4
_LAGS = 2 * REACH * SPS
_HARMONICS = 2 * REACH  # of the power over these lags, up to one cycle a symbol


@dataclass(frozen=True)
class Stretch:
    """One step's part of the frame."""

    begin: int  #: the first symbol
    samples: NDArray  #: by sensor and time; NaN where the radio gave none
    times: NDArray  #: of each symbol, in samples of the tape
    frequency: float  #: in cycles a sample
    channel: NDArray  #: the power by sounding and lag
    sounded: NDArray  #: the symbol at which each sounding begins

    @property
    def end(self) -> int:
        return self.begin + len(self.times)


class Tracker:
    """`position` is the next symbol, `time` its time, and `period` that between symbols."""

    def __init__(
        self,
        tape: Tape,
        found: Candidate,
        schedule: Schedule,
        sps: float,
        rolloff: float,
        matched: bool,
    ) -> None:
        self._tape, self._schedule, self._rolloff, self._matched = tape, schedule, rolloff, matched
        self._mirrored, self._turns = found.pattern.mirrored, 0.0
        self.position, self.time, self.period, self.frequency = 0, found.time, sps, found.frequency
        self.heard_until = 0  #: the end of the last known symbols that were there
        self.has_dropped = False
        self.stop = np.inf  #: the time at which another transmission takes over
        self._paths = Clock(np.arange(1, _HARMONICS + 1) / (2 * REACH), MEMORY)
        self._tone = Clock(np.ones(1), MEMORY)
        self._band: Baseband | None = None
        self._acquire()

    @property
    def needs(self) -> float:
        """The time up to which the next step reads."""
        return self.time + (self.window + 4 * REACH) * self.period

    def step(self) -> Stretch:
        samples, soundings = self._look()
        excess = soundings.excess()
        scores = matches(excess, _weights(self._paths.past, SLACK))[:, 0]
        gains = np.cumsum(np.append(0, scores - HEARD_SHARE * self._usual * soundings.counts))
        heard = int(gains.argmax())
        gap = self._find_drop(soundings, heard) if heard + 2 < len(scores) else None
        self.has_dropped |= gap is not None
        # A burst is not mended: its probes may repeat, and then do not tell how much is missing.
        gap = gap if self._schedule.period else None
        count = min(STEP if gap is None or gap[0] > STEP else max(gap[1], 1), self.window)
        # A path that has only just risen is not among the known ones yet.
        rising = int(np.argmin(np.append(excess[heard:].max(axis=1) > LONE_PATH, False)))
        if heard + rising:
            end = self.position + int(soundings.ends[heard + rising - 1])
            self.heard_until = max(self.heard_until, end)
        if heard:
            now = scores[:heard].sum() / soundings.counts[:heard].sum()
            self._usual += (1 - MEMORY) * (now - self._usual)

        offset = self._offset(soundings, heard, soundings.counts > 0)
        self._follow_clock(samples, soundings, heard, count)
        stretch = self._produce(count, offset, soundings)
        if gap is not None and gap[0] <= STEP:
            stretch.samples[:, OUTPUT_SPS * (self.position + gap[0] - stretch.begin) :] = np.nan
            self.heard_until = self.position + count
            self.time += round(gap[2] * self.period)  # whole samples, and the phase goes with them
        self._turns = (self._turns + self.frequency * count * self.period) % 1
        self.position, self.time, self._band = (
            self.position + count,
            self.time + count * self.period,
            None,
        )
        if abs(offset) > FREQUENCY_SLACK:
            self.frequency += offset / self.period
        return stretch

    @property
    def window(self) -> int:
        """The symbols that the next step looks at. None are left if it is not positive."""
        if self._schedule.period:
            return int(min(WINDOW, (self.stop - self.time) / self.period))
        return min(WINDOW, self._schedule.length + 2 * LEAD - self.position)

    def _look(self, early: int = REACH) -> tuple[NDArray, Soundings]:
        """Return the window's samples from symbol 0 on, and its soundings, on the present clock."""
        count = self.window
        if self._band is None or early > REACH:
            begin, end = self.time - max(early, 2 * LEAD) * self.period, self.needs
            self._band = Baseband(
                self._tape, begin, end, self.frequency, self.period, self._rolloff
            )
        times = self.time + self.period / SPS * np.arange(-SPS * early, SPS * (count + REACH))
        samples = levelled(self._band.matched(times), SPS)
        samples = samples.conj() if self._mirrored else samples
        known = self._schedule.known(self.position, self.position + count)
        return samples[:, SPS * early :][:, : SPS * count], sound(samples, known, early)

    def _acquire(self) -> None:
        """Learn the clock from the whole window, and then the paths and carrier from its start."""
        samples, soundings = self._look()
        self._follow_clock(samples, soundings, len(soundings.counts), 0)
        soundings = self._look()[1]
        early = int(np.searchsorted(soundings.begins, SPAN))
        excess = soundings.excess()[:early]
        # Symbols are centred on the strongest path.
        lag = _peak(excess.sum(axis=0)[SPS * (REACH - 1) : SPS * (REACH + 1) + 1]) / SPS - 1
        self.time += lag * self.period
        self._paths.learn(_readings(soundings)[:early], np.ones(early), lag)
        scores = matches(excess, _weights(self._paths.past, SLACK))[:, 0]
        self._usual = scores.sum() / soundings.counts[:early].sum()
        spacings = np.append(np.diff(soundings.times), np.inf)
        self.frequency += (
            self._offset(soundings, early, spacings < 1.6 * spacings.min()) / self.period
        )
        self._band = None

    def _follow_clock(self, samples: NDArray, soundings: Soundings, heard: int, count: int) -> None:
        """By the known symbols if they reach far enough, or else by the timing tone."""
        readings, times = _readings(soundings)[:heard], soundings.times[:heard]
        tones, tone_times = timing_tone(samples, SPS)
        drift, far = 0.0, self.window // 3
        if heard and times[-1] > (max(far, STEP / 2) if count else far):
            drift = self._paths.drift(readings, times)
        elif not self._schedule.known(self.position + far, self.position + self.window).any():
            drift = self._tone.sure_drift(tones, tone_times)
        self._paths.learn(readings[times < count], times[times < count], drift)
        self._tone.learn(tones[tone_times < count], tone_times[tone_times < count], drift)
        self.period *= 1 + drift

    def _offset(self, soundings: Soundings, heard: int, usable: NDArray) -> float:
        """The carrier's offset in cycles a symbol, from how the paths turn after usable groups."""
        pairs = np.flatnonzero(usable[: max(heard - 1, 0)])
        if not len(pairs):
            return 0.0
        later, earlier = soundings.responses[pairs + 1], soundings.responses[pairs]
        turn = np.sum(later * earlier.conj() * _weights(self._paths.past))
        offset = float(np.angle(turn)) / (2 * np.pi * np.diff(soundings.times)[pairs].mean())
        return -offset if self._mirrored else offset

    def _find_drop(self, soundings: Soundings, heard: int) -> tuple[int, int, float] | None:
        """Return the symbols between which samples are missing, and the shift in symbols."""
        readings = _readings(soundings)[:heard]
        paths = self._paths.past + self._paths.sum(readings, soundings.times[:heard], 0)
        excess = np.pad(self._look(REACH + MAX_DROP)[1].excess(), [(0, 0), (0, SPS * REACH)])
        scores, zero = matches(excess, _weights(paths)), SPS * MAX_DROP
        totals, expected = scores[heard:].sum(axis=0), self._usual * soundings.counts[heard:]
        # Probes that repeat match at several shifts. The least is the likeliest.
        is_peak = (totals >= 0.75 * totals.max()) & (
            totals == scipy.ndimage.maximum_filter1d(totals, SPS + 1)
        )
        best = int(np.argmin(np.where(is_peak, abs(np.arange(len(totals)) - zero), np.inf)))
        moved, stayed = scores[:, best], scores[:, zero]
        back = np.cumsum((moved[heard:] - HEARD_SHARE * expected)[::-1])[::-1]
        resumed = heard + int(back.argmax())
        if (
            abs(best - zero) < SPS * SLACK
            or back.max() <= 0
            or moved[resumed:].sum() < SURE * np.sqrt(len(moved) - resumed)
        ):
            return None
        # One path that fades while another rises looks like a shift too, but is gradual.
        before, after = slice(max(heard - 3, 0), heard), slice(resumed, resumed + 3)
        wrong, right = (
            moved[before].sum() + stayed[after].sum(),
            stayed[before].sum() + moved[after].sum(),
        )
        if stayed[resumed:].sum() > HEARD_SHARE * moved[resumed:].sum() or wrong > 0.15 * right:
            return None
        shift = (max(best - 1, 0) + _peak(totals[max(best - 1, 0) : best + 2])) / SPS - MAX_DROP
        return int(soundings.ends[heard - 1]) if heard else 0, int(soundings.begins[resumed]), shift

    def _produce(self, count: int, offset: float, soundings: Soundings) -> Stretch:
        lead = LEAD if self.position == 0 else 0
        times = self.time + self.period / OUTPUT_SPS * np.arange(
            -OUTPUT_SPS * lead, OUTPUT_SPS * count
        )
        assert self._band is not None
        samples = self._band.matched(times) if self._matched else self._band.flat(times)
        samples *= phasors(np.array(self.frequency * (self.time - times[0]) - self._turns))
        samples[:, (times < 0) | (times >= self._tape.end)] = np.nan
        samples = samples.conj() if self._mirrored else samples
        frequency = self.frequency + offset / self.period
        own = soundings.begins < count
        channel = power_of(soundings.responses[own]).mean(axis=1, dtype=np.float32)
        sounded = self.position + soundings.begins[own]
        return Stretch(
            self.position - lead, samples, times[::OUTPUT_SPS], frequency, channel, sounded
        )


def _readings(soundings: Soundings) -> NDArray:
    return scipy.fft.rfft(soundings.excess())[:, 1 : _HARMONICS + 1]


def _weights(paths: NDArray, slack: int = 0) -> NDArray:
    profile = scipy.fft.irfft(np.append(0, paths), _LAGS)
    return path_weights(scipy.ndimage.maximum_filter1d(profile, 2 * SPS * slack + 1))


def _peak(values: NDArray) -> float:
    """The place of the maximum, between samples."""
    best = int(values.argmax())
    if not 0 < best < len(values) - 1:
        return best
    before, peak, after = values[best - 1 : best + 2]
    return best + float((after - before) / (2 * (2 * peak - before - after) + 1e-30))
