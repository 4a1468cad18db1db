"""Keeps the benchmark running. Nothing here depends on how fast anything is."""

import os
import subprocess
from pathlib import Path

BENCHMARK = Path(__file__).parents[1] / "scripts/benchmark"


def benchmark(*arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "VOLK_GENERIC"}
    return subprocess.run(
        [BENCHMARK, *arguments], env=inherited | environment, capture_output=True, text=True
    )


def test_every_kind_of_row_runs():
    short_filters = r"^(?!.*\b(5|32|45|128|512) taps)"
    names = benchmark("--tiny", "--list", short_filters).stdout.splitlines()
    run = benchmark("--tiny", short_filters)
    assert run.returncode == 0, run.stderr
    for section, label in (name.split(": ") for name in names):
        assert f"## {section}" in run.stdout
        assert label in run.stdout or section == "Every rule and mode"
    for peer in ("eqlms_rrrf", "eqrls_cccf", "NLMS", "viterbi", "noise_source_f", "fir_filter"):
        assert peer in run.stdout
    assert "diverged" not in run.stdout


def test_it_refuses_to_time_slowed_peers():
    run = benchmark("--list", VOLK_GENERIC="1")
    assert run.returncode != 0
    assert "VOLK_GENERIC" in run.stderr


def test_a_subset_cannot_replace_the_page():
    run = benchmark("--write", "smzep")
    assert run.returncode != 0
    assert "whole benchmark" in run.stderr
