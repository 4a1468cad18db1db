"""An equalizer dropped into the packet_rx.grc that GNU Radio installs, behind its packet_tx.grc."""

import re
import runpy
from pathlib import Path
from unittest import mock

import numpy as np
import pmt
import pytest
from companion import ROOT, add_block, platform
from flowgraph import wait_for
from gnuradio import blocks, digital, fec, gr, pdu
from gnuradio.filter import firdes

FOLDER = Path(gr.prefix()) / "share/gnuradio/examples/digital/packet"
pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="GNU Radio's examples are missing")

NUM_PACKETS, ROLLOFF = 30, 0.22
BPSK = digital.constellation_calcdist(*digital.psk_2(), 2, 1).base()
QPSK = digital.constellation_calcdist(*digital.psk_4(), 4, 1).base()

FRAME = re.search(
    r"^adapteq.Frame\(.*?^\]\)", (ROOT / "docs/moving-from-stock.md").read_text(), re.M | re.S
)[0]


def hier_block(graph, folder, **arguments):
    graph.rewrite()
    with mock.patch.object(platform().config, "hier_block_lib_dir", str(folder)):
        generator = platform().Generator(graph, str(folder))
    generator.write()
    make = runpy.run_path(generator.file_path)[graph.get_option("id")]
    return make(hdr_const=BPSK, pld_const=QPSK, sps=2, **arguments)


def header_format():
    return digital.header_format_counter(digital.packet_utils.default_access_code, 3, 2)


@pytest.fixture(scope="module")
def packets(tmp_path_factory):
    """Random payloads, and the samples that packet_tx makes of each."""
    transmitter = hier_block(
        platform().make_flow_graph(str(FOLDER / "packet_tx.grc")),
        tmp_path_factory.mktemp("packet_tx"),
        hdr_enc=fec.repetition_encoder_make(8000, 3),
        pld_enc=fec.dummy_encoder_make(8000),
        hdr_format=header_format(),
        psf_taps=firdes.root_raised_cosine(32, 32, 1, ROLLOFF, 320),
    )
    rng = np.random.default_rng(0)
    payloads = [
        rng.integers(0, 256, 2 * rng.integers(10, 100), "u1") for _ in range(NUM_PACKETS + 1)
    ]
    graph, sink, feeder = gr.top_block(), blocks.vector_sink_c(), pdu.pdu_remove(pmt.intern("none"))
    graph.connect(transmitter, sink)
    graph.msg_connect(feeder, "pdus", transmitter, "in")
    for port in (1, 2):
        graph.connect((transmitter, port), blocks.null_sink(8))
    graph.start()
    for payload in payloads:
        feeder._post(pmt.intern("pdus"), pmt.cons(pmt.make_dict(), pmt.to_pmt(payload)))
    wait_for(lambda: len(sink.tags()) > NUM_PACKETS)
    graph.stop()
    graph.wait()
    bursts = np.split(sink.data(), [tag.offset for tag in sink.tags()][1:])
    return [bytes(each) for each in payloads[:-1]], bursts[:-1]


@pytest.mark.parametrize(("rule", "echo"), [("smzep", 0), ("smzep", 0.7), ("mlse", 0.7)])
def test_no_packet_is_lost(packets, rule, echo, tmp_path):
    """Without an equalizer, the echo loses every packet."""
    payloads, bursts = packets
    sent = np.concatenate([*(np.pad(burst, (300, 0)) for burst in bursts), np.zeros(3000)])
    noise = np.random.default_rng(1).normal(0, 0.03, (len(sent), 2)) @ [1, 1j]
    # At a gain of 1, the peaks only just reach the threshold of packet_rx's correlator.
    samples = 1.1 * np.convolve(sent, [1, 0, echo * 1j])[: len(sent)] + noise

    graph = platform().make_flow_graph(str(FOLDER / "packet_rx.grc"))
    equalizer = add_block(
        graph,
        f"adapteq_{rule}_equalizer",
        "equalizer",
        frame=" ".join(FRAME.split()),
        training_start_tag="corr_est",
    )
    demux = graph.get_block("digital_header_payload_demux_0").sinks[0]
    (direct,) = demux.connections()
    graph.remove_element(direct)
    graph.connect(direct.source_port, equalizer.sinks[0])
    graph.connect(equalizer.sources[0], demux)
    receiver = hier_block(
        graph,
        tmp_path,
        eb=ROLLOFF,
        hdr_dec=fec.repetition_decoder.make(header_format().header_nbits(), 3, 0.5),
        pld_dec=fec.dummy_decoder.make(8000),
        hdr_format=header_format(),
        psf_taps=firdes.root_raised_cosine(32, 64, 1, ROLLOFF, 704),
    )
    # Its amp_est tags depend on where the scheduler cuts the stream.
    correlator = receiver.digital_corr_est_cc_0
    correlator.set_max_noutput_items(correlator.output_multiple())
    top, store = gr.top_block(), blocks.message_debug()
    top.connect(blocks.vector_source_c(samples), receiver)
    top.msg_connect(receiver, "pkt out", store, "store")
    for port in range(5):
        top.connect((receiver, port), blocks.null_sink(8))
    top.start()
    try:
        wait_for(lambda: store.num_messages() == NUM_PACKETS, 20)
    finally:
        top.stop()
        top.wait()
    messages = map(store.get_message, range(NUM_PACKETS))
    assert [bytes(pmt.to_python(pmt.cdr(message))) for message in messages] == payloads
