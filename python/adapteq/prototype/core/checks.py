"""Argument checks, worded like those of the kernels."""

from typing import Any

import numpy as np

MAX_TAPS = 4096
MAX_SPS = 64
MAX_SAMPLE = 1e12
SILENCE_POWER = 1e-24


def is_missing(value: complex) -> bool:
    """True for NaN, infinity and magnitudes above 1e12."""
    return not abs(value) <= MAX_SAMPLE


def require(holds: bool, name: str, value: object, allowed: str) -> None:
    if not holds:
        raise ValueError(f"{name} is {value}, but must be {allowed}")


def in_range(name: str, value: float, lowest: float, highest: float) -> float:
    require(lowest <= value <= highest, name, value, f"from {lowest} to {highest}")
    return value


def whole_number(name: str, value: float, lowest: int, highest: int) -> int:
    require(in_range(name, value, lowest, highest) % 1 == 0, name, value, "a whole number")
    return int(value)


def values_of(name: str, values: Any, is_complex: bool) -> np.ndarray:
    """Convert a sequence, an array or None (empty)."""
    numbers = np.array(() if values is None else values, complex)
    require(numbers.ndim == 1, name, values, "a flat sequence of numbers")
    require(not any(map(is_missing, numbers)), name, values, "finite and at most 1e12 in magnitude")
    if is_complex:
        return numbers
    is_real = bool(np.all(abs(numbers.imag) <= 1e-6 * abs(numbers.real)))
    require(is_real, name, values, "real for real samples")
    return numbers.real.copy()
