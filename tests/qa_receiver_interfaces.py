"""The receiver as a block, as a command and in the HFDL example."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pmt
import pytest
import soundfile
from companion import ROOT, add_block, errors_of, generate, new_graph
from gnuradio import adapteq, blocks, gr
from gnuradio.adapteq import cli
from radio import audio, on_air, random_bits, soft_bits

BITS = random_bits(4320)
EXAMPLE = ROOT / "examples" / "hfdl_frames.py"


@pytest.fixture(scope="module")
def samples():
    """Three bursts, the last of which ends with the recording."""
    return np.tile(on_air("hfdl", BITS, 8000, frame="1200-single", lead=0), 3).astype(np.complex64)


@pytest.mark.parametrize(("num_inputs", "buffer"), [(1, 0), (1, 700), (2, 0)])
def test_the_block_gives_the_same_bursts_and_leaves_none_behind(samples, num_inputs, buffer):
    graph, sink = gr.top_block(), blocks.message_debug()
    block = adapteq.receiver(8000, "hfdl", num_inputs=num_inputs)
    for port in range(num_inputs):
        source = blocks.vector_source_c(samples)
        if buffer:
            source.set_max_noutput_items(buffer)
        graph.connect(source, (block, port))
    graph.msg_connect(block, "pdus", sink, "store")
    graph.run()

    expected = list(adapteq.receive(np.tile(samples, (num_inputs, 1)), 8000, "hfdl"))
    assert sink.num_messages() == len(expected) == 3
    for index, burst in enumerate(expected):
        facts, values = pmt.to_python(sink.get_message(index))
        assert facts == burst.facts() and np.array_equal(values, burst.soft_bits)


def grc_graph(samples, tmp_path, **parameters):
    samples.tofile(tmp_path / "x.raw")
    graph, kind = new_graph(), "complex" if np.iscomplexobj(samples) else "float"
    source = add_block(
        graph, "blocks_file_source", "source", file=tmp_path / "x.raw", type=kind, repeat=False
    )
    block = add_block(
        graph, "adapteq_receiver", "block", **{"type": kind, "sample_rate": 8000} | parameters
    )
    sink = add_block(graph, "blocks_message_debug", "sink")
    graph.connect(source.sources[0], block.sinks[0])
    graph.connect(block.sources[0], next(port for port in sink.sinks if port.key == "store"))
    return graph


@pytest.mark.parametrize("part", [np.asarray, audio])
def test_the_block_runs_from_grc(samples, tmp_path, part):
    graph = grc_graph(part(samples), tmp_path)
    assert errors_of(graph) == []
    top = generate(graph, tmp_path)()
    top.run()
    assert top.sink.num_messages() == 3


@pytest.mark.parametrize(
    "fault", [{"sample_rate": 3000}, {"waveform": "'hfld'"}, {"carrier": 5000}, {"rule": "x"}]
)
def test_grc_refuses_what_the_block_refuses(samples, tmp_path, fault):
    assert errors_of(grc_graph(audio(samples), tmp_path, **fault))
    with pytest.raises(ValueError, match=next(iter(fault))):
        adapteq.receiver(**{"sample_rate": 8000, "waveform": "hfdl", "dtype": float} | fault)


def command(capfd, *words):
    status = cli.main(["receive", *map(str, words)])
    return status, *capfd.readouterr()


@pytest.mark.parametrize("layout", ["mono", "iq", "twice", "right"])
def test_the_command_receives_a_wav_as_people_save_it(samples, tmp_path, capfd, layout):
    sound = np.append(np.zeros(150_000), audio(samples))
    columns = {
        "mono": [sound],
        "iq": [samples.real, samples.imag],
        "twice": [sound, sound],
        "right": [0 * sound, sound],
    }
    soundfile.write(tmp_path / "x.wav", 0.2 * np.transpose(columns[layout]), 8000)
    outputs = "--soft-bits", tmp_path / "bits.f32", "--plot", tmp_path / "plot.png", "--json"
    status, out, err = command(capfd, tmp_path / "x.wav", "--waveform", "HFDL", *outputs)

    assert status == 0 and "3 bursts, 3 trusted" in err and err.count("1200-single") == 3
    bursts = json.loads(out)["bursts"]
    assert [(round(b["frequency"]), b["first_bit"]) for b in bursts] == [
        (1440, i * 4320) for i in range(3)
    ]
    assert np.array_equal(np.fromfile(tmp_path / "bits.f32", np.float32) > 0, np.tile(BITS, 3))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_reads_and_writes_pipes(samples):
    words = ["-", "--format=cf32", "--sample-rate=8000", "-w", "hfdl", "--soft-bits=-", "-q"]
    result = subprocess.run(
        [sys.executable, "-m", "gnuradio.adapteq", "receive", *words],
        input=samples.tobytes(),
        capture_output=True,
    )
    assert (result.stderr, result.stdout) == (
        b"",
        soft_bits(adapteq.receive(samples, 8000, "hfdl")).tobytes(),
    )


@pytest.mark.parametrize("count", [10, 50_000])
def test_the_command_says_when_there_is_nothing(tmp_path, capfd, count):
    soundfile.write(tmp_path / "x.wav", np.random.default_rng(0).uniform(-1, 1, count), 8000)
    status, out, _ = command(
        capfd, tmp_path / "x.wav", "-w", "hfdl", "--plot", tmp_path / "plot.svg"
    )
    assert status == 0 and out.startswith("No burst of hfdl in ")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-w hfdl", "give --sample-rate"),
        ("-w hf", "one of hfdl"),
        ("-w hfdl --sample-rate 8000 --carrier 1e7", "--carrier is 10000000.0"),
        ("-w hfdl --sample-rate 800", "--sample-rate is 800"),
        ("-w hfdl --sample-rate 8000 --channels left", "one channel"),
        ("-w hfdl --sample-rate 8000 --soft-bits x.f32", "overwrite an input"),
    ],
)
def test_the_command_names_the_option_to_change(tmp_path, capfd, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    np.ones(100, np.float32).tofile("x.f32")
    status, _, err = command(capfd, "x.f32", "--json", "out.json", *words.split())
    assert status == 1 and cause in err
    assert [path.name for path in tmp_path.iterdir()] == ["x.f32"]


@pytest.mark.parametrize(
    ("frame", "count", "repeats"), [("300-single", 540, 2), ("1800-double", 7560, 1)]
)
def test_the_example_undoes_the_code_and_the_interleaver(frame, count, repeats):
    example, message = runpy.run_path(str(EXAMPLE)), random_bits(count)
    taps = [[int(bit) for bit in f"{generator:07b}"] for generator in (0o133, 0o171)]
    coded = np.transpose([np.convolve(message, row)[:count] % 2 for row in taps]).repeat(repeats)
    bits = np.zeros(len(coded), int)
    bits[example["deinterleave"](np.arange(len(coded)), "double" in frame).astype(int)] = coded
    [burst] = adapteq.receive(on_air("hfdl", bits, 8000, 11, frame=frame), 8000, "hfdl")
    assert example["decode"](burst) == np.packbits(message, bitorder="little").tobytes()
    assert example["crc_passes"](b"123456789\x6e\x90") and not example["crc_passes"](
        b"123456780\x6e\x90"
    )


@pytest.mark.parametrize("name", ["hfdl_a.wav", "hfdl_b.wav", "hfdl_c.wav"])
def test_off_air_bursts_are_found_and_pass_their_crcs(recordings_folder, name):
    example = runpy.run_path(str(EXAMPLE))
    facts = json.loads((recordings_folder / "hfdl.json").read_text())["files"][name]
    x, rate = soundfile.read(recordings_folder / name)
    bursts = list(adapteq.receive(x @ [1, 1j] if x.ndim == 2 else x, rate, "hfdl"))
    for burst, truth in zip(bursts, facts["bursts"] + facts.get("weak_bursts", []), strict=True):
        assert burst.start == pytest.approx(truth["start_s"], abs=1e-3)
        assert burst.frequency == pytest.approx(truth["carrier_hz"], abs=1)
        if truth["snr_db"] > 0:
            assert all(map(example["crc_passes"], example["units"](example["decode"](burst))))
