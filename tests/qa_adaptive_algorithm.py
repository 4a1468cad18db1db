"""Our rules inside GNU Radio's own equalizers."""

import numpy as np
import pytest
from adaptive_cases import clean_link
from flowgraph import run_block, source_of
from gnuradio import adapteq, blocks, digital, gr
from gnuradio.adapteq import links, metrics
from published_rules import run_published

both_rules = pytest.mark.parametrize("rule", ["smzep", "smee"])


def algorithm(rule, **sizes):
    points = digital.constellation_calcdist(links.QPSK, [], 4, 1)
    return getattr(adapteq, f"adaptive_algorithm_{rule}")(points, **sizes).base()


def stock(rule_object, link, feedback=0, adapts=True):
    rest = (2, rule_object, adapts, link.preamble, "start")
    if feedback:
        return digital.decision_feedback_equalizer(15, feedback, *rest)
    return digital.linear_equalizer(15, *rest)


def tags_of(link):
    """The stock equalizers have no delay of their own, so the tags carry one."""
    return [(start + 6, "start") for start in link.starts]


@both_rules
def test_given_sizes_mean_the_published_rule(rule):
    link = links.paper_link(500, constellation=links.QPSK, channel=[1, 0.4j])
    rule_object = algorithm(rule, step_size=0.005, kernel_size=0.8)
    block = digital.linear_equalizer(7, 1, rule_object, True, link.symbols, "start")
    expected, _ = run_published(
        rule, link.samples, link.symbols, num_taps=7, delay=0, mu=0.005, sigma=0.8
    )
    np.testing.assert_allclose(
        run_block(block, link.samples, tags=[(0, "start")]).outputs[0], expected, atol=3e-5
    )


@both_rules
@pytest.mark.parametrize("feedback", [0, 3])
@pytest.mark.parametrize("adapts", [True, False])
def test_bursts_decode_untuned(rule, feedback, adapts):
    link = links.qpsk_bursts(10, gaps=(50, 500), max_offset=5e-4 if adapts else 0)
    block = stock(algorithm(rule), link, feedback, adapts)
    symbols = run_block(block, link.samples, tags=tags_of(link)).outputs[0]
    for start, sent in zip(link.starts, link.symbols, strict=True):
        assert (
            metrics.symbol_error_rate(symbols[start // 2 + 3 :][128:1128], sent[128:], links.QPSK)
            < 0.05
        )


def test_without_training_it_starts_blind():
    link = clean_link(5000, links.QPSK, channel=[1, 0.5j], level=20)
    symbols = run_block(digital.linear_equalizer(11, 1, algorithm("smzep")), link.samples).outputs[
        0
    ]
    assert metrics.mse_db(symbols[-1000:], metrics.decide(symbols[-1000:], links.QPSK)) < -20


def test_one_object_serves_two_equalizers_at_once():
    shared, graph, runs = algorithm("smzep"), gr.top_block(), []
    for seed in (1, 2):
        link, sink = links.qpsk_bursts(5, seed, gaps=(50, 500)), blocks.vector_sink_c()
        runs.append((link, sink, stock(shared, link)))
        graph.connect(source_of(link.samples, tags_of(link)), runs[-1][2], sink)
    graph.run()
    for link, sink, _ in runs:
        alone = run_block(stock(algorithm("smzep"), link), link.samples, tags=tags_of(link))
        np.testing.assert_array_equal(sink.data(), alone.outputs[0])


@pytest.mark.parametrize("name", ["step_size", "kernel_size"])
def test_bad_sizes_are_named(name):
    with pytest.raises(ValueError, match=name):
        algorithm("smzep", **{name: -1})
