"""Settles what is left in doubt, by a beam of sequences that grows backwards in time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..dsp.banded import BandedSystem
from .noise import MISSING
from .scene import Scene
from .sensor import Sensor
from .solver import factor
from .symbols import Gaussians, SymbolBeliefs
from .window import CELL, RUN

DEPTH, BEAM, MARGIN = 16, 32, 2 * CELL
_CALM = np.eye(8)[0]


@dataclass
class Survivor:
    cost: float
    key: tuple[int, ...]
    """The last ten decisions; sequences with the same are merged."""
    is_guide: bool
    """Follows the decisions made so far, and is never dropped."""
    steps: np.ndarray
    levels: np.ndarray
    """The chances of the noise's levels in the last suspect."""
    forward: float = 0
    backward: float = 0
    edges: list[tuple["Survivor", int, float]] = field(default_factory=list)


def find_suspects(sensors: Sequence[Sensor], shared: Scene, points: int) -> list[tuple[int, int]]:
    """An impulse that passed for a symbol leaves what looks like a few small ones around it."""
    if len(sensors) > 1 or points ** (len(shared.span) - 1) > 256 or sensors[0].noise.is_bursty:
        return []
    own = sensors[0]
    usual = own.noise.background + own.by_time(own.errors)
    hits = np.flatnonzero(own.noise.variances[: shared.times] > 4 * usual)
    clusters = np.split(hits, np.flatnonzero(np.diff(hits) > 3) + 1)
    spans = [range(c[0] - 1, c[-1] + 2) for c in clusters if len(c) > 1 and c[-1] - c[0] < 32]
    present = set(np.flatnonzero(own.present))
    return [divmod(n, shared.sps) for span in spans for n in span if n in present]


def refine(sensors: Sequence[Sensor], shared: Scene, first: int, end: int) -> None:
    """Correct the estimates of the places `first` to `end`."""
    symbols, span, noise = shared.symbols, shared.span, sensors[0].noise
    suspects = find_suspects(sensors, shared, max(len(s.points) for s in symbols.slots[first:end]))
    is_doubtful = symbols.doubts > 1e-3 * symbols.spacings
    is_doubtful[[time + shared.centre for time, _ in suspects]] = True
    doubtful = first + np.flatnonzero((is_doubtful & symbols.is_seen_data)[first:end])
    if len(doubtful) == 0:
        return
    first, end = doubtful[0] - MARGIN, doubtful[-1] + 1 + MARGIN
    times = slice(
        max(first - span.stop, 0) // CELL * CELL,
        min((end - span.start) // CELL * CELL + CELL, shared.times),
    )
    places = range(max(first, times.start + span.start), min(end, times.stop + span.stop - 1))

    priors = Gaussians(symbols.priors.mean.copy(), symbols.priors.variance.copy())
    for p in np.array(places)[symbols.is_seen_data[places]]:
        priors.mean[p], priors.variance[p] = (
            symbols.slots[p].points.mean(),
            symbols.slots[p].points.var(),
        )
    suspects = [(t, m) for t, m in suspects if t < times.stop and t + span.start in places]
    variances = noise.variances.copy()
    for suspect in suspects:
        noise.variances[suspect] = MISSING
    system = factor(sensors, shared, priors, times)
    noise.variances = variances

    stages, margins = _grow(system, sensors[0], priors, places, times.start + span.start, suspects)
    for last in stages[-1]:
        last.backward = np.exp(-last.cost)
    for p, stage in zip(places, stages[::-1], strict=True):
        chances = np.zeros(max(len(symbols.slots[p].points), 1))
        for node in stage:
            for parent, point, chance in node.edges:
                parent.backward += chance * node.backward
                chances[point] += chance * node.backward * parent.forward
        if symbols.is_seen_data[p]:
            least_variance = 1 / system.energies[p - times.start - span.start]
            _restate(symbols, p, chances, least_variance, margins[p - CELL : p + CELL].min())


def _grow(
    system: BandedSystem,
    own: Sensor,
    priors: Gaussians,
    places: range,
    first_place: int,
    suspects: list[tuple[int, int]],
) -> tuple[list[list[Survivor]], np.ndarray]:
    symbols, is_open = own.shared.symbols, own.shared.symbols.is_seen_data
    misses = own.samples - own.predict(priors)[0]
    stages = [[Survivor(0, (), True, np.zeros(system.width, priors.mean.dtype), _CALM, 1)]]
    margins = np.full(len(is_open), float(DEPTH))
    for p in reversed(places):
        q, sharpness = p - first_place, symbols.half_parts / symbols.inflation[p // RUN]
        due = [(t, m) for t, m in reversed(suspects) if t + own.shared.span.start == p]
        offers = []
        for parent in stages[-1]:
            mean = system.mean_given(q, parent.steps)
            settled = np.array([0 if symbols.is_known[p] else mean])
            steps = symbols.slots[p].points - priors.mean[p] if is_open[p] else settled
            # The Gaussian prior, which only served to factor the equations, is taken out again.
            costs = system.pivots[q] * abs(steps - mean) ** 2
            costs -= is_open[p] * system.precisions[q] * abs(steps) ** 2
            guide = abs(steps + priors.mean[p] - symbols.estimates.mean[p]).argmin()
            for k, cost in enumerate(parent.cost + sharpness * costs):
                history = np.append(steps[k], parent.steps[:-1])
                levels = parent.levels if due else _CALM
                for t, m in due:
                    power = abs(misses[t, m] - own.rows[t // CELL, :, m] @ history) ** 2
                    levels = (
                        levels
                        @ own.noise.backwards
                        * own.noise.likelihoods(power, own.errors[t // CELL])
                    )
                    cost, levels = cost - np.log(levels.sum()), levels / levels.sum()
                is_guide = parent.is_guide and k == guide
                offers.append(
                    (Survivor(cost, (k, *parent.key[:9]), is_guide, history, levels), parent)
                )
        kept, margins[p] = _prune(offers)
        stages.append(kept)
    return stages[1:], margins


def _prune(offers: list[tuple[Survivor, Survivor]]) -> tuple[list[Survivor], float]:
    """Return the survivors, and how unlikely the best that found no room was."""
    offers.sort(key=lambda offer: offer[0].cost)
    least, margin = offers[0][0].cost, float(DEPTH)
    kept: dict[tuple[int, ...], Survivor] = {}
    for offer, parent in offers:
        offer.cost -= least
        if offer.is_guide or (offer.cost <= DEPTH and (offer.key in kept or len(kept) < BEAM)):
            same = kept.setdefault(offer.key, offer)
            same.is_guide |= offer.is_guide
            # A node's sums are kept relative to its best sequence.
            same.edges.append((parent, offer.key[0], np.exp(same.cost - offer.cost)))
            same.forward += parent.forward * same.edges[-1][2]
        else:
            margin = min(margin, offer.cost)
    return list(kept.values()), margin


def _restate(
    symbols: SymbolBeliefs, p: int, chances: np.ndarray, least_variance: float, margin: float
) -> None:
    """Move an estimate as little as will make it tell the odds of the two likeliest points."""
    points, z, variance = (
        symbols.slots[p].points,
        symbols.estimates.mean[p],
        symbols.estimates.variance[p],
    )
    best, second = np.argsort(-chances)[:2]
    has_rival = chances[second] > chances[best] * np.exp(-DEPTH)
    if not has_rival:
        second = next(k for k in np.argsort(abs(points - z)) if k != best)
    odds = np.log(chances[best] / chances[second]) if has_rival else DEPTH
    # A beam that overflowed nearby has lost rivals, so it may add only so much to the odds.
    had = abs(z - points[second]) ** 2 - abs(z - points[best]) ** 2
    odds = min(odds, max(margin - 3, had * symbols.half_parts / variance, 0.1))
    apart = points[best] - points[second]
    slope = 2 * symbols.half_parts * abs(apart) ** 2
    if abs(z - points[best]) ** 2 > 12 * variance:  # it rested on a wrong idea of the noise
        z, variance = points[best], min(slope / (2 * odds + 1e-30), abs(apart) ** 2)

    # In units of `apart`, from the middle; the log of the odds is slope * lead / variance.
    lead, wanted = ((z - points[best]) / apart).real + 0.5, max(odds * variance / slope, 1e-3)
    if not has_rival and lead >= wanted and abs(points - z).argmin() == best:
        wanted = lead
    if wanted > (furthest := max(lead, 0.5)):
        variance, wanted = (
            max(variance * furthest / wanted, min(least_variance, variance)),
            furthest,
        )
    z += apart * (wanted - lead)
    while abs(points - z).argmin() != best:
        z = (z + points[best]) / 2
    symbols.estimates.mean[p], symbols.estimates.variance[p] = z, variance
