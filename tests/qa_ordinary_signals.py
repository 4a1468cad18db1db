"""Defaults are right on the signals that a textbook receiver decodes."""

import numpy as np
import pytest
from gnuradio import adapteq
from gnuradio.adapteq import links, metrics

BPSK, ON_OFF = np.array([-1.0, 1]), np.array([0.0, 1])
PSK8 = np.exp(2j * np.pi * np.arange(8) / 8)
RULES = ["lms", "smzep", "smee", "rmc", "mlse"]
every_rule = pytest.mark.parametrize("rule", RULES)
linear_rules = pytest.mark.parametrize("rule", RULES[:4])


@pytest.fixture(params=[1, 2])
def random(request):
    return np.random.default_rng(request.param)


def through(sent, random, channel=(1, 0.35, -0.2), snr_db=28):
    noise = random.normal(size=(2, len(sent))) * np.std(sent) * 10 ** (-snr_db / 20)
    noise = (noise[0] + 1j * noise[1]) / np.sqrt(2) if np.iscomplexobj(sent) else noise[0]
    return np.convolve(sent, channel)[: len(sent)] + noise


def equalize(samples, rule, sent, points, training=300, **arguments):
    return adapteq.equalize(
        samples, rule, constellation=points, training_sequence=sent[:training], **arguments
    )


def error_rate(result, sent, points, start=300):
    return metrics.symbol_error_rate(result.symbols[start:-20], sent[start:-20], points)


@every_rule
def test_on_off_keying(rule, random):
    sent = random.choice(ON_OFF, 5000)
    assert error_rate(equalize(through(sent, random), rule, sent, ON_OFF), sent, ON_OFF) == 0


@linear_rules
def test_a_0101_preamble_with_a_sync_word(rule, random):
    sent = np.r_[np.tile(BPSK, 100), random.choice(BPSK, 4000)]
    assert error_rate(equalize(through(sent, random), rule, sent, BPSK, 232), sent, BPSK) == 0


@every_rule
def test_idle_data_does_not_unlearn_the_taps(rule, random):
    sent = random.choice(links.PAM4, 30_000)
    sent[2000:27_000] = np.resize(links.PAM4[[0, 3]], 25_000)
    result = equalize(through(sent, random), rule, sent, links.PAM4)
    assert error_rate(result, sent, links.PAM4) == 0


@every_rule
def test_phase_noise_and_an_offset_do_not_slip_the_carrier(rule, random):
    sent = random.choice(links.QPSK, 20_000)
    phase = np.cumsum(random.normal(0.01, 0.025, len(sent)))
    result = equalize(through(sent, random) * np.exp(1j * phase), rule, sent, links.QPSK)
    assert error_rate(result, sent, links.QPSK) < 1e-3


@every_rule
def test_status_gives_the_carrier_and_the_dc_offset(rule, random):
    sent = random.choice(links.QPSK, 10_000)
    samples = through(sent, random) * np.exp(2j * np.pi * 0.002 * np.arange(len(sent))) + 0.8
    result = equalize(samples, rule, sent, links.QPSK)
    status = result.equalizer.status()
    assert error_rate(result, sent, links.QPSK) == 0
    assert status["frequency"] == pytest.approx(0.002, abs=1e-4)
    assert status["dc_offset"] == pytest.approx(0.8, abs=0.05)


@every_rule
def test_a_dropout_costs_little_more_than_itself(rule, random):
    sent = random.choice(links.PAM4, 10_000)
    heard = np.where((np.arange(10_000) < 3000) | (np.arange(10_000) >= 6000), sent, 0)
    result = equalize(through(heard, random), rule, sent, links.PAM4)
    assert error_rate(result, sent, links.PAM4, 6500) == 0


@linear_rules
def test_tracking_does_no_harm_to_saturated_pam(rule, random):
    sent = random.choice(links.PAM4, 30_000)
    samples = 3.5 * np.tanh(through(sent, random) / 3.5)
    tracking, frozen = (
        error_rate(
            equalize(samples, rule, sent, links.PAM4, 1000, adapt_after_training=adapts),
            sent,
            links.PAM4,
        )
        for adapts in (True, False)
    )
    assert tracking < 1.3 * frozen + 0.003


@pytest.mark.parametrize("phase", np.arange(6) * np.pi / 12)
def test_a_blind_start_finds_the_turn_that_suits_every_ring(phase, random):
    points = np.asarray(adapteq.constellations.points_of("16apsk"))
    samples = through(random.choice(points, 15_000), random) * np.exp(1j * phase)
    late = adapteq.equalize(samples, "smzep", constellation=points).symbols[-2000:-20]
    assert metrics.mse_db(late, metrics.decide(late, points)) < -22


@every_rule
def test_noise_alone_is_never_locked(rule, random):
    sent = random.choice(links.QPSK, 5000)
    noise = random.normal(size=5000) + 1j * random.normal(size=5000)
    assert not equalize(noise, rule, sent, links.QPSK).equalizer.status()["locked"]


def test_a_seeded_sweep_keeps_up_with_taps_fitted_on_everything():
    lost = false_locks = false_alarms = runs = 0
    for seed in range(80):
        random = np.random.default_rng([7, seed])
        points = [BPSK, ON_OFF, links.PAM4, links.QPSK, PSK8, links.QAM16][seed % 6]
        sent, training = random.choice(points, 4000), random.choice([64, 200, 1000])
        channel = np.r_[1, random.uniform(-0.4, 0.4, 2)]
        samples = through(sent, random, channel, random.uniform(16, 30))
        best = metrics.apply_taps(samples, metrics.least_squares_taps(samples, sent, 11, 5), 5)
        if metrics.symbol_error_rate(best[:3900], sent[:3900], points) > 1e-3:
            continue
        if np.iscomplexobj(sent):
            samples = samples * np.exp(1j * (seed + random.uniform(-0.02, 0.02) * np.arange(4000)))
        samples = (samples + random.choice([0, 0.3])) * 10 ** random.uniform(-3, 3)
        for rule in RULES:
            result = equalize(samples, rule, sent, points, training)
            rate = error_rate(result, sent, points, training)
            locked = result.equalizer.status()["locked"]
            runs, lost = runs + 1, lost + (rate > 0.01)
            false_locks += locked and rate > 0.2
            false_alarms += not locked and rate < 1e-3
    assert runs > 200 and false_locks == 0
    assert lost <= 0.005 * runs and false_alarms <= 0.02 * runs
