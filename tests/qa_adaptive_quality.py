"""How well the adaptive equalizers do with their defaults."""

import numpy as np
import pytest
from adaptive_cases import (
    both_types,
    clean_link,
    equalize_link,
    error_rate,
    every_rule,
    make_block,
    with_carrier,
)
from flowgraph import run_block
from gnuradio import adapteq, blocks, gr
from gnuradio.adapteq import links, metrics


def impulse_free_db(taps, channel=links.H1, delay=5):
    return metrics.decibels(metrics.impulse_free_mse(taps, channel, delay))


@every_rule
def test_paper_link_keeps_lock_near_the_bound_at_any_level(rule):
    for seed, level in enumerate(np.logspace(-3, 3, 40)):
        link = links.paper_link(60_000, seed, level=level)
        result = equalize_link(link, rule)
        assert error_rate(result, link, slice(1000, None)) < 0.07
        assert impulse_free_db(result.equalizer.taps() * level) < -25.5


@pytest.mark.parametrize("channel", [links.H1, links.H2])
def test_rmc_trains_fast_and_ends_at_the_bound(channel):
    early, final = [], []
    for seed in range(40):
        link = links.paper_link(10_000, seed, channel=channel)
        equalizer = adapteq.Equalizer(
            "rmc", constellation=links.PAM4, training_sequence=link.symbols[:1000]
        )
        for samples, errors in zip(np.split(link.samples, [125]), (early, final), strict=True):
            equalizer.process(samples)
            errors.append(metrics.impulse_free_mse(equalizer.taps(), channel, equalizer.delay()))
    # A few runs have an impulse in nearly every window of these first symbols.
    assert metrics.decibels(np.quantile(early, 0.9)) < -20
    assert metrics.decibels(np.mean(final)) < metrics.wiener_bound_db(channel) + 0.5


def test_smzep_trains_on_64_symbols_among_impulses():
    runs = [links.paper_link(2000, seed) for seed in range(50)]
    rates = [error_rate(equalize_link(link, "smzep", 64), link, slice(64, None)) for link in runs]
    assert np.count_nonzero(np.array(rates) > 0.1) <= 1


def burst_error_rates(rule, link, starts=None, **arguments):
    symbols = adapteq.equalize(
        link.samples,
        rule,
        num_taps=15,
        sps=2,
        training_sequence=link.preamble,
        training_starts=starts or link.starts,
        **arguments,
    ).symbols
    return [
        metrics.symbol_error_rate(symbols[start // 2 :][128:1128], sent[128:], links.QPSK)
        for start, sent in zip(link.starts, link.symbols, strict=True)
    ]


@every_rule
@pytest.mark.parametrize("feedback", [0, 3])
def test_no_burst_is_lost(rule, feedback):
    rates = [
        burst_error_rates(rule, links.qpsk_bursts(20, seed), num_feedback_taps=feedback)
        for seed in range(8)
    ]
    assert np.max(rates) < 0.1
    assert np.mean(rates) < 0.01


@every_rule
def test_a_burst_with_the_last_ones_phase_but_a_new_frequency(rule):
    link = links.qpsk_link(1128, impulse_rate=0, background_variance=0.1)
    first = with_carrier(link.samples, 5e-4)
    second = with_carrier(link.samples, -1e-3) * first[-1] / link.samples[-1]
    result = equalize_link(
        link, rule, 128, np.r_[first, second], num_taps=15, training_starts=[0, 2256]
    )
    assert metrics.symbol_error_rate(result.symbols[1256:], link.symbols[128:], links.QPSK) < 0.03


@every_rule
def test_a_false_tag_in_the_payload_is_ignored(rule):
    link = links.qpsk_bursts(20, impulse_rate=0)
    starts = [*link.starts, *(start + 1000 for start in link.starts)]
    assert np.max(burst_error_rates(rule, link, starts)) < 0.01


@every_rule
def test_periodic_training_keeps_good_taps(rule):
    rng = np.random.default_rng(0)
    frames = rng.choice(links.PAM4, (100, 500))
    frames[:, :48] = frames[0, :48]
    noise = adapteq.NoiseSource().generate(frames.size)
    samples = adapteq.Channel(links.H1).process(frames.ravel()) + noise
    taps = adapteq.equalize(
        samples,
        rule,
        constellation=links.PAM4,
        training_sequence=frames[0, :48],
        training_starts=range(0, frames.size, 500),
        outputs=["taps"],
    ).outputs["taps"]
    just_after_training = taps[10_048::500]
    assert np.mean(impulse_free_db(just_after_training)) < -26
    assert np.max(impulse_free_db(just_after_training)) < -20


def error_rate_up_to_rotation(symbols, link, part):
    turns = [1, -1, 1j, -1j] if np.iscomplexobj(symbols) else [1, -1]
    return min(
        metrics.symbol_error_rate(
            turn * np.roll(symbols, lag)[part], link.symbols[part], link.constellation
        )
        for turn in turns
        for lag in range(-3, 4)
    )


@every_rule
@pytest.mark.parametrize("points", [links.QPSK, links.QAM16], ids=["qpsk", "16qam"])
@pytest.mark.parametrize("impulse_rate", [0, 0.03])
def test_a_blind_start_opens_a_closed_eye(rule, points, impulse_rate):
    late = slice(-3000, -20)
    for seed in range(5):
        channel = np.array([0.3j, 1, 0.45, -0.25j]) * np.exp(1j * seed) / 1.16
        link = links.paper_link(
            20_000, seed, channel=channel, constellation=points, impulse_rate=impulse_rate
        )
        samples = with_carrier(link.samples, 1e-4 * seed) * 10.0 ** (seed - 2)
        result = equalize_link(link, rule, 0, samples, num_taps=15)
        trained = equalize_link(link, rule, 2000, samples, num_taps=15)
        assert error_rate_up_to_rotation(link.samples, link, late) > 0.08
        assert error_rate_up_to_rotation(result.symbols, link, late) <= 1.1 * error_rate(
            trained, link, late
        )
        assert result.equalizer.status()["locked"]


@every_rule
@both_types
def test_lock_is_lost_and_the_eye_opens_again_when_the_channel_jumps(rule, points):
    link = clean_link(20_000, points)
    jumped = clean_link(20_000, points, channel=[-0.1, 0.25, 0.12], background_variance=1e-5)
    equalizer = adapteq.Equalizer(
        rule, points.dtype, constellation=points, training_sequence=link.symbols[:1000]
    )
    symbols, locked = [], []
    for piece in np.split(np.r_[link.samples[:5000], jumped.samples[5000:]], 200):
        symbols.extend(equalizer.process(piece))
        locked.append(equalizer.status()["locked"])
    # Blind taps may turn or shift the symbols, so only known ones can bring the lock back.
    assert all(locked[10:50]) and not any(locked[60:])
    assert equalizer.status()["state"] == "following"
    assert error_rate_up_to_rotation(np.roll(symbols, -5), link, slice(-3000, -20)) == 0


@every_rule
@pytest.mark.parametrize(
    "points", [links.PAM4, links.QPSK, links.QAM16], ids=["4pam", "qpsk", "16qam"]
)
@pytest.mark.parametrize("gain", [1e-3, 0.3, 0.5, 2, 1e3])
def test_tracking_survives_a_step_in_level(rule, points, gain):
    link = clean_link(15_000, points)
    samples = link.samples * np.where(np.arange(15_000) < 5000, 1, gain)
    symbols = equalize_link(link, rule, samples=samples).symbols
    assert error_rate_up_to_rotation(symbols, link, slice(-3000, -20)) == 0


@every_rule
@both_types
def test_long_runs_of_one_symbol_leave_the_taps_alone(rule, points):
    link = clean_link(25_000, points, channel=[0])
    link.symbols[3000:13_000] = points[1]
    link.symbols[15_000:20_000] = np.resize(points[[0, 3]], 5000)
    samples = np.convolve(link.symbols, links.H1)[:25_000] + link.samples
    assert error_rate(equalize_link(link, rule, samples=samples), link, slice(1000, -20)) == 0


@every_rule
def test_a_link_resumes_after_loud_noise(rule):
    link = clean_link(12_000)
    samples = link.samples.copy()
    samples[3000:8000] = 3 * np.random.default_rng(0).normal(size=5000)
    assert error_rate(equalize_link(link, rule, samples=samples), link, slice(8100, -20)) == 0


@every_rule
def test_feedback_beats_the_linear_form_on_a_deep_null(rule):
    link = clean_link(30_000, links.QPSK, channel=[0.407, 0.815, 0.407], background_variance=0.01)
    linear, with_feedback = (
        error_rate(equalize_link(link, rule, 3000, num_feedback_taps=n), link, slice(3000, -20))
        for n in (0, 3)
    )
    assert with_feedback < linear / 10


def test_a_moving_echo_is_followed():
    link = clean_link(30_000, links.QPSK, channel=[1])
    samples = link.samples + 0.45 * with_carrier(np.roll(link.samples, 1), 3e-4)
    assert error_rate(equalize_link(link, "smzep", samples=samples), link, slice(1000, -20)) == 0


def test_a_link_too_noisy_to_lock_does_not_slip():
    for seed in range(3):
        link = clean_link(100_000, links.QPSK, seed, channel=[1, 0.3], background_variance=0.4)
        assert error_rate(equalize_link(link, "smzep"), link, slice(-10_000, -20)) < 0.15


@every_rule
def test_a_link_at_the_edge_of_lock_is_left_alone(rule):
    link = clean_link(300_000, links.QPSK, channel=[0.407, 0.815, 0.407], background_variance=0.01)
    assert error_rate(equalize_link(link, rule, 3000), link, slice(3000, -20)) < 0.06


@every_rule
@pytest.mark.parametrize("snr_db", [10, 13, 16, 19])
@pytest.mark.parametrize("points", [links.PAM4, links.QAM16], ids=["4pam", "16qam"])
def test_wrong_decisions_do_not_spoil_the_trained_taps(rule, snr_db, points):
    variance = np.mean(abs(points) ** 2) / 10 ** (snr_db / 10)
    link = clean_link(60_000, points, background_variance=variance)
    tracking, frozen = (
        error_rate(
            equalize_link(link, rule, 2000, adapt_after_training=adapts), link, slice(2000, -20)
        )
        for adapts in (True, False)
    )
    assert tracking < 1.1 * frozen


@pytest.mark.parametrize("rule", ["smzep", "rmc"])
def test_a_long_filter_converges_among_impulses(rule):
    link = links.paper_link(10_000, constellation=links.QPSK)
    assert error_rate(equalize_link(link, rule, 4000, num_taps=128), link, slice(5000, -70)) < 0.09


@pytest.mark.parametrize(("name", "least_squares_db"), [("pcie_nrz", -23.2), ("dstar_gmsk", -17.2)])
def test_a_file_source_flowgraph_nears_least_squares(
    recordings_folder, recording, name, least_squares_db
):
    sent = recording(f"{name}.sym.f32")
    block = make_block("smzep", [-1, 1], num_taps=21, sps=2, training_sequence=sent[:2000])
    graph, sink = gr.top_block(), blocks.vector_sink_f()
    graph.connect(blocks.file_source(4, str(recordings_folder / f"{name}.rx.f32")), block, sink)
    graph.run()

    symbols = np.array(sink.data())[block.delay() :]
    scored = np.arange(len(sent) // 2, len(symbols))
    if name == "dstar_gmsk":
        scored = scored[recording(f"{name}.known.u8")[scored] > 0]
    assert metrics.mse_db(symbols[scored], sent[scored]) < least_squares_db + 1


@every_rule
def test_a_satellite_link_without_echoes_is_not_harmed(recording, rule):
    samples, sent = (recording(f"sat_bpsk_picsat.{part}.cf32") for part in ("rx", "sym"))
    block = make_block(
        rule, np.array([-1, 1 + 0j]), num_taps=21, sps=2, training_sequence=sent[:2000]
    )
    symbols = run_block(block, samples).outputs[0][block.delay() :]
    scored = np.flatnonzero(recording("sat_bpsk_picsat.known.u8")[: len(symbols)])
    scored = scored[scored > len(sent) // 2]
    assert metrics.mse_db(symbols[scored], sent[scored]) < -10.9


@pytest.mark.parametrize("row", range(10))
def test_rmc_nears_least_squares_on_measured_uwb_channels(recording, row):
    response = recording("uwb_cir_10x64.cf32").reshape(10, 64)[row]
    link = clean_link(12_000, links.QPSK, row, channel=[0], background_variance=10**-2.5)
    sent = link.symbols[:6000]
    samples = np.convolve(np.kron(sent, [1, 0]), response)[:12_000] + link.samples
    arguments = {"num_taps": 63, "sps": 2, "training_sequence": sent[:1000]}
    result = adapteq.equalize(samples, "rmc", **arguments)

    delay, late = result.equalizer.delay(), slice(3000, -50)
    best = metrics.apply_taps(
        samples, metrics.least_squares_taps(samples, sent, 63, delay, 2), delay, 2
    )
    assert (
        metrics.mse_db(result.symbols[late], sent[late])
        < metrics.mse_db(best[late], sent[late]) + 1.5
    )
