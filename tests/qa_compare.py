"""The `adapteq compare` command, and the stock receivers that it runs."""

import csv

import numpy as np
import pytest
from gnuradio.adapteq import QPSK, cli, links, metrics, peers
from gnuradio.adapteq.experiments.comparison import ErrorRate


@pytest.mark.parametrize(("rule", "step"), [("lms", 0.003), ("nlms", 0.05)])
def test_the_stock_equalizer_is_set_up_to_reach_the_wiener_bound(rule, step):
    link = links.paper_link(8000, impulse_rate=0)
    block = peers.stock_equalizer_block(link.constellation, link.symbols[:1000], step, rule=rule)
    estimates = peers.stock_equalize(link.samples, block, delay=6)
    mse = metrics.mse_db(estimates[4000:-10], link.symbols[4000:-10])
    assert mse < metrics.wiener_bound_db(links.H1) + 1


@pytest.mark.parametrize(("taps", "points"), [([0.3, -0.8, 0.5], links.PAM4), ([0.5j, 0.8], QPSK)])
def test_gr_trellis_is_set_up_to_decode_a_lopsided_channel(taps, points):
    link = links.paper_link(1000, channel=taps, constellation=points, impulse_rate=0)
    decided = peers.viterbi_detect(link.samples, taps, points)
    np.testing.assert_array_equal(decided[5:], link.symbols[5:])


def test_the_stock_code_decodes_values_that_are_positive_for_one():
    frames = np.random.default_rng(0).integers(0, 2, (3, 100))
    coded = peers.convolutional_encode(frames)
    np.testing.assert_array_equal(peers.convolutional_decode(2.0 * coded - 1, 100), frames)


@pytest.mark.parametrize(("clusters", "size"), [(0.1, 1), (3, 1), (10, 20)])
def test_intervals_cover_the_true_rate(clusters, size):
    counts = size * np.random.default_rng(0).poisson(clusters, (300, 10))
    rates = [ErrorRate.of(errors, 10_000) for errors in counts]
    covered = [rate.low <= clusters * size / 10_000 <= rate.high for rate in rates]
    assert np.mean(covered) > 0.92
    if size > 1:
        assert np.median([rate.high / rate.low for rate in rates]) < 2


def test_the_command_draws_and_tabulates_every_receiver(tmp_path, capsys):
    plot = tmp_path / "curves.png"
    small = ["--snr", "30", "--impulse-rate", "0.01", "--symbols", "4000", "--runs", "2"]
    small += ["--link", "pam", "qpsk"]
    assert cli.main(["compare", "--plot", str(plot), *small]) == 0
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "gr-trellis" in capsys.readouterr().out

    with plot.with_suffix(".csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 2 * 2 * 6
    assert all(float(row["low"]) <= float(row["ser"]) <= float(row["high"]) for row in rows)
    for link, winner in [("pam", "mlse_equalizer"), ("qpsk", "suppressor + smzep")]:
        point = [row for row in rows if (row["link"], row["impulse_rate"]) == (link, "0.03")]
        assert min(point, key=lambda row: float(row["ser"]))["receiver"] == winner


def test_the_coded_link_gives_lost_frames(tmp_path):
    small = ["--link", "coded", "--coded-snr", "0", "10", "--symbols", "11000", "--runs", "2"]
    assert cli.main(["compare", "--plot", str(tmp_path / "coded.png"), *small]) == 0
    with (tmp_path / "coded-frames.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["link"].endswith(" 10")]
    lost = {(row["receiver"], float(row["snr_db"])): float(row["lost"]) for row in rows}
    assert lost["smzep", 0] == 1 and lost["smzep", 10] <= 0.05
    assert lost["stock + stock soft decoder", 10] < 1


@pytest.mark.parametrize(
    "words",
    [
        ["--runs", "1"],
        ["--symbols", "100"],
        ["--snr", "nan"],
        ["--impulse-rate", "0"],
        ["--burst-length", "0"],
        ["--plot", "numbers.csv"],
        ["--plot", "no/such/folder.png"],
    ],
)
def test_bad_options_are_named_before_any_work(words, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        cli.main(["compare", *words])
    printed = capsys.readouterr()
    assert words[0] in printed.err and not printed.out and not list(tmp_path.iterdir())
