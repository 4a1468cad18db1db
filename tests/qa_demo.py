"""``adapteq demo``, on few runs."""

import re

import matplotlib.image
import pytest
from gnuradio.adapteq import cli, links, metrics


@pytest.mark.parametrize("channel", ["H1", "H2"])
def test_demo_ranks_the_receivers_and_draws(channel, tmp_path, capsys):
    plot = tmp_path / "curves.png"
    assert cli.main(["demo", "--runs", "3", "--channel", channel, "--plot", str(plot)]) == 0
    lines = (re.split(r"\s{2,}", line) for line in capsys.readouterr().out.splitlines())
    table = {name: cells for name, *cells in lines}

    bound = metrics.wiener_bound_db(getattr(links, channel))
    assert float(table["Wiener bound"][0]) == pytest.approx(bound, abs=0.05)
    assert bound - 0.05 <= float(table["SMZEP, self-tuned"][0]) < bound + 1.5
    assert float(table["SMZEP, the paper's settings"][0]) > bound + 3
    assert int(table["RMC, self-tuned"][1]) < 400
    names = ("no equalizer", "SMZEP, self-tuned", "sequence detector")
    unequalized, linear, detector = (float(table[name][2]) for name in names)
    assert unequalized > 0.2 > 0.1 > linear > 50 * detector
    assert matplotlib.image.imread(plot).std() > 0


@pytest.mark.parametrize(("option", "value"), [("runs", "0"), ("impulse-rate", "2")])
def test_bad_options_are_named(option, value, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["demo", f"--{option}", value])
    assert option in capsys.readouterr().err
