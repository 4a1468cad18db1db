"""Reading recordings and known symbols."""

import hashlib
import io
import json
import os
import struct
import tarfile

import numpy as np
import pmt
import pytest
import soundfile
from gnuradio import blocks, gr
from gnuradio.adapteq import links
from gnuradio.adapteq.constellations import NAMES, constellation
from gnuradio.adapteq.recording import constellations, readers, text
from hypothesis import given
from hypothesis import strategies as st

SAMPLES = np.array([0.5 - 0.25j, -0.75 + 0.125j, 0.25j] * 5, np.complex64)
PARTS = SAMPLES.view(np.float32)
CODES = (PARTS * 32768).astype("<i2").tobytes()


def read(path):
    with readers.open_recording(str(path), readers.format_of(str(path))) as recording:
        samples = np.concatenate(list(recording.blocks(4)))
        assert recording.length >= len(samples) and recording.dtype == samples.dtype
        return samples


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def wav(frames, subtype="PCM_16", kind="WAV", **options):
    file = io.BytesIO()
    soundfile.write(file, frames, 48_000, subtype, format=kind, **options)
    return file.getvalue()


def chunk(name, body, size=None):
    return (
        name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)
    )


def riff(*chunks, size=None):
    """16-bit I and Q at 12 kHz."""
    layout = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 12_000, 48_000, 4, 16))
    return chunk(b"RIFF", b"WAVE" + layout + b"".join(chunks), size)


def write_sigmf(folder, captures=({"core:sample_start": 0},), annotations=(), **fields):
    (PARTS * 32768).astype(">i2").tofile(folder / "x.sigmf-data")
    fields = {"core:datatype": "ci16_be", "core:version": "1.0.0", **fields}
    metadata = {"global": fields, "captures": captures, "annotations": annotations}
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
        ("x.npy", npy(np.array([SAMPLES.real, SAMPLES.imag]).T), SAMPLES),
        ("x.npy", npy(np.array([3, -4000])), [3, -4000]),
        ("x.npy", npy(np.array([3, 4000], np.uint32)), [3, 4000]),
        ("x.wav", wav(PARTS, "PCM_24", "WAVEX"), PARTS),
        ("x.wav", wav(PARTS[:29], "PCM_U8"), PARTS[:29]),
        ("x.wav", wav(PARTS, kind="RF64"), PARTS),
        ("x.wav", wav(PARTS, endian="BIG"), PARTS),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_formats(tmp_path, name, data, expected):
    (tmp_path / name).write_bytes(data)
    np.testing.assert_array_equal(read(tmp_path / name), expected)


def through_pipe(data, kind):
    source, sink = os.pipe()
    os.write(sink, data)
    os.close(sink)
    with open(source, "rb"), readers.open_recording(f"/dev/fd/{source}", kind) as recording:
        return np.concatenate(list(recording.blocks(4)))


@pytest.mark.parametrize(
    "data",
    [
        riff(chunk(b"data", CODES, 0), size=36),
        riff(chunk(b"data", CODES, 0), size=0) + b"\x01",
        riff(chunk(b"data", CODES, 20), size=56),
        riff(chunk(b"data", CODES, 2**32 - 1), size=2**32 - 1),
        riff(chunk(b"data", CODES, 0x7FFFF000), size=0x7FFFF024),
        riff(chunk(b"odd ", b"abc"), chunk(b"data", CODES), chunk(b"mine", b"notes")),
        riff(chunk(b"data", CODES)) + chunk(b"LIST", b"INFO"),
        riff(chunk(b"data", CODES)) + b"ID3\x03" + bytes(20),
        riff(*(chunk(b"kiwi", bytes(10)) + chunk(b"data", CODES[n : n + 20]) for n in (0, 20, 40))),
        wav(PARTS.reshape(-1, 2), kind="RF64") + chunk(b"LIST", b"INFO"),
    ],
    ids=lambda _: "",
)
def test_wav_as_recorders_leave_it(tmp_path, data):
    (tmp_path / "x.wav").write_bytes(data)
    np.testing.assert_array_equal(read(tmp_path / "x.wav"), SAMPLES)
    np.testing.assert_array_equal(through_pipe(data, "wav"), SAMPLES)


@pytest.mark.parametrize(
    ("name", "data"), [("x.wav", wav(PARTS)), ("x.npy", npy(SAMPLES))], ids=["wav", "npy"]
)
def test_any_damaged_header_byte_is_read_or_refused_by_name(tmp_path, name, data):
    refusals = []
    for place in range(min(len(data), 90)):
        for value in (0, 40, 255):
            (tmp_path / name).write_bytes(data[:place] + bytes([value]) + data[place + 1 :])
            try:
                read(tmp_path / name)
            except ValueError as error:
                refusals.append(str(error))
    assert refusals and [message for message in refusals if name not in message] == []


def test_off_air_wav_files_read_as_libsndfile_reads_them(recordings_folder):
    for name in ("hfdl_a.wav", "hfdl_b.wav", "hfdl_c.wav"):
        expected = soundfile.read(recordings_folder / name, dtype="float32")[0].ravel()
        with readers.open_recording(str(recordings_folder / name)) as recording:
            found = np.concatenate(list(recording.blocks(50_000)))
        np.testing.assert_array_equal(found.view(np.float32), expected)


def test_columns_in_fortran_order_through_a_pipe():
    data = npy(np.array([SAMPLES.real, SAMPLES.imag]).T)
    np.testing.assert_array_equal(through_pipe(data, "npy"), SAMPLES)


def tuning(path):
    with readers.open_recording(str(path)) as recording:
        return recording.sample_rate, recording.centre_frequency


def test_rate_and_frequency_come_from_the_file(tmp_path):
    auxi = chunk(b"auxi", struct.pack("<HH28xI", 2024, 5, 7_100_000) + bytes(128))
    (tmp_path / "x.wav").write_bytes(riff(auxi, chunk(b"data", CODES)))
    assert tuning(tmp_path / "x.wav") == (12_000, 7.1e6)
    captures = [{"core:sample_start": 0, "core:frequency": 433.92e6}]
    assert tuning(write_sigmf(tmp_path, captures, **{"core:sample_rate": 2e6})) == (2e6, 433.92e6)


@pytest.mark.parametrize("segment", [4, 5, 1000])
@pytest.mark.parametrize("detached", [False, True])
def test_file_meta_sink(tmp_path, segment, detached):
    path = tmp_path / "x.cfile"
    extra = pmt.to_pmt({"rx_freq": 1e8})
    sink = blocks.file_meta_sink(
        8, str(path), 250e3, 1, blocks.GR_FILE_FLOAT, True, segment, extra, detached
    )
    graph = gr.top_block()
    graph.connect(blocks.vector_source_c(SAMPLES.tolist()), sink)
    graph.run()
    sink.close()
    np.testing.assert_array_equal(read(path), SAMPLES)
    assert tuning(path) == (250e3, 1e8)
    if segment == 1000 and not detached:  # killed before it could fill in the size
        damaged = path.read_bytes().replace(b"rx_time\x0c\0", b"rx_time\x0c\x7f")
        np.testing.assert_array_equal(through_pipe(damaged, "meta"), SAMPLES)
        size = struct.pack(">Q", SAMPLES.nbytes)
        assert path.read_bytes().count(size) == 1
        killed = path.read_bytes().replace(size, bytes(8))
        np.testing.assert_array_equal(through_pipe(killed, "meta"), SAMPLES)


@pytest.mark.parametrize("offset", [0, 10**6])
def test_sigmf_with_headers_a_trailer_and_an_offset(tmp_path, offset):
    codes = (PARTS * 32768).astype(">i2").tobytes()
    data = b"abc" + codes[:24] + b"defgh" + codes[24:] + b"end"
    (tmp_path / "x.dat").write_bytes(data)
    captures = [
        {"core:sample_start": offset + n, "core:header_bytes": h} for n, h in ((0, 3), (6, 5))
    ]
    fields = {"core:dataset": "x.dat", "core:offset": offset, "core:trailing_bytes": 3}
    fields["core:sha512"] = hashlib.sha512(data).hexdigest().upper()
    notes = [{"core:sample_start": offset + 5, "core:sample_count": 10}]
    metadata = write_sigmf(tmp_path, captures, notes, **fields)
    (tmp_path / "x.sigmf-data").unlink()
    np.testing.assert_array_equal(read(metadata), SAMPLES)

    with tarfile.open(tmp_path / "y.sigmf", "w") as archive:
        for name in ("x.dat", "x.sigmf-meta"):
            archive.add(tmp_path / name, f"x/{name}")
    np.testing.assert_array_equal(read(tmp_path / "y.sigmf"), SAMPLES)
    with tarfile.open(tmp_path / "y.sigmf", "a") as archive:
        archive.add(metadata, "z/z.sigmf-meta")
    with pytest.raises(ValueError, match="2 recordings"):
        read(tmp_path / "y.sigmf")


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
        ("x.npy", npy(SAMPLES) * 2, "goes on after"),
        ("x.wav", wav(PARTS)[:30], "not a whole WAV"),
        ("x.meta", SAMPLES.tobytes(), "no File Meta Sink header"),
        ("x.npy", npy(SAMPLES)[:40], "not a whole .npy"),
        ("x.wav", wav(PARTS)[:-10], "has 50 of the 60 bytes"),
        ("x.wav", SAMPLES.tobytes(), "not a WAV"),
        ("x.wav", wav(PARTS.reshape(-1, 3)), "3 channels"),
        ("x.npy", npy(PARTS.reshape(-1, 3)), r"shape \(10, 3\)"),
        ("x.npy", npy(np.array([None])), "holds object"),
        ("x.f32", npy(PARTS), "header of the npy format"),
        ("x.f32", (PARTS * 1000).astype("<i2").tobytes(), "does not hold float32"),
        ("x.sigmf-meta", b"{", "cannot be read as SigMF"),
        ("x.sigmf-meta", b"[]", "invalid SigMF"),
        ("x.sigmf", b"not a tar file", "cannot be read as SigMF"),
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
    with pytest.raises(ValueError, match="cannot be read as SigMF"):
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
        "preamble = [1, -3,  # sync\n    -1, 3,\n    3]\n",
        "x = np.array([1, -3, -1, 3, 3], dtype=np.float32)",
        "[np.float64(1.0), np.float64(-3.0), np.float64(-1.0), np.float64(3.0), np.float64(3.0)]",
        "(1.0, -3.0, -1.0, 3.0, 3.0)",
        "/* rev. 2 */\nstatic const float sync[5] = {\n  1.0f, -3.0f,\n  -1.0f, 3.f, 3\n};\n",
        "% sync\np = [1 -3 ...\n -1 3 3].';",
        "p = [1; -3; -1; 3; 3];",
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
        "I,Q\nvolts,volts\n0.5,-1\n-0.5,1\n",
        "# Q,I\n-1,0.5\n1,-0.5\n",
        "# name: p\n# type: complex matrix\n# rows: 1\n# columns: 2\n (0.5,-1) (-0.5,1)\n",
        "(0.5,-1)\n(-0.5,1)\n",
        "[(0.5-1j), (-0.5+1j)]",
        "array([ 0.5 -1.j, -0.5 +1.j], dtype=complex64)",
        "[[ 0.5 -1. ]\n [-0.5  1. ]]",
        "p = [0.5 -1; -0.5 1];",
        "p = [0.5+1i, -0.5-1i]';",
        "std::vector<gr_complex> p = { gr_complex(0.5, -1), {-0.5f, 1.0f} };",
    ],
)
def test_complex_symbols_as_people_write_them(tmp_path, content):
    assert read_text(tmp_path, content) == [0.5 - 1j, -0.5 + 1j]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("symbol\n", "no numbers"),
        ("1\n-1\nx\n", "line 3: 'x'"),
        ('1\n""\n-1\n', "line 2: the cell is empty"),
        ("1\n(1)\n", r"line 2: '\(1\)'"),
        ("1\nnan\n", "line 2: 'nan'"),
        ("1,1\n-1\n", "line 2: 1 numbers"),
        ("0,707\n-0,707\n", "decimal comma"),
        ("1,-1,1\n1,1,-1\n", "two rows"),
        ("0,1\n" + "1.0,-1.0\n-1.0,1.0\n" * 5, "pandas"),
        ("size,phase\n1,0.78\n1,-0.78\n", "head those"),
        ("p = [1, -1, 1] * 16", "no formula"),
        ("p = -[1, -1, 1]", "no formula"),
        ("p = [1, -1, 1]\nq = [1, 1, 1]", "one list"),
        ("[[1, -1, 1], [1, 1, -1]]", "one list"),
        ("[ 1 -1  1 ...  1  1 -1]", "'...'"),
        ("# name: a\n1\n# name: b\n-1\n", "several"),
    ],
)
def test_unclear_text_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read_text(tmp_path, content)


@given(
    st.integers(0, 99),
    st.integers(9, 70),
    st.sampled_from([links.PAM4, links.QAM16, [1, 1j, -1, -1j]]),
)
def test_what_python_and_numpy_print_reads_back(tmp_path, seed, length, points):
    symbols = np.random.default_rng(seed).choice(points, length)
    for content in (
        str(symbols),
        repr(symbols),
        repr(symbols.tolist()),
        repr(tuple(symbols.tolist())),
    ):
        np.testing.assert_allclose(read_text(tmp_path, content), symbols, atol=1e-6)


def assert_same_points(found, expected):
    distances = np.abs(np.subtract.outer(found, expected))
    assert len(found) == len(expected) and distances.min(axis=0).max() < 2e-3


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("gain", [1, 0.3 * np.exp(0.5j)])
def test_constellation_is_that_of_the_symbols_even_if_they_miss_points(name, gain):
    points = gain * constellation(name)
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
