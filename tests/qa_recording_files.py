"""Reading recordings and known symbols."""

import io
import json

import numpy as np
import pytest
import soundfile
from gnuradio.adapteq import links
from gnuradio.adapteq.recording import constellations, readers, text

SAMPLES = np.array([0.5 - 0.25j, -0.75 + 0.125j, 0.25j] * 5, np.complex64)
PARTS = SAMPLES.view(np.float32)


def read(path):
    with readers.open_recording(str(path), readers.format_of(str(path))) as recording:
        samples = np.concatenate(list(recording.blocks(4)))
        assert (recording.length, recording.dtype) == (len(samples), samples.dtype)
        return samples


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def wav(frames, subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, frames, 48_000, subtype, format="WAV")
    return file.getvalue()


def write_sigmf(folder, **fields):
    (PARTS * 32768).astype(">i2").tofile(folder / "x.sigmf-data")
    fields = {"core:datatype": "ci16_be", "core:version": "1.0.0", **fields}
    metadata = {"global": fields, "captures": [{"core:sample_start": 0}], "annotations": []}
    (folder / "x.sigmf-meta").write_text(json.dumps(metadata))
    return folder / "x.sigmf-meta"


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("x.f32", PARTS.tobytes(), PARTS),
        ("x.CF32", SAMPLES.tobytes(), SAMPLES),
        ("x.cf64", SAMPLES.astype(complex).tobytes(), SAMPLES),
        ("x.s16", (PARTS * 32768).astype("<i2").tobytes(), PARTS),
        ("x.sc16", (PARTS * 32768).astype("<i2").tobytes(), SAMPLES),
        ("x.cs8", (PARTS * 128).astype("i1").tobytes(), SAMPLES),
        ("x.cu8", bytes([255, 0, 127, 128]), np.array([255 - 255j, -1 + 1j]) / 256),
        ("x.wav", wav(PARTS), PARTS),
        ("x.wav", wav(PARTS.reshape(-1, 2), "FLOAT"), SAMPLES),
        ("x.npy", npy(SAMPLES.astype(">c16")), SAMPLES),
        ("x.npy", npy(PARTS.reshape(-1, 1)), PARTS),
        ("x.npy", npy(PARTS.reshape(-1, 2)), SAMPLES),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_formats(tmp_path, name, data, expected):
    (tmp_path / name).write_bytes(data)
    np.testing.assert_array_equal(read(tmp_path / name), expected)


def test_sigmf_by_any_of_its_names(tmp_path):
    import sigmf

    sigmf.fromfile(write_sigmf(tmp_path)).archive(str(tmp_path / "y.sigmf"))
    for name in ("x.sigmf-meta", "x.sigmf-data", "y.sigmf"):
        np.testing.assert_array_equal(read(tmp_path / name), SAMPLES)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("x.f32", b"", "is empty"),
        ("x.wav", wav(PARTS[:0]), "is empty"),
        ("x.cf32", SAMPLES.tobytes()[:-4], "truncated"),
        ("x.npy", npy(SAMPLES)[:-8], "has 14 of the 15 samples"),
        ("x.npy", npy(SAMPLES)[:40], "not a whole .npy"),
        ("x.wav", wav(PARTS)[:-10], "has 50 of the 60 bytes"),
        ("x.wav", SAMPLES.tobytes(), "not a WAV"),
        ("x.wav", wav(PARTS.reshape(-1, 3)), "3 channels"),
        ("x.npy", npy(PARTS.reshape(-1, 3)), r"shape \(10, 3\)"),
        ("x.npy", npy(np.array([None])), "holds object"),
        ("x.f32", npy(PARTS), "header of the npy format"),
        ("x.f32", (PARTS * 1000).astype("<i2").tobytes(), "does not hold float32"),
        ("x.sigmf-meta", b"{", "not a whole SigMF"),
        ("x.sigmf-meta", b"[]", "invalid SigMF"),
        ("x.sigmf", b"not a tar file", "not a whole SigMF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_their_fault(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name)


def test_damaged_sigmf_data_is_refused(tmp_path):
    with pytest.raises(ValueError, match="hash"):
        read(write_sigmf(tmp_path, **{"core:sha512": "0" * 128}))
    metadata, data = write_sigmf(tmp_path), tmp_path / "x.sigmf-data"
    data.write_bytes(data.read_bytes()[:-2])
    with pytest.raises(ValueError, match="not a whole SigMF"):
        read(metadata)
    data.unlink()
    with pytest.raises(ValueError, match="no SigMF data file"):
        read(metadata)


def read_text(folder, content):
    (folder / "symbols.csv").write_bytes(content.encode())
    return text.read_text(str(folder / "symbols.csv")).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "1\n-3\n-1\n3\n3",
        "\ufeffPreamble, version 2\r\n\r\nsymbol\r\n+1\r\n\u22123\r\n-1.0\r\n3\r\n3\r\n",
        "# comment\n1, -3, -1, 3, 3,\n",
        "[ 1. -3. -1.  3.\n  3.]",
        ",0\n0,1\n1,-3\n2,-1\n3,3\n4,3\n",
        "time;value;note\n0,5;1,0;a\n1,5;-3,0\n2,5;-1,0;\n3,5;3\n4,5;3\n",
    ],
)
def test_real_symbols_as_people_write_them(tmp_path, content):
    assert read_text(tmp_path, content) == [1, -3, -1, 3, 3]


@pytest.mark.parametrize(
    "content",
    [
        "0.5,-1\n-0.5,1\n",
        '"Q","I"\n"-1","0.5"\n"1","-0.5"\n',
        "0,5;-1\n-0,5;1\n",
        "0.5\t-1\n-0.5\t1\n",
        " (5e-01-1e+00j)\n (-5e-01+1e+00j)\n",
        "0.5000 - 1.0000i  -0.5000 + 1.0000i",
    ],
)
def test_complex_symbols_as_people_write_them(tmp_path, content):
    assert read_text(tmp_path, content) == [0.5 - 1j, -0.5 + 1j]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("symbol\n", "no numbers"),
        ("1\n-1\nx\n", "line 3: 'x'"),
        ("1\nnan\n", "line 2: 'nan'"),
        ("1,1\n-1\n", "line 2: 1 numbers"),
        ("0,707\n-0,707\n", "decimal comma"),
    ],
)
def test_unclear_text_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read_text(tmp_path, content)


def assert_same_points(found, expected):
    distances = np.abs(np.subtract.outer(found, expected))
    assert len(found) == len(expected) and distances.min(axis=0).max() < 2e-3


@pytest.mark.parametrize("name", constellations.NAMED)
@pytest.mark.parametrize("gain", [1, 0.3 * np.exp(0.5j)])
def test_constellation_is_that_of_the_symbols_even_if_they_miss_points(name, gain):
    points = gain * constellations.NAMED[name]
    for seed in range(5):
        symbols = np.random.default_rng(seed).choice(points, max(32, len(points)))
        assert_same_points(constellations.choose(None, symbols.round(4)).points, points)


def test_named_constellation_takes_the_power_of_a_simpler_preamble():
    assert_same_points(constellations.choose("16-QAM", 2 * links.QPSK).points, 2 * links.QAM16)
    assert_same_points(constellations.choose("qpsk", np.array([-1.0, 1])).points, links.QPSK)
    assert_same_points(constellations.choose("4pam", np.array([-3.0, 1, 3])).points, links.PAM4)


@pytest.mark.parametrize("symbols", [np.exp(1j * np.arange(64) ** 2), np.tile([0.0, 1], 50)])
def test_symbols_that_show_no_constellation_ask_for_one(symbols):
    with pytest.raises(ValueError, match="--constellation"):
        constellations.choose(None, symbols)
