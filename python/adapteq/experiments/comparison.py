"""Symbol error rates of our receivers and of GNU Radio's, on the same samples."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from .. import links, metrics, peers
from ..array_api import equalize
from ..sample_streams import suppress

TRAINING_LENGTH = 1000
UNSCORED_TAIL = 20
"""A recording ends before its last symbols have passed the channel and the filters."""

STOCK_STEPS = {"nlms": (0.003, 0.01, 0.03, 0.1, 0.3), "lms": (3e-4, 1e-3, 3e-3, 0.01)}
BLANKING_THRESHOLDS = (1.7, 2.0, 2.4, 3.0, 5.0)
"""Over the signal's RMS."""
_FINALISTS = 3
_SCORED = slice(TRAINING_LENGTH, -UNSCORED_TAIL)


@dataclass(frozen=True)
class Scenario:
    """A link, and what each kind of receiver is told about it."""

    title: str
    simulate: Callable[..., links.Link]
    front_end: Callable[[np.ndarray], np.ndarray]
    symbol_energy: float
    usual_snr_db: float
    num_taps: int
    delay: int
    channel_lags: range
    """Symbol k reaches the front end's symbol-spaced outputs k + lag."""


SCENARIOS = {
    "pam": Scenario(
        "4-PAM through H1, 1 sample a symbol", links.paper_link, np.asarray, 5, 37, 11, 6, range(3)
    ),
    "qpsk": Scenario(
        "QPSK with multipath, 2 samples a symbol",
        partial(links.qpsk_link, matched=False),
        links.matched_filter,
        symbol_energy=1,
        usual_snr_db=26,
        num_taps=15,
        delay=4,
        channel_lags=range(-1, 3),
    ),
}


class ErrorRate(NamedTuple):
    """The mean over runs, with its 95% confidence interval."""

    mean: float
    low: float
    high: float
    settings: str = ""
    """For a peer that was tuned, the best that were found."""

    @classmethod
    def of(cls, errors: Sequence[int], symbols_a_run: int, settings: str = "") -> "ErrorRate":
        """Errors come in clusters, so the interval is Student's over the runs.

        It is widened to that of a Poisson count where that is wider, as with few errors.
        """
        runs, total = len(errors), int(np.sum(errors))
        margin = stats.t.ppf(0.975, runs - 1) * np.std(errors, ddof=1) * np.sqrt(runs)
        low = min(total - margin, stats.gamma.ppf(0.025, total)) if total else 0
        high = max(total + margin, stats.gamma.ppf(0.975, total + 1))
        mean, low, high = np.clip(np.array([total, low, high]) / (runs * symbols_a_run), 0, 1)
        return cls(mean, low, high, settings)


def compare(scenario: Scenario, runs: Sequence[links.Link]) -> dict[str, ErrorRate]:
    """Return each receiver's error rate over `runs`, which come from `scenario.simulate`."""
    stock = [
        {"rule": rule, "step_size": step, "adapt_after_training": adapts}
        for rule, steps in STOCK_STEPS.items()
        for step, adapts in itertools.product(steps, (True, False))
    ]
    blanked = [{**one, "threshold": limit} for one in stock for limit in BLANKING_THRESHOLDS]
    receivers: dict[str, tuple[Callable[..., np.ndarray], list[dict[str, Any]]]] = {
        "smzep_equalizer": (_linear, [{}]),
        "suppressor + smzep": (partial(_linear, repairs=True), [{}]),
        "mlse_equalizer": (_detector, [{}]),
        "stock equalizer": (_stock, stock),
        "blanker + stock": (_stock, blanked),
        "gr-trellis": (_viterbi, [{}]),
    }
    size = len(runs[0].symbols[_SCORED])
    return {
        name: at_its_best(partial(_errors, partial(receiver, scenario)), choices, runs, size)
        for name, (receiver, choices) in receivers.items()
    }


def at_its_best(
    errors_in: Callable[[Any, dict[str, Any]], int],
    choices: list[dict[str, Any]],
    runs: Sequence[Any],
    items_a_run: int,
) -> ErrorRate:
    """Try every choice of settings on the first run, and the best few on all."""
    if len(choices) > _FINALISTS:
        choices = sorted(choices, key=partial(errors_in, runs[0]))[:_FINALISTS]
    rates = [
        ErrorRate.of(
            [errors_in(link, settings) for link in runs],
            items_a_run,
            " ".join(f"{name}={value}" for name, value in settings.items()),
        )
        for settings in choices
    ]
    return min(rates, key=lambda rate: rate.mean)


def _errors(receiver: Callable[..., np.ndarray], link: links.Link, settings: dict[str, Any]) -> int:
    estimates = receiver(link, **settings)[_SCORED]
    return int(metrics.symbol_errors(estimates, link.symbols[_SCORED], link.constellation).sum())


def _known(link: links.Link) -> dict[str, Any]:
    training = link.symbols[:TRAINING_LENGTH]
    return {"constellation": link.constellation, "training_sequence": training}


def _linear(scenario: Scenario, link: links.Link, repairs: bool = False) -> np.ndarray:
    samples = scenario.front_end(suppress(link.samples) if repairs else link.samples)
    return equalize(samples, num_taps=scenario.num_taps, sps=link.sps, **_known(link)).symbols


def _detector(scenario: Scenario, link: links.Link) -> np.ndarray:
    samples = scenario.front_end(link.samples)[:: link.sps]
    length = len(scenario.channel_lags)
    return equalize(samples, "mlse", channel_length=length, **_known(link)).symbols


def _stock(
    scenario: Scenario, link: links.Link, threshold: float = np.inf, **settings: Any
) -> np.ndarray:
    blanked = peers.blank(link.samples, threshold * np.sqrt(scenario.symbol_energy / link.sps))
    training = link.symbols[:TRAINING_LENGTH]
    block = peers.stock_equalizer_block(
        link.constellation, training, num_taps=scenario.num_taps, sps=link.sps, **settings
    )
    return peers.stock_equalize(scenario.front_end(blanked), block, scenario.delay, link.sps)


def _viterbi(scenario: Scenario, link: links.Link) -> np.ndarray:
    """gr-trellis learns nothing, so it is given the channel as all symbols show it."""
    lags = scenario.channel_lags
    samples, impulse_free = (
        np.roll(scenario.front_end(signal)[:: link.sps], -lags.start)
        for signal in (link.samples, link.impulse_free)
    )
    channel = metrics.least_squares_taps(link.symbols, impulse_free, len(lags), delay=0)
    return peers.viterbi_detect(samples, channel, link.constellation)
