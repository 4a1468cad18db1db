"""Arrays of samples as the kernels take them."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


def sample_type(dtype: DTypeLike) -> np.dtype:
    """The type that the kernels use for samples of `dtype`: float32 or complex64."""
    kind = np.dtype(dtype).kind
    if kind not in "iufc":
        raise ValueError(f"dtype is {np.dtype(dtype)}, but must be a real or complex number type")
    return np.dtype(np.complex64 if kind == "c" else np.float32)


def as_samples(name: str, values: ArrayLike, dtype: np.dtype) -> np.ndarray:
    """Return `values` as an array, refusing what would lose its imaginary part in `dtype`."""
    array = np.asarray(values)
    if array.dtype.kind not in ("iufc" if dtype.kind == "c" else "iuf"):
        raise ValueError(f"{name} is of type {array.dtype}, but must fit dtype={dtype}")
    return array
