"""What can go wrong with a stream. Each fault spoils a stretch of good samples in place."""

from collections.abc import Callable

import numpy as np

Fault = Callable[[np.ndarray, np.random.Generator], None]


def _run_of(value: float) -> Fault:
    return lambda samples, _: samples.fill(value)


def _scattered(value: float) -> Fault:
    def spoil(samples: np.ndarray, rng: np.random.Generator) -> None:
        count = 1 + int(len(samples) * 10 ** rng.uniform(-4, -1))
        parts = samples.view(np.float32)  # so one part of a complex sample can be hit alone
        parts[rng.integers(len(parts), size=count)] = value * rng.choice([-1, 1], count)

    return spoil


def _scaled(lowest_exponent: float, highest_exponent: float) -> Fault:
    def spoil(samples: np.ndarray, rng: np.random.Generator) -> None:
        samples *= np.float32(10 ** rng.uniform(lowest_exponent, highest_exponent))

    return spoil


def _repeat(pattern: np.ndarray, samples: np.ndarray) -> None:
    samples.view(np.float32)[:] = np.resize(pattern.astype(np.float32), samples.nbytes // 4)


def _denormals(samples: np.ndarray, rng: np.random.Generator) -> None:
    _repeat(1e-40 * rng.normal(size=1009), samples)


def _noise(samples: np.ndarray, rng: np.random.Generator) -> None:
    _repeat(10 ** rng.uniform(-3, 1) * rng.normal(size=30_011), samples)


def _tone(samples: np.ndarray, rng: np.random.Generator) -> None:
    period = np.exp(2j * np.pi * rng.integers(1, 500) * np.arange(1000) / 1000)
    _repeat(period.view(float) if np.iscomplexobj(samples) else period.real, samples)


def _random_bits(samples: np.ndarray, rng: np.random.Generator) -> None:
    words = samples.view(np.uint32)
    words[:] = np.resize(rng.integers(1 << 32, size=30_011, dtype=np.uint32), len(words))


FAULTS: dict[str, Fault] = {
    **{f"a run of {value:g}": _run_of(value) for value in (np.nan, np.inf, 1e30, 1e11, 1, 0)},
    **{f"scattered {value:g}": _scattered(value) for value in (np.nan, np.inf, 1e30, 1e11, 1e5)},
    "denormals": _denormals,
    "noise alone": _noise,
    "a tone": _tone,
    "random bits": _random_bits,
    "a higher level": _scaled(1, 6),
    "a lower level": _scaled(-6, -1),
    "a vanishing level": _scaled(-25, -10),
}
