"""The sequence detector's interface and promises. Its error rates are in qa_mlse_errors.py."""

import threading

import numpy as np
import pytest
from flowgraph import run_block
from gnuradio import adapteq, digital
from gnuradio.adapteq import PAM4, QAM16, QPSK, links, prototype
from hypothesis import given
from hypothesis import strategies as st

COMPLEX_TAPS = (0.3j, 0.85, 0.4 - 0.1j)
OPTIONAL = ("soft_bits", "state")
CLEAN = {"impulse_rate": 0}


def settings_for(link, training=100, **others):
    known = link.symbols[:training]
    return {"constellation": link.constellation, "training_sequence": known, **others}


def detect(link, samples=None, training=100, **others):
    samples = link.samples if samples is None else samples
    return adapteq.equalize(samples, "mlse", **settings_for(link, training, **others))


def two_bursts(is_complex, gap, seed=0, **noise):
    """Return a link, samples that hold it twice with another level and phase, and the starts."""
    shape = {"constellation": QPSK, "channel": COMPLEX_TAPS} if is_complex else {}
    link = links.paper_link(400, seed, **shape, **noise)
    gap = np.asarray(gap, link.samples.dtype)
    samples = np.concatenate([gap, link.samples, gap, -3 * link.samples])
    return link, samples, [len(gap), 2 * len(gap) + 400]


def ringing_noise(count):
    rng = np.random.default_rng(1)
    white = rng.normal(size=count) * np.repeat(rng.lognormal(-2.5, 0.8, count // 20), 20)
    return np.convolve(white, [1, 0.9, -0.3], "same")


PROTOTYPE_CASES = {
    "impulses": ({}, {}),
    "runs of impulses": ({"burst_length": 4}, {}),
    "ringing": ({"added_noise": ringing_noise(700), **CLEAN}, {}),
    "three points": ({"constellation": [-1, 0, 1], "model": "alpha_stable", "scale": 0.05}, {}),
    "feedback": (
        {"constellation": QPSK, "channel": (0.8, 0.4j, 0.3, -0.2)},
        {"channel_length": 4, "max_states": 16},
    ),
    "step in level": ({"level": np.repeat([1, 0.4], [200, 500])}, {}),
    "no training": ({"constellation": QPSK, "channel": (1, 0.2j)}, {"training_sequence": []}),
}


@pytest.fixture(scope="module", params=PROTOTYPE_CASES)
def prototype_run(request):
    noise, arguments = PROTOTYPE_CASES[request.param]
    link = links.paper_link(700, 1, **noise)
    settings = {"dtype": link.samples.dtype, **settings_for(link, 150), **arguments}
    model = prototype.Equalizer("mlse", **settings)
    return (
        link.samples,
        settings,
        model.process_all(link.samples, outputs=OPTIONAL),
        model.channel(),
    )


def assert_close(actual, expected):
    np.testing.assert_allclose(actual["symbols"], expected["symbols"], atol=1e-6)
    np.testing.assert_array_equal(actual["state"], expected["state"])
    # Rounding may settle a tie between two survivors differently.
    assert np.mean(abs(actual["soft_bits"] - expected["soft_bits"]) > 0.02) < 0.02


def test_kernel_follows_the_prototype(prototype_run, simd_target):
    samples, settings, expected, channel = prototype_run
    kernel = adapteq.Equalizer("mlse", **settings)
    assert_close(kernel.process_all(samples, outputs=OPTIONAL), expected)
    np.testing.assert_allclose(kernel.channel(), channel, atol=1e-4)


def test_kernel_follows_the_prototype_over_bursts_with_a_carrier_offset():
    link, samples, starts = two_bursts(True, np.zeros(50))
    samples = (samples * np.exp(0.01j * np.arange(len(samples)))).astype(np.complex64)
    samples[300] = np.nan
    settings = settings_for(link, 64, training_start_tag="start")
    kernel, model = (
        make("mlse", np.complex64, **settings).process_all(samples, None, starts, OPTIONAL)
        for make in (adapteq.Equalizer, prototype.Equalizer)
    )
    assert_close(kernel, model)


@given(
    is_complex=st.booleans(),
    length=st.integers(1, 4),
    cuts=st.lists(st.integers(0, 9000), max_size=30),
    starts=st.lists(st.integers(0, 8999), max_size=4),
)
def test_any_chunking_and_any_tags_give_the_same_bits(is_complex, length, cuts, starts):
    link, samples, true_starts = two_bursts(is_complex, ringing_noise(4100))
    starts = np.array(starts + true_starts)
    settings = settings_for(link, 40, channel_length=length, max_states=16, training_start_tag="t")
    whole, pieces = (adapteq.Equalizer("mlse", samples.dtype, **settings) for _ in range(2))
    expected = whole.process_all(samples, None, starts, OPTIONAL)
    edges = [0, *sorted(cuts), len(samples)]
    parts = [
        pieces.process_all(samples[a:b], None, starts[(starts >= a) & (starts < b)] - a, OPTIONAL)
        for a, b in zip(edges[:-1], edges[1:], strict=True)
    ]
    for name, values in expected.items():
        assert np.isfinite(values).all()
        np.testing.assert_array_equal(np.concatenate([part[name] for part in parts]), values)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("chunk", [1, 37, None])
def test_block_gives_the_array_values_and_moves_tags(is_complex, chunk):
    link, samples, starts = two_bursts(is_complex, np.zeros(150))
    settings = settings_for(link, training_start_tag="start")
    block = (adapteq.mlse_equalizer_cc if is_complex else adapteq.mlse_equalizer_ff)(**settings)
    tags = [(starts[0], "start"), (400, "other"), (starts[1], "start")]
    dtypes = [samples.dtype, np.float32, np.uint16]
    run = run_block(block, samples, tags=tags, dtypes=dtypes, chunk=chunk)

    kernel = adapteq.Equalizer("mlse", samples.dtype, **settings)
    expected = kernel.process_all(samples, None, starts, OPTIONAL)
    for output, name in zip(run.outputs, kernel.output_names(), strict=True):
        np.testing.assert_array_equal(output, expected[name])
    assert run.tags == [(offset + block.delay(), key) for offset, key in tags]
    states = run.outputs[2][block.delay() :]
    assert states[[149, 150, 249, 250]].tolist() == [0, 1, 1, 2]
    kernel.flush()
    np.testing.assert_array_equal(block.channel(), kernel.channel())


GAPS = {
    "none": [],
    "zeros": np.zeros(1000),
    "a million zeros": np.zeros(1_000_000),
    "noise": np.random.default_rng(0).normal(size=3000),
    "denormals": np.full(500, 1e-42),
    "extremes": np.resize([np.nan, 1e30, -np.inf, 1e11, 0], 500),
}


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("gap", GAPS)
def test_a_tagged_burst_decodes_whatever_came_before(is_complex, gap):
    link, samples, starts = two_bursts(is_complex, GAPS[gap], **CLEAN)
    result = detect(link, samples, training_starts=[0, *starts], outputs=["soft_bits"])
    assert np.isfinite(result.symbols).all() and np.isfinite(result.outputs["soft_bits"]).all()
    for start in starts:
        # The link ends before the last symbols have passed the channel.
        np.testing.assert_array_equal(result.symbols[start:][:395], link.symbols[:395])


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30, 1e6])
def test_one_bad_sample_costs_no_symbol(value):
    link = links.paper_link(1000, **CLEAN)
    link.samples[[50, 500]] = value
    np.testing.assert_array_equal(detect(link).symbols, link.symbols)


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_dropout_is_survived_without_new_training(value):
    link = links.paper_link(8000, **CLEAN)
    link.samples[2000:6000] = value
    np.testing.assert_array_equal(detect(link).symbols[6005:], link.symbols[6005:])


@pytest.mark.parametrize("level", [1e-9, 1e-3, 1e3, 1e9])
def test_level_changes_the_channel_and_no_decision(level):
    link = links.paper_link(5000)
    result = detect(link, link.samples * np.float32(level))
    np.testing.assert_array_equal(result.symbols, detect(link).symbols)
    np.testing.assert_allclose(result.equalizer.channel() / level, links.H1, atol=0.01)


@pytest.mark.parametrize("shift", [-4, -1, 3])
def test_training_need_not_be_aligned_with_the_first_tap(shift):
    link = links.paper_link(1000, **CLEAN)
    result = detect(link, np.roll(link.samples, shift))
    np.testing.assert_array_equal(result.symbols[:990], link.symbols[:990])


@pytest.mark.parametrize("offset", [1e-4, -2e-3, 1e-2])
def test_carrier_offset_and_drift_are_followed(offset):
    link = links.paper_link(10_000, constellation=QPSK, channel=COMPLEX_TAPS, **CLEAN)
    times = np.arange(10_000)
    turned = link.samples * np.exp(2j * np.pi * (0.3 + offset * times + 5e-8 * times**2))
    np.testing.assert_array_equal(detect(link, turned).symbols, link.symbols)


def test_a_growing_echo_is_followed_unless_adaptation_is_off():
    link = links.paper_link(20_000, channel=[1], **CLEAN)
    samples = link.samples + np.linspace(0, 0.6, 20_000) * np.roll(link.symbols, 1)
    result = detect(link, samples)
    np.testing.assert_array_equal(result.symbols, link.symbols)
    assert sorted(result.equalizer.channel()) == pytest.approx([0, 0.6, 1], abs=0.03)

    untracked = adapteq.Equalizer("mlse", **settings_for(link, adapt_after_training=False))
    switched_off = adapteq.Equalizer("mlse", **settings_for(link))
    for detector in (untracked, switched_off):
        detector.process(samples[:200])
    switched_off.set_adapt(False)
    for detector in (untracked, switched_off):
        before = detector.channel()
        detector.process(samples[200:])
        np.testing.assert_array_equal(detector.channel(), before)


@pytest.mark.parametrize("shape", [{}, {"constellation": QPSK, "channel": COMPLEX_TAPS}])
@pytest.mark.parametrize("gain", [0.05, 0.5, 2, 10])
def test_a_step_in_level_is_survived_without_new_training(shape, gain):
    link = links.paper_link(6000, level=np.repeat([1, gain], [2000, 4000]), **shape)
    assert np.sum(detect(link).symbols[3000:-5] != link.symbols[3000:-5]) <= 3


@pytest.mark.parametrize("idle", [[1], [3], [1, -1], [3, -3]])
def test_unscrambled_data_is_not_mistaken_for_a_step_in_level(idle):
    link = links.paper_link(20_000, **CLEAN)
    link.symbols[1000:19_000] = np.resize(idle, 18_000)
    samples = np.convolve(link.symbols, links.H1)[:20_000]
    samples += np.random.default_rng(0).normal(0, 0.05, 20_000)
    np.testing.assert_array_equal(detect(link, samples).symbols, link.symbols)


def test_periodic_training_keeps_a_good_channel():
    link = links.paper_link(2000, **CLEAN)
    symbols = np.tile(link.symbols, 10)
    samples = np.convolve(symbols, links.H1)[:20_000]
    samples += np.random.default_rng(0).normal(0, 0.2, 20_000)
    errors = []
    detector = adapteq.Equalizer("mlse", **settings_for(link, 24, training_start_tag="start"))
    for period in samples.reshape(10, -1):
        detector.process(period[:30], training_starts=[0])
        errors.append(np.linalg.norm(detector.channel() - links.H1))
        detector.process(period[30:])
    # A fit to 24 symbols is off by about 0.035.
    assert np.median(errors) < 0.015


def test_a_false_tag_costs_no_more_than_the_length_of_the_training():
    link = links.paper_link(2000, constellation=QPSK, channel=COMPLEX_TAPS, **CLEAN)
    result = detect(link, training_starts=[0, 700])
    wrong = np.flatnonzero(result.symbols != link.symbols)
    assert wrong.min() >= 700 and wrong.max() < 810


def test_training_symbols_may_lie_outside_the_constellation():
    link = links.paper_link(600, constellation=QAM16, **CLEAN)
    link.symbols[:64] = np.exp(1j * np.pi * np.arange(64) ** 2 / 64)
    samples = np.convolve(link.symbols, COMPLEX_TAPS)
    np.testing.assert_array_equal(detect(link, samples, 64).symbols[:600], link.symbols)


def test_a_reference_trains_the_array_api():
    link = links.paper_link(1000, **CLEAN)
    detector = adapteq.Equalizer("mlse", constellation=PAM4)
    outputs = (
        detector.process(link.samples[:90], link.symbols[:90]),
        detector.process(link.samples[90:]),
    )
    decided = np.concatenate([*outputs, detector.flush()])[detector.delay() :]
    np.testing.assert_array_equal(decided, link.symbols)


@pytest.mark.parametrize("points", [[-1, 1], QPSK])
def test_defaults_decode_an_open_eye_without_training(points):
    link = links.paper_link(2000, channel=[1, 0.3], constellation=points, **CLEAN)
    np.testing.assert_allclose(adapteq.equalize(link.samples, "mlse").symbols, link.symbols, 1e-6)


def test_soft_bits_have_the_labels_of_a_constellation_object():
    constellation = digital.constellation_8psk()
    link = links.paper_link(500, constellation=constellation.points(), **CLEAN)
    result = detect(link, constellation=constellation, outputs=["soft_bits"])
    labels = [constellation.decision_maker_v([symbol]) for symbol in link.symbols]
    np.testing.assert_array_equal((result.outputs["soft_bits"] > 0) @ [4, 2, 1], labels)


def test_asking_for_soft_bits_changes_no_decision():
    link = links.paper_link(5000, background_variance=0.2)
    np.testing.assert_array_equal(detect(link, outputs=["soft_bits"]).symbols, detect(link).symbols)


def test_reset_gives_a_new_detector_even_from_another_thread():
    link = links.paper_link(3000, constellation=QPSK)
    detector = adapteq.Equalizer("mlse", np.complex64, **settings_for(link))
    first = detector.process(link.samples)
    worker = threading.Thread(target=lambda: [detector.process(link.samples) for _ in range(20)])
    worker.start()
    while worker.is_alive():
        detector.reset()
        assert np.isfinite(detector.channel()).all()
    detector.reset()
    assert detector.noise()["background_power"] == 0
    np.testing.assert_array_equal(detector.process(link.samples), first)


@pytest.mark.parametrize("make", [adapteq.Equalizer, prototype.Equalizer])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *(("channel_length", {"channel_length": n}) for n in (0, -1, 2.5, 1e9, np.nan)),
        ("channel_length", {"channel_length": 8, "constellation": QAM16}),
        *(("max_states", {"max_states": n}) for n in (0, 8, 1e9)),
        ("constellation", {"constellation": np.arange(256)}),
        ("constellation", {"constellation": [1, 1]}),
        ("training_sequence", {"training_sequence": [1, -1] * 5}),
        ("training_sequence", {"training_sequence": [np.nan] * 20}),
        ("sps", {"sps": 2}),
    ],
)
def test_bad_arguments_are_named(make, name, arguments):
    with pytest.raises(ValueError, match=f"{name}.* must be"):
        make("mlse", np.complex64, **arguments)


@given(points=st.integers(2, 64), length=st.integers(1, 26), states=st.integers(16, 4096))
def test_any_size_is_refused_or_decodes(points, length, states):
    ring = np.exp(2j * np.pi * np.arange(points) / points)
    link = links.paper_link(400, channel=[1], constellation=ring, background_variance=0, **CLEAN)
    length = 1 + (length - 1) // (points - 1).bit_length()
    try:
        result = detect(link, training=200, channel_length=length, max_states=states)
    except ValueError as refusal:
        assert str(refusal).startswith(("channel_length", "max_states"))
    else:
        np.testing.assert_array_equal(result.symbols, link.symbols)
