"""Reads the measured captures."""

from pathlib import Path

import numpy as np

#: The symbols of each that are used for training.
TRAINING_LENGTHS = {
    "pcie_nrz": 2000,
    "dstar_gmsk": 2000,
    "sat_fsk_us01": 500,
    "sat_fsk_us04": 500,
    "sat_fsk_aalto1": 500,
    "sat_bpsk_picsat": 2000,
}


def read_capture(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the samples at two a symbol, the symbols, and the indices of the verified ones."""
    suffix, dtype = ("cf32", np.complex64) if "bpsk" in name else ("f32", np.float32)
    samples, sent = (
        np.fromfile(folder / f"{name}.{part}.{suffix}", dtype) for part in ("rx", "sym")
    )
    mask = folder / f"{name}.known.u8"
    verified = (
        np.flatnonzero(np.fromfile(mask, np.uint8)) if mask.exists() else np.arange(len(sent))
    )
    return samples, sent, verified
