"""The iterative equalizer's interface and promises."""

import numpy as np
import pytest
from flowgraph import run_block
from gnuradio import adapteq
from gnuradio.adapteq import Data, Frame, Known
from gnuradio.adapteq.experiments.fading_link import fading_link
from hypothesis import given, settings
from hypothesis import strategies as st
from iterative_cases import MILD, gaussian, receive, static_link

OUTPUTS = ["variance", "state"]


def streamed(make, samples, cuts=(), starts=(), **arguments):
    equalizer, parts, done = make("iterative", samples.dtype, **arguments), [], 0
    for piece in np.split(samples, sorted(cuts), axis=-1):
        inside = [start - done for start in starts if 0 <= start - done < piece.shape[-1]]
        parts.append(equalizer.process_all(piece, training_starts=inside, outputs=OUTPUTS))
        done += piece.shape[-1]
    parts.append(equalizer.flush_all(OUTPUTS))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def twin_case(name):
    if name == "impulses":
        link = adapteq.links.paper_link(1100)
        return link.samples, {
            "constellation": adapteq.PAM4,
            "training_sequence": link.symbols[:300],
        }
    if name == "colour":
        link = static_link("qpsk", 9, 1100, sps=2)
        return (link.samples * np.exp(0.003j * np.arange(2200)) + 0.3).astype("c8"), link.arguments
    link = fading_link(adapteq.constellation("8psk"), 12, frames=3)
    return np.array([link.samples(0), link.samples(1)]), link.arguments | {"num_inputs": 2}


@pytest.mark.parametrize("name", ["impulses", "colour", "sensors"])
def test_the_kernel_follows_the_prototype(name):
    samples, arguments = twin_case(name)
    expected = streamed(adapteq.prototype.Equalizer, samples, **arguments)
    for target in adapteq.simd_targets():
        adapteq.use_simd_target(target)
        try:
            actual = streamed(adapteq.Equalizer, samples, **arguments)
        finally:
            adapteq.use_simd_target()
        apart = abs(actual["symbols"] - expected["symbols"]) ** 2 / expected["variance"]
        ratios = actual["variance"] / expected["variance"]
        assert np.percentile(apart[1024:], 95) < 0.02
        assert np.percentile(ratios[1024:], [5, 95]) == pytest.approx(1, abs=0.07)
        assert np.array_equal(actual["state"], expected["state"])


@settings(max_examples=10)
@given(cuts=st.lists(st.integers(0, 6000), max_size=8), start=st.integers(1, 5999))
def test_any_cut_gives_the_same_bits(cuts, start):
    link = static_link("qpsk", 10, 3000, sps=2)
    arguments = link.arguments | {"starts": [0, start], "training_start_tag": "start"}
    whole = streamed(adapteq.Equalizer, link.samples, **arguments)
    pieces = streamed(adapteq.Equalizer, link.samples, cuts, **arguments)
    assert all(np.array_equal(whole[name], pieces[name]) for name in whole)


@pytest.mark.parametrize("sensors", [1, 3])
def test_the_block_gives_what_the_array_api_gives(sensors):
    link = fading_link(adapteq.QPSK, 10, frames=6)
    samples = np.array([link.samples(sensor) for sensor in range(sensors)])
    block = adapteq.iterative_equalizer_cc(num_inputs=sensors, **link.arguments)
    run = run_block(block, *samples, tags=[(20, "mark")], dtypes=["c8", "f4"], chunk=97)
    result = adapteq.equalize(
        samples, "iterative", sensors=True, outputs=["variance"], **link.arguments
    )
    assert np.array_equal(run.whole[0][1024:], result.symbols)
    assert np.array_equal(run.whole[1][1024:], result.outputs["variance"])
    assert run.tags == [(10 + block.delay(), "mark")]
    assert np.array_equal(block.channel(), result.equalizer.channel())
    assert block.channel().shape == ((sensors, 640) if sensors > 1 else (640,))


def test_bursts_follow_their_frame_and_are_found_afresh():
    rng, psk = np.random.default_rng(0), np.array(adapteq.constellation("8psk"))
    preamble, scrambler = rng.choice([-1.0, 1.0], 64), rng.choice(psk, 100)
    frame = Frame([Known(preamble), Data(100, [1, -1], scrambler), Data(700, adapteq.QAM16)])
    stream, sent = np.zeros(4000, complex), {}
    for start, level in {100: 1, 964: 0.01j, 2500: -30}.items():
        parts = preamble, rng.choice([-1, 1], 100) * scrambler, rng.choice(adapteq.QAM16, 700)
        sent[start] = np.concatenate(parts)
        burst = np.convolve(sent[start], [1, 0.1 * gaussian(rng, 1)[0]])[:864]
        stream[start : start + 864] = level * (burst + 0.03 * gaussian(rng, 864))
    result = adapteq.equalize(
        stream, "iterative", frame=frame, training_starts=[*sent], outputs=OUTPUTS
    )
    for start, symbols in sent.items():
        assert np.mean(abs(result.symbols[start : start + 860] - symbols[:860]) ** 2) < 2e-3
    idle = result.outputs["state"] == 0
    assert idle.sum() == 4000 - 3 * 864 and (result.outputs["variance"][idle] > 1000).all()


def test_the_next_preamble_is_no_echo():
    link = static_link("qpsk", 20, 150, training=48)
    equalizer = adapteq.Equalizer("iterative", "c8", training_start_tag="start", **link.arguments)
    equalizer.process(np.tile(link.samples, 8), training_starts=np.arange(8) * 150)
    assert np.flatnonzero(equalizer.channel()).max() < 63 + 10


def test_status_and_channel_tell_the_truth():
    link = static_link("16qam", 25)
    turns = np.exp(2j * np.pi * 0.004 * np.arange(4000))
    result = receive(link, (50 * link.samples * turns).astype("c8"))
    expected = np.zeros(320, complex)
    expected[63:66] = 50 * np.array(MILD) / np.linalg.norm(MILD)
    assert abs(result.equalizer.channel()) == pytest.approx(abs(expected), abs=0.5)
    assert result.status["locked"] and result.status["symbol"] == 4000 + 1024
    assert result.status["snr_db"] == pytest.approx(25, abs=0.5)
    assert result.status["frequency"] == pytest.approx(0.004, abs=2e-5)
    assert result.status["passes"] == 1


def test_the_spreads_and_the_plot_are_those_of_the_poor_channel():
    link = fading_link(adapteq.QPSK, 25, frames=100)
    samples = link.samples()
    status = adapteq.equalize(samples, "iterative", **link.arguments).equalizer.status()
    assert status["doppler_spread"] * 2400 == pytest.approx(1, rel=0.3)
    found = adapteq.responses(samples, **link.arguments)
    powers = np.mean(abs(found.taps) ** 2, axis=0)
    assert sorted(found.lags[np.argsort(powers)[-2:]]) == [0, 5]
    assert powers.sum() == pytest.approx(np.mean(abs(samples) ** 2) * 2, rel=0.05)
    assert found.plot(2400).axes[0].get_xlim()[1] == pytest.approx(len(samples) / 4800, abs=0.05)


def test_missing_samples_cost_only_their_own_symbols():
    link = static_link("qpsk", 20)
    link.samples[2000:2300], link.samples[3000] = np.nan, np.inf
    result = receive(link)
    assert (result.variance[2003:2297] > 100).all()
    assert not result.wrong[:1995].any() and not result.wrong[2305:2995].any()
    assert result.status["locked"]


@pytest.mark.parametrize("fault", ["noise", "silence", "offset"])
def test_no_signal_gives_no_lock_and_no_confidence(fault):
    link = static_link("16qam", 25, 8000)
    junk = {"noise": gaussian(link.rng, 5000), "silence": 0, "offset": 1}[fault]
    link.samples[3000:] = junk
    result = receive(link)
    assert not result.status["locked"] and not result.wrong[:2900].any()
    assert np.median(result.variance[4000:]) > 0.3


HOSTILE = [0, 1, 1e-30, 1e11, 1e30, np.nan]


@given(
    name=st.sampled_from(["4pam", "qpsk", "256qam"]),
    sps=st.sampled_from([1, 2]),
    faults=st.lists(
        st.tuples(
            st.integers(0, 2000), st.integers(1, 1500), st.sampled_from(HOSTILE), st.booleans()
        ),
        max_size=3,
    ),
)
def test_no_input_stops_the_next_start_from_working(name, sps, faults):
    link = static_link(name, 40, 1200, sps=sps)
    hostile = link.samples.copy()
    for first, count, value, replaces in faults:
        hit = hostile[first : first + count]
        with np.errstate(all="ignore"):
            hit[:] = value if replaces else hit * value
    starts = [0, len(hostile) + 200 * sps]
    samples = np.concatenate([hostile, 0 * link.samples[: 200 * sps], link.samples])
    result = adapteq.equalize(
        samples, "iterative", training_starts=starts, outputs=OUTPUTS, **link.arguments
    )
    assert np.isfinite(result.symbols).all() and np.isfinite(result.outputs["variance"]).all()
    assert (result.outputs["variance"] > 0).all()
    points = link.arguments["constellation"]
    assert not adapteq.metrics.symbol_errors(
        result.symbols[1410:-10], link.symbols[10:-10], points
    ).any()


def test_probes_bring_a_lost_link_back():
    link = fading_link(adapteq.QPSK, 25, frames=30)
    samples = link.samples()
    samples[5000:] = 100 * np.roll(link.samples(sensor=1), 40)[5000:]
    result = adapteq.equalize(samples, "iterative", **link.arguments)
    late = slice(6500, -60)
    wrong = adapteq.metrics.symbol_errors(result.symbols, link.symbols, link.points)
    assert wrong[late][link.is_data[late]].mean() < 0.01


def test_the_limits_are_kept():
    link = static_link("qpsk", 20, channel=[1, *[0] * 30, 0.2])
    assert np.count_nonzero(receive(link).equalizer.channel()) == 2
    assert np.count_nonzero(receive(link, channel_length=10).equalizer.channel()) == 1
    assert receive(link, iterations=5).status["passes"] == 5


@pytest.mark.parametrize(
    ("name", "value"),
    [("sps", 5), ("num_inputs", 17), ("num_inputs", 0), ("channel_length", 321), ("iterations", 0)],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} is {value}, but must be from"):
        adapteq.iterative_equalizer_cc(**{name: value})


def test_sensors_must_keep_their_number():
    with pytest.raises(ValueError, match=r"must be \(3, samples\)"):
        adapteq.Equalizer("iterative", num_inputs=3).process(np.ones((2, 100)))
