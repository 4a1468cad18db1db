"""The bits that `adapteq equalize` writes."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import cli, links, metrics
from gnuradio.adapteq.recording import pipeline
from soft_bit_cases import noisy

OPTIONS = "equalize rx.cf32 -q -t training.cf32 --constellation qpsk"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "BLOCK_SIZE", 3001)


@pytest.mark.parametrize("rule", adapteq.RULES)
def test_bursts_give_their_payloads_bits(rule):
    link = links.qpsk_bursts(
        4, preamble_length=400, impulse_rate=0, channel=[1, 0, 0.3], max_offset=0
    )
    link.samples.tofile("rx.cf32")
    link.preamble.tofile("training.cf32")
    more = f"--sps 2 --rule {rule} --burst-length 1400 --soft-bits soft.npy --bits bits.u8"
    assert cli.main(f"{OPTIONS} {more}".split()) == 0
    sent = metrics.nearest_indices(link.symbols[:, 400:].ravel(), adapteq.constellation("qpsk"))
    bits = np.fromfile("bits.u8", np.uint8)
    soft = np.load("soft.npy")
    assert (bits == (soft > 0)).all()
    assert np.mean((bits == metrics.bits_of(sent, 4))[soft != 0]) > 0.999
    # The iterative equalizer loses its lock up to 32 symbols ahead of a gap that it is not told of.
    assert soft.reshape(4, -1)[:, : -64 if rule == "iterative" else None].all()


def test_the_soft_bits_are_those_of_the_array_api():
    case = noisy("qpsk", 8, 9000, impulse_rate=0.01)
    case.y.tofile("rx.cf32")
    np.complex64(case.sent[:300]).tofile("training.cf32")
    assert cli.main(f"{OPTIONS} --training-start 0 --soft-bits soft.f32".split()) == 0
    expected = adapteq.equalize(case.y, constellation="qpsk", training_sequence=case.sent[:300])
    assert np.mean(abs(np.fromfile("soft.f32", np.float32) - expected.soft_bits)) < 0.1


def test_a_blind_start_gives_bits_for_every_symbol():
    noisy("bpsk", 20, 5000, real=True).y.tofile("rx.f32")
    assert cli.main(["equalize", "rx.f32", "--blind", "--constellation=bpsk", "--bits=b.npy"]) == 0
    assert np.load("b.npy").shape == (5000,) and 0.45 < np.load("b.npy").mean() < 0.55


@pytest.mark.parametrize(
    "more, message",
    [("--bits b.txt", "bits go to a .u8"), ("--soft-bits rx.cf32", "overwrite an input")],
)
def test_a_wrong_file_is_refused(more, message, capsys):
    case = noisy("qpsk", 20, 1000)
    case.y.tofile("rx.cf32")
    np.complex64(case.sent[:300]).tofile("training.cf32")
    assert cli.main(f"{OPTIONS} {more}".split()) == 1
    assert message in capsys.readouterr().err
