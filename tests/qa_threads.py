"""Setters and messages from other threads, while every block streams."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pmt
import pytest
from flowgraph import source_of, wait_for
from gnuradio import adapteq, blocks, gr
from gnuradio.adapteq import links, metrics

EQUALIZERS = ("smzep", "smee", "lms", "rmc", "mlse", "neural")
POINTS = {"ff": links.PAM4, "cc": links.QPSK}
CALLS = 600
SIZES = (None, 1e-4, 0.02, 0.2, 1e6, -1.0, np.nan)

#: For each method the values to give it, good and bad; () calls it with none.
CONTROLS = {
    **{name: [()] for name in ("reset", "taps", "status", "channel", "noise", "symbols_learnt")},
    "set_adapt": (False, True),
    "set_length_tag": ("", "packet_len"),
    "set_taps": ([0.1] * 11, [1e30] * 11, [np.nan] * 11, [], [1.0] * 300, [0.5]),
    "set_step_size": SIZES,
    "set_tracking_step_size": SIZES,
    "set_kernel_size": SIZES,
    **{
        f"set_{name}": (0.0, 0.5, 1.5, 1e6, -1.0, np.nan)
        for name in ("impulse_rate", "impulse_variance", "background_variance", "burst_length")
    },
    "set_alpha": (0.5, 2.0, 3.0),
    "set_scale": (0.0, 10.0, np.inf),
}


def random_controls(target, seed):
    rng = np.random.default_rng(seed)
    names = [name for name in CONTROLS if hasattr(target, name)]
    while True:
        name = names[rng.integers(len(names))]
        yield name, CONTROLS[name][rng.integers(len(CONTROLS[name]))]


def call(target, name, value):
    with suppress(ValueError):
        getattr(target, name)(*(() if value == () else (value,)))


def post(block, name, value):
    argument = pmt.to_pmt(None if value == () else value)
    block.to_basic_block()._post(pmt.intern("command"), pmt.cons(pmt.intern(name), argument))


def hammer(target, apply, seed):
    for name, value in itertools.islice(random_controls(target, seed), CALLS):
        apply(target, name, value)
        time.sleep(1e-5)  # lets the stream in between


def restore_defaults(target):
    for name in ("set_step_size", "set_tracking_step_size", "set_kernel_size"):
        if hasattr(target, name):
            call(target, name, None)
    target.set_adapt(True)
    target.reset()


class Watcher(gr.sync_block):
    """Keeps the latest outputs, and whether any was ever not finite."""

    def __init__(self, dtype):
        super().__init__("watcher", [dtype], None)
        self.count, self.all_finite, self.latest = 0, True, np.zeros(0, dtype)

    def work(self, inputs, _):
        self.all_finite &= bool(np.isfinite(inputs[0]).all())
        self.latest = np.concatenate([self.latest, inputs[0]])[-10_000:]
        self.count += len(inputs[0])
        return len(inputs[0])


def hammer_while_streaming(block, dtype, source=None, afterwards=lambda: None):
    """Return the last outputs, from well after the hammering."""
    graph, watcher = gr.top_block(), Watcher(dtype)
    graph.connect(*([source] if source else []), block, watcher)
    for port in range(1, block.output_signature().max_streams()):
        size = block.output_signature().sizeof_stream_item(port)
        graph.connect((block, port), blocks.null_sink(size))
    has_port = "command" in pmt.write_string(block.message_ports_in())
    block.set_max_noutput_items(256)
    block.set_log_level("error")  # each refused message is a warning
    graph.start()
    try:
        wait_for(lambda: watcher.count)
        with ThreadPoolExecutor() as pool:
            ways = (call, call, post) if has_port else (call, call)
            list(pool.map(hammer, itertools.repeat(block), ways, range(3)))
        if has_port:
            wait_for(lambda: block.nmsgs(pmt.intern("command")) == 0)
            written = block.nitems_written(0)  # the last message may still be in its handler
            wait_for(lambda: block.nitems_written(0) > written)
        afterwards()
        written = block.nitems_written(0)
        wait_for(lambda: watcher.count > written + 25_000)
    finally:
        graph.stop()
        graph.wait()
    assert watcher.all_finite
    return watcher.latest, watcher.count - len(watcher.latest)


def tagged_link(suffix):
    link = links.paper_link(5000, constellation=POINTS[suffix], impulse_rate=0)
    return link, {
        "constellation": link.constellation,
        "training_sequence": link.symbols[:1000],
        "training_start_tag": "training",
    }


@pytest.mark.parametrize("suffix", POINTS)
@pytest.mark.parametrize("rule", EQUALIZERS)
def test_an_equalizer_block_decodes_after_hammering(rule, suffix):
    link, arguments = tagged_link(suffix)
    block = getattr(adapteq, f"{rule}_equalizer_{suffix}")(**arguments)
    source = source_of(link.samples, [(0, "training")])
    source.set_repeat(True)
    outputs, first = hammer_while_streaming(
        block, link.samples.dtype.type, source, lambda: restore_defaults(block)
    )
    sent = np.resize(np.roll(link.symbols, block.delay() - first), len(outputs))
    assert metrics.symbol_error_rate(outputs, sent, link.constellation) < 0.01


@pytest.mark.parametrize("suffix", POINTS)
@pytest.mark.parametrize("rule", EQUALIZERS)
def test_a_hammered_kernel_is_as_new_after_reset(rule, suffix):
    link, arguments = tagged_link(suffix)
    used, new = (adapteq.Equalizer(rule, link.samples.dtype, **arguments) for _ in range(2))
    with ThreadPoolExecutor() as pool:
        hammering = pool.submit(hammer, used, call, 0)
        while not hammering.done():
            assert np.isfinite(used.process(link.samples, training_starts=[0])).all()
        hammering.result()
    restore_defaults(used)
    np.testing.assert_array_equal(*(eq.process(link.samples, None, [0]) for eq in (used, new)))


@pytest.mark.parametrize("suffix", POINTS)
def test_the_channel_filters_after_hammering(suffix):
    samples = tagged_link(suffix)[0].samples
    block, source = getattr(adapteq, f"fir_channel_{suffix}")(), source_of(samples)
    source.set_repeat(True)
    outputs, first = hammer_while_streaming(
        block, samples.dtype.type, source, lambda: block.set_taps([0, 2])
    )
    np.testing.assert_array_equal(outputs, 2 * np.resize(np.roll(samples, 1 - first), len(outputs)))


@pytest.mark.parametrize(("letter", "dtype"), [("f", np.float32), ("c", np.complex64)])
def test_the_noise_has_its_power_after_hammering(letter, dtype):
    block = getattr(adapteq, f"impulsive_noise_source_{letter}")()

    def quieten():
        block.set_impulse_rate(0)
        block.set_background_variance(4)

    outputs, _ = hammer_while_streaming(block, dtype, afterwards=quieten)
    assert np.mean(np.abs(outputs) ** 2) == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_the_suppressor_is_as_new_after_resets_from_another_thread(dtype):
    samples = links.qpsk_link(2000, matched=False).samples
    samples = samples if dtype == np.complex64 else samples.real
    used = adapteq.Suppressor(dtype)
    with ThreadPoolExecutor() as pool:
        hammering = pool.submit(hammer, used, call, 0)
        while not hammering.done():
            assert np.isfinite(used.process(samples)).all()
        hammering.result()
    used.reset()
    np.testing.assert_array_equal(used.process(samples), adapteq.Suppressor(dtype).process(samples))
