"""Ports, time, tags, setters and messages of the adaptive equalizers."""

import subprocess
import sys
import time

import numpy as np
import pmt
import pytest
from adaptive_cases import RULES, both_types, clean_link, every_rule, given_sizes, make_block
from flowgraph import run_block, source_of
from gnuradio import adapteq, blocks, digital, gr
from gnuradio.adapteq import links, prototype
from hypothesis import given, settings
from hypothesis import strategies as st

ALL_PORTS = ["error", "taps", "state"]


def test_it_can_be_the_first_import():
    subprocess.run([sys.executable, "-c", "from gnuradio import adapteq"], check=True)


def test_the_published_rules_are_registered():
    assert {"smzep", "smee", "lms", "rmc"} <= set(RULES)


@every_rule
@both_types
def test_block_and_array_agree_and_the_ports_fit_together(rule, points):
    link = links.paper_link(1500, constellation=points)
    arguments = {"training_sequence": link.symbols[:500], "delay": 6}
    dtypes = [points.dtype] * 3 + [np.uint16]
    block = make_block(rule, points, **arguments)
    symbols, error, taps, state = run_block(block, link.samples, dtypes=dtypes, chunk=37).outputs

    equalizer = adapteq.Equalizer(rule, points.dtype, constellation=points, **arguments)
    np.testing.assert_array_equal(symbols, equalizer.process(link.samples))
    equalizer.flush()
    np.testing.assert_array_equal(block.taps(), equalizer.taps())
    np.testing.assert_array_equal(state, [0] * 6 + [1] * 500 + [2] * 994)
    np.testing.assert_allclose((symbols + error)[6:506], link.symbols[:500], atol=1e-5)
    lines = np.lib.stride_tricks.sliding_window_view(np.pad(link.samples, (10, 0)), 11)[:, ::-1]
    np.testing.assert_allclose(np.sum(taps * lines, axis=1), symbols, atol=1e-4)


@every_rule
def test_a_reference_trains_for_as_long_as_it_is_connected(rule):
    link = clean_link(3000)
    dtypes = [np.float32] * 3 + [np.uint16]
    block = make_block(rule, delay=6)
    symbols, _, _, state = run_block(block, link.samples, link.symbols, dtypes=dtypes).outputs
    assert set(state[6:]) == {1}
    np.testing.assert_allclose(symbols[1006:], link.symbols[1000:-6], atol=0.3)


def test_tracking_follows_a_reference_that_ends():
    link = clean_link(2000)
    equalizer = adapteq.Equalizer(constellation=links.PAM4)
    equalizer.process(link.samples[:1000], link.symbols[:1000])
    rest = equalizer.process_all(link.samples[1000:], outputs=["state"])
    np.testing.assert_array_equal(rest["state"], [1] * 5 + [2] * 995)
    np.testing.assert_allclose(rest["symbols"], link.symbols[995:-5], atol=0.3)


@settings(max_examples=120)
@given(
    rule=st.sampled_from(RULES),
    points=st.sampled_from([links.PAM4, links.QPSK]),
    num_taps=st.integers(1, 20),
    sps=st.integers(1, 4),
    feedback=st.sampled_from([0, 0, 3]),
    step=st.sampled_from([None, 0.005, 0.2]),
    training=st.sampled_from([0, 20, 300]),
    starts=st.lists(st.integers(0, 5999), max_size=4),
    faults=st.lists(st.integers(0, 5999), max_size=3),
    cuts=st.lists(st.integers(0, 6000), min_size=1, max_size=12),
)
def test_output_does_not_depend_on_the_cuts(
    rule, points, num_taps, sps, feedback, step, training, starts, faults, cuts
):
    link = links.paper_link(6000, num_taps, constellation=points)
    x = np.repeat(link.samples, sps)[:6000]
    x[faults] = np.nan
    equalizer = adapteq.Equalizer(
        rule,
        points.dtype,
        num_taps=num_taps,
        sps=sps,
        constellation=points,
        training_sequence=link.symbols[:training],
        training_start_tag="start",
        num_feedback_taps=feedback,
        **(given_sizes(rule, step) if step else {}),
    )
    starts = [0, *starts]
    whole = equalizer.process_all(x, None, starts, ["error", "state"])
    equalizer.reset()
    edges = [0, *sorted(cuts), 6000]
    pieces = [
        equalizer.process_all(x[a:b], None, [s - a for s in starts if a <= s < b], ALL_PORTS)
        for a, b in zip(edges, edges[1:], strict=False)
    ]
    for name, values in whole.items():
        np.testing.assert_array_equal(np.concatenate([piece[name] for piece in pieces]), values)
        assert np.isfinite(values).all()


@pytest.mark.parametrize("chunk", [1, 3, 1000])
def test_the_last_tag_restarts_training(chunk):
    sequence = np.random.default_rng(0).choice(links.PAM4, 30)
    block = make_block("smzep", sps=2, training_sequence=sequence, training_start_tag="start")
    tags = [(10, "start"), (11, "start"), (40, "start")]
    dtypes = [np.float32] * 3 + [np.uint16]
    run = run_block(block, clean_link(200).samples, tags=tags, dtypes=dtypes, chunk=chunk)
    symbols, error, _, state = run.outputs

    assert block.delay() == 2
    assert run.tags == [(7, "start"), (8, "start"), (22, "start")]
    np.testing.assert_array_equal(state, [0] * 7 + [1] * 45 + [2] * 48)
    np.testing.assert_allclose((symbols + error)[22:52], sequence, atol=1e-5)


def test_a_weaker_tag_on_an_echo_does_not_restart_training():
    link = links.qpsk_bursts(1, impulse_rate=0)
    tags = [
        gr.tag_utils.python_to_tag((link.starts[0] + late, pmt.intern("t"), pmt.from_double(size)))
        for late, size in [(0, 9.0), (2, 4.0)]
    ]
    block = make_block(
        "smzep", links.QPSK, sps=2, training_sequence=link.preamble, training_start_tag="t"
    )
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(blocks.vector_source_c(link.samples.tolist(), False, 1, tags), block, sink)
    graph.run()
    burst = np.array(sink.data())[sink.tags()[0].offset :]
    np.testing.assert_allclose(burst[128:1128], link.symbols[0, 128:], atol=0.5)


@every_rule
def test_taps_are_in_fir_filter_order(rule):
    block = make_block(rule, num_taps=3)
    block.set_adapt(False)
    block.set_taps([1, 2, 3])
    assert run_block(block, [1.0, 0, 0, 0]).outputs[0].tolist() == [1, 2, 3, 0]


@every_rule
@both_types
@pytest.mark.parametrize("tuned", [True, False])
def test_frozen_taps_stay_bit_identical(rule, points, tuned):
    link = links.paper_link(11_003, constellation=points)
    sizes = {} if tuned else given_sizes(rule)
    equalizer = adapteq.Equalizer(rule, points.dtype, constellation=points, **sizes)
    equalizer.process(link.samples[:1003], link.symbols[:1003])
    equalizer.set_adapt(False)
    before = equalizer.taps()
    equalizer.process(link.samples[1003:])
    assert before.any()
    np.testing.assert_array_equal(equalizer.taps(), before)


def test_without_adapt_after_training_the_taps_rest():
    link = clean_link(2000)
    equalizer = adapteq.Equalizer(training_sequence=link.symbols[:500], adapt_after_training=False)
    taps = equalizer.process_all(link.samples, outputs=["taps"])["taps"]
    assert (taps[505:] == taps[505]).all()
    assert (taps[400] != taps[505]).any()


@pytest.mark.parametrize("make", [adapteq.Equalizer, prototype.Equalizer])
def test_setters_act_from_the_next_output(make):
    equalizer = make("lms", num_taps=1, step_size=0.1)
    assert equalizer.process([1, 1], [1, 1]) == pytest.approx([0, 0.2])
    equalizer.set_step_size(0.25)
    assert equalizer.process([1, 1], [1, 1]) == pytest.approx([0.36, 0.68])
    equalizer.set_taps([3])
    assert equalizer.process([1], [1]) == pytest.approx([3])
    equalizer.reset()
    assert equalizer.process([1, 1], [1, 1]) == pytest.approx([0, 0.5])


@pytest.mark.parametrize("make", [adapteq.Equalizer, prototype.Equalizer])
def test_the_kernel_and_the_tracking_step_can_be_set(make):
    equalizer = make("smzep", num_taps=1, step_size=0.02, kernel_size=5)
    equalizer.set_kernel_size(0.8)
    equalizer.process([1.0], [1.0])
    equalizer.set_tracking_step_size(0)
    equalizer.process([1.0] * 50)
    assert equalizer.taps() == pytest.approx([0.0035674], rel=2e-5)


@pytest.mark.parametrize("make", [adapteq.smzep_equalizer_ff, prototype.Equalizer])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("num_taps", value) for value in (0, -1, 1e9, 10**12, 2.5)],
        *[("sps", value) for value in (0, 65)],
        *[("step_size", value) for value in (-0.1, np.nan, np.inf)],
        *[("kernel_size", value) for value in (0, -1, np.nan)],
        *[("constellation", value) for value in ([], [1], [1, 1], [1, np.nan], [1j, 1])],
        ("tracking_step_size", -1),
        ("delay", -1),
        ("window", 1),
        ("num_feedback_taps", -1),
        ("initial_taps", [1, 2]),
        ("training_sequence", [1, np.inf]),
        ("track_carrier", True),
    ],
)
def test_a_bad_argument_is_named(make, name, value):
    with pytest.raises(ValueError, match=rf"{name}.* is .*must be"):
        make(**{name: value})


def test_a_refused_setter_changes_nothing():
    link = clean_link(600)
    disturbed, calm = (adapteq.Equalizer(training_sequence=link.symbols) for _ in range(2))
    disturbed.process(link.samples[:301])
    for taps in ([], [1, 2], [np.nan] * 11):
        with pytest.raises(ValueError, match="taps"):
            disturbed.set_taps(taps)
    with pytest.raises(ValueError, match="step_size"):
        disturbed.set_step_size(-1)
    with pytest.raises(ValueError, match="kernel_size"):
        disturbed.set_kernel_size(0)
    np.testing.assert_array_equal(
        disturbed.process(link.samples[301:]), calm.process(link.samples)[301:]
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": np.ones(4, complex)}, "x is of type complex"),
        ({"x": np.ones((1000, 2))}, "time runs along the last axis"),
        ({"x": np.ones(4), "reference": np.ones(3)}, "reference"),
        ({"x": np.ones(4), "training_starts": [1]}, "training_start_tag"),
        ({"x": np.ones(4), "out": np.ones(4)}, "out must be"),
        ({"x": np.ones(4), "out": np.ones(3, np.float32)}, "shape of out"),
    ],
)
def test_unusable_arrays_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        adapteq.Equalizer().process(**arguments)


def test_symbols_can_go_into_a_given_buffer():
    x, out = clean_link(101).samples, np.zeros(51, np.float32)
    assert np.shares_memory(adapteq.Equalizer(sps=2).process(x, out=out), out)
    np.testing.assert_array_equal(out, adapteq.Equalizer(sps=2).process(x))


def test_a_digital_constellation_gives_its_points():
    constellation = digital.constellation_16qam()
    link = clean_link(2000, np.array(constellation.points()))
    result = adapteq.equalize(
        link.samples, constellation=constellation, training_sequence=link.symbols[:500]
    )
    np.testing.assert_allclose(result.symbols[500:-10], link.symbols[500:-10], atol=0.2)


@pytest.mark.parametrize(("length", "sps"), [(0, 1), (3, 1), (100, 1), (101, 2)])
def test_a_whole_recording_loses_no_symbol(length, sps):
    x = np.arange(length, dtype=np.float32)
    taps = np.eye(9)[4]
    result = adapteq.equalize(x, num_taps=9, sps=sps, initial_taps=taps, adapt_after_training=False)
    np.testing.assert_array_equal(np.asarray(result), x[::sps])


def test_commands_and_status_reports():
    block, reports = make_block("smzep", [-1, 1], num_taps=3), blocks.message_debug()
    graph = gr.top_block()
    source = blocks.vector_source_f([1.0, -1, -1, 1, 1, 1, -1], True)
    graph.connect(source, blocks.throttle(4, 200_000), block, blocks.null_sink(4))
    graph.msg_connect(block, "status", reports, "store")

    def wait_for(key, value):
        for _ in range(2000):
            seen = [pmt.to_python(reports.get_message(i)) for i in range(reports.num_messages())]
            if any(np.array_equal(report.get(key), value) for report in seen):
                return
            time.sleep(0.01)
        raise AssertionError(f"no report with {key} = {value}")

    graph.start()
    try:
        wait_for("locked", True)
        for command in [
            pmt.cons(pmt.intern("set_adapt"), pmt.PMT_F),
            pmt.to_pmt({"set_taps": [5.0, 6.0, 7.0]}),
            pmt.to_pmt({"set_taps": [1.0]}),
            pmt.to_pmt({"set_step_size": -1.0}),
            pmt.intern("nonsense"),
            pmt.intern("taps"),
        ]:
            block.to_basic_block()._post(pmt.intern("command"), command)
        wait_for("taps", [5, 6, 7])
        wait_for("locked", False)
    finally:
        graph.stop()
        graph.wait()


def test_a_reference_needs_one_sample_a_symbol():
    graph, block = gr.top_block(), make_block("smzep", sps=2)
    graph.connect(source_of([1.0]), block, blocks.null_sink(4))
    graph.connect(source_of([1.0]), (block, 1))
    with pytest.raises(ValueError, match="sps"):
        graph.run()
