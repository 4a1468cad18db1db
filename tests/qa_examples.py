"""Every flowgraph in examples/ is compiled by grcc, run without a display and scored."""

import json
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
from companion import ROOT, errors_of, platform
from gnuradio import adapteq

EXAMPLES = sorted((ROOT / "examples").glob("*.grc"))


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    output_of("grcc", "--output", folder, *EXAMPLES)
    return folder


@pytest.fixture
def run_window(programs):
    def run(name, num_symbols, *outputs):
        runner = ROOT / "tests" / "example_runner.py"
        text = output_of(sys.executable, runner, programs / name, str(num_symbols), *outputs)
        return json.loads(text.splitlines()[-1])

    return run


def compare(run_window, name, receivers, frame_length, num_frames):
    """Return the receivers' error rates, having checked that each saw one tag a frame."""
    report = run_window(name, frame_length * num_frames, *receivers)
    for receiver in receivers:
        tags = report[receiver]["tags"]
        assert len(tags) == num_frames and set(np.diff(tags)) <= {frame_length}
        assert report[f"{receiver}_meter"]["scored"] > frame_length * num_frames / 4
    return [report[f"{receiver}_meter"]["rate"] for receiver in receivers]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_is_run_here_and_documented(example):
    assert f'"{example.stem}.py"' in (ROOT / "tests" / "qa_examples.py").read_text()
    assert example.name in (ROOT / "docs" / "examples.md").read_text()


def test_paper_link(run_window):
    report = run_window("paper_link.py", 20_000, "mse:0", "mse:1", "mse:2")
    self_tuned, published, lms = (curve["last"] for curve in report.values())
    assert self_tuned < adapteq.metrics.wiener_bound_db(adapteq.H1) + 1
    assert self_tuned < published < -12 < lms


def test_burst_receiver(run_window):
    ours, stock = compare(run_window, "burst_receiver.py", ["ours", "stock"], 2056, 40)
    assert ours < 0.004
    assert 3 * ours < stock < 0.1


def test_sequence_detector(run_window):
    rates = compare(run_window, "sequence_detector.py", ["detector", "linear"], 50_000, 4)
    assert rates[0] < 3e-4 and 0.04 < rates[1] < 0.08


def test_fading_link(run_window):
    ours, *linear = compare(run_window, "fading_link.py", ["iterative", "smzep", "stock"], 5740, 10)
    assert ours < 0.003 and min(linear) > 10 * ours


def test_neural_equalizer(run_window):
    neural, linear = compare(run_window, "neural_equalizer.py", ["neural", "linear"], 300_000, 1)
    assert neural < 0.004 < linear < 0.02


def test_stock_equalizer_with_our_algorithm(run_window):
    smzep, nlms, lms = compare(
        run_window, "stock_equalizer.py", ["smzep", "nlms", "lms"], 20_000, 4
    )
    assert smzep < 0.08 and smzep < 1.15 * nlms and smzep < lms


def test_coded_link(programs):
    text = output_of(sys.executable, programs / "coded_link.py", "--num-frames=200")
    ours, stock = map(int, re.findall(r"(\d+) of 200 frames", text))
    assert ours >= 196 and 100 < stock < ours - 3


def test_split_receiver_keeps_its_tags_across_two_processes(programs):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"--address=tcp://127.0.0.1:{probe.getsockname()[1]}"
    with subprocess.Popen([sys.executable, programs / "split_front_end.py", address]) as front_end:
        try:
            text = output_of(
                sys.executable, programs / "split_back_end.py", address, "--num-bursts=20"
            )
        finally:
            front_end.kill()
    summary = re.search(r"(\d+) bursts, (\d+) errors in (\d+) symbols", text)
    bursts, errors, symbols = map(int, summary.groups())
    assert (bursts, symbols) == (20, 20_000) and errors < 0.004 * symbols


@pytest.mark.parametrize(("clock_ppm", "carrier_hz"), [(50, 5000), (-100, -30_000)])
def test_packets_through_an_8_bit_file(programs, tmp_path, clock_ppm, carrier_hz):
    offsets = [f"--clock-ppm={clock_ppm}", f"--carrier-hz={carrier_hz}"]
    output_of(sys.executable, programs / "packet_transmitter.py", *offsets, cwd=tmp_path)
    text = output_of(sys.executable, programs / "packet_receiver.py", cwd=tmp_path)
    numbers = [int(number) for number in re.findall(r"^packet (\d{4})\.{48}$", text, re.M)]
    # The first packets pass while the stock loops pull in.
    assert numbers == list(range(numbers[0], 200)) and numbers[0] <= 20
    # The file ends within one more packet, and the first tags may come too early to decode.
    assert 1 <= int(re.search(r"(\d+) preambles", text)[1]) - len(numbers) <= 3


@pytest.mark.parametrize("echo", [0, 0.6])
def test_stock_packets_all_arrive(programs, echo):
    text = output_of(sys.executable, programs / "stock_packets.py", f"--echo={echo}")
    assert re.findall(r"^packet (\d{4})[a-z]{84}$", text, re.M) == [f"{n:04}" for n in range(100)]


@pytest.mark.parametrize(
    ("name", "file_blocks"),
    [
        ("packet_transmitter", ["head", "channel", "noise", "add", "to_8_bits", "file"]),
        ("packet_receiver", ["file", "from_8_bits"]),
    ],
)
def test_the_radio_forms_generate(name, file_blocks, tmp_path):
    """They are not run, as that would open a device."""
    graph = platform().make_flow_graph(str(ROOT / "examples" / f"{name}.grc"))
    graph.get_block("radio").state = "enabled"
    for block in file_blocks:
        graph.get_block(block).state = "disabled"
    assert errors_of(graph) == []
    platform().Generator(graph, str(tmp_path)).write()
    program = (tmp_path / f"{name}.py").read_text()
    compile(program, name, "exec")
    assert "soapy." in program and "blocks.file_s" not in program
