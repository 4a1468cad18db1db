"""The demapper in a flowgraph: forms, tags, packets, and its place behind an equalizer."""

import numpy as np
import pmt
import pytest
from flowgraph import run_block, source_of, wait_for
from gnuradio import adapteq, blocks, gr, pdu
from gnuradio.adapteq import Data, Frame, Known, peers
from soft_bit_cases import demap, noisy

CASE = noisy("16qam", 22, 3000)
LINK = {"constellation": "16qam", "training_sequence": CASE.sent[:200]}
BURST = Frame([Known(CASE.sent[:50]), Data(300, "16qam")])


def run_chain(source, *chain):
    graph, sink = gr.top_block(), blocks.vector_sink_f()
    graph.connect(source, *chain, sink)
    graph.run()
    return graph, sink


@pytest.mark.parametrize("chunk", [None, 7, 5000])
@pytest.mark.parametrize("has_variance", [False, True])
def test_the_block_gives_the_arrays_values(chunk, has_variance):
    inputs = [CASE.y, np.linspace(0.01, 1, 3000, dtype=np.float32)][: 1 + has_variance]
    run = run_block(adapteq.soft_demapper_cf(**LINK), *inputs, dtypes=[np.float32], chunk=chunk)
    np.testing.assert_array_equal(run.whole[0], demap(*inputs, **LINK))


@pytest.mark.parametrize("kind", "cf")
def test_the_forms_are_the_same_bits(kind):
    y = noisy("4pam", 14, 3000, real=kind == "f").y
    nats = demap(y, constellation="4pam")
    forms = {"fec": nats / 4, "signed": np.clip(8 * nats, -127, 127), "hard": nats > 0}
    for form, expected in forms.items():
        suffix, dtype = ("f", np.float32) if form == "fec" else ("b", np.int8)
        block = getattr(adapteq, f"soft_demapper_{kind}{suffix}")(constellation="4pam", form=form)
        output = run_block(block, y, dtypes=[dtype]).whole[0]
        np.testing.assert_allclose(output, expected, 1e-6, 0.5 * (form == "signed"))


@pytest.mark.parametrize("num_taps", [1, 11, 41])
@pytest.mark.parametrize("tag", ["", "start"])
def test_the_frame_is_found_behind_an_equalizer(num_taps, tag):
    link = {**LINK, "training_start_tag": tag}
    equalizer = adapteq.rmc_equalizer_cc(num_taps, **link)
    source = source_of(0.1j * CASE.y, [(0, "start")])
    soft = np.array(run_chain(source, equalizer, adapteq.soft_demapper_cf(**link))[1].data())
    assert np.mean((soft > 0) == CASE.bits[800:]) > 0.999


def test_it_serves_behind_the_stock_equalizer():
    stock = peers.stock_equalizer_block(CASE.points, CASE.sent[:200], 0.1, num_taps=3)
    source = source_of(np.pad(CASE.y, (0, 8)), [(0, "training")])
    soft = np.array(run_chain(source, stock, adapteq.soft_demapper_cf(**LINK))[1].data())
    assert np.mean((soft[:11_200] > 0) == CASE.bits[800:]) > 0.999


def test_a_given_delay_is_skipped_and_tags_move_to_the_next_bit():
    block, tags = adapteq.soft_demapper_cf(**LINK, delay=3), [(0, "a"), (100, "b"), (1003, "c")]
    run = run_block(block, np.pad(CASE.y, (3, 0)), tags=tags, dtypes=[np.float32])
    np.testing.assert_array_equal(run.whole[0], demap(CASE.y, **LINK))
    assert run.tags == [(0, "a"), (0, "b"), (3200, "c")]


@pytest.mark.parametrize("chunk", [None, 50])
def test_bursts_get_length_tags_even_if_cut_short(chunk):
    y = np.concatenate([np.zeros(9), CASE.y[:400], CASE.y[:150], CASE.y[:20], CASE.y[:340]])
    block = adapteq.soft_demapper_cf(BURST, training_start_tag="start")
    starts = [(start, "start") for start in (9, 409, 559, 579)]
    run = run_block(block, y, tags=starts, dtypes=[np.float32], chunk=chunk)
    lengths = [
        (at, value) for (at, key), value in zip(run.tags, run.values, strict=True) if key != "start"
    ]
    assert lengths == [(0, 1200), (1200, 400), (1600, 1160)] and len(run.whole[0]) == 2760


@pytest.mark.parametrize("link", [{"frame": BURST}, {**LINK, "training_sequence": CASE.sent[:50]}])
def test_a_packet_becomes_a_pdu_without_waiting_for_the_next(link):
    graph, store = gr.top_block(), blocks.message_debug()
    source, to_pdu = (
        pdu.pdu_to_tagged_stream(gr.types.complex_t),
        pdu.tagged_stream_to_pdu(gr.types.byte_t),
    )
    link = {**link, "training_start_tag": "packet_len"}
    graph.connect(source, adapteq.soft_demapper_cb(**link, form="hard"), to_pdu)
    graph.msg_connect(to_pdu, "pdus", store, "store")
    packet = pmt.cons(pmt.make_dict(), pmt.init_c32vector(350, CASE.y[:350].tolist()))
    graph.start()
    try:
        for count in (1, 2):
            source.to_basic_block()._post(pmt.intern("pdus"), packet)
            wait_for(lambda count=count: store.num_messages() == count)
    finally:
        graph.stop()
        graph.wait()
    assert pmt.u8vector_elements(pmt.cdr(store.get_message(1))) == CASE.bits[200:1400].tolist()


def test_a_second_run_is_like_the_first():
    source = source_of(CASE.y)
    graph, sink = run_chain(source, adapteq.soft_demapper_cf(**LINK))
    first = sink.data()
    sink.reset()
    source.rewind()
    graph.run()
    assert sink.data() == first and len(first) == 11_200


@pytest.mark.parametrize("name, value", [("form", "hard"), ("delay", -1), ("frame", [1, -1])])
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} is "):
        adapteq.soft_demapper_cf(**{name: value})
