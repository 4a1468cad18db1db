"""Runs one block between vector sources and sinks."""

import time
from types import SimpleNamespace

import numpy as np
import pmt
from gnuradio import blocks, gr


def make_tag(offset, key, value=True):
    return gr.tag_utils.python_to_tag((int(offset), pmt.intern(key), pmt.to_pmt(value), pmt.PMT_F))


def source_of(samples, tags=()):
    source = blocks.vector_source_c if np.iscomplexobj(samples) else blocks.vector_source_f
    return source(np.asarray(samples).tolist(), False, 1, [make_tag(*tag) for tag in tags])


def run_block(block, *inputs, tags=(), dtypes=None, chunk=None):
    """Return `.outputs`, one array for each of `dtypes`, and the first output's `.tags`.

    `.outputs` have an item for each whole symbol of the input; `.whole` go on with the items that
    come out when it ends. Tags are (offset, key) pairs, with a value if one is wanted; `.values`
    are theirs. `chunk` limits the items of one call to work().
    """
    dtypes = dtypes or [np.complex64 if np.iscomplexobj(inputs[0]) else np.float32]
    graph = gr.top_block()
    for port, samples in enumerate(inputs):
        graph.connect(source_of(samples, tags if port == 0 else ()), (block, port))
    sizes = [block.output_signature().sizeof_stream_item(port) for port in range(len(dtypes))]
    sinks = [blocks.vector_sink_b(size) for size in sizes]
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    if chunk:
        block.set_max_noutput_items(chunk)
    graph.run()

    outputs = []
    for sink, dtype, size in zip(sinks, dtypes, sizes, strict=True):
        values = np.array(sink.data(), np.uint8).view(dtype)
        width = size // values.itemsize
        outputs.append(values.reshape(-1, width) if width > 1 else values)
    moved = [(tag.offset, str(tag.key)) for tag in sinks[0].tags()]
    num_symbols = len(inputs[0]) * block.relative_rate_i() // block.relative_rate_d()
    return SimpleNamespace(
        outputs=[output[:num_symbols] for output in outputs],
        whole=outputs,
        tags=moved,
        values=[pmt.to_python(tag.value) for tag in sinks[0].tags()],
    )


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the stream stopped"
        time.sleep(0.001)
