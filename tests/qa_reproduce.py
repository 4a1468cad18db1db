"""``adapteq reproduce``, on few runs."""

import csv

import numpy as np
import pytest
from gnuradio.adapteq import cli


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduce")
    assert cli.main(["reproduce", "--runs", "32", "--output", str(folder)]) == 0
    return folder


def test_every_figure_comes_with_its_numbers(reproduced):
    figures = sorted(reproduced.glob("*.png"))
    assert {f"figure{n}" for n in range(2, 7)} <= {path.name.split("_")[0] for path in figures}
    for figure in figures:
        values = [list(row.values())[2:] for row in rows_of(figure.with_suffix(".csv"))]
        assert len(values) > 100
        assert np.isfinite(np.array(values, float)).all()


def test_the_papers_levels_need_the_changed_setup_but_its_ranking_does_not(reproduced):
    rows = rows_of(reproduced / "claims.csv")
    assert len(rows) == 3 * 19
    holds = {(row["claim"], row["set-up"]): row["holds"] == "True" for row in rows}
    for rule in ("SMZEP", "SMEE"):
        assert not holds[f"{rule} steady MSE (dB)", "as described"]
        assert holds[f"{rule} steady MSE (dB)", "error only, half step"]
    assert all(held for (claim, _), held in holds.items() if claim == "SMZEP below SMEE (dB)")


def test_no_rule_beats_the_wiener_bound(reproduced):
    for row in rows_of(reproduced / "steady_states.csv"):
        assert float(row["bound (dB)"]) <= float(row["MSE (dB)"])


def test_only_mse_stalls_on_a_wrongly_saturated_output(reproduced):
    rows = rows_of(reproduced / "wrong_saturation.csv")
    steps = {row["loss"]: int(row["steps to pass 0.5"]) for row in rows}
    # Far from the target, MSE moves the logit a by 0.5 exp(a) a step, and the others by 0.5.
    assert steps.pop("MSE") == pytest.approx(2 * np.exp(8), rel=0.02)
    assert all(16 <= count < 50 for count in steps.values())


def test_too_many_runs_are_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["reproduce", "--runs", "1000000"])
    assert "--runs" in capsys.readouterr().err
