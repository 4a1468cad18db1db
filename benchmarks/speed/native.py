"""Builds loops.cc and calls it."""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from .signals import Cycle
from .timing import Timer, call_rate

_POINTER, _SIZE = ctypes.c_void_p, ctypes.c_size_t


@cache
def _library() -> ctypes.CDLL:
    source = Path(__file__).with_name("loops.cc")
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/loops.so"
        flags = ["-O2", "-std=c++17", "-ffp-contract=off", "-shared", "-fPIC"]
        compiler = os.environ.get("CXX", "c++")
        subprocess.run([compiler, *flags, source, "-o", built, "-lliquid"], check=True)
        return ctypes.CDLL(built)


def liquid_version() -> str:
    """The version of liquid-dsp that is timed."""
    _library().liquid_libversion.restype = ctypes.c_char_p
    return _library().liquid_libversion().decode()


def liquid_timer(name: str, num_taps: int, cycle: Cycle, seconds: float) -> Timer:
    """Time an equalizer such as "eqlms_rrrf" on known symbols, its cheapest mode."""
    library = _library()
    create = library[f"{name}_create"]
    create.restype = _POINTER
    equalizer = _POINTER(create(None, num_taps))
    rate = 0.9999 if "rls" in name else 0.02  # a forgetting factor, or a normalized step
    library[f"{name}_set_bw"](equalizer, ctypes.c_float(rate))
    symbols = np.roll(cycle.symbols, num_taps // (2 * cycle.sps))
    outputs = np.zeros_like(symbols)
    run = library[f"run_{name}"]
    run.argtypes = [*[_POINTER] * 4, _SIZE, ctypes.c_int]

    def work(count: int) -> int:
        count = min(count, len(symbols))
        arrays = (cycle.samples, symbols, outputs)
        run(equalizer, *(array.ctypes.data for array in arrays), count, cycle.sps)
        return count

    if "lms" in name:
        work(num_taps)  # it skips the update until its delay line is full
    return Timer(call_rate(work, seconds), lambda: "" if np.isfinite(outputs).all() else "diverged")


def clock_rate() -> float:
    """The core's cycles a second, from a chain of integer additions."""
    return _chain_rate(lambda count: _library().clock_chain(_SIZE(count)))


@cache
def latency_seconds(weighs: bool) -> float:
    """The time from one error to the next, with or without a Gaussian weight."""
    chain = _library().latency_chain
    chain.argtypes = [_SIZE, ctypes.c_float, ctypes.c_bool]
    return 1 / _chain_rate(lambda count: chain(count, 1, weighs))


def _chain_rate(chain: Callable[[int], object]) -> float:
    def work(count: int) -> int:
        chain(count)
        return count

    measure = call_rate(work, 0.004)
    return max(measure() for _ in range(5))
