"""The kernel of every rule follows its prototype, on every instruction set."""

from functools import cache

import numpy as np
import pytest
from adaptive_cases import clean_link, every_rule, given_sizes, make_block, with_carrier
from flowgraph import run_block
from gnuradio import adapteq
from gnuradio.adapteq import links, prototype

OUTPUTS = ["error", "taps", "state"]
TAGGED = {"training_start_tag": "t"}
PSK8 = np.exp(2j * np.pi * np.arange(8) / 8).astype(np.complex64)


def trained(link, length, **arguments):
    return {
        "constellation": link.constellation,
        "training_sequence": link.symbols[:length],
    } | arguments


def impulses(rule):
    link = links.paper_link(1500, 1, level=30)
    return link.samples, (), trained(link, 400)


def given_step_with_gaps(rule):
    link = clean_link(900)
    samples = link.samples.copy()
    samples[[100, 700]] = np.nan, 1e30
    return samples, (), trained(link, 600, **given_sizes(rule, 0.01))


def given_step_with_feedback_and_carrier(rule):
    link = clean_link(700, links.QPSK)
    arguments = trained(
        link, 500, num_feedback_taps=3, track_carrier=True, **given_sizes(rule, 0.01)
    )
    return with_carrier(link.samples, 2e-4), (), arguments


def bursts_with_feedback(rule):
    link = links.qpsk_bursts(2, 3, payload_length=200, gaps=(5, 10))
    arguments = {"training_sequence": link.preamble, "training_start_tag": "t"}
    return link.samples, link.starts, arguments | {"num_taps": 15, "sps": 2, "num_feedback_taps": 2}


def periodic_training_and_a_false_tag(rule):
    link = clean_link(1100, links.QAM16)
    repeated = np.tile(link.samples[:550], 2)
    return repeated, (0, 400, 550), trained(link, 200, **TAGGED)


def blind_qpsk(rule):
    link = clean_link(1200, links.QPSK, channel=[0.2j, 1, 0.4], level=0.01)
    return with_carrier(link.samples, 3e-4), (), {}


def blind_psk8(rule):
    return clean_link(1200, PSK8, channel=[1, 0.3j]).samples, (), {"constellation": PSK8}


def dropout(rule):
    link = clean_link(1600)
    samples = link.samples.copy()
    samples[800:1200] = 0
    return samples, (), trained(link, 400)


def steps_in_level(rule):
    link = clean_link(2500)
    return (
        link.samples * np.repeat([1, 1, 0.5, 0.5, 10], 500).astype(np.float32),
        (),
        trained(link, 400),
    )


def a_calm_link(rule):
    link = clean_link(5000, links.QPSK, channel=[1, 0.3j], background_variance=0.02)
    return with_carrier(link.samples, 1e-4), (), trained(link, 300)


def retraining_on_another_channel(rule):
    first, second = clean_link(600), clean_link(600, channel=[-0.9, 0.4, 0.1], level=3)
    return np.r_[first.samples, second.samples], (0, 600), trained(first, 200, **TAGGED)


def retraining_under_a_given_step(rule):
    link = clean_link(900)
    arguments = trained(link, 700, **TAGGED, **given_sizes(rule))
    return np.r_[link.samples, -link.samples], (0, 900), arguments


def frozen_taps(rule):
    link = clean_link(900, links.QPSK)
    return with_carrier(link.samples, 2e-5), (), trained(link, 300, adapt_after_training=False)


@cache
def specified(case, rule):
    samples, starts, arguments = case(rule)
    equalizer = prototype.Equalizer(rule, samples.dtype, **arguments)
    return equalizer.process_all(samples, None, starts, OUTPUTS), equalizer.status()


@every_rule
@pytest.mark.parametrize(
    "case",
    [
        impulses,
        given_step_with_gaps,
        given_step_with_feedback_and_carrier,
        bursts_with_feedback,
        periodic_training_and_a_false_tag,
        blind_qpsk,
        blind_psk8,
        dropout,
        steps_in_level,
        a_calm_link,
        retraining_on_another_channel,
        retraining_under_a_given_step,
        frozen_taps,
    ],
)
def test_kernel_follows_prototype(simd_target, rule, case):
    samples, starts, arguments = case(rule)
    equalizer = adapteq.Equalizer(rule, samples.dtype, **arguments)
    actual = equalizer.process_all(samples, None, starts, OUTPUTS)
    expected, status = specified(case, rule)

    np.testing.assert_array_equal(actual["state"], expected["state"])
    np.testing.assert_allclose(actual["symbols"], expected["symbols"], atol=2e-3)
    np.testing.assert_allclose(
        actual["taps"], expected["taps"], atol=1e-3 * abs(actual["taps"]).max()
    )
    assert equalizer.status() == pytest.approx(status, abs=0.05)


def test_both_twins_reset_diverging_taps_alike(simd_target):
    link = clean_link(1500)
    samples = link.samples * np.repeat([1, 30, 1], [400, 300, 800]).astype(np.float32)
    kernel, model = (
        make("lms", constellation=links.PAM4, step_size=0.005)
        for make in (adapteq.Equalizer, prototype.Equalizer)
    )
    actual, expected = (twin.process(samples, link.symbols) for twin in (kernel, model))
    assert kernel.status()["divergences"] == model.status()["divergences"] > 0
    np.testing.assert_allclose(actual[1000:], expected[1000:], atol=2e-3)


@every_rule
def test_prototype_runs_as_a_block(rule):
    link = links.qpsk_bursts(1, payload_length=50, gaps=(20, 20))
    arguments = {"sps": 2, "training_sequence": link.preamble, "training_start_tag": "start"}
    run = {
        "tags": [(link.starts[0], "start"), (7, "note")],
        "dtypes": [np.complex64] * 3,
        "chunk": 40,
    }
    python_block = prototype.equalizer_block(rule, np.complex64, num_outputs=3, **arguments)
    expected = run_block(python_block, link.samples, **run)
    actual = run_block(make_block(rule, links.QPSK, **arguments), link.samples, **run)

    assert actual.tags == expected.tags
    for ours, theirs in zip(actual.outputs, expected.outputs, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=5e-3)
