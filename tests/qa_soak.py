"""A short run of scripts/soak."""

import subprocess
from pathlib import Path

import pytest

SOAK = Path(__file__).parents[1] / "scripts/soak"


@pytest.mark.parametrize("suffix", ["f", "c"])
def test_faults_leave_no_trace(suffix):
    command = [SOAK, rf"_{suffix}+\b", "--samples", "6e5", "--episodes", "30"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("| passed |") == 18
