import os
from pathlib import Path

import numpy as np
import pytest
from gnuradio import adapteq
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=adapteq.simd_targets())
def simd_target(request):
    """Runs the test once for each instruction set of this CPU."""
    adapteq.use_simd_target(request.param)
    yield request.param
    adapteq.use_simd_target()


@pytest.fixture
def recordings_folder():
    folder = os.environ.get("ADAPTEQ_RECORDINGS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("ADAPTEQ_RECORDINGS does not name the folder of measured recordings")
    return Path(folder)


@pytest.fixture
def recording(recordings_folder):
    """Reads a measured recording by its file name."""
    types = {".f32": np.float32, ".cf32": np.complex64, ".u8": np.uint8}
    return lambda name: np.fromfile(recordings_folder / name, types[Path(name).suffix])
