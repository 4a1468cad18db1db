"""`adapteq equalize` at a fractional rate, and behind a clock that is off."""

import json

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import cli, links
from radio import on_air, random_bits

COUNT = 30_000


def equalize(tmp_path, points, sps, ppm, *options):
    """Return the payload's symbol errors, and how many symbols were scored."""
    frame = adapteq.Frame([adapteq.Data(COUNT, points)])
    bits = random_bits(2 * COUNT)
    x = on_air(adapteq.Waveform(frame, 1), bits, sps, 30, ppm, echo=0.3, lead=300)
    (x if np.iscomplexobj(points) else x.real).astype(points.dtype).tofile(tmp_path / "x")
    np.save(tmp_path / "sent.npy", points[bits.reshape(-1, 2) @ [2, 1]])
    words = [tmp_path / "x", "--format", "cf32" if np.iscomplexobj(points) else "f32", "--sps", sps]
    words += ["--symbols", tmp_path / "sent.npy", "--training-length", 500, "--rule", "rmc"]
    assert cli.main(["equalize", *map(str, words), f"--json={tmp_path}/out.json", *options]) == 0
    payload = json.loads((tmp_path / "out.json").read_text())["payload"]
    return payload["after"]["errors"], payload["symbols"]


@pytest.mark.parametrize("points", [links.QPSK, links.PAM4], ids=["qpsk", "pam"])
@pytest.mark.parametrize(
    ("sps", "ppm"), [(2, 20), (2, -1000), (4, 500), (1.6, 300), (4.59375, 1000)]
)
def test_no_symbol_slips(tmp_path, points, sps, ppm):
    options = ["--track-clock"] if sps % 1 == 0 else []
    assert equalize(tmp_path, points, sps, ppm, *options) == (0, COUNT - 500)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--sps=1.2"], "1.5 samples"), (["--sps=2.5", "--training-start=9"], "must be 0")],
)
def test_what_cannot_be_retimed_is_refused(capsys, options, cause):
    assert cli.main(["equalize", "x.cf32", "--training=t.cf32", *options]) == 1
    assert cause in capsys.readouterr().err
