"""The ``adapteq equalize`` command, from end to end."""

import json
import os
import resource
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from gnuradio import adapteq
from gnuradio.adapteq import cli, links, metrics
from gnuradio.adapteq.recording import pipeline, symbols

COMMAND = [sys.executable, "-m", "gnuradio.adapteq", "equalize"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def link():
    """The paper's link without impulses, in rx.f32, sent.f32 and training.f32."""
    link = links.paper_link(8000, impulse_rate=0)
    save({"rx.f32": link.samples, "sent.f32": link.symbols, "training.f32": link.symbols[:1000]})
    return link


def save(arrays):
    for name, array in arrays.items():
        array.tofile(name)


def equalize(options, *more):
    assert cli.main(["equalize", *options.split(), *map(str, more), "--json", "figures.json"]) == 0
    return json.loads(Path("figures.json").read_text())


def snapshot():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("rule", ["smzep", "smee", "rmc"])
@pytest.mark.parametrize(
    ("name", "kind", "training", "least_squares"),
    [
        ("pcie_nrz", "f32", 2000, -23.2),
        ("dstar_gmsk", "f32", 2000, -17.2),
        ("sat_fsk_us01", "f32", 500, -19.4),
        ("sat_fsk_us04", "f32", 500, -23.3),
        ("sat_fsk_aalto1", "f32", 500, -13.5),
        ("sat_bpsk_picsat", "cf32", 2000, -12.1),
    ],
)
def test_measured_capture_comes_near_least_squares(
    recordings_folder, recording, rule, name, kind, training, least_squares
):
    sent, is_checked = recording(f"{name}.sym.{kind}"), name in ("dstar_gmsk", "sat_bpsk_picsat")
    known = recording(f"{name}.known.u8") != 0 if is_checked else np.ones(len(sent), bool)
    known[: len(sent) // 2] = False
    sent[:training].tofile(f"training.{kind}")
    options = f"-t training.{kind} --sps 2 --rule {rule} -o out.npy"
    equalize(options, recordings_folder / f"{name}.rx.{kind}")
    excess = metrics.mse_db(np.load("out.npy")[known], sent[known]) - least_squares
    assert excess < (1 if rule == "smee" else 0.5)


@pytest.mark.parametrize("rule", ["smzep", "smee", "lms", "rmc"])
def test_output_is_that_of_the_array_api_and_figures_are_those_of_the_output(link, rule, capsys):
    known = np.arange(8000) % 3 > 0
    known.tofile("known.u8")
    figures = equalize(
        f"rx.f32 -t training.f32 --symbols sent.f32 --known known.u8 --rule {rule} -o out.npy"
    )
    output = np.load("out.npy")
    expected = adapteq.equalize(
        link.samples,
        rule,
        training_starts=[1],
        training_sequence=link.symbols[:1000],
        constellation=links.PAM4,
    )
    np.testing.assert_array_equal(output, expected.symbols[1:])

    scored = np.flatnonzero(known[:-1] & (np.arange(7999) >= 1000))
    payload, sent = figures["payload"], link.symbols[scored]
    assert payload["symbols"] == len(scored)
    assert payload["after"]["mse_db"] == pytest.approx(metrics.mse_db(output[scored], sent))
    assert payload["after"]["errors"] == 0
    median = metrics.decibels(np.median((output[scored] - sent) ** 2))
    assert payload["after"]["median_db"] == pytest.approx(median, abs=0.1)
    raw = link.samples[scored + 1]
    assert payload["before"]["mse_db"] == pytest.approx(metrics.mse_db(raw, sent), abs=0.2)
    assert payload["before"]["ser"] == pytest.approx(
        metrics.symbol_error_rate(raw, sent, links.PAM4), rel=0.1
    )
    assert f"{payload['after']['mse_db']:.1f} dB" in capsys.readouterr().out


@pytest.mark.parametrize("points", [links.PAM4, links.QAM16, np.exp(2j * np.pi * np.arange(8) / 8)])
def test_payload_is_tracked_against_the_constellation_of_the_training(points):
    link = links.paper_link(20_000, constellation=points, impulse_rate=0, background_variance=1e-4)
    np.save("rx.npy", 1e-3 * link.samples)
    np.savetxt("training.txt", link.symbols[:1500], "%.5f")
    figures = equalize("rx.npy -t training.txt -o out.npy")
    assert figures["payload"]["against"] == "decisions"
    assert (
        metrics.symbol_error_rate(np.load("out.npy")[1500:-5], link.symbols[1500:-6], points) == 0
    )


@pytest.mark.parametrize("rule", ["smzep", "mlse"])
def test_bpsk_preamble_before_qpsk_payload_needs_the_constellation(capsys, rule):
    symbols = links.qpsk_link(3000).symbols
    symbols[:500] = np.sign(symbols[:500].real)
    save(
        {
            "rx.cf32": np.convolve(symbols, [1, 0.3j]).astype(np.complex64),
            "training.f32": symbols[:500].real.copy(),
        }
    )
    assert cli.main(["equalize", "rx.cf32", "-t", "training.f32", "--rule", rule]) == 1
    assert "--constellation" in capsys.readouterr().err
    equalize(f"rx.cf32 -t training.f32 --rule {rule} --constellation qpsk -o out.npy")
    assert metrics.symbol_error_rate(np.load("out.npy")[500:3000], symbols[500:], links.QPSK) == 0


def save_mixed_burst(payload_points, seed=0, noise=0.05):
    """QPSK training ahead of other points, in rx.cf32 and training.cf32; return the payload."""
    rng = np.random.default_rng(seed)
    training, payload = rng.choice(links.QPSK, 200), rng.choice(payload_points, 1000)
    samples = np.convolve(np.r_[training, payload], [1, 0.3j, -0.1]) * np.exp(0.002j * np.r_[:1202])
    samples += rng.normal(0, noise, (1202, 2)) @ [1, 1j]
    save({"rx.cf32": samples.astype(np.complex64), "training.cf32": training})
    return payload


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("turn", [1, np.exp(1j * np.pi / 8)])
def test_8psk_behind_qpsk_is_noticed_and_then_decoded_either_way_round(capsys, seed, turn):
    points = turn * adapteq.constellation("8psk")
    payload = save_mixed_burst(points, seed)
    assert cli.main(["equalize", "rx.cf32", "-t", "training.cf32"]) == 1
    assert "look like 8psk" in capsys.readouterr().err
    equalize("rx.cf32 -t training.cf32 --constellation 8psk -o out.npy")
    assert metrics.symbol_error_rate(np.load("out.npy")[200:1200], payload, points) == 0


@pytest.mark.parametrize("noise", [0.01, 0.1, 0.4])
@pytest.mark.parametrize("payload_points", [links.QPSK, links.QPSK[:1], [0]])
def test_noise_idle_data_and_silence_are_no_other_constellation(payload_points, noise):
    save_mixed_burst(payload_points, noise=noise)
    assert equalize("rx.cf32 -t training.cf32")["constellation"] == "qpsk"


@pytest.mark.parametrize("name", ["8psk", "16qam", "16apsk"])
def test_indices_count_the_points_of_a_name_in_their_order(name):
    points = adapteq.constellation(name)
    link = links.paper_link(3000, constellation=points, impulse_rate=0, background_variance=1e-4)
    indices = metrics.nearest_indices(link.symbols, points).astype(np.uint8)
    save({"rx.cf32": link.samples, "sent.u8": indices})
    figures = equalize(f"rx.cf32 --symbols sent.u8 --training-length 1000 --constellation {name}")
    assert figures["payload"]["after"]["ser"] < 1e-3


def test_weights_load_in_whatever_order_their_points_were_listed(link):
    options = "rx.f32 --symbols sent.f32 --rule neural"
    equalize(f"{options} --training-length 6000 --constellation=-3,-1,1,3 --save-weights w.json")
    loaded = equalize(f"{options} --training-start 1 --training-length 4 --weights-file w.json")
    assert loaded["payload"]["after"]["ser"] < loaded["payload"]["before"]["ser"] / 10


def test_swapped_channels_decode_with_conjugate_and_the_rate_is_reported(capsys):
    link = links.qpsk_link(3000, impulse_rate=0)
    soundfile.write("rx.wav", link.samples.view("f").reshape(-1, 2)[:, ::-1], 9600, "FLOAT")
    save({"sent.cf32": link.symbols})
    figures = equalize("rx.wav --sps 2 --symbols sent.cf32 --training-length 300 --conjugate")
    assert (figures["sample_rate"], figures["payload"]["after"]["errors"]) == (9600, 0)
    assert "9,600 a second" in capsys.readouterr().out


@pytest.mark.parametrize(("rule", "size"), [("smzep", "num_taps"), ("mlse", "channel_length")])
def test_a_late_echo_lengthens_the_equalizer_unless_its_size_is_given(rule, size):
    channel = [1, 0, 0, 0, 0, 0, 0.7]
    link = links.paper_link(6000, channel=channel, constellation=[-1, 1], impulse_rate=0)
    save({"rx.f32": link.samples, "sent.f32": link.symbols})
    options = f"rx.f32 --symbols sent.f32 --training-length 1500 --rule {rule}"
    sized, given = equalize(options), equalize(options, f"--{size.replace('_', '-')}", 3)
    assert sized["sizes"][size] >= 7 and given["sizes"][size] == 3
    assert sized["payload"]["after"]["errors"] == 0


def test_long_lead_in_keeps_its_place_in_any_block_size(link, monkeypatch):
    lead = np.random.default_rng(0).normal(0, 0.1, 20_001).astype(np.float32)
    save({"rx.f32": np.repeat(np.r_[lead, link.samples], 2)[1:]})
    options = "rx.f32 -t training.f32 --sps 2 --keep-lead-in -o out.npy"
    (start,), output = equalize(options)["starts"], np.load("out.npy")
    np.testing.assert_array_equal(output[:15_000], lead[:15_000])
    payload = output[-(-start // 2) :][1000:7900]
    assert metrics.symbol_error_rate(payload, link.symbols[1000:7900], links.PAM4) == 0
    monkeypatch.setattr(pipeline, "BLOCK_SIZE", 3001)
    equalize(options)
    np.testing.assert_array_equal(np.load("out.npy"), output)


def test_version_is_that_of_the_project(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["--version"])
    version = capsys.readouterr().out.split()[1]
    assert f'\nversion = "{version}"' in (Path(__file__).parents[1] / "pyproject.toml").read_text()


def test_bits_are_mapped_to_the_given_points():
    link = links.paper_link(3000, constellation=[-1, 1], impulse_rate=0)
    save({"rx.f32": link.samples, "bits.u8": link.symbols > 0})
    figures = equalize("rx.f32 --symbols bits.u8 --training-length 500 --constellation=-1,1")
    assert (figures["payload"]["symbols"], figures["payload"]["after"]["errors"]) == (2499, 0)


@pytest.mark.parametrize("rule", ["smzep", "mlse"])
def test_bursts_decode_alike_in_any_block_size(monkeypatch, rule):
    link = links.qpsk_bursts(8, seed=2)
    save({"rx.cf32": np.pad(link.samples, (1, 0)), "sent.cf32": link.symbols})
    options = "rx.cf32 --sps 2 --symbols sent.cf32 --training-length 128 --burst-length 1128"
    options += f" --rule {rule} -o out.npy"
    figures, output = equalize(options), np.load("out.npy")
    assert figures["starts"] == [start + 1 for start in link.starts]
    errors = metrics.symbol_errors(output.reshape(8, 1128), link.symbols, links.QPSK)[:, 128:]
    assert figures["payload"]["after"]["errors"] == errors.sum() < 0.03 * errors.size

    monkeypatch.setattr(pipeline, "BLOCK_SIZE", 777)
    monkeypatch.setattr(symbols, "MAX_TRAINING", 2000)
    again = equalize(options)
    np.testing.assert_array_equal(np.load("out.npy"), output)
    assert again["payload"]["before"] == pytest.approx(figures["payload"]["before"])
    assert again["taps"] == figures["taps"]


def test_symbols_that_leave_out_the_gaps_are_not_scored_against_noise():
    link = links.qpsk_bursts(3)
    save({"rx.cf32": link.samples, "sent.cf32": link.symbols})
    figures = equalize("rx.cf32 --sps 2 --symbols sent.cf32 --training-length 128")
    assert "--burst-length" in figures["warnings"][0]


def test_a_payload_that_is_lost_after_the_training_draws_a_warning():
    link = links.qpsk_link(5000, impulse_rate=0)
    link.samples[2000:] = adapteq.NoiseSource(np.complex64).generate(8000)
    save({"rx.cf32": link.samples, "training.cf32": link.symbols[:300]})
    options = "rx.cf32 --sps 2 -t training.cf32"
    assert "far from the points" in equalize(options)["warnings"][0]
    assert equalize(options, "--burst-length", 1000)["warnings"] == []


def test_training_in_the_middle_and_lead_in(link):
    save({"training.f32": link.symbols[3000:4000], "sent.f32": link.symbols[:7900]})
    figures = equalize("rx.f32 -t training.f32 --symbols sent.f32 --keep-lead-in")
    assert (figures["starts"], figures["output_symbols"]) == ([3001], 8000)
    assert (figures["payload"]["symbols"], figures["payload"]["after"]["errors"]) == (3900, 0)


def test_sequence_detector_removes_the_errors_that_impulses_cause():
    link = links.paper_link(30_000, seed=3)
    save({"rx.f32": link.samples, "sent.f32": link.symbols})
    figures = equalize("rx.f32 --symbols sent.f32 --training-length 1000 --rule mlse --plot p.png")
    assert figures["payload"]["after"]["ser"] < 1e-3


def test_neural_equalizer_decodes_and_can_start_from_saved_weights(link):
    options = "rx.f32 --symbols sent.f32 --rule neural"
    trained = equalize(f"{options} --training-length 6000 --save-weights w.json --plot p.png")
    loaded = equalize(f"{options} --training-start 1 --training-length 4 --weights-file w.json")
    for figures in (trained, loaded):
        assert figures["payload"]["after"]["ser"] < figures["payload"]["before"]["ser"] / 10


def test_suppressor_ahead_of_the_matched_filter_removes_errors():
    link = links.qpsk_link(20_000, matched=False)
    save({"rx.cf32": link.samples, "sent.cf32": link.symbols})
    options = "rx.cf32 --sps 2 --symbols sent.cf32 --training-length 1000 --matched-filter 0.35"
    plain, suppressed = equalize(options), equalize(options, "--suppress")
    assert plain["starts"] == suppressed["starts"] == [0]
    assert suppressed["payload"]["after"]["ser"] < plain["payload"]["after"]["ser"] / 10


def test_blind_start_opens_the_eye():
    links.qpsk_link(30_000, impulse_rate=0).samples.tofile("rx.cf32")
    payload = equalize("rx.cf32 --sps 2 --blind --constellation qpsk --plot p.png")["payload"]
    assert payload["after"]["mse_db"] < payload["before"]["mse_db"] - 6


def test_plot_has_every_panel(link):
    equalize("rx.f32 -t training.f32 --plot report.svg")
    for title in ("Eye before", "Eye after", "Learning curve", "taps", "frequency response"):
        assert title in Path("report.svg").read_text()


@pytest.mark.parametrize("name", ["rx.f32", "rx.npy", "rx.wav"])
def test_pipe_gives_the_same_symbols_as_files(link, name):
    np.save("rx.npy", link.samples)
    soundfile.write("rx.wav", link.samples, 48_000, "FLOAT")
    equalize("rx.f32 -t training.f32 -o out.f32")
    command = [*COMMAND, "-", "--format", name[3:], "-t", "training.f32", "-o", "-"]
    data = Path(name).read_bytes()
    whole = subprocess.run(command, input=data, capture_output=True, check=True)
    assert whole.stdout == Path("out.f32").read_bytes()
    assert b"median error" in whole.stderr
    cut = subprocess.run(command, input=data[:-6], capture_output=True)
    assert cut.returncode == 1 and b"truncated" in cut.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("absent.f32 -t training.f32", "absent.f32: No such file"),
        ("rx.bin -t training.f32", "give --format"),
        ("rx.f32", "give --training"),
        ("rx.f32 -t other.f32 -o old.f32 --plot new.png", "not in the recording"),
        ("rx.f32 -t training.f32 --sps 3 -o new.f32", "check --sps"),
        ("rx.f32 -t training.f32 --training-start 7500", "ends before"),
        ("rx.f32 -t rx.f32", "not samples"),
        ("rx.f32 -t training.f32 --symbols other.f32", "must hold the training"),
        ("rx.f32 -t training.f32 --symbols sent.f32 --known other.f32", "as many entries"),
        ("rx.f32 -t training.f32 --constellation qpsk", "recording is real"),
        ("rx.f32 -t training.f32 --num-taps 0", "num_taps is 0"),
        ("rx.f32 -t training.f32 --hidden-units 4", "hidden_units=4"),
        ("rx.f32 -t training.f32 -o rx.f32", "overwrite an input"),
        ("rx.f32 -t training.f32 -o linked.f32", "overwrite an input"),
        ("rx.f32 -t training.f32 --json ./training.f32", "overwrite an input"),
        ("rx.f32 -t training.f32 -o new --json ./new", "two outputs"),
        ("rx.f32 -t training.f32 -o new.wav", ".f32 or .npy"),
        ("rx.f32 -t training.f32 -o absent/new.f32", "absent/new.f32: No such file"),
        ("rx.f32 -t training.f32 -o /dev/full --plot new.png", "No space left"),
        ("rx.f32 -t training.f32 -o old.f32 --json /dev/full", "No space left"),
    ],
)
def test_failure_is_one_line_and_changes_no_file(link, capsys, options, message):
    save({"other.f32": links.paper_link(1000, seed=1).symbols, "old.f32": link.symbols})
    os.link("rx.f32", "linked.f32")
    before = snapshot()
    assert cli.main(["equalize", *options.split()]) == 1
    output, error = capsys.readouterr()
    assert message in error and error.count("\n") == 1 and not output
    assert snapshot() == before


def test_disk_that_fills_midway_leaves_no_file(link):
    before = snapshot()
    result = subprocess.run(
        [*COMMAND, "rx.f32", "-t", "training.f32", "-o", "out.f32"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
    )
    assert result.returncode == 1 and b"out.f32: File too large" in result.stderr
    assert snapshot() == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_terminated_run_leaves_no_file(link, number):
    before = snapshot()
    with subprocess.Popen(
        [*COMMAND, "-", "--format", "f32", "-t", "training.f32", "-o", "out.f32"],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdin.write(np.tile(link.samples, 100).tobytes())  # returns once it is reading
        assert any(Path().glob("*.partial"))
        process.send_signal(number)
        process.stdin.close()
        assert process.wait() == 128 + number
    assert snapshot() == before


def test_memory_does_not_grow_with_the_recording(link, monkeypatch):
    monkeypatch.setattr(pipeline, "BLOCK_SIZE", 2**15)
    peaks = []
    for repeats in (50, 500):
        np.tile(link.samples, repeats).tofile("rx.f32")
        tracemalloc.start()
        figures = equalize("rx.f32 -t training.f32 -o out.f32")
        assert figures["payload"]["symbols"] == repeats * 7000 - 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2**20
