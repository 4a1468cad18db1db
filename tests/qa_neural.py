"""The neural equalizer: against its prototype, on nonlinear links and on hostile input."""

import numpy as np
import pmt
import pytest
from flowgraph import run_block
from gnuradio import adapteq, digital
from gnuradio.adapteq import links, metrics, nce
from gnuradio.adapteq.experiments.saturation import LOSSES, UNIT_PAM4, saturated_link
from gnuradio.adapteq.prototype.neural.perceptron import Perceptron, sigmoid
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

BOTH_TYPES = pytest.mark.parametrize("points", [UNIT_PAM4, links.QAM16], ids=["real", "complex"])
OUTPUTS = ("soft_bits", "state")


def equalize(link, trained, samples=None, **arguments):
    return adapteq.equalize(
        link.samples if samples is None else samples,
        "neural",
        constellation=link.constellation,
        training_sequence=link.symbols[:trained],
        sps=link.sps,
        outputs=OUTPUTS,
        **arguments,
    )


def error_rate(result, link, first):
    return np.mean(result.symbols[first:-10] != link.symbols[first:-10])


def linear_link(length, points=links.PAM4, seed=0):
    return links.paper_link(length, seed, constellation=points, impulse_rate=0)


@pytest.fixture(scope="module")
def eventful_runs():
    """Prototype outputs for bursts with a level step, lost samples, a false tag and silence."""
    runs = []
    for points, arguments in [
        (UNIT_PAM4, {}),
        (UNIT_PAM4[:3], {"loss": "mse", "hidden_units": 37, "num_taps": 17, "delay": 7}),
        (
            links.QPSK[[3, 2, 0, 1]],
            {"loss_order": 3, "hidden_units": 6, "sps": 2, "step_size": 0.03},
        ),
    ]:
        sps = arguments.get("sps", 1)
        link = saturated_link(1100, 3, constellation=points, impulse_rate=0.002)
        burst = np.repeat(link.samples, sps)
        noise = adapteq.NoiseSource(burst.dtype, impulse_rate=0).generate(200 * sps)
        samples = np.concatenate([np.zeros(40, burst.dtype), burst, noise, -30 * burst])
        samples[[500, 900]] = np.nan, 1e30
        starts = 40 + np.cumsum([0, len(burst), len(noise)])
        arguments |= {"constellation": points, "training_sequence": link.symbols[:800]}
        call = {"dtype": burst.dtype, "training_start_tag": "burst", **arguments}
        inputs = (samples, None, starts, OUTPUTS)
        runs.append(
            (call, inputs, adapteq.prototype.Equalizer("neural", **call).process_all(*inputs))
        )
    return runs


def test_kernel_follows_the_prototype(simd_target, eventful_runs):
    for call, inputs, expected in eventful_runs:
        got = adapteq.Equalizer("neural", **call).process_all(*inputs)
        assert_allclose(got["soft_bits"], expected["soft_bits"], atol=0.02)
        assert_allclose(got["symbols"], expected["symbols"], atol=1e-6)
        assert_array_equal(got["state"], expected["state"])


@pytest.mark.parametrize("order", [0, 1, 2, 4])
def test_a_step_descends_the_loss(order):
    rng = np.random.default_rng(order)
    network, features, bits = Perceptron(2, 1, 3, 2), rng.normal(size=4), np.array([1, 0])
    for weights in (network.hidden, network.output, network.output_bias):
        weights[...] = rng.normal(size=weights.shape)

    def loss():
        y = sigmoid(network.forward(features))
        return np.sum(nce.error(bits, y, order) if order else (bits - y) ** 2 / 2)

    expected = []
    for weights in (network.hidden, network.output, network.output_bias):
        moved = weights.copy()
        for index in np.ndindex(weights.shape):
            before = loss()
            weights[index] += 1e-7
            moved[index] -= 0.1 * (loss() - before) / 1e-7
            weights[index] -= 1e-7
        expected.append((weights, moved))
    network.forward(features)
    network.backward(bits, order, 0.1)
    for weights, moved in expected:
        assert_allclose(weights, moved, atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_saturated_link_is_decoded_with_calibrated_soft_bits(loss):
    link = saturated_link(700_000, seed=len(loss))
    result = equalize(link, 200_000, **LOSSES[loss])
    assert error_rate(result, link, 200_000) <= 0.003

    soft = result.outputs["soft_bits"][200_000:-10]
    index = metrics.nearest_indices(link.symbols[200_000:-10], UNIT_PAM4)
    wrong = (soft > 0) != np.stack([index >> 1, index & 1], axis=1)
    assert wrong.sum() == pytest.approx(sigmoid(-abs(soft)).sum(), rel=0.25)
    for low, high in [(0, 1), (1, 2), (2, 4)]:
        chosen = (low <= abs(soft)) & (abs(soft) < high)
        promised = sigmoid(-abs(soft[chosen])).mean()
        assert wrong[chosen].mean() == pytest.approx(promised, rel=0.45)


def test_saturated_qam_with_a_carrier_offset_beats_a_linear_filter_without_one():
    link = saturated_link(250_000, constellation=digital.constellation_16qam().points())
    taps = metrics.least_squares_taps(link.samples, link.symbols[:20_000], 11, 6)
    linear = metrics.apply_taps(link.samples, taps, 6)
    turning = link.samples * np.exp(2j * np.pi * 3e-4 * np.arange(250_000) + 2j)
    rate = error_rate(equalize(link, 200_000, turning), link, 200_000)
    assert rate < metrics.symbol_error_rate(linear, link.symbols, links.QAM16) / 4


def test_unipolar_intensity_levels_are_decoded():
    link = saturated_link(150_000, constellation=[0, 0.3, 0.6, 0.9], background_variance=2e-4)
    assert error_rate(equalize(link, 100_000), link, 100_000) < 0.004


@pytest.mark.parametrize("level", [1e-9, 1e-3, 1e3, 1e9])
def test_the_input_level_does_not_matter(level):
    link = saturated_link(40_000)
    rates = [error_rate(equalize(link, 20_000, link.samples * x), link, 20_000) for x in (1, level)]
    assert rates[1] == pytest.approx(rates[0], abs=2e-4)


@pytest.mark.parametrize("step", [0.01, 0.85, 1.15, 100])
def test_a_level_step_after_training_is_followed(step):
    link = saturated_link(90_000)
    samples = link.samples * np.where(np.arange(90_000) < 50_000, 1, step)
    assert error_rate(equalize(link, 40_000, samples), link, 55_000) < 0.005


@pytest.mark.parametrize(
    "noise", [{"impulse_rate": 0.03, "impulse_variance": 10}, {"background_variance": 0.01}]
)
def test_long_tracking_through_many_errors_does_not_collapse(noise):
    link = saturated_link(1_000_000, **noise)
    wrong = equalize(link, 50_000).symbols != link.symbols
    assert wrong[-100_000:].mean() < 1.1 * wrong[50_000:150_000].mean() < 0.1


def test_gain_and_guide_do_not_drift_apart_on_a_nonlinear_link():
    link = saturated_link(600_000, constellation=links.QAM16)
    assert error_rate(equalize(link, 200_000), link, 500_000) < 0.003


def test_slow_drift_is_tracked_while_the_eye_is_open():
    link, share = linear_link(400_000), np.linspace(0, 1, 400_000)
    later = links.paper_link(400_000, channel=[0.42, 0.93, 0.1], impulse_rate=0)
    samples = (1 - share) * link.samples + share * later.samples
    assert error_rate(equalize(link, 5000, samples), link, 5000) == 0
    assert error_rate(equalize(link, 5000, samples, adapt_after_training=False), link, 5000) > 0.005


@BOTH_TYPES
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30, 1e9, 1e-42])
def test_one_bad_sample_or_reference_does_no_lasting_harm(points, bad):
    link = linear_link(4000, 3 * points)
    samples, reference = link.samples.copy(), link.symbols.copy()
    samples[[0, 1000]] = reference[1500] = bad
    result = equalize(link, 0, samples, reference=reference)
    assert np.isfinite(result.outputs["soft_bits"]).all()
    assert error_rate(result, link, 1020) == 0


@BOTH_TYPES
@pytest.mark.parametrize("gap_level", [0, 1e-40, 1e-3, 1, 1e6, 1e30, np.nan])
@pytest.mark.parametrize("false_tag", [False, True])
def test_a_burst_decodes_whatever_came_before_it(points, gap_level, false_tag):
    link = linear_link(1500, 3 * points)
    noise = adapteq.NoiseSource(link.samples.dtype, background_variance=1).generate(30_000)
    turn = -0.3 * (np.exp(1j) if np.iscomplexobj(points) else 1)
    samples = np.concatenate([link.samples, gap_level * noise, turn * link.samples])
    result = equalize(link, 300, samples, training_starts=[0, 31_500] + [9000] * false_tag)
    assert np.isfinite(result.outputs["soft_bits"]).all()
    assert_array_equal(result.symbols[300:1490], link.symbols[300:1490])
    assert_array_equal(result.symbols[31_800:-10], link.symbols[300:-10])
    assert result.equalizer.symbols_learnt() > 550


@pytest.mark.parametrize("seed", range(3))
def test_false_tags_on_a_live_signal_are_undone(seed):
    link, other = linear_link(3000), links.paper_link(150_000, seed + 1, constellation=links.PAM4)
    false_tags = 3000 + np.cumsum(np.random.default_rng(seed).integers(20, 120, 2000))
    samples = np.concatenate([link.samples, other.samples, link.samples])
    result = equalize(link, 1000, samples, training_starts=[0, *false_tags, 153_000])
    assert_array_equal(result.symbols[154_000:-10], link.symbols[1000:-10])
    assert result.equalizer.symbols_learnt() > 1900


def test_impulses_in_repeated_trainings_do_not_wear_the_network():
    link = linear_link(3000)
    bursts = np.tile(link.samples, (100, 1))
    bursts[:, :900] += adapteq.NoiseSource(background_variance=0).generate(90_000).reshape(100, -1)
    result = equalize(link, 1000, bursts.ravel(), training_starts=3000 * np.arange(100))
    assert_array_equal(result.symbols.reshape(100, -1)[:, 1000:-10] - link.symbols[1000:-10], 0)


def test_a_burst_over_another_channel_decodes():
    link = linear_link(3000)
    other = links.paper_link(3000, channel=[0.9, -0.3, 0.2], impulse_rate=0)
    result = equalize(link, 500, np.append(link.samples, other.samples), training_starts=[0, 3000])
    assert_array_equal(result.symbols[3500:-10], link.symbols[500:-10])


def test_silence_gives_no_information_and_is_survived():
    link = linear_link(5000)
    samples = link.samples.copy()
    samples[2000:3000] = 0
    result = equalize(link, 500, samples)
    assert not result.outputs["soft_bits"][2010:2990].any()
    assert error_rate(result, link, 3010) == 0


def test_with_adaptation_off_nothing_changes(tmp_path):
    link = saturated_link(12_000)
    equalizer = equalize(link, 2000).equalizer
    equalizer.set_adapt(False)
    equalizer.save_weights(tmp_path / "before")
    equalizer.process(2 * link.samples, link.symbols)
    equalizer.save_weights(tmp_path / "after")
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text()


@given(
    sps=st.integers(1, 3),
    num_taps=st.integers(1, 40),
    hidden_units=st.integers(1, 40),
    is_complex=st.booleans(),
    cuts=st.lists(st.integers(0, 4000), max_size=8),
    starts=st.lists(st.integers(0, 3999), max_size=4),
)
def test_output_is_the_same_however_the_stream_is_cut(is_complex, cuts, starts, **arguments):
    link = links.paper_link(4000, constellation=links.QPSK if is_complex else [-1, 1])
    arguments |= {"training_sequence": link.symbols[:900], "training_start_tag": "burst"}
    equalizer = adapteq.Equalizer("neural", link.samples.dtype, **arguments)
    whole = equalizer.process_all(link.samples, None, starts, OUTPUTS)
    equalizer.reset()
    edges = [0, *sorted(cuts), 4000]
    pieces = [
        equalizer.process_all(
            link.samples[a:b], None, [s - a for s in starts if a <= s < b], OUTPUTS
        )
        for a, b in zip(edges, edges[1:], strict=False)
    ]
    for name, values in whole.items():
        assert_array_equal(np.concatenate([piece[name] for piece in pieces]), values)


@given(tags=st.lists(st.integers(0, 1500), max_size=3, unique=True), chunk=st.integers(1, 300))
def test_block_matches_the_array_api_and_moves_tags(tags, chunk):
    link = links.qpsk_link(1000)
    arguments = {"sps": 2, "training_sequence": link.symbols[:200], "training_start_tag": "burst"}
    block = adapteq.neural_equalizer_cc(**arguments)
    types = [np.complex64, np.float32, np.uint16]
    run = run_block(
        block, link.samples, tags=[(t, "burst") for t in tags], dtypes=types, chunk=chunk
    )
    equalizer = adapteq.Equalizer("neural", np.complex64, **arguments)
    expected = equalizer.process_all(link.samples, None, tags, OUTPUTS)
    for output, name in zip(run.outputs, equalizer.output_names(), strict=True):
        assert_array_equal(output, expected[name])
    assert run.tags == [((tag + 1) // 2 + block.delay(), "burst") for tag in sorted(tags)]


def test_reference_port_trains_the_block():
    link = linear_link(2000)
    block = adapteq.neural_equalizer_ff(constellation=links.PAM4)
    symbols = run_block(block, link.samples, link.symbols).outputs[0]
    assert_array_equal(symbols[300 + block.delay() :], link.symbols[300 : -block.delay()])


@pytest.mark.parametrize("name", ["constellation_8psk", "constellation_16qam"])
def test_untrained_it_decides_the_centre_sample(name):
    constellation = getattr(digital, name)()
    link = links.paper_link(2000, channel=[1], constellation=constellation.points(), impulse_rate=0)
    result = adapteq.equalize(7 * link.samples, "neural", constellation=constellation)
    assert error_rate(result, link, 200) == 0


def test_commands_reach_the_block():
    link = linear_link(1000)
    block = adapteq.neural_equalizer_ff(constellation=links.PAM4)
    block._post(pmt.intern("command"), pmt.cons(pmt.intern("set_step_size"), pmt.from_double(-1)))
    block._post(pmt.intern("command"), pmt.cons(pmt.intern("set_adapt"), pmt.PMT_F))
    run_block(block, link.samples, link.symbols)
    assert block.symbols_learnt() == 0


@pytest.mark.parametrize("make", [adapteq.Equalizer, adapteq.prototype.Equalizer])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("num_taps", [0, -1, 513, 1e9, 2.5]),
        ("hidden_units", [0, 1025]),
        ("loss_order", [0, 9]),
        ("loss", ["hinge"]),
        ("sps", [0, 65]),
        ("delay", [-1, 1025]),
        ("step_size", [0, -1, np.nan, 2]),
        ("constellation", [[1], [1, 1], np.arange(257)]),
        ("training_sequence", [[np.nan]]),
    ],
)
def test_bad_arguments_are_named(make, name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            make("neural", **{name: value})
