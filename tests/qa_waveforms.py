"""Waveform files, the presets and `transmit`."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq.waveforms.schedule import Schedule
from hypothesis import given
from hypothesis import strategies as st
from radio import random_bits
from scipy import signal

FILE = """\
format_version: 1
symbol_rate: 1e3
phases: 4
names:
  sync: 0123 0022
  block: [{data: 3, points: points}, 1]
frames:
- name: a
  once: [sync, {symbols: [0.5, -1 + 1j]}]
  loop: {of: block, repeat: 2, data_scrambler: 0212}
  names: {points: 02}
- name: b
  once: [{of: sync, scrambler: 02}, {data: endless, points: 16qam, bit_scrambler: [3, 9]}]
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.yml").write_bytes(text.encode(encoding))
    return adapteq.load_waveform(tmp_path / "mine.yml")


def phases(symbols):
    return "".join(map(str, np.rint(np.angle(symbols) * 4 / np.pi).astype(int) % 8))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(FILE, "utf-8"), (FILE.replace("\n", "\r\n"), "utf-8-sig"), (FILE, "utf-16")],
)
def test_a_file_means_what_the_manual_says(tmp_path, text, encoding):
    waveform = load(tmp_path, text, encoding)
    assert (waveform.name, waveform.symbol_rate, waveform.rolloff) == ("mine", 1000, 0.35)
    a, b = (Schedule(frame) for frame in waveform.frames)
    loop = [1, 1, 1j, 1j, -1, 1, -1, 1j]
    head = [1, 1j, -1, -1j, 1, 1, -1, -1, 0.5, -1 + 1j]
    np.testing.assert_allclose(
        a.modulate(np.tile([0, 1, 0, 0, 0, 0], 2), 26), head + 2 * loop, atol=1e-6
    )
    sent = b.modulate(np.array([0, 0, 0, 1]), 11)
    np.testing.assert_allclose(sent[:4], [1, -1j, -1, 1j], atol=1e-6)
    np.testing.assert_allclose(sent[8:], adapteq.constellation("16qam")[[2, 9, 3]], atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", "format_version is 2"),
        ("symbol_rate: 1e3", "", "symbol_rate of the file is missing"),
        ("1e3", "fast", "symbol_rate is 'fast'"),
        ("1e3", "nan", "symbol_rate is nan"),
        ("phases: 4", "phase: 4", "'phase', but must be one of .*phases"),
        ("0022", "0042", "digits below 4"),
        ("[sync, {sym", "[sink, {sym", "'sink', but must be a name"),
        ("0123 0022", "[sync]", "circular"),
        ("repeat: 2", "repeat: 4000000", "too long"),
        ("repeat: 2", "repeat: 0", "repeat is 0"),
        ("16qam", "17qam", "17qam"),
        ("[3, 9]", "[3, 16]", "bit_scrambler"),
        ("scrambler: 02}", "scrambler: {data: 1, points: 02}}", "must be known symbols"),
        ("- name: b", "- name: [b", "line 12"),
    ],
)
def test_a_fault_in_a_file_is_named(tmp_path, old, new, cause):
    assert old in FILE
    with pytest.raises(ValueError, match=f"(?s)mine.yml.*{cause}"):
        load(tmp_path, FILE.replace(old, new))


@given(
    st.integers(0, len(FILE)), st.integers(0, 12), st.sampled_from(["", "[]", "{}", "x", "7", ": "])
)
def test_a_damaged_file_loads_or_is_refused(tmp_path, place, length, text):
    try:
        assert load(tmp_path, FILE[:place] + text + FILE[place + length :]).frames
    except ValueError as refusal:
        assert "mine.yml" in str(refusal)


def test_names_that_multiply_are_refused(tmp_path):
    names = "".join(f"  n{i}: [{', '.join([f'n{i + 1}'] * 9)}]\n" for i in range(20))
    with pytest.raises(ValueError, match="too long"):
        load(tmp_path, FILE.replace("  sync: 0123 0022\n", f"  sync: n0\n{names}  n20: []\n"))


@pytest.mark.parametrize(
    ("name", "hint"), [("hfld", "hfdl, mil"), ("stanag4285-16qam", "-qpsk"), (7, "hfdl")]
)
def test_a_wrong_name_gets_the_right_ones(name, hint):
    with pytest.raises(ValueError, match=f"waveform is .*{hint}"):
        adapteq.load_waveform(name)


@pytest.mark.parametrize(
    ("name", "variants", "frame", "length", "period", "bits"),
    [
        ("hfdl", 8, "300-single", 531 + 72 * 45, 0, 2160),
        ("hfdl", 8, "1800-double", 531 + 168 * 45, 0, 3 * 5040),
        ("stanag4285", 3, "qpsk", 256, 256, 256),
        ("mil-std-188-110a", 10, "2400-short", 2880, 1440, 2880),
        ("mil-std-188-110a", 10, "600-long", 23040, 11520, 5760),
        ("mil-std-188-110c", 30, "8000-36", 184 + 20736, 20736, 72 * 256 * 5),
    ],
)
def test_presets_have_the_standards_sizes(name, variants, frame, length, period, bits):
    waveform = adapteq.load_waveform(name)
    schedule = Schedule(waveform.frame(frame))
    assert len(waveform.frames) == variants
    assert (schedule.length, schedule.period, schedule.widths(0, length).sum()) == (
        length,
        period,
        bits,
    )


def test_presets_scramble_and_announce_as_the_standards_do():
    def zeros(name):
        schedule = Schedule(adapteq.load_waveform(name).frames[0])
        return schedule.modulate(np.zeros(0, int), schedule.length)

    assert phases(zeros("hfdl")[531:547]) == "0001001100011011".replace("1", "4")
    assert phases(zeros("stanag4285")[80:96]) == "7770476705364044"
    assert phases(zeros("mil-std-188-110a")[1440:1456]) == "0243364576705543"
    sent = zeros("mil-std-188-110c-3200-36")  # rate 001, interleaver 101
    assert phases(sent[287:303]) == "1001403017425145"
    assert phases(sent[216:255:13]) == "204"
    signs = phases(sent[287 + 256 :: 287]).replace("4", "1")
    assert signs == "".join(f"11111110001101{number:03b}0" for number in range(1, 5))[:-1]


@given(st.floats(2.5, 9), st.floats(-0.2, 0.2))
def test_the_matched_filter_gives_back_the_symbols(sps, cycles):
    frame = adapteq.Frame([adapteq.Known([1, -1] * 4), adapteq.Data(200, "16qam")])
    bits, rate = random_bits(800), 1000 * sps
    x = adapteq.transmit(adapteq.Waveform([frame], 1000, 0.25), bits, rate, cycles * rate)
    x = x * np.exp(-2j * np.pi * cycles * np.arange(len(x)))
    pulse = adapteq.links.root_raised_cosine(512, 0.25, 32) * 512**0.5
    ages = np.arange(len(x)) / sps - (16 + 8 + np.arange(200))[:, None]
    estimates = np.interp(ages, np.linspace(-16, 16, len(pulse)), pulse, 0, 0) @ x / sps
    expected = adapteq.constellation("16qam")[bits.reshape(-1, 4) @ [8, 4, 2, 1]]
    np.testing.assert_allclose(estimates, expected, atol=0.01)


def test_a_transmission_stays_in_its_band():
    x = adapteq.transmit("stanag4285-8psk", random_bits(9000), 48000)
    frequencies, density = signal.welch(
        x, 48000, "blackmanharris", 2048, detrend=False, return_onesided=False
    )
    assert density[abs(frequencies - 1800) > 1700].max() < 1e-5 * density.max()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([2], 8000), "bits is"),
        (([0] * 2161, 8000), "2161, but must be at most 2160"),
        (([0], 2000), "sample_rate is 2000"),
        (([0], 8000, 5000), "carrier is 5000"),
        (([0], 8000, None, "300"), "300-single"),
    ],
)
def test_transmit_refuses_by_name(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        adapteq.transmit("hfdl", *arguments)
