"""Saving and loading the neural equalizer's weights."""

import json
from pathlib import Path

import numpy as np
import pmt
import pytest
from flowgraph import run_block
from gnuradio import adapteq
from gnuradio.adapteq import links
from gnuradio.adapteq.experiments.saturation import UNIT_PAM4, saturated_link
from numpy.testing import assert_allclose, assert_array_equal

# Written by the first release after 200,000 symbols of the saturated link. Never regenerate it.
VERSION_1 = Path(__file__).parent / "data" / "neural_weights_v1.json"
SHAPE = {"constellation": UNIT_PAM4, "hidden_units": 12}


@pytest.mark.parametrize("level", [1, 1e-3, 1.15, 1e3])
def test_a_version_1_file_decodes_without_training_at_any_level(level):
    link = saturated_link(60_000, seed=9)
    result = adapteq.equalize(level * link.samples, "neural", weights_file=VERSION_1, **SHAPE)
    assert np.mean(result.symbols[5000:] != link.symbols[5000:]) < 0.003


def test_the_file_means_what_the_manual_says():
    file = {name: np.array(value) for name, value in json.loads(VERSION_1.read_text()).items()}
    samples = saturated_link(200).samples
    window = samples[-11:] * file["gain_correction"] / np.sqrt(file["input_power"])
    features = np.r_[window, file["guide_taps"] @ window + file["guide_bias"], 1]
    activations = np.tanh(features @ file["hidden_weights"].reshape(-1, 12))
    logits = file["output_weights"].reshape(-1, 12) @ activations + file["output_biases"]

    equalizer = adapteq.Equalizer("neural", weights_file=VERSION_1, **SHAPE)
    equalizer.set_adapt(False)
    soft_bits = equalizer.process_all(samples, outputs=["soft_bits"])["soft_bits"]
    assert_allclose(soft_bits[-1, 0], file["soft_scales"][0] * logits[0], rtol=1e-4)
    assert_allclose(abs(soft_bits[-1, 1]), file["soft_scales"][0] * min(abs(logits)), rtol=1e-4)


@pytest.mark.parametrize("points", [UNIT_PAM4, links.QAM16], ids=["real", "complex"])
def test_a_loaded_equalizer_is_the_saved_one(tmp_path, points):
    link = saturated_link(5000, constellation=points)
    saved = adapteq.Equalizer("neural", points.dtype, constellation=points)
    saved.process(link.samples, link.symbols)
    saved.save_weights(tmp_path / "wéights.json")
    loaded = adapteq.Equalizer("neural", points.dtype, constellation=points)
    loaded.load_weights(tmp_path / "wéights.json")
    assert loaded.symbols_learnt() == saved.symbols_learnt() > 4900

    soft_bits = []
    for equalizer in (saved, loaded):
        equalizer.set_adapt(False)
        soft_bits.append(equalizer.process_all(link.samples, outputs=["soft_bits"])["soft_bits"])
    assert_array_equal(soft_bits[0][11:], soft_bits[1][11:])
    assert [path.name for path in tmp_path.iterdir()] == ["wéights.json"]


def test_a_short_preamble_turns_loaded_weights_round_and_reset_restores_them():
    link = saturated_link(40_000, seed=4)
    arguments = {"weights_file": VERSION_1, "training_sequence": link.symbols[:64], **SHAPE}
    result = adapteq.equalize(-5 * link.samples, "neural", **arguments)
    assert np.mean(result.symbols[64:] != link.symbols[64:]) < 0.004
    result.equalizer.reset()
    assert result.equalizer.symbols_learnt() == json.loads(VERSION_1.read_text())["symbols_learnt"]


def test_the_block_saves_when_it_stops_unless_it_learnt_nothing(tmp_path):
    link, path = saturated_link(3000), tmp_path / "weights.json"
    run_block(adapteq.neural_equalizer_ff(save_file=path, **SHAPE), link.samples, link.symbols)
    first = path.read_text()
    assert json.loads(first)["symbols_learnt"] > 2900
    run_block(adapteq.neural_equalizer_ff(save_file=path, **SHAPE), link.samples)
    assert path.read_text() == first


def test_the_command_saves_to_save_file_only(tmp_path):
    block = adapteq.neural_equalizer_ff(save_file=tmp_path / "chosen")
    command = pmt.cons(pmt.intern("save_weights"), pmt.intern(str(tmp_path / "other")))
    block._post(pmt.intern("command"), command)
    run_block(block, np.ones(100, np.float32))
    assert [path.name for path in tmp_path.iterdir()] == ["chosen"]


def test_training_on_noise_is_not_saved(tmp_path):
    link = saturated_link(2000)
    equalizer = adapteq.Equalizer("neural", weights_file=VERSION_1, **SHAPE)
    equalizer.process(adapteq.NoiseSource().generate(2000), link.symbols)
    equalizer.save_weights(tmp_path / "weights.json")
    saved, loaded = (
        json.loads(path.read_text()) for path in (tmp_path / "weights.json", VERSION_1)
    )
    for name in ("guide_taps", "hidden_weights", "output_weights"):
        assert_allclose(saved[name], loaded[name], rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version is 2"),
        ({"format": "other"}, "format is other"),
        ({"hidden_units": 32}, "hidden_units is 32"),
        ({"delay": 0}, "delay is 0"),
        ({"parts": 2}, "parts is 2"),
        ({"constellation": [-3, -1, 1, 3]}, "constellation"),
        ({"output_biases": [0]}, "length of output_biases"),
        ({"output_biases": [0, 1e20]}, "output_biases is"),
        ({"output_biases": [0, "x"]}, "damaged"),
        ({"output_biases": [0, np.nan]}, "damaged"),
        ({"gain_correction": [0]}, "gain_correction"),
        ({"symbols_learnt": -1}, "symbols_learnt"),
        (b"", "damaged"),
        (VERSION_1.read_bytes()[:900], "damaged"),
        (b"\x80\x04\x95 a pickle", "damaged"),
        (b"[" * 10**6, "nested"),
        (b" " * 10**7, "size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_and_changes_nothing(tmp_path, change, cause):
    if isinstance(change, dict):
        change = json.dumps(json.loads(VERSION_1.read_text()) | change).encode()
    (tmp_path / "bad.json").write_bytes(change)
    equalizer, untouched = (adapteq.Equalizer("neural", **SHAPE) for _ in range(2))
    with pytest.raises(ValueError, match=f"bad.json.*{cause}"):
        equalizer.load_weights(tmp_path / "bad.json")
    samples = saturated_link(500).samples
    assert_array_equal(equalizer.process(samples), untouched.process(samples))


def test_bad_paths_are_named(tmp_path):
    with pytest.raises(ValueError, match="weights_file .*absent.*No such file"):
        adapteq.neural_equalizer_ff(weights_file=tmp_path / "absent")
    with pytest.raises(ValueError, match="save_file"):
        adapteq.neural_equalizer_ff(save_file=tmp_path / "absent" / "weights.json")
    with pytest.raises(ValueError, match="save_file"):
        adapteq.neural_equalizer_ff().save_weights()
    with pytest.raises(FileNotFoundError, match="absent"):
        adapteq.neural_equalizer_ff().save_weights(tmp_path / "absent" / "weights.json")
