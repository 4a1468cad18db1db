"""Sizes chosen from the training: long enough where the default fails, and else left alone."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics
from gnuradio.adapteq.sizing import size_from_training
from gnuradio.adapteq.sounding import sound
from hypothesis import given
from hypothesis import strategies as st

QPSK = adapteq.QPSK
LATE_ECHO = [1, *[0] * 8, 0.8j]
STRONGER_ECHO = [0.6, 0, 0, 0, 0, -1]
DEEP_NULL = [0.407, 0.815, 0.407]


def received(channel, seed=0, snr_db=22, sps=1, impulse_rate=0.0, offset=0.0, dc=0.0, sent=None):
    rng = np.random.default_rng(seed)
    sent = rng.choice(QPSK, 3000) if sent is None else sent
    response = np.array(channel) / np.linalg.norm(channel)
    if sps > 1:
        response = np.convolve(links.root_raised_cosine(sps), np.kron(response, np.eye(sps)[0]))
    x = np.convolve(np.kron(sent, np.eye(sps)[0]), response)[8 * sps * (sps > 1) :]
    x = x[: len(sent) * sps] * np.exp(2j * np.pi * offset / sps * np.arange(len(sent) * sps))
    noise = adapteq.NoiseSource(
        np.complex64, seed=seed, impulse_rate=impulse_rate, background_variance=0.1 ** (snr_db / 10)
    )
    return (x + dc + noise.generate(len(x))).astype(np.complex64), sent


def error_rate(x, sent, rule, training=400, **arguments):
    result = adapteq.equalize(x, rule, training_sequence=sent[:training], **arguments)
    return metrics.symbol_error_rate(result.symbols[training:-40], sent[training:-40], QPSK)


@pytest.mark.parametrize("rule", ["smzep", "rmc"])
@pytest.mark.parametrize(
    "channel, sps", [(LATE_ECHO, 1), (STRONGER_ECHO, 1), (DEEP_NULL, 1), ([1, 0, 0.8], 8)]
)
def test_a_channel_beyond_the_default_decodes(rule, channel, sps):
    x, sent = received(channel, sps=sps)
    assert error_rate(x, sent, rule, sps=sps, num_taps=11, num_feedback_taps=0) > 0.01
    assert error_rate(x, sent, rule, sps=sps) < 0.002


def test_the_detector_gets_the_channels_length_or_the_most_that_it_takes():
    x, sent = received(STRONGER_ECHO)
    assert adapteq.equalize(x, "mlse", training_sequence=sent[:200]).sizes == {"channel_length": 6}
    x, sent = received([1, 0, 0, 0, 0.9, *[0] * 25, 0.2])
    assert adapteq.equalize(x, "mlse", training_sequence=sent[:400]).sizes == {"channel_length": 5}


@pytest.mark.parametrize("seed", range(4))
def test_the_channel_is_measured_through_impulses_dc_and_an_offset(seed):
    x, sent = received(LATE_ECHO, seed, impulse_rate=0.03, offset=0.01, dc=0.5)
    x[100:105] = np.nan
    found = sound(1e-6 * x[:500, None], sent[:500])
    expected = np.zeros(len(found.response))
    expected[-found.first :][:10] = np.abs(LATE_ECHO) / np.linalg.norm(LATE_ECHO) * 10 ** (22 / 20)
    np.testing.assert_allclose(abs(found.response[:, 0]), expected, rtol=0.2, atol=0.3)


def test_among_impulses_a_filter_grows_only_if_that_saves_errors():
    sized, default = [], []
    for seed in range(20):
        channel = np.random.default_rng(seed).normal(size=(5, 2)) @ [1, 1j]
        x, sent = received(channel, seed, snr_db=25, impulse_rate=0.03)
        sized.append(error_rate(x, sent, "smzep", 1000))
        default.append(error_rate(x, sent, "smzep", 1000, num_taps=11, num_feedback_taps=0))
    assert np.mean(sized) < 1.05 * np.mean(default)


@given(
    st.integers(0, 10**6),
    st.integers(16, 1000),
    st.floats(6, 30),
    st.sampled_from([1, 2]),
    st.booleans(),
)
def test_an_ordinary_link_keeps_the_default(seed, training, snr_db, sps, alternates):
    sent = np.random.default_rng(seed).choice(QPSK, 1100)
    if alternates:
        sent[: max(training - 32, 0)] = np.resize(QPSK[::3], max(training - 32, 0))
    x, _ = received([1, 0.3j, -0.15], seed, snr_db, sps, 0.01, 1e-3, 0.2, sent)
    for rule in ["rmc", "neural"] + ["mlse"] * (sps == 1):
        assert size_from_training(rule, x, sent[:training], {"sps": sps}) == {}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("training", [0, 5, 32, 300])
@pytest.mark.parametrize("scale", [0, 1, 1e30, np.nan])
def test_samples_without_the_training_keep_the_default(training, scale):
    x, _ = received([1], seed=1)
    assert size_from_training("smzep", scale * x, received([1])[1][:training], {}) == {}


@pytest.mark.parametrize(
    "fixed",
    [
        {"delay": 5},
        {"step_size": 0.01},
        {"initial_taps": np.zeros(11)},
        {"num_taps": 11, "num_feedback_taps": 0},
    ],
)
def test_arguments_that_fix_the_shape_are_obeyed(fixed):
    x, sent = received(LATE_ECHO)
    assert len(adapteq.equalize(x, training_sequence=sent[:400], **fixed).equalizer.taps()) == 11


def test_a_frame_a_later_start_and_a_reference_give_the_same_size():
    x, sent = received(LATE_ECHO)
    expected = adapteq.equalize(x, training_sequence=sent[:400]).sizes
    frame = adapteq.Frame([adapteq.Known(sent[:100]), adapteq.Known(sent[100:400]), adapteq.Data()])
    reference = np.where(np.arange(len(x)) < 400, sent, np.nan)
    assert expected
    assert adapteq.equalize(np.pad(x, (77, 0)), frame=frame, training_starts=[77]).sizes == expected
    assert adapteq.equalize(x, reference=reference).sizes == expected


def test_weights_of_a_chosen_size_load_again(tmp_path):
    x, sent = received(LATE_ECHO)
    trained = adapteq.equalize(x, "neural", training_sequence=sent[:2500])
    trained.equalizer.save_weights(tmp_path / "weights.json")
    loaded = adapteq.equalize(x, "neural", weights_file=tmp_path / "weights.json")
    assert trained.sizes["num_taps"] > 11
    assert metrics.symbol_error_rate(loaded.symbols[500:], sent[500:], QPSK) < 0.02
