"""What all blocks share: the end of a stream, packets, restarts, commands and status."""

import numpy as np
import pmt
import pytest
from flowgraph import make_tag, run_block, source_of, wait_for
from gnuradio import adapteq, blocks, digital, gr, pdu
from gnuradio.adapteq import links, metrics, prototype
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

RULES = ["smzep", "rmc", "mlse", "neural"]
every_rule = pytest.mark.parametrize("rule", RULES)
TRAINING = np.random.default_rng(7).choice(links.QPSK, 200)
ECHO = [1, 0.35j, -0.15]


def burst(length, seed=0):
    payload = np.random.default_rng(seed).choice(links.QPSK, length)
    return np.concatenate([TRAINING, payload])[:length]


def received(symbols, sps=1, channel=ECHO, cycles=0.0):
    samples = np.repeat(np.convolve(symbols, channel)[: len(symbols)], sps)
    noise = np.random.default_rng(1).normal(0, 0.02, (len(samples), 2)) @ [1, 1j]
    turn = np.exp(2j * np.pi * cycles / sps * np.arange(len(samples)))
    return (samples * turn + noise).astype(np.complex64)


def make(rule, **arguments):
    if rule == "suppressor":
        return adapteq.impulse_suppressor_cc()
    if "frame" not in arguments:
        arguments.setdefault("training_sequence", TRAINING)
    if rule == "prototype":
        return prototype.equalizer_block("smzep", np.complex64, **arguments)
    return getattr(adapteq, f"{rule}_equalizer_cc")(**arguments)


def num_errors(estimates, sent):
    assert len(estimates) == len(sent)
    return np.count_nonzero(metrics.symbol_errors(estimates[200:], sent[200:], links.QPSK))


def length_tags(lengths, key="packet_len"):
    starts = np.cumsum([0, *lengths])
    return [(start, key, int(length)) for start, length in zip(starts, lengths, strict=False)]


# The end of a stream


@pytest.mark.parametrize("rule", ["smzep", "mlse", "neural"])
@given(count=st.integers(1, 900), sps=st.integers(1, 3), chunk=st.integers(1, 400))
def test_the_last_symbols_are_those_of_the_array_api(rule, count, sps, chunk):
    arguments = {"sps": 1 if rule == "mlse" else sps, "training_sequence": TRAINING}
    samples = received(burst(900), arguments["sps"])[:count]
    block = make(rule, **arguments)
    run = run_block(block, samples, tags=[(count - 1, "last")], chunk=chunk)
    kernel = adapteq.Equalizer(rule, np.complex64, **arguments)
    assert_array_equal(run.whole[0], np.concatenate([kernel.process(samples), kernel.flush()]))
    assert run.tags == [(len(run.whole[0]) - 1, "last")]


@pytest.mark.parametrize("rule", [*RULES, "prototype"])
def test_every_symbol_comes_out(rule):
    sent, block = burst(500), make(rule)
    assert num_errors(run_block(block, received(sent)).whole[0][block.delay() :], sent) == 0


@pytest.mark.parametrize("count", [1, 319, 1000])
def test_every_sample_comes_out_of_the_suppressor(count):
    samples, block = links.qpsk_link(1000, matched=False).samples[:count], make("suppressor")
    output = run_block(block, samples).whole[0]
    assert_array_equal(output[block.delay() :], adapteq.suppress(samples))


def test_the_shorter_of_two_inputs_ends_the_stream():
    sent, block = burst(900), make("smzep", training_sequence=[])
    assert num_errors(run_block(block, received(sent), sent[:600]).whole[0][5:], sent[:600]) == 0


def test_an_empty_stream_gives_nothing():
    assert len(run_block(make("mlse"), np.zeros(0, np.complex64)).whole[0]) == 0


# Packets


@pytest.mark.parametrize(
    ("rule", "sps", "guard"),
    [(rule, 1, 0) for rule in (*RULES, "prototype", "suppressor")]
    + [("smzep", 2, 0), ("smzep", 2, 6), ("mlse", 1, 20)],
)
def test_each_packet_comes_out_before_the_next_is_sent(rule, sps, guard):
    """A guard is silence between a packet's first sample and its start tag."""
    block = make(rule, sps=sps, training_start_tag="start")
    source = pdu.pdu_to_tagged_stream(gr.types.complex_t, "packet_len")
    to_pdu, store = (
        pdu.tagged_stream_to_pdu(gr.types.complex_t, "packet_len"),
        blocks.message_debug(),
    )
    graph = gr.top_block()
    tagger = StartTagger(guard * sps)
    graph.connect(source, tagger, block, to_pdu)
    graph.msg_connect(to_pdu, "pdus", store, "store")
    graph.start()
    try:
        for number, length in enumerate([400, 231, 350]):
            sent = burst(length, number)
            samples = np.pad(received(sent, sps), (guard * sps, 0))
            samples = samples if guard else samples[: 1 - sps or None]  # ends within a symbol
            source._post(pmt.intern("pdus"), pmt.cons(pmt.make_dict(), pmt.to_pmt(samples)))
            wait_for(lambda number=number: store.num_messages() > number, 20)
            packet = pmt.to_python(pmt.cdr(store.get_message(number)))
            assert num_errors(packet[guard:], sent) == 0
    finally:
        graph.stop()
        graph.wait()


class StartTagger(gr.sync_block):
    def __init__(self, guard):
        super().__init__("start_tagger", [np.complex64], [np.complex64])
        self.guard = guard

    def work(self, inputs, outputs):
        for tag in self.get_tags_in_window(0, 0, len(inputs[0]), pmt.intern("packet_len")):
            self.add_item_tag(0, tag.offset + self.guard, pmt.intern("start"), pmt.PMT_T)
        outputs[0][:] = inputs[0]
        return len(inputs[0])


@pytest.mark.parametrize("rule", ["smzep", "mlse", "suppressor"])
@given(
    packets=st.lists(st.tuples(st.integers(3, 300), st.sampled_from([0, 0, 2, None])), min_size=1),
    sps=st.integers(1, 3),
    chunk=st.integers(1, 100),
)
def test_any_tagged_stream_stays_one_however_it_is_cut(rule, packets, sps, chunk):
    sps = sps if rule == "smzep" else 1
    lengths = [length for length, _ in packets]
    tags = length_tags(lengths)
    tags += [
        (tag[0] + late, "start")
        for tag, (_, late) in zip(tags, packets, strict=True)
        if late is not None
    ]
    samples = received(burst(sum(lengths)))
    pair = [make(rule, sps=sps, training_start_tag="start") for _ in range(2)]
    cut, whole = (
        run_block(pair[0], samples, tags=tags, chunk=chunk),
        run_block(pair[1], samples, tags=tags),
    )
    assert_array_equal(cut.whole[0], whole.whole[0])
    assert (cut.tags, cut.values) == (whole.tags, whole.values) and len(cut.tags) == len(tags)

    found = [
        (*tag, n) for tag, n in zip(cut.tags, cut.values, strict=True) if tag[1] == "packet_len"
    ]
    symbols = [length for _, _, length in found]
    assert found == length_tags(symbols) and sum(symbols) == len(cut.whole[0])
    assert np.abs(np.array(symbols) - np.array(lengths) / sps).max() < 1
    if rule != "suppressor":
        assert pair[0].status()["symbol"] == len(cut.whole[0])


@pytest.mark.parametrize("rule", ["smzep", "mlse"])
@pytest.mark.parametrize("length", [1, 150, 333])
def test_length_tags_do_a_continuous_link_no_harm(rule, length):
    """The channel has a precursor, the carrier turns, and pilots need the place in the frame."""
    pilots = TRAINING[:4]
    frame = adapteq.Frame([adapteq.Known(TRAINING), adapteq.Data(46), adapteq.Known(pilots)], 1)
    sent = burst(4200)
    sent[200:].reshape(-1, 50)[:, 46:] = pilots
    samples = received(np.append(sent, 0), channel=[0.4, 1, 0.4j], cycles=1e-3)[1:]
    tags = [(0, "start"), *length_tags([length] * (4200 // length))]
    run = run_block(make(rule, frame=frame, training_start_tag="start"), samples, tags=tags)
    wrong = np.flatnonzero(metrics.symbol_errors(run.whole[0], sent, links.QPSK))
    # Only the first packet is taken for a burst, so its last symbol lacks the next sample.
    assert set(wrong[wrong >= 200]) <= {length - 1, 4199}


class DelayedSum:
    """The work of a block with no state but its delay, so that its right output is known."""

    def __init__(self, delay):
        self.held = np.zeros(delay, np.float32)

    def work(self, inputs, outputs, _starts):
        total = np.concatenate([self.held, sum(np.frombuffer(each, "f4") for each in inputs)])
        output = np.frombuffer(outputs[0], "f4")
        output[:], self.held = total[: len(output)], total[len(output) :]


@given(
    packets=st.lists(st.tuples(st.integers(1, 12_000), st.booleans()), min_size=1, max_size=4),
    delay=st.sampled_from([0, 1, 20_000]),
)
def test_many_inputs_and_a_delay_longer_than_the_buffers(packets, delay):
    tags = length_tags([length for length, _ in packets])
    tags += [(tag[0], "start") for tag, (_, starts) in zip(tags, packets, strict=True) if starts]
    ramp = np.arange(sum(length for length, _ in packets), dtype=np.float32)
    block = adapteq.callback_block("sum", [4] * 16, [4], 1, delay, "start", DelayedSum(delay))
    run = run_block(block, *[ramp] * 16, tags=tags)
    assert_array_equal(run.whole[0], 16 * ramp)
    assert sorted(run.tags) == sorted(tag[:2] for tag in tags)


@pytest.mark.parametrize("rule", ["smzep", "mlse"])
def test_packets_without_starts_of_their_own_are_one_stream(rule):
    samples, block = received(burst(1000)), make(rule)
    tagged = run_block(block, samples, tags=length_tags([100] * 10)).whole[0]
    assert_array_equal(tagged, run_block(make(rule), samples).whole[0][block.delay() :])


@pytest.mark.parametrize(("length", "gain_db"), [(50, 22), (400, 30)])
def test_the_suppressor_works_across_the_ends_of_packets(length, gain_db):
    link, tags = links.qpsk_link(4000, matched=False), length_tags([length] * (8000 // length))
    samples, clean = link.samples[:8000], link.impulse_free[:8000]
    output = run_block(make("suppressor"), samples, tags=tags).whole[0]
    assert metrics.mse_db(output, clean) < metrics.mse_db(samples, clean) - gain_db


def test_lengths_that_outlived_a_modulator_cause_no_flush():
    samples = np.tile(received(burst(500)), 4)
    starts = [(n, "start") for n in range(0, 2000, 500)]
    stale = [(n, "packet_len", 300) for n in range(500, 2000, 500)]
    plain, tagged = (
        run_block(make("smzep", training_start_tag="start"), samples, tags=tags).whole[0]
        for tags in (starts, starts + stale)
    )
    assert_array_equal(tagged, plain)


@pytest.mark.parametrize(
    ("key", "tag", "lead_in"),
    [
        ("frame_len", (0, "frame_len", 300), 0),
        ("frame_len", (0, "packet_len", 300), 5),
        ("", (0, "packet_len", 300), 5),
        *(("packet_len", (0, "packet_len", value), 5) for value in (0, -3, 2.5, "long")),
    ],
)
def test_only_a_count_under_the_named_key_is_a_length(key, tag, lead_in):
    block = make("smzep")
    block.set_length_tag(key)
    run = run_block(block, received(burst(300)), tags=[tag])
    assert (len(run.whole[0]), run.tags, run.values) == (
        300 + lead_in,
        [(lead_in, tag[1])],
        [tag[2]],
    )


# Restarts


@pytest.mark.parametrize("rule", [*RULES, "prototype", "suppressor"])
@pytest.mark.parametrize("start_tag", ["", "start"])
@pytest.mark.parametrize("stops_early", [False, True])
def test_a_second_run_is_that_of_a_new_block(rule, start_tag, stops_early):
    first, second = received(burst(600)), 0.3j * received(burst(400, 1), channel=[1, -0.4])
    source, sink = source_of(first, [(0, "start", 9.0)]), blocks.vector_sink_c()
    source.set_repeat(stops_early)
    graph = gr.top_block()
    graph.connect(source, make(rule, training_start_tag=start_tag), sink)
    graph.start()
    if stops_early:
        wait_for(lambda: sink.nitems_read(0) > 0)
        graph.stop()
    graph.wait()

    sink.reset()
    source.set_repeat(False)
    source.set_data(second.tolist(), [make_tag(0, "start", 2.0)])
    graph.run()
    new = run_block(make(rule, training_start_tag=start_tag), second, tags=[(0, "start", 2.0)])
    assert_array_equal(sink.data(), new.whole[0])
    assert [(tag.offset, str(tag.key)) for tag in sink.tags()] == new.tags


def test_the_channel_starts_each_run_from_rest():
    block = adapteq.fir_channel_ff([1, 2])
    assert [run_block(block, [1.0]).whole[0].tolist() for _ in range(2)] == [[1], [1]]


@pytest.mark.parametrize("how", ["frozen", "by reference"])
def test_a_second_run_keeps_what_it_could_not_learn_again(how):
    sent, payload = burst(1500), burst(800, 1)[200:]
    block = make("smzep") if how == "frozen" else make("smzep", training_sequence=[])
    run_block(block, -received(sent), *([] if how == "frozen" else [sent]))
    block.set_adapt(how != "frozen")
    assert num_errors(run_block(block, -received(payload)).whole[0][5:], payload) == 0


def test_taps_that_are_set_between_runs_are_used():
    used, new = (make("lms", num_taps=3, step_size=0.01) for _ in range(2))
    samples = received(burst(300))
    run_block(used, samples)
    for block in (used, new):
        block.set_taps([0, 0.5, 0])
    assert_array_equal(*(run_block(block, samples).whole[0] for block in (used, new)))


@every_rule
@pytest.mark.parametrize("in_packets", [False, True])
def test_a_link_goes_on_after_lock_and_unlock(rule, in_packets):
    """It trains once, and the channel's quarter turn would show if that were forgotten."""
    sent = burst(3000)
    samples, block, sink = 1j * received(sent), make(rule), blocks.vector_sink_c()
    source = pdu.pdu_to_tagged_stream(gr.types.complex_t, "packet_len")
    block.set_length_tag("packet_len" if in_packets else "")
    graph = gr.top_block()
    graph.connect(source, block, sink)
    held = block.delay() if in_packets else 0
    graph.start()
    for half in np.split(samples, 2):
        graph.lock()
        graph.unlock()
        sink.reset()
        source._post(pmt.intern("pdus"), pmt.cons(pmt.make_dict(), pmt.to_pmt(half)))
        wait_for(lambda: len(sink.data()) == 1500 - held, 20)
    graph.stop()
    graph.wait()
    lead_in = block.delay() - held
    assert [tag.offset for tag in sink.tags()] == [lead_in]
    assert num_errors(np.array(sink.data())[lead_in:], sent[1500 : -block.delay()]) == 0


# Commands and status


def output_after(change):
    block = make("smzep", num_taps=3, initial_taps=[0.5, 0, 0], step_size=0.02)
    change(block)
    return run_block(block, received(burst(300))).whole[0]


def post(name, value):
    message = pmt.cons(
        pmt.intern(name), value if isinstance(value, pmt.pmt_base) else pmt.to_pmt(value)
    )
    return lambda block: block._post(pmt.intern("command"), message)


@pytest.mark.parametrize(
    ("name", "meant", "forms"),
    [
        ("set_adapt", False, [False, 0, 0.0, 0j, "False", "false", "0", pmt.from_uint64(0), [0]]),
        ("set_step_size", 0.125, [0.125, 0.125 + 0j, "0.125", " 1.25e-1", np.float32([0.125])]),
        ("set_step_size", None, [None, "None"]),
        ("set_kernel_size", 2, [2, pmt.from_uint64(2), "2"]),
        ("set_taps", [1, 0, 2], [[1, 0.0, 2 + 0j], (1, 0, 2), pmt.init_s32vector(3, [1, 0, 2])]),
        ("set_taps", [1, 0, 2], [np.array([1, 0, 2], kind) for kind in ("u1", "i2", "f8", "c8")]),
    ],
)
def test_a_command_in_any_form_does_what_its_method_does(name, meant, forms):
    expected = output_after(lambda block: getattr(block, name)(meant))
    assert not np.array_equal(expected, output_after(lambda _: None))
    for form in forms:
        assert_array_equal(output_after(post(name, form)), expected, repr(form))


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("set_adapt", "perhaps", "is perhaps, but must be true, false or a number"),
        ("set_adapt", float("nan"), "must be true, false or a number"),
        ("set_step_size", "0,1", "is 0,1, but must be a real number"),
        ("set_step_size", 1j, "must be a real number"),
        ("set_step_size", pmt.make_f32vector(10**6, 0), "is a vector of 1000000"),
        ("set_taps", pmt.make_u8vector(10**6, 0), "must be a vector of 3"),
        ("set_taps", [1, "two", 3], "item 1 is two"),
        ("set_taps", {"taps": 1}, "of another type"),
        ("x" * 10**6, 1, "x..., but must be one of reset"),
    ],
    ids=lambda value: str(value)[:12] if isinstance(value, str) else "",
)
def test_a_bad_command_is_refused_briefly_and_changes_nothing(name, value, reason, capfd):
    assert_array_equal(output_after(post(name, value)), output_after(lambda _: None))
    log = "".join(capfd.readouterr())
    assert reason in log and len(log) < 400


@every_rule
def test_the_status_port_carries_the_fields_of_status(rule):
    block, store, graph = make(rule), blocks.message_debug(), gr.top_block()
    source = source_of(received(burst(5000)))
    source.set_repeat(True)
    graph.connect(source, block, blocks.null_sink(8))
    graph.msg_connect(block, "status", store, "store")
    graph.start()
    wait_for(store.num_messages)
    graph.stop()
    graph.wait()
    report = pmt.to_python(store.get_message(0))
    assert report.keys() == block.status().keys()
    assert 0 < report["symbol"] <= block.status()["symbol"]


@pytest.mark.parametrize("rule", ["mlse", "neural"])
@pytest.mark.parametrize("symbol_map", [[0, 1, 3, 2], [2, 0, 3, 1], []])
def test_soft_bits_are_the_bits_that_gnu_radio_sent(rule, symbol_map):
    """The second map is not its own inverse."""
    table = digital.constellation_calcdist([-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j], symbol_map, 4, 1)
    bits = np.random.default_rng(0).integers(0, 2, 3000)
    modulator, sink = digital.generic_mod(table.base(), differential=False), blocks.vector_sink_c()
    mapper = [modulator.symbol_mapper] if modulator.pre_diff_code else []
    source, graph = blocks.vector_source_b(np.packbits(bits).tolist()), gr.top_block()
    graph.connect(source, modulator.bytes2chunks, *mapper, modulator.chunks2symbols, sink)
    graph.run()
    sent = np.array(sink.data())
    block = make(rule, constellation=table, training_sequence=sent[:1000])
    soft = run_block(block, received(sent), dtypes=[np.complex64, np.float32]).whole[1]
    assert_array_equal(soft[block.delay() :].ravel()[2000:] > 0, bits[2000:])
