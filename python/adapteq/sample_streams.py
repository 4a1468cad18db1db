"""The noise source, the channel and the suppressor on NumPy arrays, without a scheduler."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .prototype.channel.filter import H1
from .rules import KERNELS
from .samples import as_samples, sample_type


class _SampleStream:
    """Picks the real or the complex kernel, and offers its methods."""

    def __init__(self, dtype: DTypeLike, real_name: str, complex_name: str, **arguments: Any):
        self.dtype = sample_type(dtype)
        self._kernel = KERNELS[complex_name if self.dtype.kind == "c" else real_name](**arguments)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._kernel, name)

    def _checked(self, x: ArrayLike) -> np.ndarray:
        samples = as_samples("x", x, self.dtype)
        if samples.ndim != 1:
            raise ValueError(f"the shape of x is {samples.shape}, but must be (samples,)")
        return samples


class NoiseSource(_SampleStream):
    """The noise of `impulsive_noise_source_f` or `_c`, with its arguments and setters."""

    def __init__(self, dtype: DTypeLike = np.float32, **arguments: Any):
        super().__init__(dtype, "noise_generator_f", "noise_generator_c", **arguments)

    def generate(self, count: int) -> np.ndarray:
        """Return the next `count` samples."""
        return self._kernel.generate(count)


class Channel(_SampleStream):
    """The filter of `fir_channel_ff` or `_cc`, with its setters. `dtype` defaults to the taps'."""

    def __init__(self, taps: ArrayLike = H1, dtype: DTypeLike | None = None):
        if dtype is None:
            dtype = np.complex64 if np.iscomplexobj(taps) else np.float32
        super().__init__(dtype, "channel_filter_ff", "channel_filter_cc", taps=taps)

    def process(self, x: ArrayLike) -> np.ndarray:
        """Take the next samples and return as many."""
        return self._kernel.process(self._checked(x))


class FadingChannel(_SampleStream):
    """The channel of `fading_channel_cc`, with its arguments. The sample rate is in hertz."""

    def __init__(self, sample_rate: float, **arguments: Any):
        super().__init__(np.complex64, "", "fading_filter_cc", sample_rate=sample_rate, **arguments)

    def process(self, x: ArrayLike) -> np.ndarray:
        """Take the next samples and return as many."""
        return self._kernel.process(self._checked(x))


class Suppressor(_SampleStream):
    """A streaming `impulse_suppressor_ff` or `_cc`: output k is input `k - delay()`, repaired."""

    def __init__(self, dtype: DTypeLike = np.float32):
        super().__init__(dtype, "impulse_repairer_ff", "impulse_repairer_cc")

    def process(self, x: ArrayLike) -> np.ndarray:
        """Take the next samples and return as many."""
        return self.process_marked(x)[0]

    def process_marked(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Like `process`, and also return which outputs were repaired."""
        return self._kernel.process(self._checked(x))

    def flush(self) -> np.ndarray:
        """End the stream and return its last `delay()` samples."""
        return self.process(np.zeros(self.delay(), self.dtype))


def suppress(x: ArrayLike) -> np.ndarray:
    """Repair the impulses of a whole recording: item k of the result is sample k.

    Samples that were not hit come back unchanged, as float32 or complex64.
    """
    samples = np.asarray(x)
    suppressor = Suppressor(samples.dtype)
    return np.concatenate([suppressor.process(samples), suppressor.flush()])[suppressor.delay() :]
